//! A bad setting stops `serve` with a message that names it.

use flowshift_harness::{Flowable, Gateway, GatewayBuilder, Port, Redis, Scratch, Version, flowshift, models};

use crate::stack::{deploy, start};

async fn assert_refused(gateway: GatewayBuilder, cause: &str) {
    let message = gateway.refusal().await;
    assert!(message.contains(cause), "no {cause:?} in: {message}");
    assert!(!message.contains("sesame") && !message.contains("panicked"), "{message}");
}

#[tokio::test]
async fn a_redis_that_can_lose_writes_is_refused_and_left_untouched() {
    for (setting, advice) in [
        ("appendfsync everysec", "appendfsync always"),
        ("appendonly no", "appendonly yes"),
        ("maxmemory-policy allkeys-lru", "noeviction"),
        ("rename-command CONFIG \"\"", "durability"),
    ] {
        let redis = Redis::start_with(&[setting]).await;
        assert_refused(Gateway::builder().standalone().redis(&redis), advice).await;
        assert_eq!(redis.cli(&["DBSIZE"]).await, "0", "{setting}");
    }
}

#[tokio::test]
async fn bad_urls_and_logins_are_named() {
    let (flowable, redis, closed) = (Flowable::shared(Version::V7).await, Redis::start().await, Port::reserve());
    let closed = closed.address();
    let upstream = |url: &str| Gateway::builder().upstream(url).redis(&redis);
    let store = |url: &str| Gateway::builder().standalone().args(["--redis", url]);
    let login = |login| upstream(flowable.url()).env("FLOWSHIFT_UPSTREAM_AUTH", login);
    for (gateway, cause) in [
        (upstream("not a url"), "upstream"),
        (upstream(&format!("ftp://{closed}/service")), "upstream"),
        (upstream(&format!("http://admin:sesame@{closed}/service")), "FLOWSHIFT_UPSTREAM_AUTH"),
        (upstream(&format!("http://{closed}/service")), &closed),
        (upstream(&flowable.url().replace("/service", "/elsewhere")), "elsewhere"),
        (login("rest-admin:sesame"), "FLOWSHIFT_UPSTREAM_AUTH"),
        (login("sesame"), "FLOWSHIFT_UPSTREAM_AUTH"),
        (upstream(flowable.url()).env_remove("FLOWSHIFT_UPSTREAM_AUTH"), "FLOWSHIFT_UPSTREAM_AUTH"),
        (store("not a url"), "edis"),
        (store(&format!("redis://:sesame@{closed}")), &closed),
        (Gateway::builder().standalone(), "--redis"),
        (Gateway::builder().redis(&redis), "FLOWSHIFT_USERS"),
        (Gateway::builder().redis(&redis).env("FLOWSHIFT_USERS", "sesame"), "FLOWSHIFT_USERS"),
    ] {
        assert_refused(gateway, cause).await;
    }
}

#[tokio::test]
async fn a_bad_configuration_file_is_named_with_its_fault() {
    let (redis, scratch) = (Redis::start().await, Scratch::new("config"));
    for (file, cause) in [
        (scratch.file("missing.toml"), "missing.toml"),
        (scratch.write("typo.toml", "upstraem = \"x\"\n"), "upstraem"),
        (scratch.write("broken.toml", "\nrecord = \n"), "line 2"),
    ] {
        assert_refused(Gateway::builder().standalone().redis(&redis).args(["--config", &file]), cause).await;
    }
}

#[tokio::test]
async fn a_port_in_use_is_named() {
    let redis = Redis::start().await;
    let (taken, free) = (format!("127.0.0.1:{}", redis.port()), Port::reserve());
    let serve = flowshift(["serve", "--redis", &redis.url(), "--listen", &taken, "--admin", &free.address()]);
    let output = serve.env("FLOWSHIFT_USERS", "ann:secret").run().await.expect(2);
    assert!(output.stderr.contains(&taken), "{output:?}");
}

#[tokio::test]
async fn flags_override_variables_which_override_the_file() {
    let (redis, scratch) = (Redis::start().await, Scratch::new("config"));
    let file = |url: &str| {
        // As Windows editors save it.
        let config = scratch.write("flowshift.toml", format!("\u{feff}# Store\r\nredis = \"{url}\"\r\n"));
        Gateway::builder().standalone().args(["--config", &config])
    };
    file(&redis.url()).start().await;
    file("overridden").env("FLOWSHIFT_REDIS", &redis.url()).start().await;
    file("overridden").env("FLOWSHIFT_REDIS", "overridden").redis(&redis).start().await;
}

#[tokio::test]
async fn without_redis_the_gateway_forwards_but_owns_nothing() {
    let gateway = Gateway::builder().upstream(Flowable::shared(Version::V7).await.url()).start().await;
    let key = deploy(&gateway.client(), models::leave).await;
    let refused = gateway.command(["route", "set", &key, "--native", "100", "--force"]).run().await;
    assert!(refused.status != 0 && refused.stderr.contains("--redis"), "{refused:?}");
    assert_eq!(start(&gateway.client(), &key).await.engine(), "flowable");
}
