//! The real `flowshift` binary, run as an operator would run it.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::{PATIENCE, Scratch};

/// A command line. It inherits no `FLOWSHIFT_*` setting, and has an empty home folder.
pub fn flowshift(arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Invocation {
    Invocation::default().args(arguments)
}

#[derive(Clone, Default)]
#[must_use]
pub struct Invocation {
    arguments: Vec<OsString>,
    environment: Vec<(String, Option<String>)>,
    ulimits: Vec<String>,
}

impl Invocation {
    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(|argument| argument.as_ref().to_owned()));
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.environment.push((name.to_owned(), Some(value.to_owned())));
        self
    }

    pub fn env_remove(mut self, name: &str) -> Self {
        self.environment.push((name.to_owned(), None));
        self
    }

    /// Runs it under the shell's `ulimit` with this option, such as `-n 1024`.
    pub fn ulimit(mut self, option: &str) -> Self {
        self.ulimits.push(format!("ulimit {option} && "));
        self
    }

    /// Gives it the account for `--upstream`.
    pub fn with_upstream_login(self) -> Self {
        self.env("FLOWSHIFT_UPSTREAM_AUTH", crate::LOGIN)
    }

    /// Runs it to its end.
    pub async fn run(self) -> Output {
        let home = Scratch::new("home");
        let mut command = tokio::process::Command::from(self.command(home.path()));
        let output = tokio::time::timeout(PATIENCE, command.stdin(Stdio::null()).kill_on_drop(true).output()).await;
        let line = format!("flowshift {}", self.arguments.join(" ".as_ref()).display());
        let output = output.unwrap_or_else(|_| panic!("{line} did not end")).expect("cannot run flowshift");
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let (stdout, stderr) = (text(&output.stdout), text(&output.stderr));
        let status = output.status.code().unwrap_or_else(|| panic!("{line} ended with {}:\n{stderr}", output.status));
        Output { line, status, stdout, stderr }
    }

    /// For [`Process::spawn`](crate::Process::spawn), when a test wants to interrupt it.
    pub fn command(&self, home: &Path) -> Command {
        let mut command = Command::new(binary());
        if !self.ulimits.is_empty() {
            command = Command::new("sh");
            command.arg("-c").arg(self.ulimits.concat() + r#"exec "$0" "$@""#).arg(binary());
        }
        for (name, _) in env::vars_os() {
            if ["FLOWSHIFT_", "XDG_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        command.args(&self.arguments).env("HOME", home);
        for (name, value) in &self.environment {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }
}

/// The binary that Cargo built beside the running test, unless `TEST_BINARY` names another.
fn binary() -> PathBuf {
    let binary = env::var_os("TEST_BINARY").map(PathBuf::from).unwrap_or_else(|| {
        let test = env::current_exe().expect("cannot find the running test");
        test.ancestors().nth(2).expect("tests run from target/PROFILE/deps").join("flowshift")
    });
    assert!(binary.is_file(), "{} is missing; only the root package's tests can run it", binary.display());
    binary
}

#[derive(Debug)]
pub struct Output {
    /// The command as a user would type it.
    pub line: String,
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// Asserts the exit status, and shows the output if it differs.
    #[track_caller]
    pub fn expect(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{} printed:\n{}{}", self.line, self.stdout, self.stderr);
        self
    }

    /// What a command printed under `--json`.
    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("{} printed no JSON ({error}):\n{}{}", self.line, self.stdout, self.stderr),
        }
    }
}
