//! A move can stop anywhere, and lists can run at any moment of one.

use std::pin::pin;
use std::task::Poll;

use flowshift_harness::{Database, Process, eventually, setting};
use futures_util::future::poll_fn;
use futures_util::{StreamExt, stream};
use serde_json::json;

use crate::site::{AT_ONCE, Site};

const INSTANCES: &str = "history/historic-process-instances";

/// A move that is dropped at one of its waits has done no more than a process that dies there.
#[tokio::test]
async fn a_move_that_stops_at_any_point_loses_and_repeats_nothing() {
    let database = Database::postgres().await;
    let site = Site::start(Some(database.url())).await;
    let (runtime, mut ids, mut in_both) = (site.runtime().await, Vec::new(), 0);
    let waits = async |limit: usize| {
        let (mut round, mut waits) = (pin!(runtime.tidy(AT_ONCE)), 0);
        let counted = poll_fn(|context| {
            waits += 1;
            if waits > limit { Poll::Ready(()) } else { round.as_mut().poll(context).map(|done| _ = done.unwrap()) }
        });
        counted.await;
        waits
    };
    let sql = sqlx::PgPool::connect(&site.archive).await.unwrap();
    for limit in 1.. {
        ids.push(site.begin(json!({"processDefinitionKey": "quick"})).await);
        let was_whole = waits(limit).await <= limit;
        let unsettled = sqlx::query_scalar::<_, i64>("SELECT copied - settled FROM flowshift_archive");
        in_both += unsettled.fetch_one(&sql).await.unwrap();

        // The next to come upon the remains is a read, an erasure or a list.
        let last = format!("{INSTANCES}/{}", ids.last().unwrap());
        site.client.get(&last).await.expect(200);
        if limit % 3 == 0 {
            site.client.delete(&last).await.expect(204);
            ids.pop();
        }
        let page = site.client.get(&format!("{INSTANCES}?size=3&order=desc")).await.expect(200).json();
        let newest: Vec<_> = page["data"].as_array().unwrap().iter().map(|row| row["id"].as_str().unwrap()).collect();
        assert_eq!(page["total"], ids.len(), "after {limit} waits");
        assert_eq!(newest, ids.iter().rev().take(3).collect::<Vec<_>>(), "after {limit} waits");
        runtime.tidy(AT_ONCE).await.unwrap();
        if was_whole && in_both > 0 {
            break;
        }
    }
    assert_eq!(site.trees_in_redis().await, 0);
    assert_eq!(site.command("doctor").args(["--json"]).run().await.expect(0).json()["archivedTrees"], ids.len());
}

/// `ARCHIVE_COUNT` is how many instances end in each of the rounds.
#[tokio::test]
async fn lists_are_exact_while_workers_move_trees_and_are_killed() {
    let count = setting("ARCHIVE_COUNT", 100);
    let site = Site::start(None).await;
    let worker = || {
        let work = site.command("worker").args(["--archive-after", "0s"]);
        Process::spawn(&mut work.command(site.scratch.path()), &site.scratch.join("worker.log"), "KILL")
    };
    let (mut workers, mut total) = ([worker(), worker()], 0);
    for round in 0..4 {
        let start = async |_| drop(site.begin(json!({"processDefinitionKey": "quick"})).await);
        stream::iter(0..count).for_each_concurrent(16, start).await;
        total += count;
        workers[round % 2] = worker();
        let is_moved = async || {
            let (page, activities) = (site.client.get(INSTANCES), site.total("history/historic-activity-instances"));
            let (page, activities) = tokio::join!(page, activities);
            assert_eq!((page.expect(200).json()["total"].as_u64(), activities), (Some(total), total * 3));
            (site.trees_in_redis().await == 0).then_some(())
        };
        eventually("the trees to move", is_moved).await;
    }
    let mut ids: Vec<_> = site.client.get(&format!("{INSTANCES}?size={total}")).await.rows();
    ids.dedup_by(|a, b| a["id"] == b["id"]);
    assert_eq!(ids.len() as u64, total);
    site.command("doctor").run().await.expect(0);
}
