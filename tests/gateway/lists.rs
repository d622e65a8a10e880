//! A list that spans both engines reads as one Flowable's would.

use std::collections::BTreeSet;

use flowshift_harness::{Client, Version, encode, models, unique};
use serde_json::{Value, json};

use crate::stack::{INSTANCES, Stack, column, deploy, many, only_task, start, start_body, text, total};

/// Names that sort differently by bytes, by UTF-16 and by language, and a missing one.
const NAMES: [Option<&str>; 9] =
    [Some("b"), Some("B"), Some("a b"), None, Some("é"), Some("Z"), Some("_"), Some("😀"), Some("ﬁ")];
const ROWS: usize = 23;

/// Opens the same `ROWS` tasks each time, whichever engines take them.
async fn fill(client: &Client, key: &str) {
    many(ROWS, async |n| {
        let mut body = start_body(key);
        body["businessKey"] = json!(format!("order-{n}"));
        let task = only_task(client, &client.post(INSTANCES, body).await.expect(201).id()).await;
        let due = (n % 4 > 0).then(|| format!("2030-01-{:02}T08:00:00Z", 1 + n * 7 % 28));
        let fields = json!({"name": NAMES[n % NAMES.len()], "priority": n * 5 % 11, "dueDate": due});
        client.put(&task, fields).await.expect(200);
    })
    .await;
}

#[tokio::test]
async fn every_page_in_every_order_is_the_page_that_one_flowable_gives() {
    for version in Version::ALL {
        let stack = Stack::on(version).await;
        let (split, whole) = (stack.deploy(models::leave, 50).await, deploy(&stack.direct, models::leave).await);
        tokio::join!(fill(&stack.client, &split), fill(&stack.direct, &whole));
        let on_flowable = total(&stack.direct, &format!("runtime/tasks?processDefinitionKey={split}")).await;
        assert!((1..ROWS).contains(&on_flowable), "the rows are not split");

        for list in ["runtime/tasks", "history/historic-task-instances"] {
            for sort in ["name", "priority", "dueDate"] {
                for order in ["asc", "desc"] {
                    let query = |key: &str| format!("{list}?processDefinitionKey={key}&sort={sort}&order={order}");
                    let expected = column(&stack.direct.get(&(query(&whole) + "&size=100")).await.rows(), sort);
                    for (start, size) in [(0, 100), (0, 1), (7, 5), (20, 10), (22, 1), (23, 5), (500, 5), (3, 0)] {
                        let path = format!("{}&start={start}&size={size}", query(&split));
                        let reply = stack.client.get(&path).await.expect(200);
                        let page: Vec<_> = expected.iter().skip(start).take(size).cloned().collect();
                        assert_eq!(column(&reply.rows(), sort), page, "{version}: {path}");
                        let envelope = ["total", "start", "size"].map(|field| reply.json()[field].take());
                        assert_eq!(envelope, [ROWS, start, page.len()], "{version}: {path}");
                        assert_eq!(reply.engine(), "merged");
                    }
                }
            }
        }
    }
}

#[tokio::test]
async fn wide_rows_come_once_in_id_order_on_every_page() {
    const COUNT: usize = 1000;
    let stack = Stack::start().await;
    let key = stack.deploy(models::expense, 60).await;
    let variables: Vec<_> = (0..30).map(|n| json!({"name": format!("v{n}"), "value": n})).collect();
    let body = json!({"processDefinitionKey": key, "variables": variables});
    many(COUNT, async |_| stack.client.post(INSTANCES, &body).await.expect(201)).await;

    for list in [INSTANCES, "runtime/tasks", "history/historic-process-instances", "history/historic-task-instances"] {
        let mut ids = Vec::new();
        for start in (0..COUNT).step_by(100) {
            let path = format!("{list}?processDefinitionKey={key}&includeProcessVariables=true&start={start}&size=100");
            let page = stack.client.get(&path).await.expect(200);
            assert_eq!((&page.json()["total"], page.rows().len()), (&json!(COUNT), 100), "{path}");
            for row in page.rows() {
                assert_eq!(row["variables"].as_array().unwrap().len(), 30, "{path}");
                ids.push(text(&row["id"]).to_owned());
            }
        }
        assert!(ids.is_sorted_by(|a, b| a < b), "{list}: {ids:?}");
    }
}

