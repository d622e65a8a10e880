//! More requests, connections and bytes than the gateway can carry: it sheds them in bounded memory, and recovers.

use std::time::{Duration, Instant};

use flowshift_harness::{Gateway, PATIENCE, eventually};
use futures_util::future::join_all;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::{Mutex, MutexGuard};
use tokio::task::JoinSet;
use tokio::time::{sleep_until, timeout};

use crate::{Capped, INSTANCES, MIB, PLAIN, repeated, start_body, text_of};

/// One test at a time opens thousands of sockets.
async fn descriptors() -> MutexGuard<'static, ()> {
    static DESCRIPTORS: Mutex<()> = Mutex::const_new(());
    assert!(rlimit::increase_nofile_limit(u64::MAX).unwrap() > 11_000, "raise `ulimit -Hn` to run this test");
    DESCRIPTORS.lock().await
}

impl Capped {
    /// Opens a connection, sends this much, and then does nothing.
    async fn stall(&self, text: &str) -> TcpStream {
        let address = self.client.origin().trim_start_matches("http://");
        let mut stream = timeout(PATIENCE, TcpStream::connect(address)).await.unwrap().unwrap();
        // The gateway may have closed it already.
        _ = stream.write_all(text.as_bytes()).await;
        stream
    }

    /// Waits until a new connection gets a start through. Until then it gets nothing but 503.
    async fn until_served(&self, key: &str) {
        eventually("a start to be taken", async || {
            let reply = self.gateway.client().post(INSTANCES, json!({"processDefinitionKey": key})).await;
            (reply.status != 503).then(|| reply.expect(201))
        })
        .await;
    }

    async fn until_shed(&self, path: &str, cause: &str) {
        let shed = async || Some(self.gateway.client().get(path).await).filter(|reply| reply.status == 503);
        let reply = eventually("a request to be shed", shed).await;
        assert!(reply.text().contains(cause) && reply.header("retry-after").is_some(), "{reply:?}");
    }

    #[track_caller]
    fn assert_peak_under(&mut self, mebibytes: usize) {
        let peak = self.gateway.process().peak_memory() / MIB;
        println!("peak memory: {peak} MiB");
        assert!(peak < mebibytes, "{peak} MiB");
    }
}

fn head(method: &str, path: &str, body_length: usize) -> String {
    format!(
        "{method} /flowable-rest/service/{path} HTTP/1.1\r\nHost: gateway\r\nContent-Type: application/json\r\n\
         Authorization: Basic cmVzdC1hZG1pbjp0ZXN0\r\nContent-Length: {body_length}\r\n\r\n"
    )
}

#[tokio::test]
async fn ten_times_the_capacity_is_shed_and_only_what_was_acknowledged_is_stored() {
    let _descriptors = descriptors().await;
    let mut capped = Capped::start(&["--threads", "1"]).await;
    // Dear enough that one client can ask for ten times as many.
    let key = capped.deploy(&repeated(200, true)).await;
    let mut cost = Duration::MAX;
    for _ in 0..20 {
        let began = Instant::now();
        capped.start_instance(&key).await.expect(201);
        cost = cost.min(began.elapsed());
    }

    let (mut requests, mut due) = (JoinSet::new(), tokio::time::Instant::now());
    let (mut started, mut shed) = (20, 0);
    while shed < 2000 || !requests.is_empty() {
        tokio::select! {
            () = sleep_until(due), if shed < 2000 && requests.len() < 8000 => {
                let (client, body) = (capped.client.clone(), json!({"processDefinitionKey": key}));
                requests.spawn(async move { client.post(INSTANCES, body).await });
                due += cost / 10;
            }
            Some(reply) = requests.join_next() => match reply.unwrap() {
                reply if reply.status == 503 => shed += 1,
                reply => {
                    reply.expect(201);
                    started += 1;
                }
            },
        }
    }
    println!("{started} started, {shed} shed");
    assert!(started > 100, "only {started} got through");
    capped.until_served(&key).await;
    assert_eq!(capped.instances().await, started + 1);
    capped.assert_peak_under(800);
}

#[tokio::test]
async fn ten_thousand_idle_or_slow_connections_do_not_keep_a_client_out() {
    let _descriptors = descriptors().await;
    let mut capped = Capped::start(&[]).await;
    let key = capped.deploy(PLAIN).await;
    let stalls = [
        String::new(),
        head("GET", "management/engine", 0),
        format!("GET / HTTP/1.1\r\nCookie: {}", "x".repeat(30_000)),
        head("POST", INSTANCES, 100_000) + &" ".repeat(20_000),
    ];
    let mut crowd = Vec::new();
    for text in stalls.iter().cycle().take(10_000) {
        crowd.push(capped.stall(text).await);
    }
    capped.until_served(&key).await;
    assert_eq!(timeout(PATIENCE, crowd[0].read(&mut [0])).await.unwrap().unwrap(), 0, "an idle one is closed");
    drop(crowd);
    capped.until_served(&key).await;
    capped.assert_peak_under(800);
}

#[tokio::test]
async fn slow_uploads_that_fill_the_gateway_get_others_a_503_until_they_go() {
    let _descriptors = descriptors().await;
    for (flag, cause) in [("--max-connections", "too many connections"), ("--max-requests", "too many requests")] {
        let capped = Capped::start(&[flag, "100"]).await;
        let key = capped.deploy(PLAIN).await;
        let mut crowd = Vec::new();
        eventually("the gateway to fill", async || {
            for _ in 0..50 {
                crowd.push(capped.stall(&head("POST", INSTANCES, 10)).await);
            }
            (capped.gateway.client().get(INSTANCES).await.status == 503).then_some(())
        })
        .await;
        capped.until_shed(INSTANCES, cause).await;
        assert!(!capped.gateway.admin().get("metrics").await.text().contains("flow_shed_requests_total 0"));
        drop(crowd);
        capped.until_served(&key).await;
    }
}

#[tokio::test]
async fn clients_leave_descriptors_for_redis() {
    let _descriptors = descriptors().await;
    let mut capped = Capped::start_as(Gateway::builder().ulimit("-n 1024")).await;
    let key = capped.deploy(PLAIN).await;
    let _crowd = join_all((0..1100).map(|_| capped.stall(""))).await;
    capped.redis.restart().await;
    capped.until_served(&key).await;
    assert!(!capped.gateway.log().contains("cannot accept"));
}

#[tokio::test]
async fn large_uploads_and_unread_answers_share_one_budget() {
    let mut capped = Capped::start(&[]).await;
    let key = capped.deploy(PLAIN).await;
    let large = start_body(&key, "string", &text_of(12 * MIB));
    let variable = format!("{INSTANCES}/{}/variables/v", capped.client.post(INSTANCES, &large).await.expect(201).id());

    // Each crowd would take more than the cap.
    for text in [head("POST", INSTANCES, large.len() + 1) + &large, head("GET", &variable, 0)] {
        let crowd = join_all((0..100).map(|_| capped.stall(&text))).await;
        capped.until_served(&key).await;
        if text.starts_with("GET") {
            capped.until_shed(&variable, "too many large").await;
        }
        drop(crowd);
        eventually("a large answer", async || capped.client.answers(&variable).await.then_some(())).await;
    }
    capped.assert_peak_under(800);
}

#[tokio::test]
async fn a_head_over_64_kib_is_refused() {
    let capped = Capped::start(&[]).await;
    let ask = async |length| capped.client.request("GET", INSTANCES).header("cookie", &"x".repeat(length)).send().await;
    ask(60_000).await.expect(200);
    ask(200_000).await.expect(431);
}
