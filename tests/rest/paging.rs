//! Large lists on Redis: every row once and in order, and an inbox page that loads only its own rows.

use std::sync::Arc;

use flowshift_flowable::{Api, Request};
use flowshift_harness::Redis;
use flowshift_runtime::store::{Durability, RedisStore};
use flowshift_runtime::{Runtime, Surroundings};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use crate::models;
use crate::pair::{Sent, id};

struct Native {
    api: Api,
    redis: Redis,
}

impl Native {
    async fn start(tenants: &[&str]) -> Self {
        let redis = Redis::start().await;
        let store = RedisStore::open(&redis.url(), Durability::Strict, None).await.unwrap();
        let native =
            Self { api: Api::new(Runtime::open(Arc::new(store), Surroundings::default()).await.unwrap()), redis };
        let model = models::around(
            "p",
            r#"<userTask id="work" name="${name}" flowable:candidateGroups="${groups}"/>"#,
            &["work"],
        );
        for tenant in tenants {
            native
                .send(Sent::new("POST", "repository/deployments").upload(
                    &[("tenantId", tenant)],
                    "p.bpmn",
                    model.as_bytes(),
                ))
                .await;
        }
        native
    }

    async fn send(&self, sent: Sent) -> Value {
        let request = Request { user: Some("ann".into()), ..sent.into_request() };
        let response = self.api.handle(&request).await;
        assert!(response.status().is_success(), "{}: {response:?}", request.target());
        serde_json::from_slice(response.body()).unwrap_or_default()
    }

    async fn get(&self, target: &str) -> Value {
        self.send(Sent::new("GET", target)).await
    }

    async fn start_all(&self, starts: impl Iterator<Item = Value>) -> Vec<String> {
        let start = async |body| id(&self.send(Sent::new("POST", "runtime/process-instances").json(body)).await);
        stream::iter(starts).map(start).buffered(64).collect().await
    }

    /// The ids on all pages, each of which must have the same total.
    async fn all_ids(&self, list: &str, size: usize) -> Vec<String> {
        let mut ids = Vec::new();
        let total = self.get(&format!("{list}&size=0")).await["total"].as_u64().unwrap() as usize;
        for start in (0..=total).step_by(size) {
            let page = self.get(&format!("{list}&start={start}&size={size}")).await;
            assert_eq!(page["total"], total, "{list} from {start}");
            ids.extend(page["data"].as_array().unwrap().iter().map(id));
        }
        assert_eq!(ids.len(), total, "{list}");
        ids
    }

    fn commands_so_far(&self) -> u64 {
        let mut connection = redis::Client::open(self.redis.url()).unwrap().get_connection().unwrap();
        let stats: redis::InfoDict = redis::cmd("INFO").arg("stats").query(&mut connection).unwrap();
        stats.get("total_commands_processed").unwrap()
    }
}

fn start_body(tenant: &str, name: &str, groups: &str, more: usize) -> Value {
    let variables = [("name".to_owned(), name), ("groups".to_owned(), groups)]
        .into_iter()
        .chain((0..more).map(|n| (format!("v{n}"), "x")));
    let variables: Vec<_> = variables.map(|(name, value)| json!({"name": name, "value": value})).collect();
    json!({"processDefinitionKey": "p", "tenantId": tenant, "variables": variables})
}

