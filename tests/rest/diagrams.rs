//! Pictures. Flowable's are PNG and the native ones SVG, so only refusals can be compared whole.

use flowshift_harness::models::expense;
use serde_json::json;

use crate::models;
use crate::pair::{Pair, Sent, id};

on_both_versions!(pictures, refusals);

async fn pictures(pair: &mut Pair) {
    // The two deployments differ, since Flowable adds its picture to the files.
    let upload = Sent::new("POST", "repository/deployments").upload(&[], "$.bpmn20.xml", expense("$").as_bytes());
    pair.send(upload).await;
    let of_key = Sent::new("GET", "repository/process-definitions?key=$");
    let definitions = [pair.ask_flowable(&of_key).await, pair.ask_native(&of_key).await];
    let start = json!({"processDefinitionKey": "$", "variables": [{"name": "amount", "value": 500}]});
    let start = Sent::new("POST", "runtime/process-instances").json(start);
    let instances = [pair.ask_flowable(&start).await, pair.ask_native(&start).await];
    let of_instance = |side: usize, part: &str| Sent::new("GET", &part.replace("ID", &id(&instances[side].json())));
    let image = |side: usize| {
        Sent::new("GET", &format!("repository/process-definitions/{}/image", id(&definitions[side].json()["data"][0])))
    };
    let diagram = |side| of_instance(side, "runtime/process-instances/ID/diagram");
    let active = pair.ask_flowable(&of_instance(0, "runtime/executions/ID/activities")).await.json();
    assert_eq!(active, json!(["review"]));

    for (flowable, native, marked) in [(image(0), image(1), json!([])), (diagram(0), diagram(1), active)] {
        let (png, svg) = (pair.ask_flowable(&flowable).await, pair.ask_native(&native).await);
        assert!(png.status == 200 && png.body.starts_with(b"\x89PNG"), "{}: {}", flowable.target, png.status);
        assert_eq!((svg.status, svg.content_type.as_deref()), (200, Some("image/svg+xml")));
        let elements: Vec<_> = str::from_utf8(&svg.body).unwrap().split("data-element=\"").skip(1).collect();
        assert_eq!(elements.len(), 17);
        let active = elements.iter().filter_map(|element| Some(element.split_once("\" data-mark=\"active\"")?.0));
        assert_eq!(json!(active.collect::<Vec<_>>()), marked);
    }
}

async fn refusals(pair: &mut Pair) {
    let deployment = pair.deploy("", &models::one_task()).await;
    let definition = pair.first(&format!("repository/process-definitions?deploymentId={deployment}")).await;
    let instance = pair.start(json!({"processDefinitionId": definition})).await;
    for (definition, instance) in [(&*definition, &*instance), ("unknown", "unknown")] {
        pair.get(&format!("repository/process-definitions/{definition}/image")).await;
        pair.get(&format!("runtime/process-instances/{instance}/diagram")).await;
    }
}
