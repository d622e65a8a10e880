//! Holds both engines to what the clients were told.

use std::collections::HashSet;

use flowshift_harness::{Client, Gateway, eventually, flowshift};
use futures_util::{StreamExt, stream};
use serde_json::Value;

use crate::clients::{Clients, Told};
use crate::servers::Servers;

const WHOLE_PATH: [&str; 10] = ["a", "b", "c", "end", "fork", "job", "join", "join", "start", "timer"];
const PATH_WITHOUT_JOBS: [&str; 7] = ["a", "b", "c", "fork", "join", "join", "start"];

pub async fn check(servers: &mut Servers, clients: &Clients) {
    for abandoned in rows(&servers.gateways[0].client(), "runtime/tasks?").await {
        clients.finish(text(&abandoned["processInstanceId"])).await;
    }
    // A gateway with no upstream and nothing cached shows just what Redis holds.
    let redis = servers.sentinel.url();
    servers.gateways.iter_mut().for_each(Gateway::kill);
    servers.gateways[0].restart_as(Gateway::builder().standalone().args(["--redis", &redis, "--no-jobs"])).await;
    let native = servers.gateways[0].client();
    let have_ended = async || rows(&native, "runtime/process-instances?").await.is_empty().then_some(());
    eventually("the workers to end every instance", have_ended).await;
    for list in ["runtime/tasks?", "runtime/executions?", "management/timer-jobs?", "management/jobs?"] {
        assert_eq!(rows(&native, list).await, [Value::Null; 0], "{list}");
    }
    print!("{}", flowshift(["doctor", "--redis", &redis]).run().await.expect(0).stdout);

    let mut stored = HashSet::new();
    for (engine, path) in [(native, &WHOLE_PATH[..]), (servers.flowable.client(), &PATH_WITHOUT_JOBS)] {
        let instances = rows(&engine, "history/historic-process-instances?").await;
        println!("{} instances at {}", instances.len(), engine.base());
        let mut tokens = stream::iter(&instances).map(|instance| tokens(&engine, instance, path)).buffer_unordered(16);
        while let Some(tokens) = tokens.next().await {
            tokens.into_iter().for_each(|token| assert!(stored.insert(token.clone()), "{token} was applied twice"));
        }
    }
    for (token, &told) in clients.writes.borrow().iter() {
        let is_stored = stored.contains(token);
        let is_as_told = told == Told::Unknown || is_stored == (told == Told::Done);
        assert!(is_as_told, "{token} was {told:?}, and is stored: {is_stored}");
    }
}

/// The tokens of the writes that an instance shows. It must have passed each element of `path` once.
async fn tokens(engine: &Client, instance: &Value, path: &[&str]) -> Vec<String> {
    let id = text(&instance["id"]);
    let activities = rows(engine, &format!("history/historic-activity-instances?processInstanceId={id}&")).await;
    let nodes = activities.iter().filter(|row| row["activityType"] != "sequenceFlow");
    assert_eq!(sorted(nodes.map(|row| text(&row["activityId"]))), path, "{id}");

    let variables = rows(engine, &format!("history/historic-variable-instances?processInstanceId={id}&")).await;
    let completed = sorted(variables.iter().map(|row| text(&row["variable"]["value"])));
    assert_eq!(completed, ["a", "b", "c"], "each task of {id} is completed once");

    let claims = activities.iter().filter_map(|row| row["assignee"].as_str());
    let completions = variables.iter().map(|row| text(&row["variable"]["name"]));
    claims.chain(completions).chain([text(&instance["businessKey"])]).map(str::to_owned).collect()
}

async fn rows(client: &Client, list: &str) -> Vec<Value> {
    client.get(&format!("{list}size=10000000")).await.expect(200).rows()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}

fn sorted<'a>(items: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut items: Vec<_> = items.collect();
    items.sort_unstable();
    items
}
