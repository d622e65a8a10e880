//! A real Redis Sentinel.

use std::process::Command;

use crate::redis::{cli, server};
use crate::{Port, Process, Redis, Scratch, eventually};

/// It knows its primary as `main`, and alone makes a quorum.
pub struct Sentinel {
    _process: Process,
    port: Port,
    _scratch: Scratch,
}

impl Sentinel {
    /// Watches a primary that has a replica, and fails over once the primary has been silent for this long.
    pub async fn watch(primary: &Redis, down_after_millis: u32) -> Self {
        let (port, scratch) = (Port::reserve(), Scratch::new("sentinel"));
        let config = format!(
            "bind 127.0.0.1\nport {port}\nsentinel monitor main 127.0.0.1 {} 1\n\
             sentinel down-after-milliseconds main {down_after_millis}\n",
            primary.port()
        );
        let mut command = Command::new(server());
        command.arg(scratch.write("sentinel.conf", config)).arg("--sentinel");
        let process = Process::spawn(&mut command, &scratch.join("log"), "KILL");
        eventually("the sentinel to see the replica", async || process.log().find("+slave")).await;
        Self { _process: process, port, _scratch: scratch }
    }

    pub fn url(&self) -> String {
        format!("redis+sentinel://{}/main", self.port.address())
    }

    /// Has it promote `replica` now, and waits until it names that as the primary.
    pub async fn promote(&self, replica: &Redis) {
        let ask = async |command| cli(&self.port, &["SENTINEL", command, "main"]).await;
        eventually("a failover to begin", async || ask("FAILOVER").await.ok()).await;
        let is_named = async || ask("GET-MASTER-ADDR-BY-NAME").await.ok()?.find(&replica.port().to_string());
        eventually("the failover to end", is_named).await;
    }
}
