//! A real Redis.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::{Port, Process, Scratch, eventually, program};

pub struct Redis {
    process: Option<Process>,
    settings: Vec<String>,
    port: Port,
    scratch: Scratch,
}

impl Redis {
    /// A Redis that syncs each write and never evicts, as owning instances requires.
    pub async fn start() -> Self {
        Self::start_with(&[]).await
    }

    /// `settings` are lines of redis.conf, such as `"appendfsync everysec"`. They override the defaults.
    pub async fn start_with(settings: &[&str]) -> Self {
        let settings = settings.iter().map(|&line| line.to_owned()).collect();
        let mut redis = Self { process: None, settings, port: Port::reserve(), scratch: Scratch::new("redis") };
        redis.restart().await;
        redis
    }

    pub fn url(&self) -> String {
        format!("redis://{}", self.port.address())
    }

    pub fn port(&self) -> u16 {
        self.port.number()
    }

    /// Where its append-only files are.
    pub fn folder(&self) -> &std::path::Path {
        self.scratch.path()
    }

    pub fn process(&mut self) -> &mut Process {
        self.process.as_mut().expect("Redis is stopped")
    }

    /// Ends it as a crash would.
    pub fn kill(&mut self) {
        self.process = None;
    }

    /// Kills it if it runs, and starts it on the same port and files.
    pub async fn restart(&mut self) {
        self.kill();
        let defaults = format!("bind 127.0.0.1\nport {}\nsave \"\"\nappendonly yes\nappendfsync always", self.port);
        let config = self.scratch.write("redis.conf", format!("{defaults}\n{}\n", self.settings.join("\n")));
        let mut command = Command::new(server());
        command.arg(config).current_dir(self.scratch.path());
        let process = self.process.insert(Process::spawn(&mut command, &self.scratch.join("log"), "KILL"));
        process.ready(|| has_loaded(&self.port)).await;
    }

    /// Runs one command through redis-cli and returns what it prints.
    pub async fn cli(&self, arguments: &[&str]) -> String {
        cli(&self.port, arguments).await.unwrap_or_else(|error| panic!("redis-cli {arguments:?}: {error}"))
    }

    /// Makes it a replica until its next restart, and waits until it has a copy of `primary` on its own disk.
    pub async fn follow(&self, primary: &Self) {
        primary.cli(&["CONFIG", "SET", "repl-diskless-sync-delay", "0"]).await;
        self.cli(&["REPLICAOF", "127.0.0.1", &primary.port.to_string()]).await;
        let signs = ["master_link_status:up", "aof_enabled:1", "aof_rewrite_in_progress:0", "aof_rewrite_scheduled:0"];
        eventually("the replica to catch up", async || {
            primary.cli(&["INFO", "replication"]).await.find("state=online")?;
            let info = self.cli(&["INFO"]).await;
            signs.iter().all(|sign| info.contains(sign)).then_some(())
        })
        .await;
    }
}

/// Redis, unless `TEST_REDIS_SERVER` names another program, such as Valkey.
pub(crate) fn server() -> PathBuf {
    env::var_os("TEST_REDIS_SERVER").map_or_else(|| program("redis-server"), PathBuf::from)
}

pub(crate) async fn cli(port: &Port, arguments: &[&str]) -> Result<String, String> {
    let mut command = tokio::process::Command::new(program("redis-cli"));
    let output = command.args(["-e", "-p", &port.to_string()]).args(arguments).output().await;
    let output = output.expect("cannot run redis-cli");
    let text = |bytes| String::from_utf8_lossy(bytes).trim_end().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

async fn has_loaded(port: &Port) -> bool {
    let Ok(mut stream) = TcpStream::connect(port.address()).await else { return false };
    let mut answer = [0; 5];
    stream.write_all(b"PING\r\n").await.is_ok() && stream.read_exact(&mut answer).await.is_ok() && &answer != b"-LOAD"
}
