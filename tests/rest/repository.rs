//! Deployments and definitions.

use std::io::{Cursor, Write};

use serde_json::json;

use crate::models;
use crate::pair::{Pair, Sent, id};
use crate::tasks::another_task;

on_both_versions!(uploads, definitions, deletions);

fn archive(files: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(content.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

async fn uploads(pair: &mut Pair) {
    let model = models::one_task().replace('$', &pair.own);
    let other = models::around(&format!("{}-with-a-key-so-long-that-ids-drop-it", pair.own), "", &[]);
    let bundle = archive(&[("a/one.bpmn20.xml", &model), ("two.bpmn", &other), ("Notes.TXT", "notes"), ("data", "1")]);
    for (query, file, content) in [
        ("", "one.two.bpmn", model.as_bytes()),
        ("?deploymentName=My+name&deploymentKey=k&tenantId=$", "one.bpmn20.xml", model.as_bytes()),
        ("", "bundle.BAR", &bundle),
        ("", "twice.zip", &archive(&[("a.bpmn", &model), ("b.bpmn", &model)])),
        ("", "one.xml", model.as_bytes()),
        ("", "broken.bpmn", b"<definitions"),
        ("", "empty.bpmn", b""),
    ] {
        let deployed =
            pair.send(Sent::new("POST", &format!("repository/deployments{query}")).upload(&[], file, content)).await;
        let Some(deployment) = deployed["id"].as_str() else { continue };
        pair.get(&format!("repository/process-definitions?deploymentId={deployment}")).await;
        for below in [
            "",
            "/resources",
            "/resources/a/one.bpmn20.xml",
            "/resourcedata/two.bpmn",
            "/resourcedata/Notes.TXT",
            "/resourcedata/data",
        ] {
            pair.get(&format!("repository/deployments/{deployment}{below}")).await;
        }
    }
    pair.post("repository/deployments", "{}").await;
    pair.get("repository/deployments/absent/resources").await;
    pair.get("management/engine").await;
}

async fn definitions(pair: &mut Pair) {
    pair.deploy(
        "",
        &models::one_task().replace("isExecutable", r#"flowable:candidateStarterUsers="ann" isExecutable"#),
    )
    .await;
    let path = format!("repository/process-definitions/{}", pair.first("repository/process-definitions?key=$").await);
    let (_, task) = another_task(pair).await;
    for update in [
        json!({"action": "activate"}),
        json!({"action": "suspend"}),
        json!({"action": "suspend"}),
        json!({"action": "activate", "includeProcessInstances": true}),
        json!({"action": "suspend", "includeProcessInstances": true}),
        json!({"action": "activate", "includeProcessInstances": true}),
        json!({}),
    ] {
        pair.put(&path, update).await;
        pair.get(&path).await;
        pair.get(&task).await;
        pair.post("runtime/process-instances", json!({"processDefinitionKey": "$"})).await;
    }
    pair.refused(Sent::new("PUT", &path).json(json!({"action": "suspend", "date": "2030-01-01"})), "at a date").await;
    pair.get(&format!("{path}/resourcedata")).await;
    pair.get("repository/process-definitions/absent").await;

    let links = format!("{path}/identitylinks");
    for link in [json!({"group": "g"}), json!({"user": "bob", "type": "ignored"}), json!({})] {
        pair.post(&links, link).await;
    }
    for link in ["users/ann", "groups/g", "users/cy", "robots/r"] {
        pair.get("repository/process-definitions?key=$&startableByUser=ann").await;
        pair.get(&format!("{links}/{link}")).await;
        pair.delete(&format!("{links}/{link}")).await;
        pair.get(&links).await;
    }
    // Read singly, Flowable shows the model's category again, so only the list is compared.
    pair.put(&path, json!({"category": "c", "action": "suspend"})).await;
    pair.get("repository/process-definitions?key=$&category=c").await;
}

async fn deletions(pair: &mut Pair) {
    for query in ["", "?cascade=true"] {
        let deployment = format!("repository/deployments/{}", pair.deploy("", &models::one_task()).await);
        let (finished, task) = another_task(pair).await;
        pair.post(&task, json!({"action": "complete"})).await;
        let running = id(&pair.post("runtime/process-instances", json!({"processDefinitionKey": "$"})).await);
        for _ in 0..2 {
            pair.delete(&format!("{deployment}{query}")).await;
            pair.get("repository/process-definitions?key=$").await;
            pair.get(&format!("history/historic-process-instances/{finished}")).await;
            pair.get(&format!("history/historic-task-instances?processInstanceId={running}")).await;
            pair.delete(&format!("runtime/process-instances/{running}")).await;
        }
    }
}
