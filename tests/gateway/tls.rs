//! TLS on the listener, to the upstream and to Redis.

use std::process::Command;

use flowshift_harness::{Flowable, Gateway, Port, Redis, Scratch, Version, models, program};

use crate::stack::{deploy, finish, start};

/// The files of a self-signed certificate for loopback, and of its key.
fn certificate(scratch: &Scratch) -> (String, String) {
    let (certificate, key) = (scratch.file("certificate.pem"), scratch.file("key.pem"));
    let mut openssl = Command::new(program("openssl"));
    openssl.args("req -x509 -nodes -subj /CN=test -newkey ec -pkeyopt ec_paramgen_curve:prime256v1".split(' '));
    openssl.args(["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]);
    let output = openssl.args(["-out", &certificate, "-keyout", &key]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    (certificate, key)
}

#[tokio::test]
async fn a_gateway_reaches_another_over_tls_only_if_it_trusts_it() {
    let (flowable, scratch) = (Flowable::shared(Version::V7).await, Scratch::new("tls"));
    let (certificate, key) = certificate(&scratch);
    let inner =
        Gateway::builder().upstream(flowable.url()).args(["--tls-certificate", &certificate, "--tls-key", &key]);
    let inner = inner.start().await;
    let outer = Gateway::builder().upstream(&inner.url().replace("http:", "https:"));
    assert!(outer.clone().refusal().await.contains("certificate"));

    let outer = outer.env("SSL_CERT_FILE", &certificate).start().await;
    let started = start(&outer.client(), &deploy(&outer.client(), models::leave).await).await;
    assert_eq!(finish(&outer.client(), &started.id()).await.len(), 3);
}

#[tokio::test]
async fn redis_is_reached_over_tls_only_if_it_is_trusted() {
    let (port, scratch) = (Port::reserve(), Scratch::new("tls"));
    let (certificate, key) = certificate(&scratch);
    let settings = format!("tls-port {port}\ntls-cert-file {certificate}\ntls-key-file {key}\ntls-auth-clients no");
    let _redis = Redis::start_with(&[&settings]).await;
    let gateway = Gateway::builder().standalone().args(["--redis", &format!("rediss://{}", port.address())]);
    assert!(gateway.clone().refusal().await.contains("certificate"));

    let gateway = gateway.env("SSL_CERT_FILE", &certificate).start().await;
    let started = start(&gateway.client(), &deploy(&gateway.client(), models::leave).await).await;
    assert_eq!(finish(&gateway.client(), &started.id()).await.len(), 3);
}
