//! System steps, against a server that receives their callbacks.

use std::collections::{HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use flowshift_harness::{
    Answer, Gateway, Mock, PATIENCE, Process, Received, Redis, Scratch, eventually, flowshift, setting,
};
use futures_util::{StreamExt, stream};
use ring::hmac;
use serde_json::{Value, json};

use crate::support::{Flows, SECRET, Site, manual, refused, system, trail, with};

async fn dead_letters(site: &Site, arguments: &[&str]) -> Value {
    flowshift(["dead-letters"]).args(arguments).args(["--json", "--redis", &site.redis.url()]).run().await.json()
}

#[track_caller]
fn assert_signed(call: &Received, secret: &str) {
    let (time, signature) = call.header("x-flow-signature").unwrap()[2..].split_once(",v1=").unwrap();
    let signed = [time, call.header("idempotency-key").unwrap(), "POST", &call.target, &call.text()].join("\n");
    let expected = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), signed.as_bytes());
    assert_eq!(signature, expected.as_ref().iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().concat());
}

#[tokio::test]
async fn with_no_secret_set_a_generated_one_signs() {
    let (mock, redis, home) = (Mock::start(|_| Answer::new(200, "")).await, Redis::start().await, Scratch::new("home"));
    let gateway = Gateway::builder().standalone().redis(&redis).env("HOME", &home.file(""));
    let mut gateway = gateway.args(["--allow-host", mock.address()]).start().await;
    let flows = Flows(gateway.client());
    flows.define("pay", &[system("pay", &mock.url("/pay"), &["end"])]).await;
    flows.until(&flows.start("pay", "").await, "/status", "completed").await;
    gateway.restart().await;
    Flows(gateway.client()).start("pay", "").await;

    let file = home.join(".local/state/flowshift/callback-secret");
    let secret = std::fs::read_to_string(&file).unwrap();
    mock.wait_for(2).await.iter().for_each(|call| assert_signed(call, secret.trim()));
    assert_eq!(file.metadata().unwrap().mode() & 0o777, 0o600);
    assert!(!gateway.log().contains(secret.trim()));
}

