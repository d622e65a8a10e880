//! What is counted, and that no client can add a series.

use flowshift_harness::{Gateway, Redis, models, unique};
use serde_json::json;

async fn scrape(gateway: &Gateway) -> String {
    gateway.admin().anonymous().get("metrics").await.expect(200).text()
}

#[tokio::test]
async fn instances_steps_and_errors_are_counted_exactly() {
    let redis = Redis::start().await;
    let gateway = Gateway::standalone(&redis).await;
    let client = gateway.client();
    client.deploy("expense.bpmn20.xml", models::expense("expense")).await.expect(201);
    // The gateway behind the task needs `amount`, so the last completion fails.
    for (variables, status) in [(json!([{"name": "amount", "value": 1}]), 200), (json!([]), 500)] {
        let start = json!({"processDefinitionKey": "expense", "variables": variables});
        let instance = client.post("runtime/process-instances", start).await.expect(201).id();
        let task = client.get("runtime/tasks").await.rows()[0]["id"].as_str().unwrap().to_owned();
        client.post(&format!("runtime/tasks/{task}"), json!({"action": "complete"})).await.expect(status);
        client.delete(&format!("runtime/process-instances/{instance}")).await;
    }
    let page = scrape(&gateway).await;
    for line in [
        r#"flow_instance_total{engine="light",status="started"} 2"#,
        r#"flow_instance_total{engine="light",status="completed"} 1"#,
        r#"flow_instance_total{engine="light",status="cancelled"} 1"#,
        r#"flow_step_duration_seconds_count{engine="light",step="review"} 2"#,
        r#"flow_request_errors_total{engine="light"} 1"#,
    ] {
        assert!(page.lines().any(|found| found == line), "{line} is not in\n{page}");
    }
}

#[tokio::test]
async fn whatever_clients_send_the_series_stay_the_same() {
    let redis = Redis::start().await;
    let gateway = Gateway::standalone(&redis).await;
    let client = gateway.client();
    let noise = async || {
        let word = unique("X");
        for path in [format!("/{word}"), format!("runtime/tasks/{word}"), format!("/api/flow/{word}"), word.clone()] {
            client.get(&format!("{path}?{word}=1")).await;
            client.request(&word, &path).send().await;
            client.login(&format!("{word}:{word}")).get(&path).await;
        }
        client.post("runtime/process-instances", json!({"processDefinitionKey": word, "tenantId": word})).await;
        client.post(&format!("/api/flow/start?template={word}&tenant={word}"), "").await;
        scrape(&gateway).await.lines().filter(|line| line.contains('{')).count()
    };
    let series = noise().await;
    for _ in 0..5 {
        assert_eq!(noise().await, series);
    }
}

#[tokio::test]
async fn a_scrape_shows_that_redis_is_down() {
    let mut redis = Redis::start().await;
    let gateway = Gateway::standalone(&redis).await;
    redis.kill();
    let is_down = async || scrape(&gateway).await.contains("\nflow_store_up 0").then_some(());
    flowshift_harness::eventually("the outage to show", is_down).await;
}
