//! Call activities.

use serde_json::{Value, json};

use crate::model::*;
use crate::requests::*;
use crate::script::check;
use crate::state::Kind;

fn calling(attributes: &str) -> String {
    let mappings = extensions(
        r#"<flowable:in sourceExpression="${n + 1}" target="n"/><flowable:in source="absent" target="nothing"/>
           <flowable:out source="verdict" target="result"/>"#,
    );
    let call = format!(r#"<callActivity id="call" calledElement="child" {attributes}>{mappings}</callActivity>"#);
    main(&call, &["start call after"]) + &process("child", "", &["start2 t end2"])
}

#[tokio::test]
async fn variables_and_names_go_in_and_come_out() {
    let model = calling(
        r#"flowable:inheritVariables="true" flowable:businessKey="key${n}" flowable:processInstanceName="name${n}"
           flowable:idVariableName="childId""#,
    );
    let script =
        [(start().with(json!({"n": 1, "other": "x"})), "t"), (complete("t").with(json!({"verdict": "yes"})), "after")];
    check(&model, &script).await;
}

#[tokio::test]
async fn a_called_instance_cannot_return_to_a_suspended_caller() {
    let switch = |action: &str| instance("PUT", "", json!({"action": action}));
    let delete_child = send("DELETE", "runtime/process-instances/{id}", Value::Null).on(Kind::Instance, "child");
    let script = [
        (start().with(json!({"n": 1})), "t"),
        (switch("suspend"), "t"),
        (complete("t"), "500"),
        (delete_child.clone(), "500"),
        (switch("activate"), "t"),
        (delete_child, "after"),
    ];
    check(&calling(""), &script).await;
}

#[tokio::test]
async fn a_called_instance_can_return_through_a_job() {
    let script = [(start().with(json!({"n": 1})), "t"), (complete("t"), ""), (run("call"), "after")];
    check(&calling(r#"flowable:completeAsync="true""#), &script).await;
}

#[tokio::test]
async fn the_returning_job_of_a_deleted_instance_stays_and_fails() {
    let delete_child = send("DELETE", "runtime/process-instances/{id}", Value::Null).on(Kind::Instance, "child");
    let script =
        [(start().with(json!({"n": 1})), "t"), (complete("t"), ""), (delete_child, "after"), (run("call"), "500")];
    check(&calling(r#"flowable:completeAsync="true""#), &script).await;
}
