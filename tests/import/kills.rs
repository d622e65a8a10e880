//! Imports, then rollbacks, are killed at random moments while clients work.
//! `IMPORT_KILLS` sets how often, `IMPORT_SEED` when.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use flowshift_harness::models::{chain, process};
use flowshift_harness::{Answer, Gateway, Invocation, Mock, Process, Scratch, Version, eventually, setting, unique};
use futures_util::future::join_all;
use serde_json::json;
use tokio::time::sleep;

use crate::stage::{Stage, report, text};

const CLIENTS: usize = 3;
/// On Flowable before each run of the importer, so that it always has work.
const FRESH_INSTANCES: usize = 8;

/// A task, then a payment that names the instance and counts the round, and the task again.
fn payments(mock: &Mock) -> String {
    let field = |name: &str, value: &str| format!(r#"<flowable:field name="{name}" expression="{value}"/>"#);
    let url = field("requestUrl", &mock.url("/${number}/${round}"));
    format!(
        r#"<startEvent id="start"/><userTask id="approve"/>
           <serviceTask id="pay" flowable:type="http"><extensionElements>{}{url}</extensionElements></serviceTask>
           <serviceTask id="count" flowable:expression="${{round + 1}}" flowable:resultVariable="round"/>{}"#,
        field("requestMethod", "POST"),
        chain(&["start", "approve", "pay", "count", "approve"]),
    )
}

#[tokio::test]
async fn no_instance_is_lost_or_shared_and_no_payment_repeats() {
    let (mut stage, mock) = (Stage::shared(Version::V7).await, Mock::start(|_| Answer::new(200, "")).await);
    let allow = ["--allow-host", mock.address()];
    stage.gateway.restart_as(Gateway::builder().upstream(stage.flowable.url()).redis(&stage.redis).args(allow)).await;
    let key = stage.deploy(&payments(&mock)).await;
    let import = || stage.importer().args(["--definition", &key, "--force"]).args(allow);

    // The completions that were acknowledged, by instance.
    let rounds = RefCell::new(Vec::<(String, u64)>::new());
    let is_over = Cell::new(false);
    let clients = join_all((0..CLIENTS).map(|client| work(&stage, client, &rounds, &is_over)));
    let operator = async {
        let mut rng = Rng::with_seed(setting("IMPORT_SEED", 1));
        for _ in 0..setting("IMPORT_KILLS", 2) {
            let waiting = format!("runtime/process-instances?processDefinitionKey={key}&suspended=false");
            holds_lapse(&stage).await;
            for _ in stage.direct.get(&waiting).await.rows().len()..FRESH_INSTANCES {
                let number = rounds.borrow().len();
                let id = stage
                    .start(&key, json!([{"name": "round", "value": 0}, {"name": "number", "value": number}]))
                    .await;
                rounds.borrow_mut().push((id, 0));
            }
            kill_in_mid_move(&stage, import(), &mut rng).await;
        }
        report(import(), 0).await;
        report(stage.importer().args(["verify", "--definition", &key]), 0).await;
        let started = rounds.borrow().clone();
        for (id, _) in started {
            assert!(stage.owner(&id).await == "light" && stage.is_suspended_on_flowable(&id).await, "{id}");
        }

        let rollback = || stage.command("rollback").args(["--definition", &key]).args(allow);
        for _ in 0..setting("IMPORT_KILLS", 2).div_ceil(5) {
            kill_in_mid_move(&stage, rollback(), &mut rng).await;
        }
        report(rollback(), 0).await;
        is_over.set(true);
    };
    tokio::join!(clients, operator);

    let mut payments = BTreeMap::<String, usize>::new();
    mock.received().into_iter().for_each(|payment| *payments.entry(payment.target).or_default() += 1);
    let rounds = rounds.into_inner();
    let expected = rounds
        .iter()
        .enumerate()
        .flat_map(|(n, (_, rounds))| (0..*rounds).map(move |round| (format!("/{n}/{round}"), 1)));
    assert_eq!(payments, expected.collect());
    for (id, rounds) in &rounds {
        let round = stage.client.get(&format!("runtime/process-instances/{id}/variables/round")).await.expect(200);
        assert_eq!((round.engine(), &round.json()["value"]), ("flowable", &json!(rounds)), "{id}");
    }
    let active = format!("runtime/tasks?processDefinitionKey={key}&active=true");
    for client in [&stage.client, &stage.direct] {
        assert_eq!(client.get(&active).await.json()["total"], rounds.len());
    }
}

/// Completes the tasks of its share of the newest instances. Every answer must be a success.
async fn work(stage: &Stage, client: usize, rounds: &RefCell<Vec<(String, u64)>>, is_over: &Cell<bool>) {
    let mut rng = Rng::with_seed(client as u64);
    while !is_over.get() {
        sleep(Duration::from_millis(20)).await;
        let count = rounds.borrow().len();
        let Some(index) =
            rng.choice(count.saturating_sub(2 * FRESH_INSTANCES)..count).filter(|index| index % CLIENTS == client)
        else {
            continue;
        };
        let id = rounds.borrow()[index].0.clone();
        let tasks = stage.tasks(&id).await;
        assert!(tasks.len() == 1 && tasks[0]["suspended"] == false, "{id} shows {tasks:?}");
        stage
            .client
            .post(&format!("runtime/tasks/{}", text(&tasks[0], "id")), json!({"action": "complete"}))
            .await
            .expect(200);
        rounds.borrow_mut()[index].1 += 1;
    }
}

async fn holds_lapse(stage: &Stage) {
    let runtime = stage.runtime().await;
    let are_gone = async || (!flowshift_import::any_held(&runtime).await.unwrap()).then_some(());
    eventually("the holds of the last run to lapse", are_gone).await;
}

/// Kills a command soon after it has taken its first hold.
async fn kill_in_mid_move(stage: &Stage, command: Invocation, rng: &mut Rng) {
    holds_lapse(stage).await;
    let runtime = stage.runtime().await;
    let is_holding = async || flowshift_import::any_held(&runtime).await.unwrap();

    let home = Scratch::new("killed");
    let mut process = Process::spawn(&mut command.command(home.path()), &home.join("log"), "KILL");
    while !is_holding().await && process.status().is_none() {
        sleep(Duration::from_millis(5)).await;
    }
    sleep(Duration::from_millis(rng.u64(..400))).await;
    assert!(process.status().is_none_or(|status| status.success()), "{}", process.log());
}

/// For a Flowable of its own, since importing a definition with signals copies all definitions.
pub async fn a_signal_reaches_the_instances_that_a_killed_import_left_suspended(stage: &Stage) {
    let signal = unique("signal");
    let catch = r#"<intermediateCatchEvent id="wait"><signalEventDefinition signalRef="go"/></intermediateCatchEvent>"#;
    let key = unique("import");
    let model = process(&key, &crate::models::before_a_task("wait", catch));
    let model = model.replace("<process ", &format!(r#"<signal id="go" name="{signal}"/><process "#));
    stage.client.deploy("signal.bpmn20.xml", model).await.expect(201);
    let ids = join_all((0..2 * FRESH_INSTANCES).map(|_| stage.start(&key, "[]"))).await;

    kill_in_mid_move(stage, stage.importer().args(["--definition", &key, "--force"]), &mut Rng::with_seed(1)).await;
    stage.client.post("runtime/signals", json!({"signalName": signal})).await.expect(204);
    for id in ids {
        assert_eq!(stage.open(&id).await, ["after"]);
    }
}
