//! A timer or a signal starts one instance, on Flowable, however many replicas could have started it.

use flowshift_harness::{eventually, models};
use serde_json::json;

use crate::stack::{INSTANCES, Stack, start, tasks, total};

fn started_by(key: &str, event: &str) -> String {
    let elements = format!(r#"<startEvent id="start">{event}</startEvent><userTask id="a"/>"#);
    let signal = format!(r#"<signal id="signal" name="{key}"/><process"#);
    models::process(key, &(elements + &models::chain(&["start", "a"]))).replace("<process", &signal)
}

const TIMER: &str = "<timerEventDefinition><timeDuration>PT2S</timeDuration></timerEventDefinition>";

async fn assert_one_on_flowable(stack: &Stack, key: &str) {
    let instances = format!("{INSTANCES}?processDefinitionKey={key}");
    eventually("Flowable to start it", async || (total(&stack.direct, &instances).await > 0).then_some(())).await;
    // Once a later native timer has fired, the workers have passed the time of the start.
    let pause = format!(r#"<startEvent id="start"/><intermediateCatchEvent id="t">{TIMER}</intermediateCatchEvent>"#);
    let pause = pause + r#"<userTask id="a"/>"# + &models::chain(&["start", "t", "a"]);
    let later = start(&stack.client, &stack.deploy(|key| models::process(key, &pause), 100).await).await;
    assert_eq!(later.engine(), "light");
    eventually("a native timer to fire", async || tasks(&stack.client, &later.id()).await.pop()).await;
    assert_eq!([total(&stack.direct, &instances).await, total(&stack.client, &instances).await], [1, 1]);
}

#[tokio::test]
async fn a_timer_start_fires_on_exactly_one_engine() {
    let stack = Stack::start().await;
    let _replica = stack.replica().await;
    assert_one_on_flowable(&stack, &stack.deploy(|key| started_by(key, TIMER), 100).await).await;
}

#[tokio::test]
async fn a_signal_start_fires_on_exactly_one_engine() {
    let stack = Stack::start().await;
    let key = stack.deploy(|key| started_by(key, r#"<signalEventDefinition signalRef="signal"/>"#), 100).await;
    let replica = stack.replica().await;
    let sent = replica.client().post("runtime/signals", json!({"signalName": key})).await.expect(204);
    assert_eq!(sent.engine(), "merged");
    assert_one_on_flowable(&stack, &key).await;
}
