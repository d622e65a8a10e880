//! The example configuration, the container files and the completions agree with the program.

use std::process::Command;

use flowshift_harness::{Flowable, Gateway, Redis, Scratch, Version, flowshift, repository};

use crate::shipped;

/// What `--help` says of each flag of the long-running commands, by the flag's name.
async fn flags() -> Vec<(String, String)> {
    let mut flags = Vec::new();
    for command in ["serve", "worker"] {
        for entry in flowshift([command, "--help"]).run().await.expect(0).stdout.split("\n      --").skip(1) {
            flags.push((entry.split_whitespace().next().unwrap().to_owned(), entry.to_owned()));
        }
    }
    flags
}

#[tokio::test]
async fn the_example_configuration_shows_real_keys_and_defaults() {
    let example = shipped("flowshift.example.toml");
    let is_setting = |line: &&str| line.starts_with("[[") || line.split(' ').nth(1) == Some("=");
    let settings: Vec<_> = example.lines().map(|line| line.trim_start_matches("# ")).filter(is_setting).collect();
    let flags = flags().await;
    for (key, value) in settings.iter().map_while(|line| line.split_once(" = ")) {
        let (_, help) = flags.iter().find(|(flag, _)| flag == key).unwrap_or_else(|| panic!("{key} is no flag"));
        let default = help.split_once("[env: ").and_then(|(_, rest)| rest.split_once("[default: ")?.1.split_once(']'));
        assert!(default.is_none_or(|(default, _)| default == value.trim_matches('"')), "{key} is {default:?}");
    }
    // With every line in force, each value is accepted, and the start gets as far as the first file.
    let scratch = Scratch::new("example");
    let all = scratch.write("all.toml", settings.join("\n"));
    let refusal =
        Gateway::builder().args(["--config", &all, "--tls-certificate", &scratch.file("none.pem")]).refusal().await;
    assert!(refusal.contains("none.pem"), "{refusal}");
    // Half of a pair must not leave the listener on plain HTTP.
    let half = scratch.write("half.toml", "tls-certificate = 'chain.pem'");
    assert!(Gateway::builder().args(["--config", &half]).refusal().await.contains("--tls-key"));
}

#[tokio::test]
async fn a_gateway_starts_from_the_example_configuration() {
    let (flowable, redis) = (Flowable::shared(Version::V7).await, Redis::start().await);
    let example = repository("flowshift.example.toml").display().to_string();
    let gateway = Gateway::builder().upstream(flowable.url()).redis(&redis).args(["--config", &example]).start().await;
    assert_eq!(gateway.client().get("management/engine").await.expect(200).engine(), "flowable");
}

#[tokio::test]
async fn the_container_files_name_real_variables_and_folders() {
    let (files, flags) = (shipped("compose.yaml") + &shipped("Dockerfile"), flags().await);
    let words = || files.split(|c: char| c.is_whitespace() || ":={".contains(c));
    for variable in words().filter(|word| word.starts_with("FLOWSHIFT_")) {
        assert!(flags.iter().any(|(_, help)| help.contains(&format!("[env: {variable}]"))), "{variable} is no flag");
    }
    for folder in words().filter(|word| word.starts_with("./")) {
        assert!(repository(folder).is_dir(), "{folder} is missing");
    }
    assert!(files.contains(&format!("FROM rust:{}-", env!("CARGO_PKG_RUST_VERSION"))));
}

#[tokio::test]
async fn bash_completes_commands_and_flags() {
    let scratch = Scratch::new("completions");
    let script = scratch.write("flowshift.bash", flowshift(["completions", "bash"]).run().await.expect(0).stdout);
    let complete = |line: &str| {
        let ask = r#"source "$0"; COMP_WORDS=($1); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
                     _flowshift flowshift "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo -n "${COMPREPLY[*]}""#;
        String::from_utf8(Command::new("bash").args(["-c", ask, &script, line]).output().unwrap().stdout).unwrap()
    };
    assert_eq!(complete("flowshift roll"), "rollback");
    assert_eq!(complete("flowshift route set --nat"), "--native");
    assert_eq!(complete("flowshift serve --conf"), "--config");
    for shell in ["zsh", "fish"] {
        assert!(flowshift(["completions", shell]).run().await.expect(0).stdout.contains("upstream-auth"));
    }
}