#[tokio::test]
async fn every_kind_of_list_spans_both_engines() {
    let stack = Stack::start().await;
    let timer = r#"<startEvent id="start"/><userTask id="wait"/><userTask id="late"/>
        <boundaryEvent id="timer" attachedToRef="wait">
          <timerEventDefinition><timeDuration>P1D</timeDuration></timerEventDefinition>
        </boundaryEvent>"#;
    let elements = [timer, &models::chain(&["start", "wait"]), &models::chain(&["timer", "late"])].concat();
    let (client, pair) = (&stack.client, stack.one_on_each(|key| models::process(key, &elements)).await);
    let name = unique("variable");
    for instance in [&pair.on_flowable, &pair.native] {
        client
            .post(&format!("{INSTANCES}/{instance}/variables"), json!([{"name": name, "value": 1}]))
            .await
            .expect(201);
    }
    let definition = client.get(&format!("{INSTANCES}/{}", pair.native)).await.json()["processDefinitionId"].take();
    let (by_definition, by_name) = (("processDefinitionId", text(&definition)), ("variableName", name.as_str()));
    for (list, (filter, value)) in [
        ("runtime/process-instances", by_definition),
        ("runtime/executions", by_definition),
        ("runtime/tasks", by_definition),
        ("runtime/activity-instances", by_definition),
        ("runtime/variable-instances", by_name),
        ("management/timer-jobs", by_definition),
        ("history/historic-process-instances", by_definition),
        ("history/historic-task-instances", by_definition),
        ("history/historic-activity-instances", by_definition),
        ("history/historic-variable-instances", by_name),
    ] {
        let (family, name) = list.split_once('/').unwrap();
        let path = format!("{list}?{filter}={}&size=100", encode(value));
        let half = total(&stack.direct, &path).await;
        let mut pages = vec![client.get(&path).await.expect(200)];
        if family != "management" {
            pages.push(client.post(&format!("query/{name}?size=100"), json!({filter: value})).await.expect(200));
        }
        for page in pages {
            assert!(half > 0 && page.json()["total"] == 2 * half && page.rows().len() == 2 * half, "{list}: {page:?}");
        }
    }
}

#[tokio::test]
async fn a_candidate_users_groups_come_from_flowable() {
    let stack = Stack::start().await;
    let (user, group) = (stack.user("secret").await, unique("group"));
    stack.direct.post("identity/groups", json!({"id": group})).await.expect(201);
    stack.direct.post(&format!("identity/groups/{group}/members"), json!({"userId": user})).await.expect(201);
    let pair = stack.one_on_each(|key| models::expense(key).replace("accounting", &group)).await;
    for filter in ["candidateUser", "candidateOrAssigned"] {
        let rows = stack.client.get(&format!("runtime/tasks?{filter}={user}")).await.expect(200).rows();
        let found: BTreeSet<_> = rows.iter().map(|task| text(&task["processInstanceId"])).collect();
        assert_eq!(found, BTreeSet::from([pair.on_flowable.as_str(), &pair.native]), "{filter}");
    }
}

#[tokio::test]
async fn lists_pass_through_while_nothing_is_native() {
    let stack = Stack::start().await;
    let key = stack.deploy(models::leave, 0).await;
    start(&stack.client, &key).await;
    assert_eq!(stack.client.get(&format!("runtime/tasks?processDefinitionKey={key}")).await.engine(), "flowable");
}

#[tokio::test]
async fn null_in_a_variable_filter_is_refused() {
    let stack = Stack::start().await;
    let pair = stack.one_on_each(models::leave).await;
    for (list, field) in [
        ("process-instances", "variables"),
        ("executions", "processInstanceVariables"),
        ("tasks", "processInstanceVariables"),
        ("historic-process-instances", "variables"),
        ("historic-task-instances", "processVariables"),
        ("historic-variable-instances", "variables"),
    ] {
        for (operation, instance) in [("equals", Value::Null), ("notEquals", json!(pair.native))] {
            let query =
                json!({"processInstanceId": instance, field: [{"name": "n", "operation": operation, "value": null}]});
            let expected = stack.direct.post(&format!("query/{list}"), &query).await.expect(400);
            assert_eq!(stack.client.post(&format!("query/{list}"), &query).await.expect(400).json(), expected.json());
        }
    }
}

#[tokio::test]
async fn one_date_is_read_by_three_parsers_as_flowable_reads_it() {
    let texts = [
        "2030-01-02T08:00:00Z",
        "2030-01-02T16:00:00+08:00",
        "2030-01-02T16:00:00+0800",
        "2030-01-02T08:00:00",
        "2030-01-02",
    ];
    for version in Version::ALL {
        let stack = Stack::on(version).await;
        let pair = stack.one_on_each(models::leave).await;
        for date in texts {
            let read = async |client: &Client, instance: &str| {
                let variable = json!([{"name": "when", "type": "date", "value": date}]);
                let variable = client.put(&format!("{INSTANCES}/{instance}/variables"), variable).await;
                let task = client.put(&only_task(client, instance).await, json!({"dueDate": date})).await;
                let found =
                    client.get(&format!("runtime/tasks?processInstanceId={instance}&dueDate={}", encode(date))).await;
                let statuses = [variable.status, task.status, found.status];
                (
                    statuses,
                    variable.json()[0]["value"].clone(),
                    task.json()["dueDate"].take(),
                    found.json()["total"].take(),
                )
            };
            let expected = read(&stack.direct, &pair.on_flowable).await;
            assert_eq!(read(&stack.client, &pair.native).await, expected, "{version}: {date}");
        }
    }
}
