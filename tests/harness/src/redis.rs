//! A real Redis.

use std::process::Command;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::{Port, Process, Scratch, program};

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
        let mut command = Command::new(program("redis-server"));
        command.arg(config).current_dir(self.scratch.path());
        let process = self.process.insert(Process::spawn(&mut command, &self.scratch.join("log"), "KILL"));
        process.ready(|| has_loaded(&self.port)).await;
    }

    /// Runs one command through redis-cli and returns what it prints.
    pub async fn cli(&self, arguments: &[&str]) -> String {
        let mut command = tokio::process::Command::new(program("redis-cli"));
        let output = command.args(["-e", "-p", &self.port.to_string()]).args(arguments).output().await;
        let output = output.expect("cannot run redis-cli");
        assert!(output.status.success(), "redis-cli {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
    }
}

async fn has_loaded(port: &Port) -> bool {
    let Ok(mut stream) = TcpStream::connect(port.address()).await else { return false };
    let mut answer = [0; 5];
    stream.write_all(b"PING\r\n").await.is_ok() && stream.read_exact(&mut answer).await.is_ok() && &answer != b"-LOAD"
}
