//! Recordings as editors, crashes and mistakes leave them.

use flowshift_harness::{Scratch, flowshift};

use crate::{replay, sample};

fn lines() -> Vec<String> {
    std::fs::read_to_string(sample()).unwrap().lines().map(str::to_owned).collect()
}

#[tokio::test]
async fn a_recording_that_was_saved_another_way_gives_the_same_report() {
    let (scratch, expected) = (Scratch::new("saved"), replay(&[&sample()], 0).await);
    let utf16: Vec<u8> =
        format!("\u{feff}{}", lines().join("\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let spellings = [
        format!("\u{feff}\r\n{}\r\n\r\n", lines().join("\r\n\r\n")).into_bytes(),
        lines().join("\n").into_bytes(),
        lines().join("\n").replace(r#"{"step":{"#, r#" { "step" : { "later": 1, "#).into_bytes(),
        utf16,
    ];
    for spelling in spellings {
        assert_eq!(
            replay(&[&scratch.write("saved.jsonl", spelling), &scratch.file("saved.jsonl")], 0).await.0,
            expected.0
        );
    }
}

#[tokio::test]
async fn a_recording_that_is_cut_anywhere_replays_up_to_the_cut() {
    let (scratch, bytes) = (Scratch::new("cut"), std::fs::read(sample()).unwrap());
    let mut rng = fastrand::Rng::with_seed(1);
    let mut cuts: Vec<_> = (0..20).map(|_| rng.usize(100..bytes.len() - 5)).collect();
    cuts.sort();
    let mut matched = 0;
    for cut in cuts {
        let report = replay(&[&scratch.write("cut.jsonl", &bytes[..cut])], 0).await;
        assert!(report["notes"][0].as_str().unwrap().contains("cut.jsonl is cut off after line"), "{cut}");
        assert!(report.tally("flows")[0] >= matched && report["followed"] == report.tally("flows").iter().sum::<u64>());
        matched = report.tally("flows")[0];
    }
    assert!(matched >= 8);
}

#[tokio::test]
async fn a_flow_with_a_missing_step_is_unverified() {
    let (scratch, mut lines) = (Scratch::new("gap"), lines());
    let first = lines.iter().position(|line| line.starts_with(r#"{"step""#)).unwrap();
    lines[first] = r#"{"gap":{"steps":3,"flows":{"other:1:7":2}}}"#.to_owned();
    let report = replay(&[&scratch.write("gap.jsonl", lines.join("\n"))], 0).await.expect_flows([11, 0, 3]);
    assert_eq!(report["notes"][0], "the recorder dropped 3 steps; their flows are unverified");
}

#[tokio::test]
async fn a_bad_file_is_named_with_its_line_and_cause() {
    let scratch = Scratch::new("bad");
    let with_line = |number: usize, edit: fn(&str) -> String| {
        let mut lines = lines();
        lines[number - 1] = edit(&lines[number - 1]);
        lines.join("\n")
    };
    let cases = [
        (String::new(), "bad.jsonl: it is empty"),
        ("id,name\n1,a\n".to_owned(), "bad.jsonl, line 1: this is not how a flowshift recording"),
        (with_line(1, |line| line.replace(r#""format":1"#, r#""format":99"#)), "line 1: it is in format 99"),
        (with_line(2, |line| line.replace("<process ", "<process <")), "bad.jsonl, line 2: leave:"),
        (with_line(4, |line| line[..200].to_owned()), "bad.jsonl, line 4: EOF while parsing"),
        (with_line(5, |line| line.replace(r#""number":"#, r#""number":-"#)), "bad.jsonl, line 5: invalid"),
        (with_line(6, |_| r#"{"stop":{}}"#.to_owned()), "bad.jsonl, line 6: unknown variant `stop`"),
        (r#"{"log":{"entries":[]}}"#.to_owned(), "name their files with --definitions"),
    ];
    for (content, cause) in cases {
        let output = flowshift(["replay", &scratch.write("bad.jsonl", content)]).run().await.expect(2);
        assert!(output.stderr.contains(cause) && output.stdout.is_empty(), "{cause}: {}", output.stderr);
    }
}
