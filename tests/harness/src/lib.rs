//! Real servers and a REST client for the tests, the demo and the benchmark.
//!
//! Every server listens on a free loopback port and keeps its files in a scratch folder. Both go when its value is
//! dropped, or when the test process dies. This is test code: what goes wrong is a panic that names the cause.

mod client;
mod command;
mod database;
mod flowable;
mod gateway;
mod mock;
pub mod models;
mod port;
mod probes;
mod process;
mod redis;
mod scratch;
mod sentinel;
mod wait;

pub use client::{Client, Reply, Request, encode};
pub use command::{Invocation, Output, flowshift};
pub use database::Database;
pub use flowable::{Flowable, FlowableBuilder, Version};
pub use gateway::{Gateway, GatewayBuilder};
pub use mock::{Answer, Mock, Received};
pub use port::Port;
pub use probes::ProbeTrap;
pub use process::{Process, program};
pub use redis::Redis;
pub use scratch::Scratch;
pub use sentinel::Sentinel;
pub use wait::{PATIENCE, eventually};

/// The login that `tests/flowable` creates, and that a gateway without an upstream is given.
pub const LOGIN: &str = "rest-admin:test";

/// `prefix` with a random suffix, valid as a process key, so that tests can share a server.
pub fn unique(prefix: &str) -> String {
    format!("{prefix}_{:012x}", fastrand::u64(..1 << 48))
}

/// A number from the environment, as for a longer run or another seed.
pub fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}

/// A path inside the checkout.
pub fn repository(path: &str) -> std::path::PathBuf {
    let manifest = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    manifest.ancestors().nth(2).expect("the harness is two folders deep").join(path)
}
