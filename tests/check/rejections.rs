//! `check` says "rejected" exactly when a real Flowable refuses the deployment.

use fastrand::Rng;
use flowshift_engine::Dialect;
use flowshift_engine::definition::{self, Code, NothingBound};
use flowshift_harness::models::{expense, leave, process};
use flowshift_harness::{Client, Flowable, Version, setting, unique};

use crate::{around, extended};

const MUTANTS: u64 = 60;

/// Asserts that both agree, and gives the codes of the rejections.
async fn agree(client: &Client, dialect: Dialect, xml: &[u8]) -> Vec<Code> {
    let model = definition::read(xml, dialect, &NothingBound);
    let rejections: Vec<_> = model.rejections().collect();
    let reply = client.deploy("model.bpmn", xml).await;
    if reply.status == 201 {
        client.delete(&format!("repository/deployments/{}", reply.id())).await.expect(204);
    }
    let xml = String::from_utf8_lossy(xml);
    assert_eq!(reply.status == 201, rejections.is_empty(), "{dialect:?}: {}\n{rejections:#?}\n{xml}", reply.text());
    rejections.iter().map(|finding| finding.code).collect()
}

async fn servers() -> [(Client, Dialect); 2] {
    let client = async |version| Flowable::shared(version).await.client();
    [(client(Version::V7).await, Dialect::V7), (client(Version::V6).await, Dialect::V6)]
}

