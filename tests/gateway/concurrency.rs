//! Callers that race get what one caller at a time would have got, also through two replicas.

use flowshift_harness::models;
use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::stack::{Stack, column, complete, only_task, start, task_path, tasks, total};

fn fifty_siblings(key: &str) -> String {
    let branch = |n| format!(r#"<userTask id="t{n}"/>{}"#, models::chain(&["fork", &format!("t{n}"), "join"]));
    let elements = [
        r#"<startEvent id="start"/><parallelGateway id="fork"/><parallelGateway id="join"/><userTask id="after"/>"#
            .into(),
        models::chain(&["start", "fork"]),
        (0..50).map(branch).collect(),
        models::chain(&["join", "after"]),
    ];
    models::process(key, &elements.concat())
}

#[tokio::test]
async fn fifty_siblings_completed_at_once_all_succeed_and_join_once() {
    let stack = Stack::start().await;
    let key = stack.deploy(fifty_siblings, 100).await;
    let replica = stack.replica().await;
    let clients = [stack.client.clone(), replica.client()];
    for _ in 0..3 {
        let instance = start(&stack.client, &key).await.id();
        let siblings: Vec<_> = tasks(&stack.client, &instance).await.iter().map(task_path).collect();
        assert_eq!(siblings.len(), 50);
        let completions = siblings.iter().enumerate().map(|(n, task)| {
            clients[n % 2]
                .post(task, json!({"action": "complete", "variables": [{"name": format!("v{n}"), "value": n}]}))
        });
        for reply in join_all(completions).await {
            assert_eq!(reply.expect(200).engine(), "light");
        }
        assert_eq!(column(&tasks(&stack.client, &instance).await, "taskDefinitionKey"), ["after"]);
        let variables =
            format!("history/historic-variable-instances?processInstanceId={instance}&variableNameLike=v%25");
        assert_eq!(total(&stack.client, &variables).await, 50);
    }
}

#[tokio::test]
async fn of_a_hundred_claims_and_then_completions_exactly_one_wins() {
    let stack = Stack::start().await;
    let key = stack.deploy(models::expense, 100).await;
    let replica = stack.replica().await;
    let clients = [stack.client.clone(), replica.client()];
    let instance = start(&stack.client, &key).await.id();
    let task = only_task(&stack.client, &instance).await;
    let claim = |n: usize, user: Value| clients[n % 2].post(&task, json!({"action": "claim", "assignee": user}));
    let user = |n: usize| json!(format!("user{n}"));

    let replies = join_all((0..100).map(|n| claim(n, user(n)))).await;
    let winner = replies.iter().position(|reply| reply.status == 200).expect("nobody won");
    for (_, reply) in replies.into_iter().enumerate().filter(|&(n, _)| n != winner) {
        assert_eq!(reply.expect(409).json()["message"], "Task was already claimed");
    }
    let claimed = stack.client.get(&task).await.json();
    assert_eq!(claimed["assignee"], user(winner));

    let loser = winner + 1;
    claim(loser, user(loser)).await.expect(409);
    claim(winner, user(winner)).await.expect(200);
    assert_ne!(stack.client.get(&task).await.json()["claimTime"], claimed["claimTime"]);
    claim(winner, Value::Null).await.expect(200);
    let released = stack.client.get(&task).await.json();
    assert_eq!([&released["assignee"], &released["claimTime"]], [&Value::Null; 2]);
    claim(loser, user(loser)).await.expect(200);

    let completions = join_all((0..100).map(|n| complete(&clients[n % 2], &task))).await;
    let count = |status| completions.iter().filter(|reply| reply.status == status).count();
    assert_eq!([count(200), count(404)], [1, 99]);
    assert_eq!(tasks(&stack.client, &instance).await.len(), 2);
}
