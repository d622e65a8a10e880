//! Twins of varied models take the same random steps. One of each pair is imported on the way, and may be given back
//! and imported again; the other never leaves Flowable. `IMPORT_WALKS` sets the pairs for each model, and
//! `IMPORT_SEED` the first seed.

use fastrand::Rng;
use flowshift_harness::{Database, Flowable, Version, setting};
use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::models;
use crate::stage::{Stage, report, text};
use crate::view::View;

/// More steps than any model needs to end.
const LONGEST_WALK: usize = 200;

#[tokio::test]
async fn flowable_7_on_postgres() {
    walk(&Stage::shared(Version::V7).await).await;
}

#[tokio::test]
#[ignore = "part of the long run"]
async fn flowable_6_on_postgres() {
    walk(&Stage::shared(Version::V6).await).await;
}

/// `retirement` has 6.8 on MariaDB.
#[tokio::test]
#[ignore = "part of the long run"]
async fn flowable_7_on_mariadb() {
    let flowable = Flowable::builder(Version::V7).zone("America/St_Johns").database(Database::mariadb().await);
    let flowable = flowable.property("flowable.history-level", "full");
    walk(&Stage::around(flowable.start().await, "America/St_Johns").await).await;
}

struct Pair {
    seed: u64,
    rng: Rng,
    /// The one that stays on Flowable, and the one that moves.
    roots: [String; 2],
    has_landed: bool,
    /// What was done so far, for the message of a failure.
    story: String,
}

pub async fn walk(stage: &Stage) {
    let (mut pairs, mut scope) = (Vec::new(), Vec::new());
    let callees = [stage.deploy(&models::callee()).await, stage.deploy(&models::callee()).await];
    for (staying, moving) in models::varied(&callees[0]).iter().zip(models::varied(&callees[1])) {
        let keys = [stage.deploy(staying).await, stage.deploy(&moving).await];
        for _ in 0..setting("IMPORT_WALKS", 1) {
            let seed = setting("IMPORT_SEED", 1) * 1000 + pairs.len() as u64;
            let roots =
                [stage.start(&keys[0], models::VARIABLES).await, stage.start(&keys[1], models::VARIABLES).await];
            pairs.push(Pair {
                seed,
                rng: Rng::with_seed(seed),
                roots,
                has_landed: false,
                story: format!("seed {seed}"),
            });
        }
        scope.extend(["--definition".to_owned(), keys[1].clone()]);
    }

    join_all(pairs.iter_mut().map(|pair| pair.wander(stage, 8))).await;
    let before = join_all(pairs.iter().map(|pair| View::of(stage, &pair.roots[1]))).await;
    let running = before.iter().filter(|view| !view.rows("instances").is_empty()).count();
    assert_eq!(report(stage.importer().args(&scope).args(["--force"]), 0).await["moved"], running);
    for (pair, before) in pairs.iter_mut().zip(&before) {
        pair.story += "\nimport";
        before.assert_eq(&View::of(stage, &pair.roots[1]).await, &pair.story);
        assert!(before.rows("instances").is_empty() || stage.owner(&pair.roots[1]).await == "light");
    }

    join_all(pairs.iter_mut().map(|pair| pair.wander(stage, 4))).await;
    // A pair that goes back on one version stays native on the other.
    let turn = setting("IMPORT_SEED", 1) + stage.flowable.version() as u64;
    for pair in pairs.iter_mut().filter(|pair| (pair.seed + turn).is_multiple_of(2)) {
        if !View::of_running(stage, &pair.roots[1]).await.rows("instances").is_empty() {
            let returned = report(stage.command("rollback").args(["--instance", &pair.roots[1]]), 0).await;
            pair.has_landed = returned["warnings"] != json!([]);
            pair.story += &format!("\nrollback {}", returned["warnings"]);
            assert_eq!(stage.owner(&pair.roots[1]).await, "flowable");
            if pair.has_landed {
                save_tasks(stage, &pair.roots[0]).await;
            }
        }
    }

    join_all(pairs.iter_mut().map(|pair| pair.wander(stage, 2))).await;
    let again = scope.chunks(2).skip(setting("IMPORT_SEED", 1) as usize % 2).step_by(2).flatten();
    report(stage.importer().args(again).args(["--force"]), 0).await;
    pairs.iter_mut().for_each(|pair| pair.story += "\nimport every other model again");
    join_all(pairs.iter_mut().map(|pair| pair.finish(stage))).await;
}

/// Flowable's history can lag behind an open task until that is saved, and a landing saves it.
async fn save_tasks(stage: &Stage, root: &str) {
    for task in View::of_running(stage, root).await.rows("runtime/tasks") {
        stage.client.put(&format!("runtime/tasks/{}", text(task, "id")), json!({})).await.expect(200);
    }
}

