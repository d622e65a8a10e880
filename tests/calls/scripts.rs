//! Scripts and decisions that are bound, beans that look like variables, and JavaScript that runs long.

use flowshift_harness::{Answer, Mock, models};
use serde_json::json;

use crate::site::{KEY, Site, assert_says, line, variables};

#[tokio::test]
async fn a_script_and_a_decision_run_as_callbacks_until_the_script_changes() {
    let mock = Mock::start(|call| match call.target.as_str() {
        "/sum" => Answer::json(200, json!({"value": 7})),
        _ => Answer::json(200, json!({"variables": {"risk": "low"}})),
    })
    .await;
    let tasks = r#"<scriptTask id="sum" scriptFormat="groovy" flowable:resultVariable="total"><script>foobar</script></scriptTask>
        <serviceTask id="rate" flowable:type="dmn"><extensionElements>
        <flowable:field name="decisionTableReferenceKey" stringValue="risk"/></extensionElements></serviceTask>"#;
    let elements = line(&["sum", "rate"], tasks);
    let bindings =
        format!("script.'sum@bf9cf968'.url = '{}'\ndecision.risk.url = '{}'", mock.url("sum"), mock.url("risk"));
    let site = Site::start(&elements, &bindings, |gateway| gateway).await;

    let started = site.begin(json!([])).await.expect(201);
    let stored = variables(&site.client, &started.id()).await;
    assert_eq!(stored, json!({"total": ["integer", 7], "risk": ["string", "low"]}));
    let [script, decision] = [0, 1].map(|index| mock.received()[index].json());
    assert_eq!(
        [&script["kind"], &script["fields"]["language"]["value"], &script["fields"]["script"]["value"]],
        ["script", "groovy", "foobar"]
    );
    assert_eq!([&decision["kind"], &decision["name"]], ["decision", "risk"]);
    assert_eq!(decision["variables"]["total"]["value"], 7);

    let edited = models::process(KEY, &elements.replace("foobar", "foobar + 1"));
    let deployed = site.client.deploy("calls.bpmn20.xml", edited).await;
    let refusal = if deployed.status == 201 { site.begin(json!([])).await } else { deployed };
    assert_says(&refusal, 501, "needs a binding");
}

#[tokio::test]
async fn a_property_of_a_bound_bean_calls_its_getter_unless_a_variable_hides_it() {
    let mock = Mock::start(|_| Answer::json(200, json!({"value": "kermit"}))).await;
    let task = r#"<userTask id="review" flowable:assignee="${office.head}"/>"#;
    let bindings = format!("bean.office.getHead.url = '{}'", mock.url("head"));
    let site = Site::start(&line(&["review"], task), &bindings, |gateway| gateway).await;
    let hiding = json!([{"name": "office", "type": "json", "value": {"head": "piggy"}}]);
    for (variables, assignee) in [(json!([]), "kermit"), (hiding, "piggy")] {
        let instance = site.begin(variables).await.expect(201).id();
        let tasks = site.client.get(&format!("runtime/tasks?processInstanceId={instance}")).await.rows();
        assert_eq!(tasks[0]["assignee"], assignee);
    }
    assert_eq!(mock.received().len(), 1);
}

#[tokio::test]
async fn a_runaway_script_holds_up_no_other_request() {
    let count = r#"<scriptTask id="count" scriptFormat="js" flowable:resultVariable="steps">
        <script>var i = 0; while (i != last) { i = i + 1; } i</script></scriptTask>"#;
    let one_thread = |gateway: flowshift_harness::GatewayBuilder| gateway.env("FLOWSHIFT_THREADS", "1");
    let site = Site::start(&line(&["count"], count), "", one_thread).await;
    let counting_to = |last: i32| site.begin(json!([{"name": "last", "value": last}]));

    // The runaway is sent first. On the one request thread, no more than a request or two could overtake it.
    let others = async {
        for _ in 0..20 {
            assert_eq!(site.instance_count().await, 0);
        }
    };
    let mut runaway = Box::pin(counting_to(-1));
    tokio::select! {
        biased;
        _ = &mut runaway => panic!("the other requests waited for the script"),
        () = others => {}
    }
    assert_says(&runaway.await, 501, "more than 5 seconds");

    let started = counting_to(2000).await.expect(201);
    assert_eq!(variables(&site.client, &started.id()).await["steps"][1], 2000.0);
}
