//! Child processes that cannot outlive the test.

use std::env;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};

use crate::wait::Backoff;

/// A running server, with its output in a log file. Dropping it ends it.
pub struct Process {
    name: String,
    child: Child,
    log: PathBuf,
    watchdog: Option<Watchdog>,
}

impl Process {
    /// `final_signal` ends it at once: `KILL`, unless the server has children of its own to take along.
    pub fn spawn(command: &mut Command, log: &Path, final_signal: &str) -> Self {
        let name = command.get_program().display().to_string();
        let open = || File::options().create(true).append(true).open(log).expect("cannot open a log file");
        let child = command.stdin(Stdio::null()).stdout(open()).stderr(open()).spawn();
        let child = child.unwrap_or_else(|error| panic!("cannot start {name}: {error}"));
        let watchdog = Watchdog::arm(&format!(r#"kill -s {final_signal} "$0""#), child.id().to_string().as_ref());
        Self { name, child, log: log.to_owned(), watchdog: Some(watchdog) }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn log(&self) -> String {
        read_log(&self.log)
    }

    /// The most memory that it has had resident, in bytes.
    pub fn peak_memory(&self) -> usize {
        let status = fs::read_to_string(format!("/proc/{}/status", self.id())).expect("this needs Linux's /proc");
        let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
        kibibytes.and_then(|text| text.parse::<usize>().ok()).expect("the process has ended") << 10
    }

    /// Sends a signal such as `TERM`, `STOP` or `CONT`, unless the process has ended.
    pub fn signal(&mut self, signal: &str) {
        if self.status().is_none() {
            let sent = Command::new("sh").args(["-c", r#"kill -s "$0" "$1""#, signal, &self.id().to_string()]).status();
            assert!(sent.is_ok_and(|status| status.success()), "cannot send {signal} to {}", self.name);
        }
    }

    /// How it ended, if it has.
    pub fn status(&mut self) -> Option<ExitStatus> {
        let status = self.child.try_wait().expect("cannot wait for a child")?;
        // Its id may now be given to another process.
        self.watchdog = None;
        Some(status)
    }

    pub async fn exit(&mut self) -> ExitStatus {
        let mut backoff = Backoff::new();
        loop {
            if let Some(status) = self.status() {
                return status;
            }
            assert!(backoff.pause().await, "{} did not exit:\n{}", self.name, self.log_tail());
        }
    }

    /// Waits until `probe` holds, and fails with the log if the process ends first.
    pub async fn ready<F: Future<Output = bool>>(&mut self, probe: impl Fn() -> F) {
        let mut backoff = Backoff::new();
        while !probe().await {
            if let Some(status) = self.status() {
                panic!("{} ended before it was ready ({status}):\n{}", self.name, self.log_tail());
            }
            assert!(backoff.pause().await, "{} did not become ready:\n{}", self.name, self.log_tail());
        }
    }

    pub(crate) fn log_tail(&self) -> String {
        let log = self.log();
        let lines: Vec<_> = log.lines().collect();
        lines[lines.len().saturating_sub(40)..].join("\n")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Some(watchdog) = self.watchdog.take() {
            watchdog.fire();
        }
        let _ = self.child.wait();
    }
}

pub(crate) fn read_log(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

/// A shell that cleans up when its input closes, which the kernel sees to however this process dies.
pub(crate) struct Watchdog(Child);

impl Watchdog {
    /// `script` sees `argument` as `$0`. Dropping the watchdog disarms it.
    pub fn arm(script: &str, argument: &OsStr) -> Self {
        let mut shell = Command::new("sh");
        shell.arg("-c").arg(format!("read -r _; {script}")).arg(argument);
        // In a group of its own, it survives the Ctrl-C that ends the tests.
        shell.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Self(shell.spawn().expect("cannot start sh"))
    }

    fn fire(mut self) {
        // Waiting closes the input first.
        let _ = self.0.wait();
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Finds a server's program, also in the folders that Debian leaves off an ordinary user's path.
pub fn program(name: &str) -> PathBuf {
    let mut postgres: Vec<_> =
        fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten().map(|it| it.path().join("bin")).collect();
    postgres.sort_by(|a, b| b.cmp(a));
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .chain(["/usr/sbin".into()])
        .chain(postgres)
        .map(|folder| folder.join(name))
        .find(|path| path.is_file())
        .unwrap_or_else(|| panic!("{name} is not installed; scripts/test installs what the tests need"))
}
