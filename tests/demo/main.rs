//! A whole migration of a real Flowable, narrated. Every claim that it prints is asserted first.

mod application;
mod narration;

use flowshift_harness::{Flowable, Gateway, GatewayBuilder, Redis, Scratch, Version, flowshift, models};
use serde_json::{Value, json};

use application::{Application, Case};
use narration::{show, step};

const KEYS: [&str; 2] = ["leave", "expense"];
const SHADOWED: usize = 200;
const SPLIT: usize = 100;
const TO_THE_END: usize = usize::MAX;

struct Demo {
    /// Keeps one base URL from the shadow to the end.
    application: Application,
    gateway: Gateway,
    flowable: Flowable,
    redis: Redis,
    scratch: Scratch,
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let mut demo = Demo::start().await;
    demo.check().await;
    demo.shadow().await;
    demo.catch_a_wrong_model().await;
    demo.replay().await;
    let cases = demo.split().await;
    demo.import(&cases).await;
    demo.retire(&cases).await;
}

impl Demo {
    async fn start() -> Self {
        println!("Starting Flowable {} on PostgreSQL, and Redis.", Version::V7);
        let (flowable, redis) = tokio::join!(Flowable::start(Version::V7), Redis::start());
        for (key, model) in KEYS.into_iter().zip([models::leave, models::expense]) {
            flowable.client().deploy(&format!("{key}.bpmn20.xml"), model(key)).await.expect(201);
        }
        println!("Flowable runs two processes: a leave approval and an expense claim.");
        let scratch = Scratch::new("demo");
        let gateway = before(&flowable).redis(&redis).args(["--record", &scratch.file("traffic.jsonl")]).start().await;
        Self { application: Application { flowable: gateway.client() }, gateway, flowable, redis, scratch }
    }

    async fn check(&self) {
        step("1. Check: can these definitions run natively?");
        let output = show(flowshift(["check", "--upstream", self.flowable.url()]).with_upstream_login(), 0).await;
        assert!(output.stdout.contains("2 native"));
    }

    async fn shadow(&self) {
        step("2. Shadow: Flowable answers, and a native twin follows");
        println!("The client's base URL is now the gateway, {}. It runs {SHADOWED} flows.", self.gateway.url());
        let cases = self.application.handle(0..SHADOWED, |_| TO_THE_END).await;
        assert_eq!(started_on("flowable", &cases), SHADOWED);
        println!("The report waits for the shadow, which spares Flowable by reading its state at a limited rate.");
        show(self.gateway.command(["report"]), 0).await;
        assert_all_matched(&self.gateway.command(["report", "--json"]).run().await.json());
        println!("All {SHADOWED} flows matched.");
    }

    async fn catch_a_wrong_model(&self) {
        step("3. A wrong native definition is caught");
        println!("A second gateway gives its twins a leave model that asks HR above 5 days, where Flowable's says 3.");
        let wrong = self.scratch.write("wrong.bpmn20.xml", models::leave("leave").replace("days > 3", "days > 5"));
        let gateway = before(&self.flowable).args(["--native-model", &format!("leave={wrong}")]).start().await;
        let application = Application { flowable: gateway.client() };
        let cases = application.handle(1400..1414, |_| TO_THE_END).await;
        show(gateway.command(["report"]), 1).await;

        let report = gateway.command(["report", "--json"]).run().await.json();
        assert_eq!(report["flows"], json!({"matched": 12, "diverged": 2, "unverified": 0}));
        let leave = report["definitions"].as_array().and_then(|all| all.iter().find(|it| it["trial"] == wrong));
        assert_eq!(leave.expect("the report has the wrong model")["divergences"][0]["element"], "length");
        assert_completed(&application, &cases).await;
        println!("The requests for 4 and 5 days part at the gateway `length`. The client got Flowable's answers.");
    }

    async fn replay(&mut self) {
        step("4. Replay: the traffic of step 2 again, with no Flowable, Redis or Java");
        assert!(self.gateway.stop().await.success());
        let replay = flowshift(["replay", &self.scratch.file("traffic.jsonl")]);
        show(replay.clone(), 0).await;
        assert_all_matched(&replay.args(["--json"]).run().await.json());
        println!("All {SHADOWED} recorded flows matched.");
        self.gateway.restart_as(before(&self.flowable).redis(&self.redis)).await;
    }