fn faulty_models(key: &str) -> Vec<(Code, String)> {
    use Code::*;
    let with = |element: &str| around(key, element);
    let plain = with(r#"<task id="x"/>"#);
    let beside = |element: &str| with(&format!(r#"<task id="x"/>{element}"#));
    let declaring = |xml: &str, declaration: &str| xml.replace("<process ", &format!("{declaration}<process "));
    let catching =
        |definition: &str| with(&format!(r#"<intermediateCatchEvent id="x">{definition}</intermediateCatchEvent>"#));
    let conditional = |id: &str| {
        format!(
            r#"<sequenceFlow id="{id}" sourceRef="x" targetRef="end"><conditionExpression>${{a}}</conditionExpression></sequenceFlow>"#
        )
    };
    let message_boundary = |id: &str| {
        format!(
            r#"<boundaryEvent id="{id}" attachedToRef="x"><messageEventDefinition messageRef="m"/></boundaryEvent>"#
        )
    };
    vec![
        (MalformedXml, String::new()),
        (MalformedXml, format!("\n{plain}")),
        (MalformedXml, with(r#"<task id="x" name="R&D"/>"#)),
        (MalformedXml, plain.replace("</definitions>", "")),
        (ByteOrderMark, format!("\u{feff}{plain}")),
        (Schema, "<html/>".into()),
        (Schema, plain.replace("targetNamespace", "name")),
        (Schema, beside(r#"<task id="x"/>"#)),
        (Schema, beside(r#"<task id="1st"/>"#)),
        (Schema, beside("<usertask/>")),
        (Schema, with(r#"<userTask id="x" assignee="ann"/>"#)),
        (Schema, with(r#"<subProcess id="x" triggeredByEvent="yes"/>"#)),
        (Schema, with(r#"<task id="x">text</task>"#)),
        (Schema, with(r#"<task id="x"><extensionElements/><documentation/></task>"#)),
        (Schema, with(r#"<task id="x"><documentation>a <b>bold</b> word</documentation></task>"#)),
        (Schema, with(&extended("task", "", "<executionListener/>"))),
        (Schema, beside(r#"<textAnnotation id="note"/>"#)),
        (
            Schema,
            catching(
                "<timerEventDefinition><timeDate>2090-01-01</timeDate><timeDuration>P1D</timeDuration></timerEventDefinition>",
            ),
        ),
        (
            Schema,
            beside(
                &conditional("f")
                    .replace("<conditionExpression>", r#"<conditionExpression xsi:type="bpmn:tFormalExpression">"#),
            ),
        ),
        (
            Schema,
            beside(&conditional("f").replace("<conditionExpression>", r#"<conditionExpression language="juel">"#)),
        ),
        (NotExecutable, plain.replace(r#"isExecutable="true""#, r#"isExecutable="false""#)),
        (TooLong, plain.replace("isExecutable", &format!(r#"name="{}" isExecutable"#, "n".repeat(256)))),
        (BadReference, plain.replace(r#"targetRef="end""#, r#"targetRef="nowhere""#)),
        (BadReference, with(r#"<task id="x" default="nowhere"/>"#)),
        (
            BadReference,
            with(r#"<subProcess id="x"><task id="y"/></subProcess><sequenceFlow sourceRef="start" targetRef="y"/>"#),
        ),
        (BadReference, catching(r#"<messageEventDefinition messageRef="m"/>"#)),
        (BadReference, catching(r#"<signalEventDefinition signalRef="s"/>"#)),
        (BadStart, beside(r#"<startEvent id="second"/>"#)),
        (BadStart, with(r#"<subProcess id="x"><startEvent id="a"/><startEvent id="b"/></subProcess>"#)),
        (BadEvent, beside(r#"<startEvent id="second"><errorEventDefinition/></startEvent>"#)),
        (BadEvent, catching("")),
        (BadEvent, catching("<timerEventDefinition/>")),
        (BadEvent, catching(r#"<linkEventDefinition name="a"/>"#)),
        (BadEvent, beside(r#"<boundaryEvent id="b" attachedToRef="x"/>"#)),
        (
            BadEvent,
            declaring(&beside(&(message_boundary("a") + &message_boundary("b"))), r#"<message id="m" name="m"/>"#),
        ),
        (BadEvent, declaring(&plain, r#"<signal id="a" name="s"/><signal id="b" name="s"/>"#)),
        (BadEvent, declaring(&plain, r#"<error id="e" errorCode=""/>"#)),
        (BadGateway, process(key, r#"<exclusiveGateway id="x"/>"#)),
        (BadGateway, process(key, &format!(r#"<exclusiveGateway id="x"/><endEvent id="end"/>{}"#, conditional("f")))),
        (BadGateway, with(&format!(r#"<exclusiveGateway id="x" default="f"/>{}"#, conditional("f")))),
        (BadGateway, with(r#"<eventBasedGateway id="x"/>"#)),
        (BadTask, with(r#"<serviceTask id="x"/>"#)),
        (BadTask, with(r#"<serviceTask id="x" flowable:type="fax"/>"#)),
        (BadTask, with(r#"<serviceTask id="x" flowable:type="http"/>"#)),
        (BadTask, with(r#"<serviceTask id="x" flowable:type="dmn"/>"#)),
        (BadTask, with(r#"<serviceTask id="x" flowable:type="external-worker"/>"#)),
        (BadTask, with(r#"<serviceTask id="x" flowable:class="A" flowable:resultVariable="r"/>"#)),
        (BadTask, with(r#"<sendTask id="x" flowable:type="mail"/>"#)),
        (BadTask, with(r#"<scriptTask id="x"/>"#)),
        (BadListener, with(&extended("userTask", "", r#"<flowable:taskListener class="A"/>"#))),
        (BadListener, with(&extended("task", "", r#"<flowable:executionListener event="end"/>"#))),
        (BadLoop, with(r#"<task id="x"><multiInstanceLoopCharacteristics/></task>"#)),
        (BadDataObject, beside(r#"<dataObject id="d"/>"#)),
        (BadExpression, with(r#"<serviceTask id="x" flowable:expression="${a +}"/>"#)),
        (
            BadExpression,
            beside(
                r#"<startEvent id="t"><timerEventDefinition><timeDate>soon</timeDate></timerEventDefinition></startEvent>"#,
            ),
        ),
    ]
}

#[tokio::test]
async fn each_rule_rejects_what_flowable_rejects() {
    for (client, dialect) in servers().await {
        for (code, xml) in faulty_models(&unique("rejected")) {
            assert_eq!(agree(&client, dialect, xml.as_bytes()).await.first(), Some(&code), "{xml}");
        }
    }
}

#[tokio::test]
async fn faults_that_flowable_deploys_are_not_rejections() {
    let key = unique("tolerated");
    let models = [
        process(&key, ""),
        around(&key, r#"<userTask id="x" flowable:assignee="${a +}"/>"#),
        around(
            &key,
            r#"<task id="x"/><boundaryEvent id="b" attachedToRef="nothing"><errorEventDefinition/></boundaryEvent>"#,
        ),
        around(&key, r#"<subProcess id="x"><task id="y"><multiInstanceLoopCharacteristics/></task></subProcess>"#),
        around(&key, r#"<task id="x"/>"#).replace("<definitions", "<!DOCTYPE definitions><definitions"),
        around(&key, r#"<task id="x" name="Café"/>"#).replace("UTF-8", "UTF-16"),
    ];
    for (client, dialect) in servers().await {
        for xml in &models {
            assert_eq!(agree(&client, dialect, xml.as_bytes()).await, []);
        }
    }
}

/// Flowable shows such a name garbled, unless it has been given another encoding: either way it must keep the model.
#[tokio::test]
async fn a_file_in_another_encoding_deploys_but_is_blocked() {
    let text = around(&unique("latin"), r#"<task id="x" name="Café"/>"#).replace("UTF-8", "ISO-8859-1");
    let bytes: Vec<u8> = text.chars().map(|character| character as u8).collect();
    let [(client, dialect), _] = servers().await;
    assert_eq!(agree(&client, dialect, &bytes).await, []);
    let obstacles: Vec<_> =
        crate::read(&bytes).processes[0].obstacles().map(|found| (found.code, found.line)).collect();
    assert_eq!(obstacles, [(Code::NotUtf8, 5)]);
}

#[tokio::test]
async fn randomly_damaged_samples_are_judged_as_flowable_judges_them() {
    let [(client, dialect), _] = servers().await;
    let count = setting("CHECK_MUTANTS", MUTANTS);
    let mut rejected = 0;
    for seed in 0..count {
        let sample = [leave, expense][seed as usize % 2](&unique("mutant"));
        let mutant = damage(&sample, &mut Rng::with_seed(seed));
        rejected += u64::from(!agree(&client, dialect, mutant.as_bytes()).await.is_empty());
    }
    assert!(0 < rejected && rejected < count, "{rejected} of {count} were rejected");
}

/// One slip of the kind that editing by hand leaves.
fn damage(xml: &str, random: &mut Rng) -> String {
    let mut lines: Vec<String> = xml.lines().map(String::from).collect();
    let (at, other) = (random.usize(1..lines.len()), random.usize(1..lines.len()));
    let mut pieces: Vec<&str> = xml.lines().nth(at).unwrap().split('"').collect();
    let value = random.choice((1..pieces.len()).step_by(2));
    match (random.u32(..6), value) {
        (0, _) => lines.swap(at, other),
        (1, _) => lines.insert(other, lines[at].clone()),
        (2, _) | (_, None) => drop(lines.remove(at)),
        (3, Some(value)) => {
            lines[at] = pieces.join("\"").replacen(pieces[value - 1], &pieces[value - 1].replace('=', "s="), 1)
        }
        (_, Some(value)) => {
            pieces[value] = random.choice(["", "two words", "1", "end", "${", "a:b"]).unwrap();
            lines[at] = pieces.join("\"");
        }
    }
    lines.join("\n")
}
