//! Manual steps through `/api/flow`.

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::support::{Site, manual, refused, trail, with};

#[tokio::test]
async fn a_condition_or_the_caller_picks_the_next_step() {
    let site = Site::start(&[]).await;
    let flows = site.service();
    let first = with(manual("first", &["pick", "end"]), json!({"condition": "variables.price == 100"}));
    flows.define("order", &[first, manual("pick", &["first", "end", "reject"])]).await;

    let id = flows.start("order", r#"{"price": 100.00, "lines": [{"net": 0.10}]}"#).await;
    refused(flows.complete(&id, "first", json!({"nextStep": "end"})).await, 400, "cannot lead to 'end', only to: pick");
    refused(flows.complete(&id, "pick", "").await, 409, "not waiting");
    refused(flows.complete(&id, "pik", "").await, 404, "no step 'pik'");
    assert_eq!(flows.complete(&id, "first", "").await.expect(200).json()["nextStep"], "pick");
    refused(flows.complete(&id, "pick", json!({"lost": 1})).await, 400, "needs a nextStep, one of: first, end, reject");
    refused(flows.complete(&id, "pick", json!({"nextStep": "pick"})).await, 400, "cannot lead to 'pick'");
    refused(flows.complete(&id, "pick&nextstep=end", "").await, 400, "no parameter 'nextstep'");
    assert_eq!(flows.complete(&id, "pick&nextStep=reject", "").await.expect(200).json()["status"], "rejected");

    let state = flows.get(&format!("state?flowId={id}")).await;
    assert!(state.text().contains(r#""variables":{"price":100.00,"lines":[{"net":0.10}]}"#), "{}", state.text());
    let expected =
        ["started rest-admin", "completed first rest-admin", "completed pick rest-admin", "ended rest-admin"];
    assert_eq!(trail(&state.json()), expected);

    let id = flows.start("order", json!({"price": "100"})).await;
    refused(flows.complete(&id, "first", "").await, 400, "text cannot be compared with a number");
    assert_eq!(flows.complete(&id, "first", r#"{"price": 100.01}"#).await.expect(200).json()["status"], "completed");
}

#[tokio::test]
async fn only_those_whose_step_it_is_may_complete_it() {
    let site = Site::start(&[]).await;
    let [mia, finn, olga] = ["mia", "finn", "olga"].map(|name| site.login(name));
    let approve = with(manual("approve", &["pay"]), json!({"assignee": "manager:${department}"}));
    let steps = [approve, with(manual("pay", &["end"]), json!({"candidateGroups": ["finance"]}))];
    refused(olga.post("define", json!({"id": "claim", "steps": steps})).await, 403, "service login");
    site.service().define("claim", &steps).await;
    site.gateway.client().anonymous().get("/api/flow/tasks").await.expect(401);
    refused(olga.post("start?template=claim", "{}").await, 400, "department is not set");

    let id = olga.start("claim", json!({"department": "sales"})).await;
    let listed = |reply: flowshift_harness::Reply| reply.expect(200).json()["tasks"].as_array().unwrap().len();
    assert_eq!([listed(mia.get("tasks").await), listed(finn.get("tasks").await)], [1, 0]);
    assert_eq!(listed(olga.get("tasks?assignee=manager:sales").await), 1);
    refused(finn.complete(&id, "approve", "").await, 403, "someone else's");
    let task = finn.0.get("runtime/tasks").await.rows()[0]["id"].as_str().unwrap().to_owned();
    refused(finn.0.post(&format!("runtime/tasks/{task}"), json!({"action": "complete"})).await, 403, "/api/flow");
    refused(finn.0.delete(&format!("runtime/process-instances/{id}")).await, 403, "/api/flow");
    mia.complete(&id, "approve", "").await.expect(200);

    let claim = format!("claim?flowId={id}&step=pay");
    refused(olga.post(&claim, "").await, 403, "no candidate");
    refused(olga.complete(&id, "pay", "").await, 403, "no candidate");
    finn.post(&claim, "").await.expect(200);
    finn.post(&claim, "").await.expect(200);
    refused(mia.post(&claim, "").await, 409, "has an assignee");
    refused(mia.complete(&id, "pay", "").await, 403, "someone else's");
    finn.complete(&id, "pay", "").await.expect(200);
    let expected = ["started olga", "completed approve mia", "claimed pay finn", "completed pay finn", "ended finn"];
    assert_eq!(trail(&olga.state(&id).await), expected);
}

#[tokio::test]
async fn a_repeated_request_changes_nothing() {
    let site = Site::start(&[]).await;
    let flows = site.service();
    flows.define("loop", &[manual("again", &["again", "end"])]).await;

    let by_id = join_all((0..8).map(|_| flows.post("start?template=loop&flowId=order%2F7", json!({"n": 1})))).await;
    assert!(by_id.into_iter().all(|reply| reply.expect(200).id() == "order/7"));
    refused(flows.post("start?template=loop&flowId=order%2F7", json!({"n": 2})).await, 409, "different request");
    let by_key = join_all((0..8).map(|_| flows.post_once("start?template=loop", "k", "{}"))).await;
    assert!(by_key.iter().all(|reply| reply.id() == by_key[0].id()));
    assert_eq!(flows.0.get("runtime/process-instances").await.json()["total"], 2);

    let complete = "complete?flowId=order%2F7&step=again&nextStep=again";
    join_all((0..8).map(|_| flows.post_once(complete, "first", "{}")))
        .await
        .into_iter()
        .for_each(|it| drop(it.expect(200)));
    refused(flows.post_once(complete, "first", json!({"n": 2})).await, 409, "different request");
    for _ in 0..2 {
        flows.post_once("complete?flowId=order%2F7&step=again&nextStep=end", "last", "").await.expect(200);
        let again = flows.post("start?template=loop&flowId=order%2F7", json!({"n": 1})).await;
        assert_eq!(again.expect(200).json()["status"], "completed");
    }
    assert_eq!(trail(&flows.state("order/7").await).len(), 4);
}

#[tokio::test]
async fn a_join_fires_once_and_a_rejection_ends_every_branch() {
    let site = Site::start(&[]).await;
    let flows = site.service();
    let steps = [
        json!({"id": "fork", "type": "parallel", "next": ["legal", "large"]}),
        manual("legal", &["all", "reject"]),
        json!({"id": "large", "type": "decision", "condition": "amount > 1000", "next": ["board", "all"]}),
        manual("board", &["all"]),
        json!({"id": "all", "type": "join", "next": ["sign"]}),
        manual("sign", &["fork", "end"]),
    ];
    flows.define("contract", &steps).await;
    let waiting =
        |state: Value| Value::from_iter(state["waiting"].as_array().unwrap().iter().map(|it| it["step"].clone()));

    let id = flows.start("contract", json!({"amount": 5000})).await;
    let (legal, board) = tokio::join!(flows.complete(&id, "legal&nextStep=all", ""), flows.complete(&id, "board", ""));
    _ = (legal.expect(200), board.expect(200));
    assert_eq!(waiting(flows.state(&id).await), json!(["sign"]));
    assert_eq!(waiting(flows.complete(&id, "sign&nextStep=fork", json!({"amount": 5})).await.json()), json!(["legal"]));
    assert_eq!(waiting(flows.complete(&id, "legal&nextStep=all", "").await.json()), json!(["sign"]));

    let id = flows.start("contract", json!({"amount": 5000})).await;
    let rejected = flows.complete(&id, "legal&nextStep=reject", "").await.expect(200).json();
    assert_eq!((&rejected["status"], waiting(rejected.clone())), (&json!("rejected"), json!([])));

    let id = flows.start("contract", json!({"amount": 1})).await;
    assert_eq!(flows.post(&format!("cancel?flowId={id}"), "").await.expect(200).json()["status"], "cancelled");
}

#[tokio::test]
async fn a_timeout_moves_on_or_reassigns() {
    let site = Site::start(&[]).await;
    let flows = site.service();
    let steps = [
        with(manual("ask", &["end"]), json!({"timeout": 50, "onTimeout": {"next": "chase"}})),
        with(
            manual("chase", &["end"]),
            json!({"assignee": "olga", "timeout": "PT0.05S", "onTimeout": {"assignee": "${boss}"}}),
        ),
    ];
    flows.define("reminder", &steps).await;
    let id = flows.start("reminder", json!({"boss": "mia"})).await;
    flows.until(&id, "/waiting/0/assignee", "mia").await;
    assert_eq!(site.login("mia").complete(&id, "chase", "").await.expect(200).json()["status"], "completed");
    assert_eq!(trail(&flows.state(&id).await)[1..4], ["timed-out ask", "reassigned chase", "completed chase mia"]);
}

#[tokio::test]
async fn transitions_are_published_to_a_capped_stream() {
    let site = Site::start(&["--partitions", "1", "--stream-length", "10"]).await;
    let flows = site.service();
    flows.define("loop", &[manual("again", &["again", "end"])]).await;
    let id = flows.start("loop", json!({"salary": "private"})).await;
    flows.complete(&id, "again&nextStep=end", "").await.expect(200);

    let key = site.redis.cli(&["KEYS", "flow:*:stream"]).await;
    let stream = site.redis.cli(&["XRANGE", key.trim(), "-", "+"]).await;
    let entries: Vec<Value> = stream.lines().filter(|it| it.starts_with('{')).map(|it| it.parse().unwrap()).collect();
    let kinds =
        |entry: &Value| Value::from_iter(entry["events"].as_array().unwrap().iter().map(|it| it["type"].clone()));
    assert_eq!(
        entries.iter().map(kinds).collect::<Value>(),
        json!([["started", "left", "set", "entered"], ["left", "left", "ended"]])
    );
    assert_eq!(
        [&entries[1]["root"], &entries[1]["revision"], &entries[1]["user"]],
        [&json!(id), &json!(2), &json!("rest-admin")]
    );
    assert!(!stream.contains("private"));

    join_all((0..300).map(|_| flows.start("loop", ""))).await;
    assert!(site.redis.cli(&["XLEN", key.trim()]).await.trim().parse::<u32>().unwrap() <= 110);
}
