//! The contract of `docs/bindings.md`.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use flowshift_harness::{Answer, Mock, models};
use futures_util::future::join_all;
use serde_json::json;

use crate::site::{Site, assert_says, builder, complete, field, line, variables};

const CHARGE: &str = r#"<serviceTask id="charge" flowable:class="com.example.Charge"/>"#;

fn charge_bound_to(mock: &Mock) -> String {
    format!("[class.\"com.example.Charge\"]\nurl = \"{}\"\n", mock.url("charge"))
}

#[tokio::test]
async fn a_delegate_gets_typed_variables_and_sets_its_own() {
    let answer = r#"{"variables": {"fee": {"type": "bigDecimal", "value": 1.50}, "paid": true, "count": 3}}"#;
    let mock = Mock::start(move |_| Answer::json(200, answer)).await;
    let fields = field("memo", "for ${who}");
    let task = format!(
        r#"<serviceTask id="charge" flowable:class="com.example.Charge"><extensionElements>{fields}</extensionElements></serviceTask>"#
    );
    let bindings = charge_bound_to(&mock) + "authorization-env = \"CHARGE_AUTH\"";
    let site =
        Site::start(&line(&["charge"], &task), &bindings, |gateway| gateway.env("CHARGE_AUTH", "Bearer s3cret")).await;

    let sent = json!([{"name": "amount", "type": "bigDecimal", "value": "100.00"}, {"name": "who", "value": "Zoë"}]);
    let started = site.begin(sent).await.expect(201);

    let [call] = &mock.received()[..] else { panic!("expected one call") };
    let body = call.json();
    assert_eq!((call.method.as_str(), call.header("authorization")), ("POST", Some("Bearer s3cret")));
    let expected = json!({
        "version": 1,
        "idempotencyKey": call.header("idempotency-key").unwrap(),
        "kind": "class",
        "name": "com.example.Charge",
        "method": null,
        "arguments": [],
        "event": null,
        "elementId": "charge",
        "processDefinitionId": started.json()["processDefinitionId"],
        "processInstanceId": started.id(),
        "executionId": site.tasks().await[0]["executionId"],
        "taskId": null,
        "businessKey": "order-1",
        "tenantId": "",
        "fields": {"memo": {"type": "string", "value": "for Zoë"}},
        "variables": {"amount": {"type": "bigDecimal", "value": "100.00"}, "who": {"type": "string", "value": "Zoë"}},
    });
    assert_eq!(body, expected);
    let stored = variables(&site.client, &started.id()).await;
    assert_eq!(
        [&stored["fee"], &stored["paid"], &stored["count"]],
        [&json!(["bigDecimal", "1.50"]), &json!(["boolean", true]), &json!(["integer", 3])]
    );
    assert!(!site.gateway.log().contains("s3cret"));
}

#[tokio::test]
async fn a_bean_gets_arguments_and_a_listener_changes_its_task() {
    let mock = Mock::start(|call| match call.target.as_str() {
        "/approver" => Answer::json(200, json!({"value": {"type": "map", "value": {"name": "kermit"}}})),
        _ => Answer::json(200, json!({"task": {"owner": "piggy", "candidateGroups": ["hr"]}})),
    })
    .await;
    let task = r#"<userTask id="review" flowable:assignee="${staff.approver(days + 1, execution).name}"><extensionElements>
        <flowable:taskListener event="create" delegateExpression="${route}"/></extensionElements></userTask>"#;
    let bindings = format!(
        "bean.staff.approver.url = \"{}\"\ndelegate.route.url = \"{}\"",
        mock.url("approver"),
        mock.url("route")
    );
    let site = Site::start(&line(&["review"], task), &bindings, |gateway| gateway).await;
    site.begin(json!([{"name": "days", "value": 2}])).await.expect(201);

    let task = &site.client.get("runtime/tasks?candidateGroup=hr&ignoreAssignee=true").await.rows()[0];
    assert_eq!((&task["assignee"], &task["owner"]), (&json!("kermit"), &json!("piggy")));
    let [bean, listener] = [0, 1].map(|index| mock.received()[index].json());
    assert_eq!(
        bean["arguments"],
        json!([{"type": "long", "value": 3}, {"type": "execution", "value": task["executionId"]}])
    );
    assert_eq!((&listener["event"], &listener["taskId"]), (&json!("create"), &task["id"]));
}

#[tokio::test]
async fn a_bpmn_error_is_caught_and_keeps_the_variables() {
    let mock =
        Mock::start(|_| Answer::json(200, json!({"errorCode": "DECLINED", "variables": {"why": "no funds"}}))).await;
    let boundary = format!(
        r#"<boundaryEvent id="caught" attachedToRef="charge"><errorEventDefinition errorRef="DECLINED"/></boundaryEvent>
        <userTask id="declined"/>{}"#,
        models::chain(&["caught", "declined"])
    );
    let site = Site::start(&(line(&["charge"], CHARGE) + &boundary), &charge_bound_to(&mock), |gateway| gateway).await;
    let instance = site.begin(json!([])).await.expect(201).id();

    assert_eq!(site.tasks().await[0]["taskDefinitionKey"], "declined");
    assert_eq!(variables(&site.client, &instance).await, json!({"why": ["string", "no funds"]}));
}