impl Pair {
    async fn wander(&mut self, stage: &Stage, most: usize) {
        for _ in 0..self.rng.usize(..=most) {
            self.step(stage, true).await;
        }
    }

    async fn finish(&mut self, stage: &Stage) {
        for _ in 0..LONGEST_WALK {
            if !self.step(stage, false).await {
                let [left, right] = [View::of(stage, &self.roots[0]).await, View::of(stage, &self.roots[1]).await];
                assert!(left.rows("history/historic-process-instances").iter().all(|row| row["endTime"].is_string()));
                // A landing gives variables to Flowable anew, and one that maps tokens enters events again.
                let is_repeated =
                    |kind: &str, _: &Value| self.has_landed && (kind.contains("activity") || kind.contains("variable"));
                let [left, right] = [left, right].map(|view| view.essence().without(is_repeated));
                return left.assert_eq(&right, &self.story);
            }
        }
        panic!("it does not end: {}", self.story);
    }

    /// Compares the twins, and takes one step with both unless they have ended.
    async fn step(&mut self, stage: &Stage, may_dawdle: bool) -> bool {
        let views = [View::of_running(stage, &self.roots[0]).await, View::of_running(stage, &self.roots[1]).await];
        let [left, right] = views.each_ref().map(|view| view.essence().without(|_, _| false));
        left.assert_eq(&right, &self.story);

        let choices = views.each_ref().map(|view| steps(view, may_dawdle));
        if choices[0].is_empty() {
            return false;
        }
        let chosen = self.rng.usize(..choices[0].len());
        let (method, path, body) = &choices[0][chosen];
        self.story += &format!("\n{method} {path} {body}");
        for (view, choices) in views.iter().zip(&choices) {
            let (method, path, body) = &choices[chosen];
            let reply = stage.client.request(method, path).json(body).send().await;
            assert!(reply.status < 300, "{}\n{path} answered {}", self.story, reply.text());
            for instance in view.rows("instances") {
                stage.settle(&text(instance, "id")).await;
            }
        }
        true
    }
}

/// What a client could do next, in an order that is the same for both twins.
fn steps(view: &View, may_dawdle: bool) -> Vec<(&'static str, String, Value)> {
    let mut steps = Vec::new();
    for task in view.rows("runtime/tasks") {
        let path = format!("runtime/tasks/{}", text(task, "id"));
        let done = json!([{"name": "done", "value": task["name"]}]);
        let action = if task["delegationState"] == "pending" { "resolve" } else { "complete" };
        let onward = ("POST", path.clone(), json!({"action": action, "variables": done}));
        steps.extend(vec![onward; 4]);
        if may_dawdle {
            let local = json!([{"name": format!("local{}", task["variables"].as_array().map_or(0, Vec::len)), "value": [1, "two"]}]);
            steps.extend([
                (
                    "POST",
                    path.clone(),
                    json!({"action": "claim", "assignee": task["assignee"].as_str().unwrap_or("ann")}),
                ),
                ("POST", path.clone(), json!({"action": "delegate", "assignee": "bob"})),
                (
                    "PUT",
                    path.clone(),
                    json!({"dueDate": "2034-07-08T09:10:11.120Z", "priority": 7, "description": "Übermorgen"}),
                ),
                ("POST", format!("{path}/variables"), local),
                ("POST", format!("{path}/identitylinks"), json!({"user": "cy", "type": "candidate"})),
                (
                    "POST",
                    format!("{path}/comments"),
                    json!({"message": "a  long\n".repeat(40), "saveProcessInstanceId": true}),
                ),
                ("POST", format!("{path}/attachments"), json!({"name": "contract", "externalUrl": "urn:contract"})),
                ("POST", "runtime/tasks".to_owned(), json!({"name": "part", "parentTaskId": task["id"]})),
            ]);
        }
    }
    for timer in view.rows("management/timer-jobs") {
        steps.extend(vec![
            ("POST", format!("management/timer-jobs/{}", text(timer, "id")), json!({"action": "move"}));
            3
        ]);
    }
    for event in view.rows("runtime/event-subscriptions") {
        let message = json!({"action": "messageEventReceived", "messageName": event["eventName"]});
        steps.push(("PUT", format!("runtime/executions/{}", text(event, "executionId")), message));
    }
    for execution in view.rows("runtime/executions").iter().filter(|row| row["activityId"] == "receive") {
        steps.push(("PUT", format!("runtime/executions/{}", text(execution, "id")), json!({"action": "trigger"})));
    }
    steps
}
