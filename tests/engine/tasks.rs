//! User tasks, their people and their variables.

use serde_json::{Value, json};

use crate::model::*;
use crate::requests::*;
use crate::script::check;
use crate::state::Kind;

#[tokio::test]
async fn a_task_takes_its_attributes_from_expressions() {
    let task = r#"<userTask id="t" name="Pay ${who}" flowable:assignee="${nobody}" flowable:owner="${who}"
          flowable:candidateUsers="${people}, cy" flowable:candidateGroups="${groups}" flowable:priority="${n}"
          flowable:dueDate="${due}" flowable:category="${unknown}" flowable:formKey="form${n}"
          flowable:taskIdVariableName="id"><documentation>For ${who}</documentation></userTask>"#;
    let with = |n: Value, due: &str| {
        start().with(
            json!({"who": "ann", "nobody": "", "people": "bob , ann,", "groups": ["a,b", "c"], "n": n, "due": due}),
        )
    };
    let script = [
        (with(json!("high"), "P2D"), "400"),
        (with(json!(7), "soon"), "500"),
        (with(json!(7.9), "2090-07-01T10:00:00"), "t"),
        (with(json!("12"), "P200D"), "t t"),
        (complete("t"), "t"),
    ];
    check(&main(task, &["start t"]), &script).await;
}

#[tokio::test]
async fn claiming_and_delegating_leave_flowables_trail() {
    let script = [
        (start(), "t"),
        (act("t", "claim", Some("ann")), "t"),
        (act("t", "claim", Some("bob")), "409"),
        (act("t", "claim", Some("ann")), "t"),
        (act("t", "claim", None), "t"),
        (act("t", "claim", Some("bob")), "t"),
        (act("t", "delegate", Some("bob")), "t"),
        (complete("t"), "500"),
        (act("t", "delegate", Some("cy")), "t"),
        (act("t", "resolve", None), "t"),
        (task("t", "PUT", "", json!({"assignee": "dee", "owner": null, "name": "Renamed"})), "t"),
        (task("t", "PUT", "", json!({"name": "x".repeat(256)})), "500"),
        (task("t", "POST", "/identitylinks", json!({"group": "hr", "type": "candidate"})), "t"),
        (task("t", "POST", "/identitylinks", json!({"user": "eve", "type": "owner"})), "t"),
        (task("t", "DELETE", "/identitylinks/groups/hr/candidate", Value::Null), "t"),
        (task("t", "DELETE", "/identitylinks/users/dee/assignee", Value::Null), "t"),
        (task("t", "POST", "/comments", json!({"message": "a  b"})), "t"),
        (task("t", "GET", "/events", Value::Null), "t"),
        (complete("t"), ""),
    ];
    check(&main("", &["start t end"]), &script).await;
}

#[tokio::test]
async fn a_write_lands_on_the_nearest_scope_that_has_the_name() {
    let data = r#"<dataObject id="d" name="inner" itemSubjectRef="xsd:string"/>"#;
    let model = main(&sub_process("sub", data, &["start2 a b ?passing end2"]), &["start sub c end"]);
    let model = model.replace("<process ", r#"<process xmlns:xsd="http://www.w3.org/2001/XMLSchema" "#);
    let variable = |name: &str, scope: &str| json!([{"name": name, "value": scope, "scope": scope}]);
    let passing = json!({"action": "complete", "transientVariables": [{"name": "passing", "value": true}]});
    let script = [
        (start().with(json!({"outer": 1})), "a"),
        (task("a", "POST", "/variables", variable("outer", "local")), "a"),
        (task("a", "POST", "/variables", variable("fresh", "global")), "a"),
        (task("a", "DELETE", "/variables/fresh?scope=global", Value::Null), "a"),
        (send("PUT", "runtime/executions/{id}/variables", variable("token", "local")).on(Kind::Execution, "a"), "a"),
        (complete("a").with(json!({"outer": 2, "inner": "x", "token": 3, "other": null})), "b"),
        (complete("b"), "500"),
        (task("b", "POST", "", passing), "c"),
        (complete("c").with(json!({"inner": "y", "nul": "a\u{0}b"})), "500"),
        (complete("c").with(json!({"inner": "y"})), ""),
    ];
    check(&model, &script).await;
}

#[tokio::test]
async fn a_suspended_instance_refuses_work_and_keeps_its_timers() {
    let model = main(&boundary("late", "t", true, &timer("Duration", "P1D")), &["start t", "late chase"]);
    let switch = |action: &str| instance("PUT", "", json!({"action": action}));
    let script = [
        (start(), "t"),
        (switch("activate"), "409"),
        (switch("suspend"), "t"),
        (complete("t"), "500"),
        (act("t", "claim", Some("ann")), "500"),
        (instance("PUT", "", json!({"name": "renamed"})), "500"),
        (instance("PUT", "", json!({"businessKey": "key"})), "t"),
        (task("t", "PUT", "", json!({"assignee": "ann"})), "t"),
        (switch("activate"), "t"),
        (instance("DELETE", "?deleteReason=withdrawn", Value::Null), ""),
    ];
    check(&model, &script).await;
}
