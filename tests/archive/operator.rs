//! Retention, and what an operator is told when the archive is missing, wrong, old or damaged.

use std::time::Duration;

use flowshift_harness::{Database, Redis, eventually, flowshift};
use flowshift_runtime::archive::{Housekeeping, Tidied};
use serde_json::json;
use sqlx::SqlitePool;

use crate::site::{LISTS, Site, settings};

#[tokio::test]
async fn nothing_goes_before_its_time_and_retention_erases_from_both_places() {
    let site = Site::start(None).await;
    site.finished_order("").await;
    let (runtime, hour) = (site.runtime().await, Duration::from_secs(3600));
    let patient = Housekeeping { archive_after: hour, retention: Some(hour * 2) };
    assert_eq!(runtime.tidy(patient).await.unwrap(), Tidied::default());
    assert_eq!(site.archive_all().await, 1);
    assert_eq!(runtime.tidy(patient).await.unwrap(), Tidied::default());

    site.finished_order("acme").await;
    site.begin(json!({"processDefinitionKey": "check"})).await;
    let hasty = Housekeeping { retention: Some(Duration::ZERO), ..patient };
    assert_eq!(runtime.tidy(hasty).await.unwrap(), Tidied { archived: 0, erased: 2 });
    assert_eq!((site.total(LISTS[0]).await, site.total(LISTS[1]).await, site.trees_in_redis().await), (1, 1, 1));
    assert_eq!(site.command("doctor").args(["--json"]).run().await.expect(0).json()["archivedTrees"], 0);
}

#[tokio::test]
async fn retention_needs_no_archive() {
    let redis = Redis::start().await;
    let gateway = settings(&redis).args(["--retention", "1s"]).start().await;
    let client = gateway.client();
    let task = async || client.post("runtime/tasks", json!({"name": "call"})).await.expect(201).id();
    let (done, open) = (task().await, task().await);
    client.post(&format!("runtime/tasks/{done}"), json!({"action": "complete"})).await.expect(200);
    let left =
        eventually("the erasure", async || Some(client.get(LISTS[1]).await.rows()).filter(|rows| rows.len() == 1));
    assert_eq!(left.await[0]["id"], open);
}

#[tokio::test]
async fn a_setting_that_could_lose_history_is_refused() {
    let redis = Redis::start().await;
    for (setting, cause) in [
        (["--retention", "30"], "a whole number of s, m"),
        (["--retention", "6M"], "a whole number of s, m"),
        (["--retention", "0d"], "leave it out"),
        (["--archive", "sqlite::memory:"], "sqlite:FILE"),
        (["--archive", "oracle://scott:tiger@db/history"], "sqlite:FILE"),
    ] {
        let refusal = settings(&redis).args(setting).refusal().await;
        assert!(refusal.contains(cause) && !refusal.contains("tiger"), "{refusal}");
    }
}

#[tokio::test]
async fn a_store_and_its_archive_are_never_used_apart() {
    let mut site = Site::start(None).await;
    let [file, old, other] = ["archive.db", "old.db", "other.db"].map(|name| site.scratch.file(name));
    let sql = SqlitePool::connect(&site.archive).await.unwrap();
    sqlx::query("VACUUM INTO ?").bind(&old).execute(&sql).await.unwrap();
    site.finished_order("").await;
    site.archive_all().await;
    site.gateway.stop().await;

    let with = |redis: &Redis, file: &str| settings(redis).args(["--archive", &format!("sqlite:{file}")]);
    sql.close().await;
    let stranger = Redis::start().await;
    drop(with(&stranger, &other).start().await);
    let without = settings(&site.redis).refusal().await;
    for (refusal, cause) in [
        (without.clone(), "give --archive URL"),
        (with(&site.redis, &other).refusal().await, "is not the store's archive"),
        (with(&site.redis, &site.scratch.file("typo.db")).refusal().await, "is not the store's archive"),
        (with(&site.redis, &old).refusal().await, "is older than the store"),
        (with(&Redis::start().await, &file).refusal().await, "the history of another store"),
    ] {
        assert!(refusal.contains(cause), "{refusal}");
    }
    let doctor = flowshift(["doctor", "--redis", &site.redis.url()]).run().await.expect(1);
    assert!(doctor.stdout.contains("give --archive URL"), "{}", doctor.stdout);

    let (backup, restored) = (site.scratch.file("store.zst"), Redis::start().await);
    let saved = flowshift(["backup", &backup, "--redis", &site.redis.url()]).run().await.expect(0);
    assert!(saved.stdout.contains("Its archive is not in that file"), "{}", saved.stdout);
    flowshift(["restore", &backup, "--redis", &restored.url()]).run().await.expect(0);
    site.gateway.restart_as(with(&restored, &file)).await;
    assert_eq!(site.total(LISTS[0]).await, 2);

    let id = without.trim().rsplit(' ').next().unwrap();
    site.gateway.restart_as(with(&site.redis, &old).args(["--replace-archive", id])).await;
    site.finished_order("").await;
    site.gateway.restart().await;
    assert_eq!(site.total(LISTS[0]).await, 2);
}

#[tokio::test]
async fn doctor_finds_a_damaged_archive() {
    let site = Site::start(None).await;
    site.finished_order("").await;
    site.archive_all().await;
    let sql = SqlitePool::connect(&site.archive).await.unwrap();
    for (damage, fault) in [
        ("DELETE FROM flowshift_tasks", "flowshift_tasks has 0 of its rows, not 2"),
        ("UPDATE flowshift_trees SET body = substr(body, 1, 40)", "its archived copy is damaged"),
    ] {
        sqlx::query(damage).execute(&sql).await.unwrap();
        let doctor = site.command("doctor").run().await.expect(1);
        assert!(doctor.stdout.contains(fault), "{}", doctor.stdout);
    }
}

#[tokio::test]
async fn while_the_archive_is_down_history_fails_and_instances_run() {
    let database = Database::postgres().await;
    let mut site = Site::start(Some(database.url())).await;
    let order = site.finished_order("").await;
    site.archive_all().await;
    drop(database);
    site.gateway.restart().await;
    let running = site.begin(json!({"processDefinitionKey": "check"})).await;
    site.client.get(&format!("{}/{running}", LISTS[0])).await.expect(200);
    site.complete_tasks().await;
    site.client.get(&format!("runtime/process-instances/{order}")).await.expect(404);
    let by_id = format!("{}/{order}", LISTS[0]);
    let (list, row) = tokio::join!(site.client.get(LISTS[0]), site.client.get(&by_id));
    assert!([list, row].map(|reply| reply.expect(503).text()).iter().all(|text| text.contains("the archive")));
    assert!(site.gateway.admin().get("metrics").await.text().contains("\nflow_archive_up 0"));
}