/// An index must give what testing every row gives. A filter that all rows pass and no index knows forces the latter.
#[tokio::test]
async fn pages_from_indexes_agree_with_a_full_search() {
    let mut rng = fastrand::Rng::with_seed(1);
    let native = Native::start(&["", "t"]).await;
    let starts: Vec<_> = (0..330)
        .map(|_| {
            start_body(
                ["", "t"][rng.usize(..2)],
                ["x", "y"][rng.usize(..2)],
                ["a", "b", "a,b", "b,c"][rng.usize(..4)],
                0,
            )
        })
        .collect();
    let instances = native.start_all(starts.into_iter()).await;
    for instance in &instances[..60] {
        let task = id(&native.get(&format!("runtime/tasks?processInstanceId={instance}")).await["data"][0]);
        let on_task = Sent::new("POST", &format!("runtime/tasks/{task}"));
        native
            .send(match rng.u8(..5) {
                0 => on_task.json(json!({"action": "claim", "assignee": "ann"})),
                1 => on_task.json(json!({"action": "complete"})),
                2 => Sent::new("POST", &format!("runtime/tasks/{task}/identitylinks"))
                    .json(json!({"user": "ann", "type": "candidate"})),
                3 => Sent::new("PUT", &format!("runtime/process-instances/{instance}"))
                    .json(json!({"action": "suspend"})),
                _ => Sent::new("POST", "runtime/tasks")
                    .json(json!({"parentTaskId": task, "name": "z", "assignee": "ann"})),
            })
            .await;
    }
    for list in [
        "runtime/tasks?sort=id",
        "runtime/tasks?sort=name&order=desc",
        "runtime/tasks?sort=createTime&order=desc&active=true&excludeSubTasks=true",
        "runtime/tasks?sort=createTime&candidateGroups=a,b&unassigned=true",
        "runtime/tasks?candidateGroup=c&candidateUser=ann&active=true&tenantId=t",
        "runtime/tasks?candidateOrAssigned=ann&tenantId=t",
        "runtime/tasks?assignee=ann&withoutTenantId=true",
        "runtime/tasks?active=false",
        "runtime/process-instances?sort=startTime&withoutTenantId=true",
        "runtime/process-instances?processDefinitionKey=p&tenantId=t&order=desc",
        "history/historic-process-instances?finished=false&sort=startTime",
        "history/historic-process-instances?finished=true&sort=startTime&order=desc",
        "history/historic-process-instances?finished=true&processDefinitionKey=p&tenantId=t",
        "history/historic-process-instances?finished=false&processDefinitionKey=p",
        "history/historic-process-instances?startedBy=ann",
        "runtime/process-instances?startedBy=ann",
        "history/historic-task-instances?taskAssignee=ann",
    ] {
        let searched = native.get(&format!("{list}&tenantIdLike=%25&size=1000")).await;
        let searched: Vec<String> = searched["data"].as_array().unwrap().iter().map(id).collect();
        assert!(!searched.is_empty(), "{list}");
        assert_eq!(native.all_ids(list, if searched.len() < 40 { 3 } else { 137 }).await, searched, "{list}");
    }
}

#[tokio::test]
async fn late_pages_of_wide_rows() {
    let native = Native::start(&[""]).await;
    native.start_all((0..1000).map(|_| start_body("", "x", "a", 28))).await;
    for list in [
        "runtime/process-instances?",
        "runtime/tasks?",
        "history/historic-process-instances?",
        "history/historic-task-instances?finished=false&",
    ] {
        let mut ids = Vec::new();
        for start in (0..1000).step_by(100) {
            let page = native.get(&format!("{list}includeProcessVariables=true&start={start}&size=100")).await;
            assert_eq!((&page["total"], &page["size"]), (&json!(1000), &json!(100)));
            for row in page["data"].as_array().unwrap() {
                assert_eq!(row["variables"].as_array().unwrap().len(), 30);
                ids.push(id(row));
            }
        }
        assert!(ids.is_sorted_by(|a, b| a < b), "{list}");
    }
}

#[tokio::test]
async fn an_inbox_page_costs_the_same_however_full_the_inbox() {
    let native = Native::start(&[""]).await;
    let mut costs = Vec::new();
    for added in [300, 900] {
        native.start_all((0..added).map(|_| start_body("", "x", "a", 0))).await;
        let before = native.commands_so_far();
        for filter in
            ["candidateGroup=a&sort=createTime&order=desc", "candidateGroups=a,b&active=true", "withoutTenantId=true"]
        {
            assert_eq!(native.get(&format!("runtime/tasks?{filter}")).await["size"], 10);
        }
        costs.push(native.commands_so_far() - before);
    }
    assert!(costs[1] < costs[0] + 200, "Redis commands for 300 and for 1,200 tasks: {costs:?}");
}
