//! A gateway with its servers, for a Node.js script to drive through Chromium.

use std::collections::HashSet;
use std::sync::Mutex;

use flowshift_harness::{
    Answer, Client, Flowable, Gateway, GatewayBuilder, Mock, Received, Redis, Scratch, flowshift, program, repository,
};

const TOKEN: &str = "token-of-the-console";

pub struct Stage {
    gateway: Gateway,
    variables: Vec<(&'static str, String)>,
    _servers: (Redis, Mock, Option<Mock>),
}

impl Stage {
    /// In front of `flowable`, with a shadow that two flows satisfy.
    pub async fn beside(flowable: &Flowable) -> Self {
        let client = flowable.client();
        let origin = Client::new(client.origin());
        let relay = Mock::start_async(move |request| tamper(origin.clone(), request)).await;
        let upstream = flowable.url().replace(client.origin(), &format!("http://{}", relay.address()));
        let gateway = Gateway::builder().upstream(&upstream).args(["--shadow-all", "--ready-flows", "2"]);
        let mut stage = Self::start(gateway, Some(relay)).await;
        stage.variables.push(("FLOWABLE_URL", flowable.url().to_owned()));
        stage.variables.push(("FLOWABLE_SQL", flowable.sql_url().to_owned()));
        stage
    }

    pub async fn alone() -> Self {
        Self::start(Gateway::builder().standalone(), None).await
    }

    async fn start(gateway: GatewayBuilder, relay: Option<Mock>) -> Self {
        // A callback fails the first time that its URL is called.
        let called = Mutex::new(HashSet::new());
        let is_new = move |request: &Received| called.lock().unwrap().insert(request.target.clone());
        let callbacks = Mock::start(move |request| Answer::json(if is_new(request) { 500 } else { 200 }, "{}")).await;
        let redis = Redis::start().await;
        let gateway = gateway.redis(&redis).args(["--allow-host", callbacks.address()]);
        let gateway = gateway.env("FLOWSHIFT_ADMIN_TOKEN", TOKEN).env("FLOWSHIFT_CALLBACK_SECRET", "secret");
        let gateway = gateway.args(["--designer", env!("CARGO_MANIFEST_DIR")]).start().await;
        let variables = vec![("REDIS_URL", redis.url()), ("CALLBACK_URL", callbacks.url(""))];
        Self { gateway, variables, _servers: (redis, callbacks, relay) }
    }

    /// Runs a script of this folder, and fails with its output if it does.
    pub async fn run(&self, script: &str, arguments: &[String]) {
        assert!(repository("node_modules").is_dir(), "node_modules is missing; scripts/test installs it");
        let home = Scratch::new("browser");
        let mut node = tokio::process::Command::new(program("node"));
        node.arg(repository("tests/console").join(script)).args(arguments).current_dir(repository(""));
        node.envs(self.variables.iter().cloned()).env("HOME", home.path()).env("TMPDIR", home.path());
        node.env("CONSOLE_URL", self.gateway.admin_url()).env("GATEWAY_URL", self.gateway.url()).env("TOKEN", TOKEN);
        node.env("CHROMIUM", std::env::var_os("TEST_CHROMIUM").map_or_else(|| program("chromium"), Into::into));
        node.env("BINARY", flowshift([""; 0]).command(home.path()).get_program());
        let output = node.kill_on_drop(true).output().await.expect("cannot run node");
        let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(output.status.success(), "{script} failed:\n{printed}");
        print!("{printed}");
    }
}

/// The fault that makes the engines diverge: Flowable is told 99 where a client said 1099.
async fn tamper(flowable: Client, received: Received) -> Answer {
    let body = match str::from_utf8(&received.body) {
        Ok(text) => text.replace(r#""value":1099}"#, r#""value":99}"#).into(),
        Err(_) => received.body.clone(),
    };
    let mut request = flowable.request(&received.method, received.target.trim_start_matches('/')).body(body);
    for name in ["authorization", "content-type"] {
        if let Some(value) = received.header(name) {
            request = request.header(name, value);
        }
    }
    let Ok(reply) = request.try_send().await else { return Answer::hang_up() };
    let answer = Answer::new(reply.status, reply.body.clone());
    match reply.header("content-type") {
        Some(media_type) => answer.header("content-type", media_type),
        None => answer,
    }
}