#[tokio::test]
async fn a_failure_undoes_the_transition_and_a_retry_has_the_same_key() {
    let elsewhere = Mock::start(|_| Answer::new(204, "")).await;
    let location = elsewhere.url("charge");
    let causes = [
        "it answered 503 Service Unavailable: ledger is closed",
        "it answered 307",
        "broke off",
        "did not answer in time",
        "invalid JSON at byte 0",
        "variabels: not part of the contract",
        "variables: n: the value is not a valid integer",
        "variables: o: an object must be",
    ];
    let calls = Arc::new(AtomicUsize::new(0));
    let mock = Mock::start(move |_| match calls.fetch_add(1, Ordering::SeqCst) {
        0 => Answer::json(503, json!({"message": "ledger is closed"})),
        1 => Answer::new(307, "").header("location", &location),
        2 => Answer::hang_up(),
        3 => Answer::new(204, "").after(Duration::from_secs(60)),
        4 => Answer::new(200, "OK"),
        5 => Answer::json(200, json!({"variabels": {}})),
        6 => Answer::json(
            200,
            json!({"variables": {"kept": true, "n": {"type": "integer", "value": 3_000_000_000_u64}}}),
        ),
        7 => Answer::json(200, json!({"variables": {"o": {"a": 1}}})),
        _ => Answer::new(204, ""),
    })
    .await;
    let elements = line(&["approve", "charge"], &format!(r#"<userTask id="approve"/>{CHARGE}"#));
    let site = Site::start(&elements, &(charge_bound_to(&mock) + "timeout-seconds = 3"), |gateway| gateway).await;
    let instance = site.begin(json!([])).await.expect(201).id();
    let open = site.tasks().await;

    let approval = json!([{"name": "approved", "value": true}]);
    for cause in causes {
        assert_says(&complete(&site.client, &open[0], approval.clone()).await, 500, cause);
        assert_eq!(
            (site.tasks().await, variables(&site.client, &instance).await),
            (open.clone(), json!({})),
            "{cause}"
        );
    }
    complete(&site.client, &open[0], approval).await.expect(200);

    assert_eq!(site.tasks().await[0]["taskDefinitionKey"], "after");
    let keys: Vec<_> = mock.received().iter().map(|call| call.header("idempotency-key").unwrap().to_owned()).collect();
    assert_eq!(keys, vec![keys[0].clone(); causes.len() + 1]);
    assert!(elsewhere.received().is_empty());
}

#[tokio::test]
async fn a_failed_start_leaves_no_instance() {
    let mock = Mock::start(|_| Answer::new(500, "")).await;
    let site = Site::start(&line(&["charge"], CHARGE), &charge_bound_to(&mock), |gateway| gateway).await;
    assert_says(&site.begin(json!([])).await, 500, "The callback for com.example.Charge failed");
    assert_eq!((site.instance_count().await, mock.received().len()), (0, 1));
}

#[tokio::test]
async fn siblings_that_race_on_two_gateways_each_call_once() {
    const SIGNERS: usize = 12;
    let mock = Mock::start(|_| Answer::new(204, "").after(Duration::from_millis(20))).await;
    let signing = format!(
        r#"<subProcess id="each"><multiInstanceLoopCharacteristics><loopCardinality>{SIGNERS}</loopCardinality></multiInstanceLoopCharacteristics>
        <startEvent id="begin"/><userTask id="sign"/>{CHARGE}{}</subProcess>"#,
        models::chain(&["begin", "sign", "charge"])
    );
    let bindings = charge_bound_to(&mock);
    let site = Site::start(&line(&["each"], &signing), &bindings, |gateway| gateway).await;
    let other = builder(&site.redis, &site.scratch, &bindings).start().await;
    let clients = [site.client.clone(), other.client()];
    let instance = site.begin(json!([])).await.expect(201).id();

    // Every task is completed through both gateways at once, while plain writes move the revision too.
    let tasks = site.tasks().await;
    let completions = tasks.iter().flat_map(|task| clients.iter().map(move |client| complete(client, task, json!([]))));
    let path = format!("runtime/process-instances/{instance}/variables");
    let writes = (0..SIGNERS).map(|index| clients[index % 2].put(&path, json!([{"name": "noise", "value": index}])));
    let (completions, _) = tokio::join!(join_all(completions), join_all(writes));

    assert_eq!(completions.iter().filter(|reply| reply.status == 200).count(), SIGNERS);
    let keys: BTreeSet<_> = mock.received().iter().map(|call| call.json()["idempotencyKey"].to_string()).collect();
    assert_eq!((mock.received().len(), keys.len()), (SIGNERS, SIGNERS));
    assert_eq!(site.tasks().await[0]["taskDefinitionKey"], "after");
}
