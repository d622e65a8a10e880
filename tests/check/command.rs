//! The binary: its inputs, its output and its exit status.

use std::fs;
use std::io::{Cursor, Write};
use std::path::Path;

use flowshift_harness::models::{expense, leave};
use flowshift_harness::{Flowable, Output, Scratch, Version, flowshift, unique};
use serde_json::{Value, json};

use crate::around;

const BLOCKED: &str = r#"<complexGateway id="x"/>"#;

fn calling(key: &str, callee: &str) -> String {
    around(key, &format!(r#"<callActivity id="x" calledElement="{callee}"/>"#))
}

fn folder(files: &[(&str, &[u8])]) -> Scratch {
    let scratch = Scratch::new("check");
    for (name, content) in files {
        fs::create_dir_all(scratch.join(name).parent().unwrap()).unwrap();
        fs::write(scratch.join(name), content).unwrap();
    }
    scratch
}

async fn check(path: &Path, flags: &[&str]) -> Output {
    flowshift(["check"]).args([path]).args(flags).run().await
}

fn processes(report: &Value) -> impl Iterator<Item = &Value> {
    report["files"].as_array().unwrap().iter().flat_map(|file| file["processes"].as_array().unwrap())
}

fn verdicts(report: &Value) -> Value {
    processes(report).map(|process| (process["key"].as_str().unwrap(), process["verdict"].clone())).collect()
}

#[tokio::test]
async fn searches_folders_and_archives() {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in [("in/expense.bpmn20.xml", expense("expense")), ("notes.txt", "no model".into())] {
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(content.as_bytes()).unwrap();
    }
    let archive = archive.finish().unwrap().into_inner();
    let scratch =
        folder(&[("hr/leave.bpmn", leave("leave").as_bytes()), ("app.bar", &archive), ("pom.xml", b"<project/>")]);

    let report = check(scratch.path(), &["--json"]).await.expect(0).json();
    assert_eq!(verdicts(&report), json!({ "expense": "native", "leave": "native" }));
    assert!(report["files"][0]["file"].as_str().unwrap().ends_with("app.bar!in/expense.bpmn20.xml"));
}

#[tokio::test]
async fn prints_each_finding_with_its_file_line_and_element() {
    let scratch = folder(&[("a.bpmn", around("report", BLOCKED).as_bytes())]);
    let output = check(scratch.path(), &[]).await.expect(1);
    let expected = "\
a.bpmn: report: stays on Flowable
  a.bpmn:5: blocker: x: complexGateway is not supported [unsupported-element]

0 native, 0 native once bound, 1 blocked, 0 rejected
";
    assert_eq!(output.stdout.replace(&format!("{}/", scratch.path().display()), ""), expected);
}

#[tokio::test]
async fn a_model_cannot_write_its_own_lines_into_the_report() {
    let script = r#"<scriptTask id="x" scriptFormat="&#10;9 native&#155;2J"><script>a = 1</script></scriptTask>"#;
    let output = check(folder(&[("a.bpmn", around("p", script).as_bytes())]).path(), &[]).await.expect(1);
    assert!(output.stdout.contains("it is in ' 9 native 2J'"), "{}", output.stdout);
}

#[tokio::test]
async fn warnings_alone_are_no_failure() {
    let scratch = folder(&[("a.bpmn", around("p", r#"<userTask id="x"/>"#).as_bytes())]);
    assert!(check(scratch.path(), &[]).await.expect(0).stdout.contains("[nobody-assigned]"));
}

#[tokio::test]
async fn a_blocked_callee_blocks_every_caller_above_it() {
    let scratch = folder(&[
        ("top.bpmn", calling("top", "middle").as_bytes()),
        ("middle.bpmn", calling("middle", "bottom").as_bytes()),
        ("bottom.bpmn", around("bottom", BLOCKED).as_bytes()),
        ("circle.bpmn", calling("circle", "circle").as_bytes()),
        ("other/top.bpmn", calling("other", "bottom").as_bytes()),
        ("other/bottom.bpmn", around("bottom", r#"<task id="x"/>"#).as_bytes()),
    ]);
    let verdicts = verdicts(&check(scratch.path(), &["--json"]).await.expect(1).json());
    let found = ["top", "middle", "circle", "other"].map(|key| verdicts[key].clone());
    assert_eq!(found, ["blocked", "blocked", "native", "native"]);
}

#[tokio::test]
async fn a_filled_in_skeleton_makes_a_model_native() {
    let scratch = folder(&[
        ("pay.bpmn", around("pay", r#"<serviceTask id="x" flowable:class="com.example.Charge"/>"#).as_bytes()),
        ("route.bpmn", calling("route", "${next}").as_bytes()),
    ]);
    let bindings = scratch.join("bindings.toml");
    let bindings = bindings.to_str().unwrap();
    let report = check(scratch.path(), &["--json", "--write-bindings", bindings]).await.expect(1).json();
    assert_eq!(verdicts(&report), json!({ "pay": "native-once-bound", "route": "native-once-bound" }));
    check(scratch.path(), &["--bindings", bindings]).await.expect(1);

    let filled = fs::read_to_string(bindings)
        .unwrap()
        .replace(r#""""#, r#""http://127.0.0.1:1/charge""#)
        .replace("[]", r#"["pay"]"#);
    fs::write(bindings, &filled).unwrap();
    check(scratch.path(), &["--bindings", bindings]).await.expect(0);

    check(scratch.path(), &["--write-bindings", bindings]).await.expect(2);
    assert_eq!(fs::read_to_string(bindings).unwrap(), filled);
}

#[tokio::test]
async fn input_that_cannot_be_read_is_named() {
    let scratch = folder(&[("empty/readme.txt", b""), ("broken.zip", b"PK")]);
    for (path, cause) in [("missing.bpmn", "missing.bpmn"), ("empty", "found no model"), ("broken.zip", "broken.zip")] {
        let output = check(&scratch.join(path), &[]).await.expect(2);
        assert!(output.stderr.contains(cause), "{}", output.stderr);
    }
    assert!(flowshift(["check"]).run().await.expect(2).stderr.contains("--upstream"));
}

#[tokio::test]
async fn checks_the_latest_definitions_of_an_upstream() {
    let flowable = Flowable::shared(Version::V6).await;
    let [mended, orphan] = [unique("mended"), unique("orphan")];
    for xml in [around(&mended, BLOCKED), leave(&mended), calling(&orphan, "neverDeployed")] {
        flowable.client().deploy("model.bpmn20.xml", xml).await.expect(201);
    }
    let command = flowshift(["check", "--json", "--upstream", flowable.url()]);

    let report = command.clone().with_upstream_login().run().await.expect(1).json();
    let of = |key: &str| -> Vec<_> {
        processes(&report)
            .filter(|found| found["key"] == key)
            .map(|found| json!([found["version"], found["verdict"]]))
            .collect()
    };
    assert_eq!(of(&mended), [json!([2, "native"])]);
    assert_eq!(of(&orphan), [json!([1, "blocked"])]);
    assert!(command.run().await.expect(2).stderr.contains("FLOWSHIFT_UPSTREAM_AUTH"));
}
