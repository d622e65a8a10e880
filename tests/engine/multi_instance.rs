//! Several people, or several runs, for one activity.

use serde_json::{Value, json};

use crate::model::*;
use crate::requests::*;
use crate::script::check;

fn over_signers(sequential: bool, condition: &str) -> String {
    format!(
        r#"<multiInstanceLoopCharacteristics isSequential="{sequential}" flowable:collection="signers"
             flowable:elementVariable="who"><completionCondition>${{{condition}}}</completionCondition>
           </multiInstanceLoopCharacteristics>"#
    )
}

fn signing(sequential: bool, condition: &str) -> String {
    let task = format!(
        r#"<userTask id="sign" flowable:assignee="${{who}}">{}</userTask>"#,
        over_signers(sequential, condition)
    );
    main(&(task + &boundary("off", "sign", true, MESSAGE)), &["start sign after", "off after"])
}

fn three_signers() -> Request {
    start().with(json!({"signers": ["x", "y", "z"], "veto": false}))
}

#[tokio::test]
async fn all_must_sign() {
    for (sequential, open) in [(false, ["sign sign sign", "sign sign", "sign"]), (true, ["sign"; 3])] {
        let script = [
            (start(), "400"),
            (three_signers(), open[0]),
            (complete("sign"), open[1]),
            (task("sign", "GET", "/variables", Value::Null), open[1]),
            (complete("sign"), open[2]),
            (complete("sign"), "after"),
            (start().with(json!({"signers": []})), "after after"),
        ];
        check(&signing(sequential, "false"), &script).await;
    }
}

#[tokio::test]
async fn a_condition_or_a_boundary_event_cancels_the_rest() {
    for (sequential, open) in [(false, ["sign sign sign", "sign sign"]), (true, ["sign"; 2])] {
        let script = [
            (three_signers(), open[0]),
            (complete("sign").with(json!({"veto": "no"})), "400"),
            (complete("sign"), open[1]),
            (complete("sign").with(json!({"veto": true})), "after"),
            (complete("after"), ""),
            (three_signers(), open[0]),
            (complete("sign"), open[1]),
            (message("off"), "after"),
        ];
        check(&signing(sequential, "veto"), &script).await;
    }
}

#[tokio::test]
async fn each_iteration_of_a_sub_process_has_joins_of_its_own() {
    let inside = over_signers(false, "false") + &gateways("parallel");
    let model = main(&sub_process("sub", &inside, &["start2 fork a join end2", "fork b join"]), &["start sub after"]);
    let script = [
        (start().with(json!({"signers": ["x", "y"]})), "a a b b"),
        (complete("a"), "a b b"),
        (complete("a"), "b b"),
        (complete("b"), "b"),
        (complete("b"), "after"),
    ];
    check(&model, &script).await;
}

#[tokio::test]
async fn one_called_instance_that_satisfies_the_condition_ends_the_others() {
    let mappings = extensions(r#"<flowable:in source="who" target="who"/><flowable:out source="veto" target="veto"/>"#);
    let call = format!(
        r#"<callActivity id="call" calledElement="child">{mappings}{}</callActivity>"#,
        over_signers(false, "veto")
    );
    let model = main(&call, &["start call after"]) + &process("child", "", &["start2 t end2"]);
    let script = [
        (three_signers(), "t t t"),
        (complete("t").with(json!({"veto": false})), "t t"),
        (complete("t").with(json!({"veto": true})), "after"),
    ];
    check(&model, &script).await;
}

#[tokio::test]
async fn terminating_closes_the_boundary_events_that_a_condition_left_open() {
    let task = format!(r#"<task id="sign">{}</task>"#, over_signers(false, "true"));
    let elements =
        task + &boundary("off", "sign", true, MESSAGE) + &format!(r#"<endEvent id="end">{TERMINATE}</endEvent>"#);
    check(&main(&elements, &["start sign end", "off after"]), &[(three_signers(), "")]).await;
}
