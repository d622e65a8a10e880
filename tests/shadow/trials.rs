//! The native side runs a model that differs from the deployed one in one place. Each difference must be caught and
//! named, live and from the recording.

use flowshift_harness::models::{chain, process};
use flowshift_harness::{Flowable, Scratch, Version, flowshift};
use futures_util::future::join_all;
use serde_json::json;

use crate::support::{Instance, Report, decimal, deploy, gateway};

fn order(key: &str) -> String {
    let elements = r#"
        <dataObject id="channel" name="channel" itemSubjectRef="xsd:string">
          <extensionElements><flowable:value>web</flowable:value></extensionElements>
        </dataObject>
        <startEvent id="start" flowable:initiator="buyer"/>
        <userTask id="enter" flowable:assignee="${clerk}"/>
        <serviceTask id="price" flowable:expression="${net + tax}" flowable:resultVariable="gross"/>
        <serviceTask id="count" flowable:expression="${items + 1}" flowable:resultVariable="parcels"/>
        <exclusiveGateway id="size" default="small"/>
        <sequenceFlow id="large" sourceRef="size" targetRef="fork">
          <conditionExpression xsi:type="tFormalExpression">${items >= 3}</conditionExpression>
        </sequenceFlow>
        <sequenceFlow id="small" sourceRef="size" targetRef="end"/>
        <parallelGateway id="fork"/>
        <userTask id="credit" name="Credit for ${clerk}" flowable:candidateGroups="finance,risk" flowable:dueDate="P2D"
                  flowable:priority="60" flowable:formKey="creditForm" flowable:category="money">
          <documentation>Check the limit</documentation>
        </userTask>
        <userTask id="stock" flowable:candidateUsers="sam" flowable:owner="olga"/>
        <parallelGateway id="join"/>
        <userTask id="pack"><multiInstanceLoopCharacteristics><loopCardinality>2</loopCardinality></multiInstanceLoopCharacteristics></userTask>
        <userTask id="ship"/>
        <boundaryEvent id="late" attachedToRef="ship">
          <timerEventDefinition><timeDuration>PT4H</timeDuration></timerEventDefinition>
        </boundaryEvent>
        <endEvent id="end"/>"#;
    let paths: [&[&str]; 4] = [
        &["start", "enter", "price", "count", "size"],
        &["fork", "credit", "join", "pack", "ship", "end"],
        &["fork", "stock", "join"],
        &["late", "end"],
    ];
    let xsd = r#"xmlns:xsd="http://www.w3.org/2001/XMLSchema" targetNamespace"#;
    process(key, &format!("{elements}{}", paths.map(chain).concat())).replace("targetNamespace", xsd)
}

