//! Blockers, needs and warnings, each from the smallest model that has it.

use std::collections::BTreeSet;

use flowshift_engine::definition::{Code, FindingKind, Verdict};
use flowshift_harness::models::{chain, expense, leave, process};

use crate::{all_findings, around, extended, read};

#[track_caller]
fn assert_finds(xml: &str, expected: &[(Code, u32, &str)]) {
    let model = read(xml);
    let findings = all_findings(&model);
    let found: Vec<_> =
        findings.iter().map(|found| (found.code, found.line, found.element.as_deref().unwrap_or(""))).collect();
    assert_eq!(found, expected, "{findings:#?}\n{xml}");
}

fn service(expression: &str) -> String {
    format!(r#"<serviceTask id="x" flowable:expression="{expression}"/>"#)
}

fn decision(key: &str) -> String {
    let field = format!(r#"<flowable:field name="decisionTableReferenceKey" {key}/>"#);
    extended("serviceTask", r#"flowable:type="dmn""#, &field)
}

fn http(url: &str) -> String {
    let method = r#"<flowable:field name="requestMethod" stringValue="GET"/>"#;
    extended(
        "serviceTask",
        r#"flowable:type="http""#,
        &format!(r#"{method}<flowable:field name="requestUrl" expression="{url}"/>"#),
    )
}

#[test]
fn the_samples_have_no_findings() {
    assert_finds(&leave("leave"), &[]);
    assert_finds(&expense("expense"), &[]);
}

#[test]
fn whatever_the_engine_does_not_run_is_a_blocker() {
    use Code::*;
    let assigned = r#"flowable:assignee="ann""#;
    let cases = [
        (UnsupportedElement, r#"<businessRuleTask id="x"/>"#.into()),
        (UnsupportedElement, r#"<complexGateway id="x"/>"#.into()),
        (UnsupportedElement, r#"<serviceTask id="x" flowable:type="camel"/>"#.into()),
        (UnsupportedElement, r#"<task id="x"><standardLoopCharacteristics/></task>"#.into()),
        (UnsupportedElement, extended("userTask", assigned, "<flowable:approveType>1</flowable:approveType>")),
        (UnsupportedElement, extended("task", r#"xmlns:own="urn:own""#, "<own:rule/>")),
        (
            UnsupportedElement,
            extended("task", r#"xmlns:d="http://flowable.org/design""#, r#"<d:executionListener class="A"/>"#),
        ),
        (UnsupportedElement, extended("intermediateCatchEvent", "", "<flowable:eventType>paid</flowable:eventType>")),
        (UnsupportedAttribute, format!(r#"<userTask id="x" {assigned} flowable:candidateStrategy="30"/>"#)),
        (UnsupportedAttribute, format!(r#"<userTask id="x" {assigned} flowable:businessCalendarName="office"/>"#)),
        (UnsupportedAttribute, r#"<task id="x" xmlns:own="urn:own" own:rule="1"/>"#.into()),
        (UnsupportedValue, extended("userTask", assigned, r#"<flowable:formProperty id="who" type="user"/>"#)),
        (UnsupportedValue, r#"<callActivity id="x" calledElement="a" flowable:calledElementType="id"/>"#.into()),
        (UnsupportedExpression, service("${execution.getEngineServices()}")),
        (UnsupportedExpression, format!(r#"<userTask id="x" {assigned} name="\${{a}}"/>"#)),
        (UnsupportedExpression, service("${own:function(a)}")),
        (UnsupportedExpression, r#"<serviceTask id="x" flowable:delegateExpression="${beans.first}"/>"#.into()),
        (UnsupportedScript, r#"<scriptTask id="x" scriptFormat="JUEL"><script>a = 1</script></scriptTask>"#.into()),
        (UnsupportedValue, decision(r#"expression="${table}""#)),
        (
            UnsupportedScript,
            r#"<scriptTask id="x" scriptFormat="js"><script>java.lang.Math.abs(1)</script></scriptTask>"#.into(),
        ),
    ];
    for (code, element) in cases {
        let xml = around("p", &element);
        assert_finds(&xml, &[(code, 5, "x")]);
        assert_eq!(read(&xml).processes[0].verdict, Verdict::Blocked);
    }
}

#[test]
fn decorations_of_modelers_are_not_findings() {
    let task = extended(
        "userTask",
        r#"xmlns:d="http://flowable.org/design" d:colour="red" flowable:assignee="ann" flowable:formFieldValidation="true""#,
        "<d:stencilid>FormTask</d:stencilid><flowable:task-candidates-type>all</flowable:task-candidates-type>",
    );
    let lanes = r#"<laneSet><lane id="lane" name="HR"><flowNodeRef>x</flowNodeRef></lane></laneSet>"#;
    let note =
        r#"<textAnnotation id="note"><text>Hi</text></textAnnotation><association sourceRef="x" targetRef="note"/>"#;
    assert_finds(&around("p", &format!("{lanes}{task}")).replace("</process>", &format!("{note}</process>")), &[]);
}

#[test]
fn the_activiti_namespace_means_the_same() {
    let model = read(leave("leave").replace("http://flowable.org/bpmn", "http://activiti.org/bpmn"));
    assert_eq!(all_findings(&model), Vec::<&_>::new());
}

#[test]
fn java_needs_a_binding() {
    let cases = [
        (r#"<serviceTask id="x" flowable:class="com.example.Charge"/>"#.into(), "class com.example.Charge"),
        (r##"<serviceTask id="x" flowable:delegateExpression="#{ charge }"/>"##.into(), "delegate charge"),
        (service("${prices.lookUp(item)}"), "method prices.lookUp"),
        (extended("task", "", r#"<flowable:executionListener event="end" class="Audit"/>"#), "class Audit"),
        (r#"<userTask id="x" flowable:assignee="${people.boss(who)}"/>"#.into(), "method people.boss"),
        (decision(r#"stringValue="risk""#), "decision risk"),
        // The digest is FNV-1a's published value for this text.
        (
            r#"<scriptTask id="x" scriptFormat="groovy"><script> foobar </script></scriptTask>"#.into(),
            "script x@bf9cf968",
        ),
    ];
    for (element, binding) in cases {
        let xml = around("p", &element);
        assert_finds(&xml, &[(Code::UnboundJava, 5, "x")]);
        let process = &read(&xml).processes[0];
        assert_eq!(process.verdict, Verdict::NativeOnceBound);
        assert_eq!(process.needs.bindings.iter().map(ToString::to_string).collect::<Vec<_>>(), [binding]);
    }
}

#[test]
fn rivals_for_one_signal_are_blocked() {
    let catch = |id| {
        format!(r#"<intermediateCatchEvent id="{id}"><signalEventDefinition signalRef="s"/></intermediateCatchEvent>"#)
    };
    let paths = chain(&["start", "x", "a", "end"]) + &chain(&["x", "b", "end"]);
    let nodes = r#"<eventBasedGateway id="x"/><startEvent id="start"/><endEvent id="end"/>"#;
    let xml = process("p", &format!("{nodes}{}{}{paths}", catch("a"), catch("b")));
    let xml = xml.replace("<process", r#"<signal id="s" name="done"/><process"#);
    assert_finds(&xml, &[(Code::UnsupportedCombination, 5, "x")]);
}

#[test]
fn a_throw_that_restarts_its_own_handler_is_blocked() {
    let handler = r#"<subProcess id="handler" triggeredByEvent="true"><startEvent id="caught"><errorEventDefinition/></startEvent>"#;
    let rethrow =
        format!(r#"<endEvent id="x"><errorEventDefinition errorRef="E"/></endEvent>{}"#, chain(&["caught", "x"]));
    let inner =
        format!(r#"<startEvent id="in"/><endEvent id="out"/>{}{handler}{rethrow}</subProcess>"#, chain(&["in", "out"]));
    let nodes = format!(r#"<startEvent id="start"/><subProcess id="sub">{inner}</subProcess><endEvent id="end"/>"#);
    let xml = process("p", &(nodes + &chain(&["start", "sub", "end"])));
    for xml in [xml.replace("error", "escalation"), xml] {
        assert_finds(&xml, &[(Code::UnsupportedCombination, 6, "x")]);
    }
}

#[test]
fn a_conditional_event_that_another_can_cancel_is_blocked() {
    let event = |id, interrupts| {
        let condition = "<conditionalEventDefinition><condition>${a}</condition></conditionalEventDefinition>";
        let flow = chain(&[id, "end"]);
        format!(
            r#"<boundaryEvent id="{id}" attachedToRef="x" cancelActivity="{interrupts}">{condition}</boundaryEvent>{flow}"#
        )
    };
    for (interrupts, verdict) in [(true, Verdict::Blocked), (false, Verdict::Native)] {
        let xml = around("p", &format!(r#"<receiveTask id="x"/>{}{}"#, event("a", interrupts), event("b", false)));
        assert_eq!(read(xml).processes[0].verdict, verdict);
    }
}

#[test]
fn a_repeated_http_task_that_throws_errors_is_blocked() {
    let repeated = r#"<flowable:field name="handleStatusCodes" stringValue="4XX"/></extensionElements>
        <multiInstanceLoopCharacteristics flowable:collection="items"/>"#;
    let task = http("http://example.com").replace("</extensionElements>", repeated);
    assert_finds(&around("p", &task), &[(Code::UnsupportedCombination, 5, "x")]);
}

#[test]
fn http_tasks_show_their_hosts() {
    for (url, host) in [
        ("https://API.example.com/v1/${id}", "api.example.com:443"),
        ("http://user:secret@example.com:8081?a=${b}", "example.com:8081"),
        ("http://[::1]/a", "[::1]:80"),
    ] {
        assert_eq!(read(around("p", &http(url))).processes[0].needs.hosts, BTreeSet::from([host.to_owned()]));
    }
    for url in ["${base}/a", "https://${region}.example.com/a", "http://example.com#{path}"] {
        assert_finds(&around("p", &http(url)), &[(Code::ComputedHost, 5, "x")]);
    }
}

#[test]
fn likely_mistakes_are_warnings() {
    let task = r#"<task id="x"/>"#;
    let gateway = |condition: &str| {
        let flow = |id| {
            format!(
                r#"<sequenceFlow id="{id}" sourceRef="x" targetRef="end"><conditionExpression>{condition}</conditionExpression></sequenceFlow>"#
            )
        };
        let nodes = r#"<exclusiveGateway id="x"/><startEvent id="start"/><endEvent id="end"/>"#;
        process("p", &format!("{nodes}{}{}\n{}", flow("a"), flow("b"), chain(&["start", "x"])))
    };
    let signalling_end = around("p", task)
        .replace(r#"id="end"/>"#, r#"id="end"><signalEventDefinition signalRef="s"/></endEvent>"#)
        .replace("<process", r#"<signal id="s" name="done"/><process"#);
    let timer = r#"<intermediateCatchEvent id="x"><timerEventDefinition><timeDuration>5 min</timeDuration></timerEventDefinition></intermediateCatchEvent>"#;
    let cases = [
        (
            process("p", &format!(r#"{task}<endEvent id="end"/>{}"#, chain(&["x", "end"]))),
            vec![(Code::NoStart, 4, "p")],
        ),
        (
            process("p", &format!(r#"<startEvent id="start"/>{task}{}"#, chain(&["start", "x"]))),
            vec![(Code::NoEnd, 4, "p"), (Code::DeadEnd, 5, "x")],
        ),
        (around("p", &format!(r#"{task}<endEvent id="island"/>"#)), vec![(Code::Unreachable, 5, "island")]),
        (gateway("${a}"), vec![(Code::NoWayOut, 5, "x")]),
        (around("p", r#"<userTask id="x"/>"#), vec![(Code::NobodyAssigned, 5, "x")]),
        (around("p", r#"<userTask id="x" flowable:assignee="${a +}"/>"#), vec![(Code::ExpressionSyntax, 5, "x")]),
        (around("p", &service("${amount == 100.10}")), vec![(Code::FractionalLiteral, 5, "x")]),
        (signalling_end, vec![(Code::ThrowsNothing, 6, "end")]),
        (around("p", timer), vec![(Code::BadTimer, 5, "x")]),
    ];
    for (xml, expected) in cases {
        assert_finds(&xml, &expected);
        assert_eq!(read(&xml).processes[0].verdict, Verdict::Native);
    }
}

#[test]
fn every_problem_is_reported_at_once_with_its_line() {
    let elements = [
        r#"<startEvent id="start"/><endEvent id="end"/>"#,
        r#"<serviceTask id="a"/>"#,
        r#"<serviceTask id="b" flowable:class="Charge""#,
        r#"    flowable:mystery="1"/>"#,
        r#"<userTask id="c"/>"#,
        &chain(&["start", "a", "b", "c", "end"]),
    ];
    let expected = [
        (Code::BadTask, 6, "a"),
        (Code::UnboundJava, 7, "b"),
        (Code::UnsupportedAttribute, 8, "b"),
        (Code::NobodyAssigned, 9, "c"),
    ];
    let xml = process("p", &elements.join("\n"));
    for line_break in ["\n", "\r\n", "\r"] {
        assert_finds(&xml.replace('\n', line_break), &expected);
    }
}

#[test]
fn a_rejected_process_takes_its_whole_file_along() {
    let other = r#"<process id="other"><serviceTask id="bad"/></process></definitions>"#;
    let model = read(around("fine", r#"<task id="x"/>"#).replace("</definitions>", other));
    let process = model.process("fine").unwrap();
    assert_eq!(process.verdict, Verdict::Rejected);
    assert_eq!(process.obstacles().map(|finding| finding.kind).collect::<Vec<_>>(), [FindingKind::Rejected]);
}

#[test]
fn the_manual_explains_every_code() {
    let manual = include_str!("../../docs/check.md");
    let missing: Vec<_> = Code::ALL.iter().filter(|code| !manual.contains(&format!("| `{code}` |"))).collect();
    assert!(missing.is_empty(), "{missing:?}");
}
