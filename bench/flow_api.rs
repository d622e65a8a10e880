//! The approval as a JSON flow, driven through `/api/flow` with the same ten requests.

use serde::Deserialize;
use serde_json::json;

use crate::load::Session;
use crate::workload::parse;

const STEPS: [&str; 3] = ["submit", "managerApproval", "hrApproval"];
const VARIABLES: &str = r#"{"employee":"ann","days":5,"reason":"A week by the sea","amount":100.00}"#;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Position<'a> {
    id: &'a str,
    next_step: Option<&'a str>,
}

pub fn definition(key: &str) -> String {
    let flow = json!({"id": key, "steps": [
        {"id": "submit", "type": "manual", "assignee": "${employee}", "next": ["managerApproval"]},
        {"id": "managerApproval", "type": "manual", "candidateGroups": ["managers"], "condition": "days > 3",
         "next": ["hrApproval", "end"]},
        {"id": "hrApproval", "type": "manual", "candidateGroups": ["hr"], "next": ["end"]},
    ]});
    flow.to_string()
}

pub async fn run(session: &Session, key: &str) {
    let started = session.post(&format!("/api/flow/start?template={key}"), VARIABLES, 200).await;
    let id = parse::<Position>(&started).id;
    for step in STEPS {
        let state = session.get(&format!("/api/flow/state?flowId={id}")).await;
        assert_eq!(parse::<Position>(&state).next_step, Some(step));
        session.post(&format!("/api/flow/claim?flowId={id}&step={step}&assignee=ann"), "{}", 200).await;
        session.post(&format!("/api/flow/complete?flowId={id}&step={step}"), "{}", 200).await;
    }
}