/// What is replaced in the model and by what, then the element and the field that the report must name.
const CHANGES: [[&str; 4]; 27] = [
    ["${items >= 3}", "${items > 3}", "size", "path"],
    ["${items >= 3}", "${missing}", "enter", "status"],
    [r#"assignee="${clerk}""#, r#"assignee="${buyer}""#, "enter", "assignee"],
    [r#" flowable:assignee="${clerk}""#, "", "enter", "assignee"],
    ["finance,risk", "finance", "credit", "candidateGroups"],
    ["finance,risk", "finance,risk,sales", "credit", "candidateGroups"],
    [r#"candidateUsers="sam""#, r#"candidateUsers="Sam""#, "stock", "candidateUsers"],
    [r#"candidateUsers="sam""#, r#"candidateGroups="sam""#, "stock", "candidateUsers"],
    [r#"owner="olga""#, r#"owner="otto""#, "stock", "owner"],
    ["Credit for ${clerk}", "Credit for ${buyer}", "credit", "name"],
    ["Check the limit", "Check", "credit", "description"],
    [r#"category="money""#, r#"category="cash""#, "credit", "category"],
    ["creditForm", "debitForm", "credit", "formKey"],
    [r#"priority="60""#, r#"priority="61""#, "credit", "priority"],
    ["P2D", "P2DT1M", "credit", "dueDate"],
    [r#" flowable:dueDate="P2D""#, "", "credit", "dueDate"],
    ["PT4H", "PT5H", "late", "dueDate"],
    // 119.000 for 119.00
    ["${net + tax}", "${net + tax + '0.000'}", "price", "variable.gross"],
    ["${net + tax}", "${net - tax}", "price", "variable.gross"],
    // A double for a long.
    ["${items + 1}", "${items + 1.0}", "count", "variable.parcels"],
    [r#" flowable:resultVariable="parcels""#, "", "count", "variable.parcels"],
    [">web<", ">shop<", "start", "variable.channel"],
    [r#" flowable:initiator="buyer""#, "", "start", "variable.buyer"],
    // A join that fires early, and a fork that leaves a task out.
    [r#"<parallelGateway id="join"/>"#, r#"<exclusiveGateway id="join"/>"#, "join", "path"],
    [r#"<parallelGateway id="fork"/>"#, r#"<exclusiveGateway id="fork"/>"#, "fork", "path"],
    ["<loopCardinality>2", "<loopCardinality>3", "pack", "path"],
    [r#"sourceRef="pack" targetRef="ship""#, r#"sourceRef="pack" targetRef="end""#, "pack", "path"],
];

#[tokio::test]
async fn every_change_to_a_model_is_named_live_and_from_the_recording() {
    let (flowable, scratch) = (Flowable::shared(Version::V7).await, Scratch::new("trials"));
    let recording = scratch.file("traffic.jsonl");
    let mut serve = gateway(&flowable).args(["--shadow-all", "--record", &recording]);
    let keys = join_all(CHANGES.map(|_| deploy(&flowable, order))).await;
    let models = Scratch::new("models");
    for (key, [old, new, ..]) in keys.iter().zip(CHANGES) {
        assert!(order(key).contains(old), "{old}");
        let file = models.write(&format!("{key}.bpmn"), order(key).replace(old, new));
        serve = serve.args(["--native-model", &format!("{key}={file}")]);
    }
    let mut gateway = serve.start().await;
    let values = json!({"clerk": "cy", "net": decimal("100.00"), "tax": decimal("19.00"), "items": 3});
    let play = async |key| {
        let flow = Instance::start(&gateway.client(), key, values.clone()).await;
        flow.pass(&["enter", "credit", "stock", "pack", "pack"]).await;
        flow
    };
    let flows = join_all(keys.iter().map(|key| play(key))).await;
    // A timer's due date shows only while it is pending.
    Report::of(&gateway).await;
    join_all(flows.iter().map(|flow| flow.pass(&["ship"]))).await;

    let live = Report::of(&gateway).await;
    gateway.stop().await;
    let replayed = Report(
        flowshift(["replay", &recording, "--json", "--definitions", &models.file("")]).run().await.expect(1).json(),
    );
    for report in [live, replayed] {
        for (key, [_, new, element, field]) in keys.iter().zip(CHANGES) {
            let evidence = report.on(key);
            assert_eq!(evidence.partings(), [(element, field)], "{new}: {:#}", evidence.0);
            evidence.expect_flows([0, 1, 0]);
        }
    }
    Report(flowshift(["replay", &recording, "--json"]).run().await.expect(0).json()).expect_flows([
        CHANGES.len() as u64,
        0,
        0,
    ]);
}

#[tokio::test]
async fn a_divergence_reads_as_a_diff_and_an_ignored_one_does_not_count() {
    let (flowable, scratch) = (Flowable::shared(Version::V7).await, Scratch::new("trials"));
    let (wrong, ignored) = (deploy(&flowable, order).await, deploy(&flowable, order).await);
    let trial =
        |key: &str, old, new| format!("{key}={}", scratch.write(&format!("{key}.bpmn"), order(key).replace(old, new)));
    let trials =
        ["--native-model", &trial(&wrong, ">= 3", "> 3"), "--native-model", &trial(&ignored, "${items + 1}", "${0}")];
    let gateway = gateway(&flowable).args(trials).args(["--ignore", "count:variable.parcels"]).start().await;
    for (key, items) in [(&wrong, 3), (&ignored, 1)] {
        let values =
            json!({"clerk": "<script>\u{1b}", "net": decimal("100.00"), "tax": decimal("19.00"), "items": items});
        Instance::start(&gateway.client(), key, values).await.pass(&["enter"]).await;
    }

    let page = scratch.file("report.html");
    let text = gateway.command(["report", "--html", &page]).run().await.expect(1).stdout;
    let expected = [
        "The engines part at size, over path (1 flow)",
        "Flowable  went to fork by large",
        "native    went to end by small",
        "- path      large",
        "+ path      small",
        "- instance  running",
        "these differences are ignored: count:variable.parcels",
    ];
    expected.iter().for_each(|line| assert!(text.contains(line), "{line} is not in:\n{text}"));
    let page = std::fs::read_to_string(page).unwrap();
    assert!(
        page.contains("went to fork by large")
            && page.contains("script")
            && !page.contains("<script")
            && !text.contains('\u{1b}')
    );
    Report::of(&gateway).await.on(&ignored).expect_flows([1, 0, 0]);
}

#[tokio::test]
async fn the_scale_of_a_decimal_that_flowable_6_prints_as_null_is_compared() {
    let (flowable, scratch) = (Flowable::shared(Version::V6).await, Scratch::new("trials"));
    let (right, wrong) = (deploy(&flowable, order).await, deploy(&flowable, order).await);
    let trial = scratch.write("wrong.bpmn", order(&wrong).replace("${net + tax}", "${net + tax + '0.000'}"));
    let gateway = gateway(&flowable).args(["--native-model", &format!("{wrong}={trial}")]).start().await;
    for key in [&right, &wrong] {
        let variables = r#"[{"name":"clerk","value":"cy"},{"name":"items","value":1},{"name":"net","value":100.00},{"name":"tax","value":19.00}]"#;
        let start = format!(r#"{{"processDefinitionKey":"{key}","variables":{variables}}}"#);
        let id = gateway.client().post("runtime/process-instances", start).await.expect(201).id();
        Instance { client: gateway.client(), id }.pass(&["enter"]).await;
    }
    let report = Report::of(&gateway).await;
    assert_eq!(report.on(&right).expect_flows([1, 0, 0])["hiddenValues"], json!([]));
    let example = &report.on(&wrong)["divergences"][0]["examples"][0];
    assert_eq!([&example["flowable"], &example["native"]], ["119.00 (serializable)", "119.000 (serializable)"]);
}

#[tokio::test]
async fn a_bad_trial_model_or_rule_is_refused_by_name() {
    let (flowable, scratch) = (Flowable::shared(Version::V7).await, Scratch::new("trials"));
    let cases = [
        (["--native-model", "order"], "expected KEY=FILE"),
        (["--native-model", "order=absent.bpmn"], "cannot read --native-model absent.bpmn"),
        (
            ["--native-model", &format!("other={}", scratch.write("a.bpmn", order("order")))],
            "no executable process with the key 'other'; it has 'order'",
        ),
        (
            ["--native-model", &format!("order={}", scratch.write("b.bpmn", "<definitions"))],
            "b.bpmn cannot run natively: line 1",
        ),
        (["--ignore", "path"], "`path` is not a field that can be ignored"),
    ];
    for (arguments, cause) in cases {
        let refusal = gateway(&flowable).args(arguments).refusal().await;
        assert!(refusal.contains(cause), "{refusal}");
    }
}
