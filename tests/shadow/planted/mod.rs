//! Faults planted in the native engine. Both engines run the same model, and the shadow is told of nothing.
//!
//! The binary has no way to run a faulty engine, so the shadow, the recorder and the replay run in this process.

mod engine;
mod faults;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use flowshift_flowable::upstream::ProfileSettings;
use flowshift_flowable::{Request, Route, Upstream};
use flowshift_harness::{Answer, Client, Flowable, LOGIN, Mock, Received, Scratch, Version, eventually};
use flowshift_replay::{Filter, Inputs, Models, RecordSettings, Recording, replay};
use flowshift_runtime::{Runtime, Surroundings};
use flowshift_shadow::{Catalog, Policy, ProbeRate, Settings, Shadow, Witness};
use futures_util::future::join_all;
use serde_json::json;

use self::engine::Fault;
use self::faults::{FAULTS, order};
use crate::support::{Instance, Report, decimal, deploy, variables};

/// The twins of each of these keys have one fault. Those of other keys have none.
fn faulty(keys: &[String]) -> Catalog {
    let faults: HashMap<String, Fault> = keys.iter().cloned().zip(FAULTS.map(|(.., fault)| fault)).collect();
    Catalog::default().with_sandboxes(move |stage, surroundings| {
        match stage.registry().definitions().find_map(|definition| faults.get(&*definition.key)) {
            Some(fault) => fault.sandbox(stage, surroundings),
            None => stage.sandbox(surroundings),
        }
    })
}

/// Passes requests on to Flowable and shows them to the shadow, as a gateway does.
async fn proxy(upstream: Upstream, shadow: Shadow) -> Mock {
    Mock::start_async(move |received: Received| {
        let (upstream, shadow) = (upstream.clone(), shadow.clone());
        async move {
            let request = Request::new(received.method.parse().unwrap(), &received.target).with_json(received.body);
            let request = Request { user: Some("rest-admin".into()), ..request };
            let ticket = shadow.watch(&Route::of(&request).unwrap(), &request.query);
            let (head, body) = upstream.send(&request).await.unwrap().into_parts();
            ticket.into_iter().for_each(|ticket| ticket.answered(&request, &received.headers, head.status, &body));
            Answer::new(head.status.as_u16(), body)
        }
    })
    .await
}

/// Takes Flowable's calls, and shows them to the shadow as the callback tap does.
async fn bank(shadow: Arc<OnceLock<Shadow>>) -> Mock {
    Mock::start(move |received| {
        let url = format!("http://{}{}", received.header("host").unwrap(), received.target);
        let mut call = http::Request::builder().method(&*received.method).uri(url).body(received.body.clone()).unwrap();
        *call.headers_mut() = received.headers.clone();
        shadow.get().unwrap().tapped(&call, &http::Response::new(Bytes::from("paid")));
        Answer::new(200, "paid")
    })
    .await
}

#[tokio::test(flavor = "multi_thread")]
async fn every_planted_engine_fault_is_named_live_and_from_the_recording() {
    let (flowable, scratch, tap) = (Flowable::shared(Version::V7).await, Scratch::new("planted"), Arc::default());
    let bank = bank(Arc::clone(&tap)).await;
    let model = |key: &str| order(key, &bank.url("/pay"));
    let (sound, keys) = (deploy(&flowable, model).await, join_all(FAULTS.map(|_| deploy(&flowable, model))).await);

    let path = scratch.join("traffic.jsonl");
    let settings = RecordSettings { path: path.clone(), rotate_bytes: u64::MAX, masked: Vec::new() };
    let recording = Arc::new(Recording::begin(settings).unwrap());
    let (upstream, runtime) =
        (Upstream::new(flowable.url(), Some(LOGIN)).unwrap(), Runtime::in_memory(Surroundings::default()));
    upstream.sync_profile(&runtime, &ProfileSettings::default()).await.unwrap();
    let settings = Settings {
        probe_rate: ProbeRate::Unlimited,
        sample_percent: 100,
        max_flows: usize::MAX,
        policy: Policy::default(),
        catalog: faulty(&keys),
        witness: Witness::default(),
        recorder: Some(recording.clone()),
        outcomes: None,
    };
    let shadow = tap.get_or_init(|| Shadow::start(settings, upstream.clone(), runtime));
    let proxy = proxy(upstream, shadow.clone()).await;
    let client = Client::new(proxy.url("").trim_end_matches('/'));

    let play = async |key: &String| {
        let values = json!({"clerk": "cy", "net": decimal("100.00"), "tax": decimal("19.00"), "items": 3});
        let start = json!({"processDefinitionKey": key, "businessKey": "order-1", "variables": variables(&values)});
        let id = client.post("runtime/process-instances", start).await.expect(201).id();
        Instance { client: client.clone(), id }
    };
    let compared = || eventually("the shadow to catch up", async || (shadow.counters().waiting == 0).then_some(()));
    let flows = join_all(keys.iter().chain([&sound]).map(play)).await;
    compared().await;
    let work = async |flow: &Instance| {
        flow.complete("enter", json!({"note": "café"})).await;
        flow.claim("check", "max").await;
        flow.pass(&["check", "credit", "stock"]).await;
    };
    join_all(flows.iter().map(work)).await;
    // A timer shows only while it is pending.
    compared().await;
    join_all(flows.iter().map(|flow| flow.pass(&["ship"]))).await;
    compared().await;
    let live = shadow.report().await.unwrap();
    shadow.shutdown().await;
    recording.close();

    let inputs = Inputs::open(&[path]).unwrap();
    let replayed = |catalog| replay(&inputs, &Models::default(), catalog, &Filter::default()).unwrap();
    let [live, replayed, without_faults] =
        [live, replayed(faulty(&keys)), replayed(Catalog::default())].map(|report| Report(json!(report)));
    let mut misses = Vec::new();
    for (how, report) in [("live", &live), ("replayed", &replayed)] {
        report.on(&sound).expect_flows([1, 0, 0]);
        for (key, (fault, element, field, _)) in keys.iter().zip(FAULTS) {
            let evidence = report.on(key);
            if evidence.partings() != [(element, field)] {
                misses.push(format!("{fault}, {how}: {:?} {}", evidence.partings(), evidence["unverified"]));
            }
        }
    }
    assert!(misses.is_empty(), "{misses:#?}");
    assert!(keys.iter().all(|key| live.on(key)["verdict"] == "diverging"));
    without_faults.expect_flows([flows.len() as u64, 0, 0]);
    assert_eq!(bank.received().len(), flows.len());
}
