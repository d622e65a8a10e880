//! Health, metrics, logs and shutdown.

use flowshift_harness::{Gateway, Redis, Scratch, eventually, models};
use serde_json::Value;

use crate::relay::{INTERCEPTED, Relay};
use crate::stack::{Stack, column, finish, text};

#[tokio::test]
async fn readiness_follows_redis_when_there_is_no_upstream() {
    let mut redis = Redis::start().await;
    let gateway = Gateway::standalone(&redis).await;
    let probe = gateway.admin().anonymous();
    redis.kill();
    eventually("/readyz to fail", async || (probe.get("readyz").await.status == 503).then_some(())).await;
    probe.get("healthz").await.expect(200);
    redis.restart().await;
    eventually("/readyz to recover", async || probe.answers("readyz").await.then_some(())).await;
}

#[tokio::test]
async fn metrics_count_requests_by_engine_and_hold_no_ids() {
    let stack = Stack::start().await;
    let pair = stack.one_on_each(models::leave).await;
    let scrape = async || stack.gateway.admin().anonymous().get("metrics").await.expect(200).text();
    let count = |metrics: &str, engine: &str| -> f64 {
        let label = format!("engine=\"{engine}\"");
        let series = metrics.lines().filter(|line| line.starts_with("flow_requests_total") && line.contains(&label));
        series.map(|line| line.rsplit_once(' ').unwrap().1.parse::<f64>().unwrap()).sum()
    };
    let before = scrape().await;
    finish(&stack.client, &pair.native).await;
    let after = scrape().await;
    // Four lists, three completions and a read.
    assert_eq!(count(&after, "light") - count(&before, "light"), 8.0);
    assert_eq!(count(&after, "flowable"), count(&before, "flowable"));
    assert!(!after.contains(&pair.native));
}

#[tokio::test]
async fn each_route_change_is_logged_with_its_time_and_origin() {
    let stack = Stack::start().await;
    let key = stack.deploy(models::leave, 0).await;
    for percent in [37, 100, 0] {
        stack.gateway.route(&key, percent).await;
    }
    let changes = eventually("the last change to be logged", async || {
        let log = stack.gateway.log();
        let changes: Vec<Value> = log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
        let changes: Vec<_> = changes.into_iter().filter(|line| line["key"] == key).collect();
        (changes.last()?["percent"] == 0).then_some(changes)
    });
    let changes = changes.await;
    assert_eq!(column(&changes, "percent"), [37, 100, 0]);
    assert!(changes.iter().all(|line| line["changed"].is_string() && text(&line["origin"]).contains("127.0.0.1")));
}

#[tokio::test]
async fn a_command_whose_reader_has_gone_ends_well() {
    let (redis, home) = (Redis::start().await, Scratch::new("home"));
    let gateway = Gateway::standalone(&redis).await;
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = gateway.command(["route", "list"]).command(home.path()).stdout(writer).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[tokio::test]
async fn shutdown_lets_requests_in_flight_finish() {
    let (mut stack, mut relay) = Relay::stack().await;
    let (client, path) = (stack.client.clone(), format!("management/tables/{INTERCEPTED}"));
    let operator = async {
        let mut upstream = relay.next_request().await;
        stack.gateway.process().signal("TERM");
        let refused = async || client.request("GET", "management/engine").try_send().await.err();
        eventually("the port to close", refused).await;
        upstream.send("HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nlate").await;
        stack.gateway.process().exit().await
    };
    let (reply, status) = tokio::join!(client.get(&path), operator);
    assert_eq!(reply.expect(200).text(), "late");
    assert!(status.success(), "{status}");
}
