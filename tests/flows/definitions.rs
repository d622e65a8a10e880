//! Versions, the folder, and `check`.

use flowshift_harness::{Redis, Scratch, flowshift};
use futures_util::future::join_all;
use serde_json::json;

use crate::support::{Flows, Site, manual, refused, settings};

#[tokio::test]
async fn versions_never_change_and_can_share_the_starts() {
    let site = Site::start(&[]).await;
    let flows = site.service();
    flows.define("leave", &[manual("old", &["end"])]).await;
    let running = flows.start("leave", "").await;
    let second = json!({"id": "leave", "steps": [manual("new", &["end"])]});
    let defined = flows.post("define?percent=25", &second).await.expect(201).json();
    assert!(defined["warnings"][0].as_str().unwrap().contains("the step 'old' of the previous version is removed"));
    assert_eq!(flows.post("define", format!("\u{feff}{second:#}")).await.expect(200).json()["version"], 2);

    let share = async |prefix: &str| {
        let start = async |n| flows.post(&format!("start?template=leave&flowId={prefix}{n}"), "").await.json();
        join_all((0..200).map(start)).await.iter().filter(|flow| flow["nextStep"] == "new").count()
    };
    assert!((35..65).contains(&share("a").await));
    flows.post("split?template=leave&version=2&percent=0", "").await.expect(200);
    assert_eq!(share("b").await, 0);
    refused(flows.post("split?template=leave&version=3&percent=5", "").await, 404, "no version 3");
    assert_eq!(flows.complete(&running, "old", "").await.expect(200).json()["version"], 1);
    assert_eq!(flows.get("definition?template=leave&version=1").await.json()["steps"][0]["id"], "old");
}

#[tokio::test]
async fn the_folder_is_loaded_whole_or_the_gateway_does_not_start() {
    let (redis, scratch, folder) = (Redis::start().await, Scratch::new("flows"), Scratch::new("folder"));
    let serve = || settings(&redis, &scratch).args(["--flows", &folder.file("")]);
    folder.write("good.json", json!({"id": "good", "steps": [manual("a", &["end"])]}).to_string());
    let bad = folder.write(
        "bad.json",
        "{\"id\": \"bad\", \"steps\": [\n{\"id\": \"a\", \"type\": \"manual\",\n\"next\": [\"b\"]}]}",
    );
    let refusal = serve().refusal().await;
    assert!(refusal.contains("bad.json: line 3, a: next names 'b', which is no step"), "{refusal}");

    std::fs::remove_file(bad).unwrap();
    let mut gateway = serve().start().await;
    let flows = Flows(gateway.client());
    assert_eq!(flows.define("good", &[manual("b", &["end"])]).await["version"], 2);
    gateway.restart().await;
    assert_eq!(Flows(gateway.client()).post("start?template=good", "").await.json()["nextStep"], "b");
}

/// The steps of a flow, and what `check` must say of them.
const MISTAKES: [(&str, &str); 13] = [
    (r#"{"id":"a","type":"manual","next":["end"],}"#, "flow.json:2: rejected: this is not JSON"),
    (r#"{"id":"a","type":"manual","asignee":"x","next":["end"]}"#, "a manual step has no member 'asignee'"),
    (r#"{"id":"a","type":"manual","next":["end"],"next":["reject"]}"#, "next is given twice"),
    (r#"{"id":"end","type":"manual","next":["end"]}"#, "built-in ending"),
    (r#"{"id":"a","type":"manual","condition":"x > 1","next":["end"]}"#, "next must be two"),
    (r#"{"id":"a","type":"manual","condition":"x >","next":["end","reject"]}"#, "condition cannot be used"),
    (r#"{"id":"a","type":"manual","timeout":"2 days","onTimeout":{"next":"end"},"next":["end"]}"#, "timeout must be"),
    (r#"{"id":"a","type":"system","action":"http://${host}/x","next":["end"]}"#, "no ${…} before its path"),
    (r#"{"id":"a","type":"system","action":"http://example.com${path}","next":["end"]}"#, "no ${…} before its path"),
    (r#"{"id":"j","type":"join","next":["end"]}"#, "outside the branches"),
    (
        r#"{"id":"p","type":"parallel","next":["a","b"]},{"id":"a","type":"manual","next":["b"]},{"id":"b","type":"manual","next":["end"]}"#,
        "branches can meet only at a join",
    ),
    (
        r#"{"id":"p","type":"parallel","next":["a","j"]},{"id":"a","type":"manual","next":["j","end"]},{"id":"j","type":"join","next":["end"]}"#,
        "this branch ends while 'j' waits for it",
    ),
    ("", "a flow needs steps"),
];

#[tokio::test]
async fn check_names_mistakes_and_removals() {
    let scratch = Scratch::new("check");
    let file = |name: &str, steps: &str| scratch.write(name, format!("{{\"id\": \"flow\", \"steps\": [\n{steps}]}}"));
    for (steps, cause) in MISTAKES {
        let said = flowshift(["check", &file("flow.json", steps)]).run().await.expect(1).stdout;
        assert!(said.contains(cause), "{cause:?} is not in:\n{said}");
    }
    let old = file(
        "1.json",
        r#"{"id":"a","type":"manual","assignee":"x","next":["b"]},{"id":"b","type":"manual","next":["end"]}"#,
    );
    let new = file("2.json", r#"{"id":"a","type":"manual","next":["end"]}"#);
    let said = flowshift(["check", &old, &new]).run().await.expect(0).stdout;
    assert!(
        said.contains("the step 'b' of the previous") && said.contains("the field 'assignee' of the previous"),
        "{said}"
    );
}

#[tokio::test]
async fn the_schema_lists_the_members_that_are_read() {
    let site = Site::start(&[]).await;
    let flows = site.service();
    let schema = flows.get("schema.json").await.expect(200).json();
    for kind in ["manual", "system", "decision", "parallel", "join"] {
        let refusal =
            flows.post("define", json!({"id": "x", "steps": [{"id": "a", "type": kind, "odd": 1}]})).await.text();
        let mut read: Vec<_> =
            refusal.split("only: ").nth(1).unwrap().split(" [").next().unwrap().split(", ").collect();
        read.sort_unstable();
        assert_eq!(schema["$defs"][kind]["properties"].as_object().unwrap().keys().collect::<Vec<_>>(), read);
    }
}
