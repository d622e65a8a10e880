//! `format-1.zst` is a backup of a store of format 1, into which three instances of two tasks in a row were imported.
//! One had a finished task, one has since ended natively, and one is as it was.

use std::sync::Arc;

use flowshift_flowable::{Api, Request};
use flowshift_harness::{Redis, flowshift, repository};
use flowshift_runtime::index::{Selection, Term};
use flowshift_runtime::store::{Durability, RedisStore};
use flowshift_runtime::{Runtime, Surroundings};
use serde_json::Value;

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
