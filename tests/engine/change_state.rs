//! Sending a token back, or anywhere else.

use serde_json::json;

use crate::model::*;
use crate::requests::*;
use crate::script::check;
use crate::state::Kind;

#[tokio::test]
async fn tokens_move_into_and_out_of_branches() {
    let model = main(&gateways("parallel"), &["start draft fork a join after", "fork b join"]);
    let script = [
        (start(), "draft"),
        (change_state(&["draft"], &["nowhere"]), "500"),
        (change_state(&["a"], &["draft"]), "500"),
        (change_state(&["draft"], &["a", "b"]), "a b"),
        (change_state(&["a", "b"], &["draft", "after"]), "a b"),
        (change_state(&["a", "b"], &["draft"]), "draft"),
        (complete("draft"), "a b"),
        (change_state(&["a", "b"], &["join"]), "after"),
    ];
    check(&model, &script).await;
}

#[tokio::test]
async fn tokens_move_into_and_out_of_sub_processes() {
    let inner =
        sub_process("inner", "", &["start3 deep", "start3 beside"]) + &handler("h", true, MESSAGE, "", &["on_h x"]);
    let outer = sub_process("outer", &inner, &["start2 mid inner"])
        + &boundary("late", "outer", true, &timer("Duration", "P1D"));
    let model = main(&outer, &["start top outer", "late chase"]);
    let by_execution = send("POST", "runtime/executions/{id}/change-state", json!({"startActivityIds": ["top"]}));
    let script = [
        (start(), "top"),
        (change_state(&["top"], &["mid"]), "mid"),
        (change_state(&["mid"], &["deep"]), "deep"),
        (change_state(&["deep"], &["mid"]), "mid"),
        (complete("mid"), "beside deep"),
        (by_execution.on(Kind::Execution, "deep"), "top"),
    ];
    check(&model, &script).await;
}

#[tokio::test]
async fn a_multi_instance_activity_or_a_call_moves_as_a_whole() {
    let elements = r#"<callActivity id="call" calledElement="child"/><userTask id="sign">
        <multiInstanceLoopCharacteristics><loopCardinality>2</loopCardinality></multiInstanceLoopCharacteristics></userTask>"#;
    let model = main(&(boundary("off", "call", true, MESSAGE) + elements), &["start draft sign call"])
        + &process("child", "", &["start2 t"]);
    let script = [
        (start(), "draft"),
        (change_state(&["draft"], &["sign"]), "sign sign"),
        (complete("sign"), "sign"),
        (change_state(&["sign"], &["call"]), "t"),
        (change_state(&["call"], &["draft"]), "draft"),
    ];
    check(&model, &script).await;
}
