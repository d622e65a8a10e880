//! Backups of stores in older formats, after a cutover.

use std::sync::Arc;

use flowshift_flowable::{Api, Request};
use flowshift_harness::{Gateway, Redis, flowshift, repository};
use flowshift_runtime::index::{Selection, Term};
use flowshift_runtime::store::{Durability, RedisStore};
use flowshift_runtime::{Runtime, Surroundings};
use serde_json::Value;

use crate::stage::text;

/// Three instances of two tasks in a row were imported. One had a finished task, one has since ended natively, and
/// one is as it was.
#[tokio::test]
async fn the_frozen_copies_of_format_1_still_count_and_can_be_cleared() {
    let redis = Redis::start().await;
    let on_redis = |arguments: &[&str]| flowshift(arguments).args(["--redis", &redis.url()]);
    on_redis(&["restore", &repository("tests/import/format-1.zst").display().to_string()]).run().await.expect(0);
    let store = RedisStore::open(&redis.url(), Durability::Strict, None).await.unwrap();
    let runtime = Runtime::open(Arc::new(store), Surroundings::default()).await.unwrap();
    let totals = async |view: Runtime| {
        let mut totals = Vec::new();
        for list in ["/runtime/tasks?sort=createTime", "/runtime/process-instances", "/history/historic-task-instances"]
        {
            let answer = Api::new(view.clone()).handle(&Request::new(http::Method::GET, list)).await;
            totals.push(serde_json::from_slice::<Value>(answer.body()).unwrap()["total"].take());
        }
        totals
    };
    assert_eq!(totals(runtime.frozen()).await, [3, 3, 4]);
    assert_eq!(totals(runtime.clone()).await, [2, 2, 5]);
    on_redis(&["doctor"]).run().await.expect(0);

    for root in runtime.scan(&Selection::of(Term::HandedOver), 10).take(10).await.unwrap() {
        runtime.clear_frozen(root.tree).await.unwrap();
    }
    assert_eq!(totals(runtime.frozen()).await, [0, 0, 0]);
    assert_eq!(redis.cli(&["KEYS", "*frozen*"]).await, "");
    on_redis(&["doctor"]).run().await.expect(0);
}

/// An expense claim was imported, had its review completed, was rolled back, and was imported again.
#[tokio::test]
async fn an_instance_that_landed_under_format_2_is_running_and_answers_to_its_first_id() {
    let redis = Redis::start().await;
    let on_redis = |arguments: &[&str]| flowshift(arguments).args(["--redis", &redis.url()]);
    on_redis(&["restore", &repository("tests/import/format-2.zst").display().to_string()]).run().await.expect(0);
    on_redis(&["doctor"]).run().await.expect(0);
    let gateway = Gateway::standalone(&redis).await;
    let page = async |list: &str| gateway.client().get(list).await.expect(200).json();

    assert_eq!(page("history/historic-process-instances").await["total"], 1);
    assert_eq!(page("history/historic-process-instances?finished=true").await["total"], 0);
    let first_id = text(&page("history/historic-task-instances?finished=true").await["data"][0], "processInstanceId");
    assert_ne!(page("runtime/process-instances").await["data"][0]["id"], first_id);
    assert_eq!(page(&format!("runtime/tasks?processInstanceId={first_id}")).await["total"], 2);
}
