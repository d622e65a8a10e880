//! A running `flowshift serve`.

use std::ffi::OsStr;
use std::process::ExitStatus;
use std::thread;

use crate::process::read_log;
use crate::{Client, Flowable, Invocation, LOGIN, Port, Process, Redis, Scratch, flowshift};

const ADMIN_TOKEN: &str = "admin-token-of-the-test-harness";

/// If its test fails, it prints the end of its log.
pub struct Gateway {
    process: Option<Process>,
    serve: Invocation,
    listen: Port,
    admin: Port,
    scratch: Scratch,
}

impl Gateway {
    pub fn builder() -> GatewayBuilder {
        GatewayBuilder { serve: flowshift(["serve"]).env("FLOWSHIFT_ADMIN_TOKEN", ADMIN_TOKEN) }
    }

    /// With default settings, in front of `flowable`.
    pub async fn start(flowable: &Flowable, redis: &Redis) -> Self {
        Self::builder().upstream(flowable.url()).redis(redis).start().await
    }

    /// With default settings and no upstream.
    pub async fn standalone(redis: &Redis) -> Self {
        Self::builder().standalone().redis(redis).start().await
    }

    /// The base of the process API.
    pub fn url(&self) -> String {
        format!("http://{}/flowable-rest/service", self.listen.address())
    }

    pub fn admin_url(&self) -> String {
        format!("http://{}", self.admin.address())
    }

    /// A client of the process API, logged in.
    pub fn client(&self) -> Client {
        Client::new(&self.url()).login(LOGIN)
    }

    /// A client of the admin port, with its token.
    pub fn admin(&self) -> Client {
        Client::new(&self.admin_url()).authorized(&format!("Bearer {ADMIN_TOKEN}"))
    }

    /// A command that talks to this gateway's admin API, such as `["report", "--json"]`.
    pub fn command(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Invocation {
        let command = flowshift(arguments).args(["--admin", &self.admin_url()]);
        command.env("HOME", &self.scratch.file("")).env("FLOWSHIFT_ADMIN_TOKEN", ADMIN_TOKEN)
    }

    /// Sends `percent` of the starts of `key` to the native engine, whatever the shadow's evidence says.
    pub async fn route(&self, key: &str, percent: u8) {
        self.command(["route", "set", key, "--native", &percent.to_string(), "--force"]).run().await.expect(0);
    }

    /// All that it has printed, over all its restarts.
    pub fn log(&self) -> String {
        read_log(&self.scratch.join("log"))
    }

    pub fn process(&mut self) -> &mut Process {
        self.process.as_mut().expect("the gateway is stopped")
    }

    /// Asks it to shut down, and waits until it has.
    pub async fn stop(&mut self) -> ExitStatus {
        self.process().signal("TERM");
        let status = self.process().exit().await;
        self.process = None;
        status
    }

    /// Ends it as a crash would.
    pub fn kill(&mut self) {
        self.process = None;
    }

    /// Kills it if it runs, and starts it on the same ports.
    pub async fn restart(&mut self) {
        self.kill();
        let admin = Client::new(&self.admin_url());
        let serve = self.serve.clone().args(["--listen", &self.listen.address(), "--admin", &self.admin.address()]);
        let process = Process::spawn(&mut serve.command(self.scratch.path()), &self.scratch.join("log"), "KILL");
        self.process.insert(process).ready(|| admin.answers("readyz")).await;
    }

    /// Restarts it with other settings.
    pub async fn restart_as(&mut self, settings: GatewayBuilder) {
        self.serve = settings.serve;
        self.restart().await;
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        if let Some(process) = self.process.as_ref().filter(|_| thread::panicking()) {
            eprintln!("--- the gateway's log ends:\n{}", process.log_tail());
        }
    }
}

#[derive(Clone)]
#[must_use]
pub struct GatewayBuilder {
    serve: Invocation,
}

impl GatewayBuilder {
    /// Sets `--upstream` and the gateway's own account there.
    pub fn upstream(self, url: &str) -> Self {
        Self { serve: self.serve.args(["--upstream", url]).with_upstream_login() }
    }

    /// Gives it the login that it needs without an upstream.
    pub fn standalone(self) -> Self {
        self.env("FLOWSHIFT_USERS", LOGIN)
    }

    pub fn redis(self, redis: &Redis) -> Self {
        self.args(["--redis", &redis.url()])
    }

    pub fn args(self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        Self { serve: self.serve.args(arguments) }
    }

    pub fn env(self, name: &str, value: &str) -> Self {
        Self { serve: self.serve.env(name, value) }
    }

    pub fn env_remove(self, name: &str) -> Self {
        Self { serve: self.serve.env_remove(name) }
    }

    pub fn ulimit(self, option: &str) -> Self {
        Self { serve: self.serve.ulimit(option) }
    }

    /// Starts it and waits for `/readyz`.
    pub async fn start(self) -> Gateway {
        let (listen, admin, scratch) = (Port::reserve(), Port::reserve(), Scratch::new("gateway"));
        let mut gateway = Gateway { process: None, serve: self.serve, listen, admin, scratch };
        gateway.restart().await;
        gateway
    }

    /// Expects it to refuse to start, with status 2, and returns what it says.
    pub async fn refusal(self) -> String {
        let (listen, admin) = (Port::reserve(), Port::reserve());
        self.serve.args(["--listen", &listen.address(), "--admin", &admin.address()]).run().await.expect(2).stderr
    }
}
