//! Runs random models and random steps on a real Flowable and on the native engine, and compares everything that
//! REST shows after each step. `docs/bpmn.md` says how to make longer runs.

mod case;
mod choose;
mod engine;
mod folder;
mod generate;
mod model;
mod moves;
mod pair;
mod random;
mod shrink;
mod site;
mod state;
mod step;
mod tally;
mod walk;

use std::env;
use std::path::Path;

use flowshift_engine::Dialect;
use flowshift_harness::{Client, Flowable, LOGIN, Version};
use futures_util::future::OptionFuture;

use crate::engine::Engine;
use crate::moves::Home;
use crate::site::Site;
use crate::walk::Reference;

const QUICK_RUN: u64 = 20;

#[tokio::test(flavor = "multi_thread")]
async fn native_walks_match_flowable_7() {
    compare_with(Version::V7, Dialect::V7).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn native_walks_match_flowable_6() {
    compare_with(Version::V6, Dialect::V6).await;
}

async fn compare_with(version: Version, dialect: Dialect) {
    let start = || {
        let mut builder = Flowable::builder(version).property("flowable.async-executor-activate", "false");
        if number("MODELS", QUICK_RUN) > 10 * QUICK_RUN {
            // A long run repays the optimizing compiler.
            builder = builder.jvm_options(&["-XX:+UseSerialGC"]);
        }
        builder.property("logging.level.root", "off").property("reference.fixed-login", "true").start()
    };
    let (client, _server) = match setting("URL") {
        Some(url) => (Client::new(&url).login(LOGIN), None),
        None => {
            let server = start().await;
            (server.client(), Some(server))
        }
    };
    let second = OptionFuture::from(setting("MOVES").map(|_| start())).await;
    let home = OptionFuture::from(second.as_ref().map(Home::on)).await;
    let reference = Reference { flowable: Engine::Flowable(client), dialect, site: Site::start().await, home };
    let seed = number("SEED", 0);
    let tally = match setting("FOLDER") {
        Some(path) => {
            folder::walk_folder(&reference, Path::new(&path), seed, &setting("ONLY").unwrap_or_default()).await
        }
        None => random::walk_seeds(&reference, seed..seed + number("MODELS", QUICK_RUN), number("SHRINK", 1) > 0).await,
    };
    println!("Flowable {version}: {tally}");
    assert!(tally.different.is_empty() && tally.same > 0, "{tally}");
}

fn setting(name: &str) -> Option<String> {
    env::var(format!("DIFFERENTIAL_{name}")).ok()
}

fn number(name: &str, default: u64) -> u64 {
    flowshift_harness::setting(&format!("DIFFERENTIAL_{name}"), default)
}
