//! What clients can do with an instance that is in the archive.

use serde_json::json;

use crate::site::{LISTS, Site};

const INSTANCES: &str = LISTS[0];

#[tokio::test]
async fn every_row_is_found_by_its_id_as_before() {
    let site = Site::start(None).await;
    site.fill(&mut fastrand::Rng::with_seed(1), 12).await;
    site.complete_tasks().await;
    let history = site.history().await;
    let ids = |list: usize| history[list]["data"].as_array().unwrap().iter().map(|row| row["id"].as_str().unwrap());
    let mut paths = Vec::new();
    for id in ids(0) {
        paths.extend(["", "/identitylinks", "/comments"].map(|below| format!("{INSTANCES}/{id}{below}")));
        paths.extend(LISTS.map(|list| format!("{list}?processInstanceId={id}")));
    }
    paths.extend(ids(1).flat_map(|id| [format!("{}/{id}", LISTS[1]), format!("runtime/tasks/{id}/events")]));
    let read = async || {
        let mut answers = Vec::new();
        for path in &paths {
            answers.push(site.client.get(path).await.expect(200).text());
        }
        answers
    };
    let before = read().await;
    assert_eq!((site.archive_all().await, site.trees_in_redis().await), (12, 0));
    assert_eq!(site.redis.cli(&["KEYS", "flow:*:history"]).await, "");
    assert_eq!(read().await, before);
    assert_eq!(site.history().await, history);
}

#[tokio::test]
async fn archived_history_is_changed_and_erased_as_it_is_in_redis() {
    let mut outcomes = Vec::new();
    for is_archived in [false, true] {
        let site = Site::start(None).await;
        let mut orders = Vec::new();
        for tenant in ["", "", "", "", "acme"] {
            orders.push(site.finished_order(tenant).await);
        }
        if is_archived {
            assert_eq!(site.archive_all().await, 5);
        }
        let client = &site.client;
        let first = async |list: String| client.get(&list).await.rows()[0]["id"].as_str().unwrap().to_owned();
        let mut seen = Vec::new();
        let mut look = async || {
            for list in LISTS {
                seen.push(site.total(list).await);
            }
        };

        let comments = format!("{INSTANCES}/{}/comments", orders[0]);
        let written = client.get(&comments).await.json();
        let comment = written.as_array().unwrap().iter().find(|row| row["message"] == "urgent").unwrap();
        let comment = comment["id"].as_str().unwrap();
        client.post(&comments, json!({"message": "too late"})).await.expect(404);
        client.delete(&format!("{comments}/{comment}")).await.expect(204);
        client.get(&format!("{comments}/{comment}")).await.expect(404);

        let task = first(format!("{}?processInstanceId={}", LISTS[1], orders[0])).await;
        let called = first(format!("{INSTANCES}?superProcessInstanceId={}", orders[0])).await;
        for path in
            [format!("{}/{task}", LISTS[1]), format!("{INSTANCES}/{called}"), format!("{INSTANCES}/{}", orders[0])]
        {
            client.delete(&path).await.expect(204);
            client.get(&path).await.expect(404);
            client.delete(&path).await.expect(404);
            look().await;
        }
        let bulk = json!({"action": "delete", "instanceIds": orders[1..3]});
        client.post(&format!("{INSTANCES}/delete"), bulk).await.expect(204);
        look().await;
        for (filter, left) in [("key=check&tenantId=acme", 3), ("key=order&tenantId=acme", 2)] {
            let definition = client.get(&format!("repository/process-definitions?{filter}")).await.rows().remove(0);
            let deployment = definition["deploymentId"].as_str().unwrap();
            client.delete(&format!("repository/deployments/{deployment}?cascade=true")).await.expect(204);
            assert_eq!(site.total(INSTANCES).await, left);
            look().await;
        }
        site.command("doctor").run().await.expect(0);
        let stream = site.redis.cli(&["KEYS", "flow::*:stream"]).await;
        let mut erasures = 0;
        for key in stream.lines() {
            erasures += site.redis.cli(&["XRANGE", key, "-", "+"]).await.matches(r#""type":"erased""#).count();
        }
        outcomes.push((seen, erasures));
    }
    assert_eq!(outcomes[0], outcomes[1]);
}

#[tokio::test]
async fn a_flow_keeps_its_state_and_is_not_started_twice() {
    let site = Site::start(None).await;
    let steps = json!([{"id": "approve", "type": "manual", "next": ["end"]}]);
    site.client.post("/api/flow/define", json!({"id": "pay", "steps": steps})).await.expect(201);
    let start = async |body| site.client.post("/api/flow/start?template=pay&flowId=pay-1", body).await;
    start(r#"{"amount": 100.00}"#).await.expect(200);
    let complete = async || {
        let request = site.client.request("POST", "/api/flow/complete?flowId=pay-1&step=approve");
        request.header("idempotency-key", "once").send().await.expect(200).text()
    };
    let completed = complete().await;
    let state = site.client.get("/api/flow/state?flowId=pay-1").await.expect(200).text();

    assert_eq!(site.archive_all().await, 1);
    assert_eq!(site.client.get("/api/flow/state?flowId=pay-1").await.text(), state);
    assert_eq!(complete().await, completed);
    assert_eq!(start(r#"{"amount": 100.00}"#).await.expect(200).json()["status"], "completed");
    start(r#"{"amount": 1}"#).await.expect(409);
    assert_eq!(site.trees_in_redis().await, 0);
}

#[tokio::test]
async fn a_tenant_reaches_nothing_of_another_in_the_archive() {
    use flowshift_engine::{Command, RowId, Serial};
    use flowshift_runtime::query::{List, Query};

    let site = Site::start(None).await;
    let (foreign, own) = (site.finished_order("").await, site.finished_order("acme").await);
    site.archive_all().await;
    let runtime = site.runtime().await;
    for (tenant, instances) in [("acme", 2), ("acme' OR 1 = 1 --", 0)] {
        let view = runtime.for_tenant(tenant.into());
        assert_eq!(view.query(&Query::all(List::HistoricInstances, Vec::new())).await.unwrap().total, instances);
        assert_eq!(view.find(List::HistoricInstances, &own).await.unwrap().is_some(), instances > 0);
        assert!(view.find(List::HistoricInstances, &foreign).await.unwrap().is_none());
        view.execute(RowId::parse(&foreign).unwrap().tree, Command::Erase(Serial::ROOT), None).await.unwrap_err();
    }
    assert_eq!(site.total(INSTANCES).await, 4);
}
