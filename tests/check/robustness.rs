//! Damaged, deep and large files.

use fastrand::Rng;
use flowshift_engine::Limits;
use flowshift_engine::definition::{Code, Verdict};
use flowshift_harness::models::{chain, expense, process};

use crate::{all_findings, around, read};

#[test]
fn damaged_bytes_give_findings_on_lines_that_exist() {
    let sample = expense("expense").into_bytes();
    for seed in 0..500 {
        let mut random = Rng::with_seed(seed);
        let mut bytes = sample.clone();
        let [start, from] = [(); 2].map(|()| random.usize(..bytes.len() - 60));
        let filler = if random.bool() { sample[from..from + random.usize(..60)].to_vec() } else { vec![random.u8(..)] };
        bytes.splice(start..start + random.usize(..60), filler);
        let lines = bytes.iter().filter(|byte| b"\r\n".contains(byte)).count() as u32 + 1;
        let model = read(&bytes);
        assert!(all_findings(&model).iter().all(|finding| (1..=lines).contains(&finding.line)), "seed {seed}");
        assert!(!model.processes.is_empty() || Verdict::of(&model.findings) >= Verdict::Blocked, "seed {seed}");
    }
}

#[test]
fn files_past_a_limit_are_refused_by_name() {
    let deep = around("p", &format!("{}{}", "<subProcess>".repeat(50_000), "</subProcess>".repeat(50_000)));
    let large = around("p", &format!("<!--{}-->", " ".repeat(Limits::default().model_bytes)));
    let attributes: String = (0..200_000).map(|number| format!("a{number} = '>' ")).collect();
    let prefixes: String = (0..300).map(|number| format!("<task xmlns:a{number}=\"b\"/>")).collect();
    for xml in [deep, large, around("p", &format!("<task {attributes}/>")), around("p", &prefixes)] {
        assert_eq!(all_findings(&read(xml)).iter().map(|finding| finding.code).collect::<Vec<_>>(), [Code::OverLimit]);
    }
}

#[test]
fn entities_are_never_expanded() {
    let doctype = r#"<!DOCTYPE definitions [<!ENTITY name "text">]><definitions"#;
    let model = read(around("p", r#"<task id="x" name="&name;"/>"#).replace("<definitions", doctype));
    assert_eq!(
        all_findings(&model).iter().map(|found| (found.code, found.line)).collect::<Vec<_>>(),
        [(Code::Doctype, 2)]
    );
}

#[test]
fn a_process_of_five_thousand_tasks_is_native() {
    let ids: Vec<String> = (0..5000).map(|number| format!("t{number}")).collect();
    let tasks: String = ids.iter().map(|id| format!("<task id=\"{id}\"/>\n")).collect();
    let path: Vec<&str> = ["start"].into_iter().chain(ids.iter().map(String::as_str)).chain(["end"]).collect();
    let model = read(process("p", &format!(r#"<startEvent id="start"/><endEvent id="end"/>{tasks}{}"#, chain(&path))));
    assert_eq!((model.processes[0].verdict, model.processes[0].definition.nodes().len()), (Verdict::Native, 5002));
}
