//! Form properties.

use flowshift_harness::Version;
use flowshift_runtime::Surroundings;
use serde_json::{Value, json};

use crate::model::*;
use crate::requests::*;
use crate::script::Run;
use crate::state::Kind;

const PROPERTIES: &str = r#"
    <flowable:formProperty id="days" type="long" required="true"/>
    <flowable:formProperty id="rate" type="double" default="${1.5}"/>
    <flowable:formProperty id="paid" type="boolean" variable="isPaid"/>
    <flowable:formProperty id="from" type="date" datePattern="dd.MM.yyyy"/>
    <flowable:formProperty id="kind" type="enum"><flowable:value id="sick" name="Sick"/></flowable:formProperty>
    <flowable:formProperty id="note" writable="false" expression="${seed + 1}"/>
    <flowable:formProperty id="secret" readable="false"/>"#;

#[tokio::test]
async fn a_task_form_converts_what_it_declares_and_passes_on_the_rest() {
    let model = main(&format!(r#"<userTask id="t">{}</userTask>"#, extensions(PROPERTIES)), &["start t t2 t"]);
    let submissions = [
        (json!({"paid": "true"}), 500),
        (json!({"days": "many"}), 500),
        (json!({"days": "2", "note": "mine"}), 500),
        (json!({"days": "2", "kind": "bored"}), 400),
        (json!({"days": "2", "from": "soon"}), 400),
        (json!({"days": "2", "paid": "TRUE", "from": "32.07.2030", "kind": "sick", "extra": "7"}), 204),
    ];
    let form = || send("GET", "form/form-data?taskId={id}", Value::Null).on(Kind::Task, "t");
    for version in Version::ALL {
        let mut run = Run::new(version, &model, Surroundings::default()).await;
        run.play(&[(start().with(json!({"seed": 4})), "t"), (form(), "t")]).await;
        for (values, status) in &submissions {
            let properties: Vec<_> =
                values.as_object().unwrap().iter().map(|(id, value)| json!({"id": id, "value": value})).collect();
            // The task's id is in the body, so each engine needs a request of its own.
            for engine in [&run.flowable, &run.native] {
                let body = json!({"taskId": engine.rows("runtime/tasks").await[0]["id"], "properties": properties});
                assert_eq!(engine.send("POST", "form/form-data", &body).await.status, *status, "{version} {values}");
            }
        }
        run.answer(send("GET", "runtime/tasks", Value::Null)).await;
        run.play(&[(complete("t2"), "t"), (form(), "t")]).await.finish().await;
    }
}