    async fn split(&self) -> Vec<Case> {
        step("5. Split: a quarter of new instances run natively");
        println!(
            "The evidence suffices, once the operator declares that no Java around the models depends on the engine."
        );
        show(self.gateway.command(["evidence", "declare"]), 0).await;
        for key in KEYS {
            show(self.gateway.command(["route", "set", key, "--native", "25"]), 0).await;
        }
        // Only the claims of 99.99 end after one step, and none of them takes one here.
        let cases = self.application.handle(SHADOWED..SHADOWED + SPLIT, |number| usize::from(number % 3 == 0)).await;
        let (native, on_flowable) = (started_on("light", &cases), started_on("flowable", &cases));
        assert!((15..=35).contains(&native) && native + on_flowable == SPLIT, "{native} and {on_flowable}");
        println!("The unchanged client opened {SPLIT} cases: {native} natively and {on_flowable} on Flowable.");

        let tasks = self.application.open_tasks().await;
        assert!(cases.iter().all(|case| tasks.iter().any(|task| task["processInstanceId"] == case.id)));
        println!("One list shows their {} open tasks, from both engines.", tasks.len());
        cases
    }

    async fn import(&self, cases: &[Case]) {
        step("6. Cut over: the instances that remain on Flowable move to Redis");
        let tasks = self.application.open_tasks().await;
        for key in KEYS {
            show(self.gateway.command(["route", "set", key, "--native", "100"]), 0).await;
        }
        let import =
            flowshift(["import", "--all", "--from", self.flowable.sql_url(), "--upstream", self.flowable.url()]);
        let import = import.args(["--redis", &self.redis.url(), "--timezone", "UTC"]).with_upstream_login();
        show(import.env("HOME", &self.scratch.file("")), 0).await;

        for case in cases {
            let path = format!("runtime/process-instances/{}/variables", case.id);
            let variables = self.application.flowable.get(&path).await.expect(200);
            assert_eq!(variables.engine(), "light");
            assert!(case.amount().is_none_or(|amount| variables.json()[0]["value"] == amount), "{variables:?}");
        }
        assert_eq!(self.application.open_tasks().await, tasks);
        println!("All {SPLIT} cases are native. The list of open tasks is unchanged, down to every id and time.");

        let imported = cases.iter().find(|case| case.engine == "flowable" && case.amount() == Some("100.00"));
        let path = format!("runtime/process-instances/{}/variables/amount", imported.expect("a claim of 100.00").id);
        let amount = self.application.flowable.get(&path).await.expect(200).text();
        assert!(amount.contains(r#""100.00""#));
        println!("An imported 100.00 is still 100.00:\n\n  GET {path}\n  {amount}");
    }

    async fn retire(mut self, cases: &[Case]) {
        step("7. Retire: no JVM and no SQL database");
        assert!(self.gateway.stop().await.success());
        let flowable = self.flowable.client();
        drop(self.flowable);
        assert!(!flowable.answers("management/engine").await);
        self.gateway.restart_as(Gateway::builder().standalone().redis(&self.redis)).await;
        println!("Flowable and PostgreSQL are stopped, and the gateway has restarted with no upstream.");

        for case in cases {
            self.application.advance(case, TO_THE_END).await;
        }
        assert_completed(&self.application, cases).await;
        assert!(self.application.open_tasks().await.is_empty());
        println!("The same client completed all {SPLIT} cases, each along the path that its model calls for.");
    }
}

fn before(flowable: &Flowable) -> GatewayBuilder {
    Gateway::builder().upstream(flowable.url())
}

fn started_on(engine: &str, cases: &[Case]) -> usize {
    cases.iter().filter(|case| case.engine == engine).count()
}

#[track_caller]
fn assert_all_matched(report: &Value) {
    assert_eq!(report["flows"], json!({"matched": SHADOWED, "diverged": 0, "unverified": 0}));
}

async fn assert_completed(application: &Application, cases: &[Case]) {
    for case in cases {
        assert_eq!(application.outcome(case).await.expect("the case is still open"), case.expected_tasks());
    }
}