#[tokio::test]
async fn a_callback_is_signed_traced_and_picks_the_next_step() {
    let mock = Mock::start(|_| Answer::json(200, r#"{"variables": {"fee": 1.50}, "nextStep": "audit"}"#)).await;
    let site = Site::start(&["--allow-host", mock.address()]).await;
    let flows = site.service();
    let stranger = json!({"id": "pay", "steps": [system("pay", "http://127.0.0.1:9/pay", &["end"])]});
    refused(flows.post("define", stranger).await, 400, "add --allow-host 127.0.0.1:9");
    let steps = [system("pay", &mock.url("/pay/${who}?id=${flowId}"), &["end", "audit"]), manual("audit", &["end"])];
    flows.define("pay", &steps).await;

    let start = flows.0.request("POST", "/api/flow/start?template=pay&flowId=a%26b");
    let start = start.header("traceparent", "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01");
    start.json(r#"{"who": "../x@y/?#é", "amount": 100.00}"#).send().await.expect(200);
    flows.until("a&b", "/nextStep", "audit").await;
    assert!(flows.get("state?flowId=a%26b").await.text().contains(r#""amount":100.00,"fee":1.50}"#));

    let [call] = &mock.received()[..] else { panic!("one call was expected") };
    assert_eq!(call.target, "/pay/..%2Fx%40y%2F%3F%23%C3%A9?id=a%26b");
    assert!(
        call.text().ends_with(r#""step":"pay","variables":{"amount":100.00,"who":"../x@y/?#é"}}"#),
        "{}",
        call.text()
    );
    assert_eq!(call.header("x-flow-id"), Some("a&b"));
    assert!(call.header("traceparent").unwrap().starts_with("00-0af7651916cd43dd8448eb211c80319c-"));
    assert_signed(call, SECRET);

    let id = flows.start("pay", json!({"who": ".."})).await;
    flows.until(&id, "/waiting/0/deadLetter", true).await;
    assert_eq!(mock.received().len(), 1);
}

#[tokio::test]
async fn a_failing_callback_backs_off_and_becomes_a_dead_letter_that_can_be_retried() {
    let (is_mended, times) = (Arc::new(AtomicBool::new(false)), Arc::new(parking_lot::Mutex::new(Vec::new())));
    let (mended, arrivals) = (is_mended.clone(), times.clone());
    let mock = Mock::start(move |_| {
        arrivals.lock().push(Instant::now());
        Answer::new(if mended.load(Ordering::Relaxed) { 200 } else { 500 }, "OK")
    })
    .await;
    let alerts = Mock::start(|_| Answer::new(204, "")).await;
    let site = Site::start(&["--allow-host", mock.address(), "--alert-url", &alerts.url("/alert")]).await;
    let flows = site.service();
    flows.define("pay", &[with(system("pay", &mock.url("/"), &["end"]), json!({"retry": 2}))]).await;
    let id = flows.start("pay", "").await;

    let alert = alerts.wait_for(1).await[0].json();
    let waits: Vec<_> = times.lock().windows(2).map(|pair| pair[1] - pair[0]).collect();
    assert_eq!(waits.len(), 5);
    assert!(
        waits[2..].iter().zip([1, 3, 9]).all(|(wait, seconds)| wait.as_millis() + 1 >= seconds * 1000),
        "{waits:?}"
    );
    assert_eq!(dead_letters(&site, &["list"]).await, json!([alert]));
    assert!(alert["flowId"] == id && alert["error"].as_str().unwrap().contains("answered 500"), "{alert}");

    is_mended.store(true, Ordering::Relaxed);
    dead_letters(&site, &["retry", &id]).await;
    flows.until(&id, "/status", "completed").await;
    assert!(mock.received().iter().all(|call| call.header("idempotency-key") == alert["id"].as_str()));
    assert_eq!(dead_letters(&site, &["list"]).await, json!([]));
}

#[tokio::test]
async fn a_failed_step_is_skipped_or_compensated() {
    let mock = Mock::start(|call| match &*call.target {
        "/slow" => Answer::new(200, "").after(PATIENCE),
        "/astray" => Answer::json(200, json!({"nextStep": "notify", "variables": {"lost": true}})),
        _ => Answer::new(200, "OK"),
    })
    .await;
    let site = Site::start(&["--allow-host", mock.address()]).await;
    let flows = site.service();
    let steps = [
        with(
            system("notify", &mock.url("/slow"), &["pay"]),
            json!({"timeout": 50, "backoff": [], "skipOnFailure": true}),
        ),
        with(system("pay", &mock.url("/astray"), &["end"]), json!({"backoff": [1], "onFailure": "undo"})),
        system("undo", &mock.url("/undo"), &["reject"]),
    ];
    flows.define("order", &steps).await;
    let state = flows.until(&flows.start("order", "").await, "/status", "rejected").await;
    let expected = [
        "attempt-failed notify",
        "skipped notify",
        "attempt-failed pay",
        "attempt-failed pay",
        "failed pay",
        "completed undo",
    ];
    assert_eq!(trail(&state)[1..7], expected);
    let failure = json!({"step": "pay", "message": "The step 'pay' cannot lead to 'notify', only to: end"});
    let undo = mock.received().into_iter().find(|call| call.target == "/undo").unwrap();
    assert_eq!(undo.json()["variables"], json!({"flowFailure": failure}));
}

#[tokio::test]
async fn a_slow_or_broken_host_stalls_no_other() {
    let slow = Mock::start(|_| Answer::new(200, "").after(PATIENCE)).await;
    let (broken, quick) = (Mock::start(|_| Answer::new(503, "")).await, Mock::start(|_| Answer::new(200, "")).await);
    let hosts = [slow.address(), broken.address(), quick.address()].map(|host| ["--allow-host", host]).concat();
    let site = Site::start(&[&hosts[..], &["--callback-concurrency", "4"]].concat()).await;
    let flows = site.service();
    for (name, mock) in [("slow", &slow), ("broken", &broken), ("quick", &quick)] {
        flows.define(name, &[with(system("call", &mock.url("/"), &["end"]), json!({"timeout": 600_000}))]).await;
    }
    let began = Instant::now();
    for _ in 0..60 {
        tokio::join!(flows.start("slow", ""), flows.start("broken", ""));
    }
    eventually("the breaker", async || site.gateway.log().contains("callback host has opened").then_some(())).await;
    flows.until(&flows.start("quick", "").await, "/status", "completed").await;
    assert_eq!(slow.wait_for(4).await.len(), 4);
    assert!(broken.received().len() as u64 <= 20 + 4 + 1 + began.elapsed().as_secs() / 2);
}

/// `FLOWS_COUNT=10000` is the long run, and `FLOWS_SEED` picks other failures and kills.
#[tokio::test]
async fn every_flow_ends_although_calls_fail_and_workers_are_killed() {
    let (count, mut rng) = (setting("FLOWS_COUNT", 300), fastrand::Rng::with_seed(setting("FLOWS_SEED", 1)));
    let dice = parking_lot::Mutex::new(rng.fork());
    let delivered = Arc::new(parking_lot::Mutex::new(HashSet::new()));
    let accepted = delivered.clone();
    let mock = Mock::start(move |call| match dice.lock().u8(..10) {
        0 => Answer::hang_up(),
        1 | 2 => Answer::new(500, ""),
        _ => {
            accepted.lock().insert(call.target.clone());
            Answer::new(200, "").after(Duration::from_millis(20))
        }
    })
    .await;
    let site = Site::start(&["--allow-host", mock.address(), "--no-jobs"]).await;
    let flows = site.service();
    let call = |id: &str, next| {
        let settings = json!({"timeout": 1000, "retry": 2, "backoff": [100, 300, 900]});
        with(system(id, &mock.url(&format!("/{id}?flow=${{flowId}}")), &[next]), settings)
    };
    flows.define("pay", &[call("charge", "book"), call("book", "end")]).await;
    stream::iter(0..count).for_each_concurrent(16, async |_| drop(flows.start("pay", "").await)).await;

    let worker = || {
        let work = flowshift(["worker", "--redis", &site.redis.url(), "--allow-host", mock.address()]);
        Process::spawn(&mut work.command(site.scratch.path()), &site.scratch.join("worker.log"), "KILL")
    };
    let (mut workers, mut kills, mut next_kill) = ([worker(), worker()], 0, 0);
    let running = async || flows.0.get("runtime/process-instances?size=1").await.json()["total"].as_u64().unwrap();
    while running().await > 0 {
        let progress = eventually("progress", async || {
            let progress = delivered.lock().len() as u64;
            if progress < next_kill {
                dead_letters(&site, &["retry", "--all"]).await;
            }
            (progress >= next_kill || running().await == 0).then_some(progress)
        });
        next_kill = progress.await + rng.u64(count / 20..count / 10);
        workers[rng.usize(..2)] = worker();
        kills += 1;
    }

    let mut keys: HashMap<String, HashSet<String>> = HashMap::new();
    for call in mock.received() {
        keys.entry(call.target.clone()).or_default().insert(call.header("idempotency-key").unwrap().to_owned());
    }
    println!("{count} flows, {} calls, {kills} kills", mock.received().len());
    assert_eq!(delivered.lock().len() as u64, count * 2);
    assert!(keys.values().all(|keys| keys.len() == 1));
    assert_eq!(keys.into_values().flatten().collect::<HashSet<_>>().len() as u64, count * 2);
}
