//! A login that is bound to a tenant, in both APIs.

use flowshift_harness::{Client, encode, models};
use serde_json::{Value, json};

use crate::support::{ODD_TENANT, Site, manual, refused};

const LISTS: [&str; 12] = [
    "repository/deployments",
    "repository/process-definitions",
    "runtime/process-instances",
    "runtime/executions",
    "runtime/tasks",
    "runtime/variable-instances",
    "runtime/activity-instances",
    "history/historic-process-instances",
    "history/historic-task-instances",
    "history/historic-activity-instances",
    "history/historic-variable-instances",
    "identity/users",
];

async fn everything(client: &Client) -> Vec<Vec<Value>> {
    futures_util::future::join_all(
        LISTS.map(async |list| client.get(&format!("{list}?size=100")).await.expect(200).rows()),
    )
    .await
}

#[tokio::test]
async fn a_tenant_reaches_nothing_of_another() {
    let site = Site::start(&[]).await;
    let (acme, odd, admin) = (site.login("acme"), site.login("odd"), site.service());
    let deploy = async |client: &Client, tenant: &str| {
        let request = client.request("POST", "repository/deployments");
        request.multipart(&[("tenantId", tenant)], "leave.bpmn20.xml", models::leave("leave").as_bytes()).send().await
    };
    deploy(&acme.0, "acme").await.expect(201);
    let start = json!({"processDefinitionKey": "leave", "tenantId": "acme", "variables": [{"name": "employee", "value": "eve"}]});
    let instance = acme.0.post("runtime/process-instances", &start).await.expect(201).id();
    acme.define("order", &[manual("pack", &["end"])]).await;
    let generated = acme.start("order", json!({"price": 1})).await;
    acme.post("start?template=order&flowId=named", "").await.expect(200);
    admin.0.post("identity/users", json!({"id": "eve"})).await.expect(201);
    let before = everything(&admin.0).await;
    assert!(before.iter().all(|rows| !rows.is_empty()), "{before:?}");
    assert_eq!(everything(&acme.0).await[..11], before[..11]);

    for (list, rows) in LISTS.iter().zip(&before) {
        for filter in ["", "tenantId=acme", "tenantIdLike=%25", &format!("processInstanceId={instance}")] {
            let page = odd.0.get(&format!("{list}?{filter}")).await.expect(200).json();
            assert_eq!((&page["total"], &page["data"]), (&json!(0), &json!([])), "{list}?{filter}");
        }
        for id in rows.iter().map(|row| row["id"].as_str().unwrap()) {
            for (method, below) in [
                ("GET", ""),
                ("GET", "/variables"),
                ("GET", "/resourcedata"),
                ("PUT", ""),
                ("POST", ""),
                ("DELETE", ""),
            ] {
                let action = if method == "PUT" { "suspend" } else { "complete" };
                let request = odd.0.request(method, &format!("{list}/{}{below}", encode(id)));
                let reply = request.json(json!({"action": action})).send().await;
                assert!(!reply.status.to_string().starts_with('2'), "{method} {list}/{id}{below}: {}", reply.text());
            }
        }
    }
    odd.0.post("runtime/process-instances", &start).await.expect(400);
    refused(deploy(&odd.0, "acme").await, 403, "only within the tenant");
    refused(deploy(&odd.0, "").await, 403, "only within the tenant");
    refused(odd.0.post("runtime/tasks", json!({"name": "x", "tenantId": "acme"})).await, 403, "only within the tenant");
    refused(odd.0.post("identity/groups", json!({"id": "x"})).await, 403, "only within the tenant");
    for id in [&generated, "named"] {
        odd.get(&format!("state?flowId={id}")).await.expect(404);
        odd.complete(id, "pack", "").await.expect(404);
        refused(odd.get(&format!("state?flowId={id}&tenant=acme")).await, 403, "only within the tenant");
    }
    odd.post("start?template=order", "").await.expect(404);
    assert_eq!(odd.get("definitions").await.json(), json!({"definitions": []}));
    assert_eq!(everything(&admin.0).await, before);

    odd.define("order", &[manual("ship", &["end"])]).await;
    odd.post("start?template=order&flowId=named", "").await.expect(200);
    for (tenant, step) in [("acme", "pack"), (ODD_TENANT, "ship")] {
        assert_eq!(admin.get(&format!("state?flowId=named&tenant={}", encode(tenant))).await.json()["nextStep"], step);
    }
}
