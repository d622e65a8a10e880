//! The files of `grafana/`, in a real Prometheus that scrapes a gateway and a worker under traffic.

use std::collections::BTreeSet;
use std::process::Command;

use flowshift_harness::{Answer, Client, Flowable, Gateway, Mock, Port, Process, Redis, Scratch, Version};
use flowshift_harness::{encode, eventually, flowshift, models, program, repository, unique};
use serde_json::{Value, json};

use crate::shipped;

#[test]
fn promtool_accepts_the_configuration_and_each_alert_fires_when_it_should() {
    for arguments in [["check", "config", "prometheus.yml"], ["test", "rules", "alerts.test.yml"]] {
        let mut promtool = Command::new(program("promtool"));
        let output = promtool.args(arguments).current_dir(repository("grafana/prometheus")).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
    }
    let (rules, tests) = (shipped("grafana/prometheus/alerts.yml"), shipped("grafana/prometheus/alerts.test.yml"));
    for alert in rules.lines().filter_map(|line| line.trim().strip_prefix("- alert: ")) {
        assert!(tests.contains(&format!("alertname: {alert}\n        exp_alerts:")), "no test fires {alert}");
    }
}

#[tokio::test]
async fn every_panel_has_data() {
    let (flowable, redis, scratch) =
        (Flowable::shared(Version::V7).await, Redis::start().await, Scratch::new("metrics"));
    let callee = Mock::start(|call| Answer::new(if call.target == "/broken" { 500 } else { 200 }, "")).await;
    let archive = format!("sqlite:{}", scratch.file("archive.db"));
    let shared = ["--allow-host", callee.address(), "--archive", &archive, "--archive-after", "0s"];
    let gateway = Gateway::builder().upstream(flowable.url()).redis(&redis).args(shared);
    let gateway = gateway.args(["--no-jobs", "--record", &scratch.file("traffic.jsonl")]).start().await;
    let worker_port = Port::reserve();
    let worker = flowshift(["worker", "--redis", &redis.url(), "--metrics", &worker_port.address()]).args(shared);
    let _worker = Process::spawn(&mut worker.command(scratch.path()), &scratch.join("worker.log"), "KILL");
    let targets = [gateway.admin_url().replace("http://", ""), worker_port.address()];
    let prometheus = Prometheus::start(&scratch, &targets).await;

    let (client, [split, imported]) = (gateway.client(), [unique("split"), unique("imported")]);
    for key in [&split, &imported] {
        client.deploy("expense.bpmn20.xml", models::expense(key)).await.expect(201);
    }
    gateway.route(&split, 50).await;
    start(&client, &imported).await;
    let import =
        flowshift(["import", "--from", flowable.sql_url(), "--timezone", "UTC", "--force"]).with_upstream_login();
    import
        .args(["--upstream", flowable.url(), "--redis", &redis.url(), "--definition", &imported])
        .run()
        .await
        .expect(0);
    let call = |id: &str, next: &str| json!({"id": id, "type": "system", "action": callee.url(id), "backoff": [], "next": [next]});
    let flow = json!({"id": "pay", "steps": [call("sound", "broken"), call("broken", "end")]});
    client.post("/api/flow/define", flow).await.expect(201);

    let mut waiting = panel_queries();
    // What the rules are made of, and two that the traffic sets off.
    waiting.extend(names_in(&shipped("grafana/prometheus/alerts.yml"), "flow_").filter(|name| !name.contains(':')));
    waiting.extend([r#"ALERTS{alertname="FlowshiftDeadLetters"}"#, "flow_archived_instances > 0"].map(String::from));
    eventually("data from every query; the output names those that have none", async || {
        for is_cancelled in [false, false, true] {
            let instance = start(&client, &split).await;
            let task = client.get(&format!("runtime/tasks?processInstanceId={instance}")).await.rows().remove(0);
            match is_cancelled {
                true => client.delete(&format!("runtime/process-instances/{instance}")).await.expect(204),
                false => {
                    let task = format!("runtime/tasks/{}", task["id"].as_str().unwrap());
                    client.post(&task, json!({"action": "complete"})).await.expect(200)
                }
            };
        }
        client.post("/api/flow/start?template=pay", "").await.expect(200);
        for query in waiting.clone() {
            if prometheus.has_data(&query).await {
                waiting.remove(&query);
            }
        }
        println!("no data yet: {waiting:?}");
        waiting.is_empty().then_some(())
    })
    .await;

    let names = prometheus.client.get("label/__name__/values").await.json();
    let documented = shipped("docs/metrics.md");
    for name in names["data"].as_array().unwrap().iter().filter_map(Value::as_str) {
        let family = ["_bucket", "_sum", "_count"].iter().find_map(|part| name.strip_suffix(part)).unwrap_or(name);
        assert!(!name.starts_with("flow_") || documented.contains(&format!("`{family}`")), "{name} is not documented");
    }
}

async fn start(client: &Client, key: &str) -> String {
    let body = json!({"processDefinitionKey": key, "variables": [{"name": "amount", "value": 10}]});
    client.post("runtime/process-instances", body).await.expect(201).id()
}

/// A panel that sets the engines side by side has to show both.
fn panel_queries() -> BTreeSet<String> {
    let mut queries = BTreeSet::new();
    for file in std::fs::read_dir(repository("grafana/dashboards")).unwrap() {
        let dashboard: Value = serde_json::from_slice(&std::fs::read(file.unwrap().path()).unwrap()).unwrap();
        for panel in dashboard["panels"].as_array().unwrap().iter().filter(|panel| panel["type"] != "row") {
            for target in panel["targets"].as_array().unwrap() {
                let query =
                    target["expr"].as_str().unwrap().replace("$__rate_interval", "5m").replace("$__range", "1h");
                if target["legendFormat"] == "{{engine}}" {
                    let only =
                        |engine| format!(r#"({query}) and on (engine) flow_instance_total{{engine="{engine}"}}"#);
                    queries.extend(["flowable", "light"].map(only));
                }
                queries.insert(query);
            }
        }
    }
    assert!(!queries.is_empty());
    queries
}

fn names_in<'a>(text: &'a str, prefix: &'a str) -> impl Iterator<Item = String> {
    let words = text.split(|c: char| !c.is_alphanumeric() && !"_:".contains(c));
    words.filter(move |word| word.starts_with(prefix)).map(String::from)
}

struct Prometheus {
    client: Client,
    _running: (Process, Port),
}

impl Prometheus {
    /// With the shipped configuration, but for its targets and its pace.
    async fn start(scratch: &Scratch, targets: &[String]) -> Self {
        let config =
            shipped("grafana/prometheus/prometheus.yml").replace(r#"["gateway:9090"]"#, &format!("{targets:?}"));
        let config = scratch.write("prometheus.yml", config.replace("15s", "1s"));
        scratch.write("alerts.yml", shipped("grafana/prometheus/alerts.yml"));
        let (port, mut server) = (Port::reserve(), Command::new(program("prometheus")));
        server.args(["--config.file", &config, "--storage.tsdb.path", &scratch.file("tsdb")]);
        server.args(["--web.listen-address", &port.address()]);
        let mut process = Process::spawn(&mut server, &scratch.join("prometheus.log"), "KILL");
        let client = Client::new(&format!("http://{}/api/v1", port.address()));
        process.ready(|| client.answers("/-/ready")).await;
        Self { client, _running: (process, port) }
    }

    async fn has_data(&self, query: &str) -> bool {
        let answer = self.client.get(&format!("query?query={}", encode(query))).await.expect(200).json();
        let mut values = answer["data"]["result"].as_array().unwrap().iter().map(|series| &series["value"][1]);
        values.any(|value| value.as_str().unwrap().parse().is_ok_and(f64::is_finite))
    }
}
