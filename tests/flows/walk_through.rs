//! Runs the shell blocks of the README's walk-through, and compares what they print with their comments.

use flowshift_harness::{Answer, Mock, repository};

use crate::support::Site;

#[tokio::test]
async fn the_walk_through_prints_what_the_readme_says() {
    let archive = Mock::start(|_| Answer::new(200, "")).await;
    let site = Site::start(&["--allow-host", archive.address()]).await;
    let page = std::fs::read_to_string(repository("README.md")).unwrap();
    let blocks = page.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
    let script: String = blocks.filter(|block| block.contains("/api/flow")).collect();
    let script = script.replace("127.0.0.1:9000", archive.address()).replace("app:secret", flowshift_harness::LOGIN);
    let script =
        script.replace("http://127.0.0.1:8080", site.gateway.client().origin()).replace("\"app\"", "\"rest-admin\"");

    let mut shell = tokio::process::Command::new("sh");
    let output = shell.args(["-ec", &script]).env("no_proxy", "*").output().await.unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{printed}{}", String::from_utf8_lossy(&output.stderr));
    let promised: Vec<_> = script.lines().filter_map(|line| line.strip_prefix("# ")).collect();
    assert_eq!((printed.lines().count(), promised.is_empty()), (promised.len(), false), "{printed}");
    for (line, promise) in printed.lines().zip(promised) {
        let rest = promise.split('…').try_fold(line, |rest, part| Some(rest.split_once(part)?.1));
        assert!(rest.is_some(), "{line} is not {promise}");
    }
    assert_eq!(archive.wait_for(1).await[0].target, "/archive?id=leave-1");
}
