//! Flowable's HTTP tasks, sent through the callback tap by the JVM's proxy settings.

use flowshift_harness::{Answer, Flowable, Mock, Port, Scratch, Version, flowshift};
use futures_util::future::join_all;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::{Instance, Report, decimal, deploy, gateway};
use crate::workloads::line;

/// The answer is transient, so only the tap can tell the twin what it was.
fn payment(key: &str, bank: &str) -> String {
    let fields = [
        ("requestMethod", "POST"),
        ("requestUrl", &format!("{bank}/pay?currency=EUR")),
        ("requestHeaders", "Content-Type: application/json\nX-Channel: web\nX-Api-Key: hunter2"),
        ("requestBody", r#"{"order":"${execution.processInstanceId}","amount":"${amount}"}"#),
        ("responseVariableName", "receipt"),
        ("saveResponseVariableAsJson", "true"),
        ("saveResponseParametersTransient", "true"),
    ];
    let field = |(name, value)| {
        format!(r#"<flowable:field name="{name}"><flowable:expression>{value}</flowable:expression></flowable:field>"#)
    };
    let elements = format!(
        r#"<serviceTask id="pay" flowable:type="http"><extensionElements>{}</extensionElements></serviceTask>
           <userTask id="file" name="${{receipt.order}}"/>"#,
        fields.map(field).concat()
    );
    line(key, &elements, &["pay", "file"])
}

const FAULTS: [[&str; 3]; 6] = [
    ["${amount}", "${amount + '0.000'}", "call.body"],
    [">POST<", ">PUT<", "call.method"],
    ["/pay?", "/refund?", "call.url"],
    ["currency=EUR", "currency=USD", "call.query"],
    ["X-Channel: web", "X-Channel: shop", "call.header.x-channel"],
    ["X-Channel: web\n", "", "call.header.x-channel"],
];

/// What the tap answers to a raw request.
async fn ask(tap: &Port, url: &str, headers: &str) -> String {
    let mut stream = tokio::net::TcpStream::connect(tap.address()).await.unwrap();
    stream
        .write_all(format!("GET {url} HTTP/1.1\r\nHost: x\r\nConnection: close\r\n{headers}\r\n").as_bytes())
        .await
        .unwrap();
    let mut answer = String::new();
    _ = stream.read_to_string(&mut answer).await;
    answer
}

#[tokio::test]
async fn tapped_calls_are_compared_and_never_repeated() {
    let (tap, scratch, models) = (Port::reserve(), Scratch::new("tap"), Scratch::new("models"));
    let (address, recording) = (tap.address(), scratch.file("traffic.jsonl"));
    let port = format!("-Dhttp.proxyPort={}", address.rsplit(':').next().unwrap());
    let proxy = [
        "-Dhttp.proxyHost=127.0.0.1",
        &port,
        "-Dhttp.proxyUser=tap",
        "-Dhttp.proxyPassword=s3cret",
        "-Dhttp.nonProxyHosts=",
    ];
    let options = [&["-XX:TieredStopAtLevel=1", "-Xmx512m"], &proxy[..]].concat();
    let flowable =
        Flowable::builder(Version::V7).jvm_options(&options).property("flowable.http.use-system-properties", "true");
    let flowable = flowable.start().await;
    let bank = Mock::start(|request| Answer::json(200, json!({"order": request.json()["order"]}))).await;
    let model = |key: &str| payment(key, &bank.url(""));

    let (right, wrong) = (deploy(&flowable, model).await, join_all(FAULTS.map(|_| deploy(&flowable, model))).await);
    let settings = ["--tap", &address, "--allow-host", bank.address(), "--record", &recording];
    let mut serve = gateway(&flowable).args(settings).env("FLOWSHIFT_TAP_AUTH", "tap:s3cret");
    for (key, [old, new, _]) in wrong.iter().zip(FAULTS) {
        serve = serve.args([
            "--native-model",
            &format!("{key}={}", models.write(&format!("{key}.bpmn"), model(key).replace(old, new))),
        ]);
    }
    let mut gateway = serve.start().await;
    let play = async |key| {
        Instance::start(&gateway.client(), key, json!({"amount": decimal("100.00")})).await.pass(&["file"]).await
    };
    join_all([&right; 4].into_iter().chain(&wrong).map(|key| play(key))).await;
    let live = Report::of(&gateway).await;

    let stranger = Mock::start(|_| Answer::new(200, "")).await;
    assert!(ask(&tap, &bank.url("/pay"), "").await.starts_with("HTTP/1.1 407"));
    assert_eq!(ask(&tap, &stranger.url("/"), "Proxy-Authorization: Basic dGFwOnMzY3JldA==\r\n").await, "");
    assert_eq!((bank.received().len(), stranger.received().len()), (4 + FAULTS.len(), 0));
    assert!(
        bank.received()
            .iter()
            .all(|it| it.header("x-api-key") == Some("hunter2") && it.header("proxy-authorization").is_none())
    );

    gateway.stop().await;
    let replayed = Report(
        flowshift(["replay", &recording, "--json", "--definitions", &models.file("")]).run().await.expect(1).json(),
    );
    for report in [live, replayed] {
        assert_eq!(report.on(&right).expect_flows([4, 0, 0])["assumed"], json!([]));
        for (key, [.., field]) in wrong.iter().zip(FAULTS) {
            assert_eq!(report.on(key).partings(), [("pay", field)], "{:#}", report.on(key).0);
        }
    }
    let recorded = std::fs::read_to_string(recording).unwrap();
    assert!(!recorded.contains("hunter2") && !recorded.contains("s3cret"));
}
