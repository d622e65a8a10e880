//! Flowable's own clients for external workers, unchanged, against the native engine.

use std::process::Command;

use flowshift_harness::{Process, eventually, program, repository};
use serde_json::json;

use crate::site::{Site, line, variables};

const PYTHON: &str = r#"
import sys
from flowable.external_worker_client import ExternalWorkerClient
from requests.auth import HTTPBasicAuth

def work(job, result):
    amount = next(it.value for it in job.variables if it.name == "amount")
    if amount == 0:
        return result.failure().error_message("nothing to pay").retries(0)
    if amount < 0:
        return result.bpmn_error().error_code("refund")
    return result.success().variable_int("paid", amount)

client = ExternalWorkerClient(flowable_host=sys.argv[1], auth=HTTPBasicAuth(*sys.argv[2].split(":")))
client.subscribe("pay", work, wait_period_seconds=0.1).thread.join()
"#;

const JAVASCRIPT: &str = r#"
const { ExternalWorkerClient } = require("@flowable-oss/external-worker-client");
const [username, password] = process.argv[2].split(":");

function callbackHandler(job, result) {
    const amount = job.variables.find((it) => it.name === "amount").value;
    if (amount === 0) return result.failure().errorMessage("nothing to pay").retries(0);
    if (amount < 0) return result.bpmnError().errorCode("refund");
    return result.success().variable("paid", amount, "integer");
}

const client = new ExternalWorkerClient({ flowableHost: process.argv[1], auth: { username, password } });
client.subscribe({ topic: "pay", callbackHandler, waitPeriodSeconds: 0.1 });
"#;

#[tokio::test]
async fn the_python_client_works() {
    works(Command::new(program("python3")).arg("-c").arg(PYTHON), "PYTHONPATH", "python").await;
}

#[tokio::test]
async fn the_javascript_client_works() {
    works(Command::new(program("node")).arg("-e").arg(JAVASCRIPT), "NODE_PATH", "node_modules").await;
}

/// The worker completes one job, fails one and throws an error in one.
async fn works(worker: &mut Command, search_path: &str, folder: &str) {
    let packages = repository("target/workers").join(folder);
    assert!(packages.is_dir(), "{} is missing; scripts/test installs it", packages.display());
    let elements = r#"<serviceTask id="pay" flowable:type="external-worker" flowable:topic="pay"/><userTask id="refund"/>
        <boundaryEvent id="refused" attachedToRef="pay"><errorEventDefinition errorRef="refund"/></boundaryEvent>
        <sequenceFlow sourceRef="refused" targetRef="refund"/>"#;
    let site = Site::start(&line(&["pay"], elements), "", |gateway| gateway).await;
    let mut instances = Vec::new();
    for amount in [5, 0, -5] {
        instances.push(site.begin(json!([{"name": "amount", "value": amount}])).await.expect(201).id());
    }

    worker.env(search_path, packages).env("no_proxy", "*");
    worker.args([site.client.base().trim_end_matches("/service"), flowshift_harness::LOGIN]);
    let _worker = Process::spawn(worker, &site.scratch.join("worker.log"), "KILL");
    let dead_letter = eventually("the worker has reported on each job", async || {
        let dead_letter = site.client.get("management/deadletter-jobs").await.rows().pop();
        if site.tasks().await.len() == 2 { dead_letter } else { None }
    })
    .await;

    assert_eq!(
        [&dead_letter["processInstanceId"], &dead_letter["exceptionMessage"]],
        [&instances[1], "nothing to pay"]
    );
    assert_eq!(variables(&site.client, &instances[0]).await["paid"], json!(["integer", 5]));
    let tasks = site.client.get(&format!("runtime/tasks?processInstanceId={}", instances[2])).await.rows();
    assert_eq!(tasks[0]["taskDefinitionKey"], "refund");
}
