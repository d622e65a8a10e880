//! Runs a script against each version of Flowable.

use std::env;

use flowshift_engine::{Dialect, HistoryLevel};
use flowshift_harness::{Client, Flowable, LOGIN, Version};
use flowshift_runtime::Surroundings;
use flowshift_runtime::registry::Profile;
use jiff::Timestamp;
use serde_json::Value;
use tokio::sync::{Mutex, MutexGuard};

use crate::engine::Engine;
use crate::model::file;
use crate::pair::{End, Pair, compare};
use crate::requests::Request;
use crate::state::{Kind, State, describe};
use crate::step::Step;

/// A zone with summer time, so that nothing is right only in UTC.
const ZONE: &str = "Europe/Berlin";

/// A request, and what follows it: the elements of the open tasks in alphabetical order, or the status of a failure.
pub type Line = (Request, &'static str);

pub async fn check(processes: &str, script: &[Line]) {
    for version in Version::ALL {
        check_on(version, processes, script).await;
    }
}

pub async fn check_on(version: Version, processes: &str, script: &[Line]) {
    Run::new(version, processes, Surroundings::default()).await.play(script).await.finish().await;
}

pub struct Run {
    pair: Pair,
    pub flowable: Engine,
    pub native: Engine,
    log: String,
    /// A run empties Flowable, so runs take turns.
    _turn: MutexGuard<'static, Option<Flowable>>,
}

impl Run {
    pub async fn new(version: Version, processes: &str, surroundings: Surroundings) -> Self {
        let (flowable, turn) = flowable(version).await;
        let dialect = Dialect::nearest(&version.to_string()).unwrap();
        let profile = Profile { dialect, zone: Some(ZONE.into()), history: HistoryLevel::Full, ..Profile::default() };
        let native = Engine::native(profile, surroundings).await;
        let pair = Pair::new(flowable.clone(), native.clone(), processes.contains("multiInstance")).await;
        let mut run = Self { pair, flowable, native, log: format!("On Flowable {version}:\n"), _turn: turn };
        run.deploy(processes).await;
        run
    }

    pub async fn deploy(&mut self, processes: &str) -> &mut Self {
        let accepted = self.pair.deploy(file(processes).as_bytes()).await;
        assert!(self.agreed(accepted), "both engines reject {processes}");
        self
    }

    pub async fn play(&mut self, script: &[Line]) -> &mut Self {
        for (request, expected) in script {
            self.expect(&Step::One(request.aimed(self.state())), expected).await;
        }
        self
    }

    /// Gives Flowable's answer.
    pub async fn expect(&mut self, step: &Step, expected: &str) -> Value {
        let (status, body) = self.step(step).await;
        let mut open: Vec<_> = self.state().of_kind(Kind::Task).map(|task| task.field("taskDefinitionKey")).collect();
        open.sort_unstable();
        let outcome = if status >= 400 { status.to_string() } else { open.join(" ") };
        assert_eq!(outcome, expected, "{}{body}", self.log);
        body
    }

    /// The body of a request that succeeds.
    pub async fn answer(&mut self, request: Request) -> Value {
        let (status, body) = self.step(&Step::One(request.aimed(self.state()))).await;
        assert!(status < 400, "{}{body}", self.log);
        body
    }

    pub async fn forget_history(&self) {
        for engine in [&self.flowable, &self.native] {
            for instance in engine.rows("history/historic-process-instances").await {
                let path = format!("history/historic-process-instances/{}", instance["id"].as_str().unwrap());
                assert_eq!(engine.send("DELETE", &path, &Value::Null).await.status, 204);
            }
        }
    }

    pub fn state(&self) -> &State {
        self.pair.state()
    }

    pub async fn finish(&mut self) {
        let details = async |engine: &Engine| {
            let rows = engine.rows("history/historic-detail").await;
            let mut lines: Vec<_> = rows.iter().map(|row| describe(row, Timestamp::UNIX_EPOCH) + "\n").collect();
            lines.sort();
            lines.concat()
        };
        self.agreed(compare("the list of details", &details(&self.flowable).await, &details(&self.native).await));
        self.require_same(&self.pair.finish().await.err().unwrap_or(End::Same));
    }

    async fn step(&mut self, step: &Step) -> (u16, Value) {
        self.log += &format!("  {step}\n");
        let answer = self.pair.step(step).await;
        self.agreed(answer).map_or((200, Value::Null), |answer| (answer.status, answer.body))
    }

    fn agreed<T>(&self, result: Result<T, End>) -> T {
        result.inspect_err(|end| self.require_same(end)).unwrap()
    }

    fn require_same(&self, end: &End) {
        match end {
            End::Same => {}
            End::Different { what, detail } => panic!("{}{what} differs (- Flowable, + native):\n{detail}", self.log),
            other => panic!("{}{other:?}", self.log),
        }
    }
}

/// `TEST_IDLE_FLOWABLE_7_URL` (or `_6_`) names a server that was started with the settings below.
async fn flowable(version: Version) -> (Engine, MutexGuard<'static, Option<Flowable>>) {
    static SERVERS: [Mutex<Option<Flowable>>; 2] = [Mutex::const_new(None), Mutex::const_new(None)];
    let mut server = SERVERS[version as usize].lock().await;
    let client = match (env::var(version.variables()[0].replace("TEST_", "TEST_IDLE_")), &*server) {
        (Ok(url), _) => Client::new(&url).login(LOGIN),
        (_, Some(server)) => server.client(),
        (_, None) => {
            let builder = Flowable::builder(version).zone(ZONE).property("flowable.async-executor-activate", "false");
            let builder = builder.property("flowable.history-level", "full").property("logging.level.root", "off");
            server.insert(builder.property("reference.fixed-login", "true").start().await).client()
        }
    };
    (Engine::Flowable(client), server)
}
