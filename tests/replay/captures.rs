//! HAR and GoReplay files of a client that works from inboxes, as people do.

use std::io::Write;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use flowshift_harness::models::{chain, leave};
use flowshift_harness::{Client, Flowable, Reply, Scratch, Version, flowshift, unique};
use serde_json::{Value, json};

use crate::replay;
use crate::support::{Instance, deploy, variables};
use crate::workloads::line;

/// Talks to Flowable, and keeps what a sniffer would see.
struct Sniffer {
    client: Client,
    seen: Vec<Seen>,
}

struct Seen {
    at: jiff::Timestamp,
    method: &'static str,
    path: String,
    body: String,
    reply: Reply,
}

impl Sniffer {
    async fn send(&mut self, method: &'static str, path: &str, body: Value) -> Reply {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let reply = self.client.request(method, path).json(&body).send().await;
        // Seconds apart, whatever the machine's speed.
        let at = self.seen.last().map_or_else(jiff::Timestamp::now, |last| last.at + Duration::from_secs(1));
        self.seen.push(Seen { at, method, path: format!("/flowable-rest/service/{path}"), body, reply: reply.clone() });
        reply
    }

    /// Starts three leave requests, two of them long, and works off every task of the key.
    async fn capture(flowable: &Flowable, key: &str) -> Vec<Seen> {
        let mut sniffer = Self { client: flowable.client(), seen: Vec::new() };
        Instance::start(&flowable.client(), key, json!({"employee": "early", "days": 1})).await;
        for days in [1, 5, 9] {
            let start = json!({"processDefinitionKey": key, "variables": variables(&json!({"employee": unique("é"), "days": days}))});
            let id = sniffer.send("POST", "runtime/process-instances", start).await.id();
            sniffer.send("GET", &format!("runtime/process-instances/{id}/variables"), Value::Null).await;
        }
        for _ in 0..3 {
            for task in sniffer.send("POST", "query/tasks", json!({"processDefinitionKey": key})).await.rows() {
                let path = format!("runtime/tasks/{}", task["id"].as_str().unwrap());
                sniffer.send("GET", &path, Value::Null).await;
                sniffer.send("POST", &path, json!({"action": "complete"})).await.expect(200);
            }
        }
        sniffer.seen
    }
}

/// Some browsers encode bodies and leave the login out, and none promises an order.
fn har(seen: &[Seen], is_terse: bool) -> String {
    let entry = |seen: &Seen| {
        let content = match is_terse {
            true => json!({"text": BASE64_STANDARD.encode(&seen.reply.body), "encoding": "base64"}),
            false => json!({"mimeType": "application/json", "text": seen.reply.text()}),
        };
        let headers = if is_terse {
            json!([])
        } else {
            json!([{"name": "Authorization", "value": "Basic cmVzdC1hZG1pbjp0ZXN0"}])
        };
        let post_data = json!({"mimeType": "application/json", "text": seen.body});
        let request = json!({"method": seen.method, "url": format!("https://bpm.example{}", seen.path), "headers": headers, "postData": post_data});
        json!({"startedDateTime": seen.at.to_string(), "time": 12.5, "request": request, "response": {"status": seen.reply.status, "content": content}})
    };
    let icon = json!({"startedDateTime": "2030-01-02T09:00:00.000+01:00", "request": {"method": "GET", "url": "https://bpm.example/favicon.ico"}});
    format!(
        "\u{feff}{:#}",
        json!({"log": {"version": "1.2", "entries": seen.iter().rev().map(entry).chain([icon]).collect::<Vec<_>>()}})
    )
}

/// Responses are chunked, and every other one comes before its request.
fn gor(seen: &[Seen]) -> Vec<u8> {
    let records = |(id, seen): (usize, &Seen)| {
        let (at, Seen { method, path, body, reply, .. }) = (seen.at.as_nanosecond(), seen);
        let request = format!(
            "1 {id:024x} {at} 0\n{method} {path} HTTP/1.1\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        let chunk = if reply.body.is_empty() {
            String::new()
        } else {
            format!("{:x}\r\n{}\r\n", reply.body.len(), reply.text())
        };
        let response = format!(
            "2 {id:024x} {}\nHTTP/1.1 {} \r\nTransfer-Encoding: chunked\r\n\r\n{chunk}0\r\n\r\n",
            at + 9_000_000,
            reply.status
        );
        if id % 2 == 0 { [request, response] } else { [response, request] }
    };
    seen.iter().enumerate().flat_map(records).flat_map(|record| (record + "\n🐵🙈🙉\n").into_bytes()).collect()
}

#[tokio::test]
async fn captures_match_the_deployed_model_and_show_where_another_parts() {
    let (flowable, scratch) = (Flowable::shared(Version::V7).await, Scratch::new("captures"));
    let key = deploy(&flowable, leave).await;
    let seen = Sniffer::capture(&flowable, &key).await;
    let mut gzipped = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzipped.write_all(&gor(&seen)).unwrap();
    let captures = [
        scratch.write("full.har", har(&seen, false)),
        scratch.write("terse.har", har(&seen, true).replace('\n', "\r\n")),
        scratch.write("traffic.gor", gor(&seen)),
        scratch.write("traffic.gor.gz", gzipped.finish().unwrap()),
    ];
    let model = |name, old, new| scratch.write(name, leave(&key).replace(old, new));
    let (right, laxer, renamed) =
        (model("a.bpmn", "", ""), model("b.bpmn", "days > 3", "days > 6"), model("c.bpmn", "HR approval", "HR"));
    for capture in &captures {
        let report = replay(&[capture, "--definitions", &right], 0).await.expect_flows([3, 0, 1]);
        assert_eq!(report.on(&key).tally("reads"), [11, 0, 0]);
        assert_eq!(report["definitions"][0]["unverified"], json!({"began-earlier": 2}));
        assert!(report["notes"].to_string().contains("a capture holds no states"));

        let report = replay(&[capture, "--definitions", &laxer], 1).await.expect_flows([2, 1, 1]);
        assert_eq!(report.on(&key).partings(), [("hrApproval", "task")]);
        let report = replay(&[capture, "--definitions", &renamed], 1).await.expect_flows([1, 2, 1]);
        assert_eq!(report.on(&key).partings(), [("hrApproval", "response.name")]);
    }

    let broken = String::from_utf8(gor(&seen)).unwrap().replacen("\n2 ", "\n7 ", 1);
    let refusal = flowshift(["replay", &scratch.write("broken.gor", broken), "--definitions", &right])
        .run()
        .await
        .expect(2)
        .stderr;
    assert!(refusal.contains("broken.gor, line 8: a record must begin with its type"), "{refusal}");
}

#[tokio::test]
async fn a_loop_of_jobs_that_no_response_shows_ends_as_unverified() {
    let (flowable, scratch) = (Flowable::shared(Version::V7).await, Scratch::new("loop"));
    let key = deploy(&flowable, leave).await;
    let capture = scratch.write("leave.har", har(&Sniffer::capture(&flowable, &key).await, false));
    let polling = format!(r#"<task id="poll" flowable:async="true"/>{}</process>"#, chain(&["poll", "poll"]));
    let polling = leave(&key).replace(r#"targetRef="submit""#, r#"targetRef="poll""#).replace("</process>", &polling);
    let polling = scratch.write("a.bpmn", polling);
    replay(&[&capture, "--definitions", &polling], 0).await.expect_flows([0, 0, 4]);
}

#[tokio::test]
async fn a_timer_that_a_client_fires_and_a_caller_with_no_name_raise_no_alarm() {
    let (flowable, scratch) = (Flowable::shared(Version::V7).await, Scratch::new("odd"));
    let model = |key: &str| {
        let elements = r#"<userTask id="a"/><intermediateCatchEvent id="wait">
              <timerEventDefinition><timeDuration>P1D</timeDuration></timerEventDefinition>
            </intermediateCatchEvent><userTask id="b"/>"#;
        line(key, elements, &["a", "wait", "b"])
    };
    let (key, mut sniffer) = (deploy(&flowable, model).await, Sniffer { client: flowable.client(), seen: Vec::new() });
    let id = sniffer.send("POST", "runtime/process-instances", json!({"processDefinitionKey": key})).await.id();
    let direct = Instance { client: flowable.client(), id: id.clone() };
    sniffer.send("GET", &format!("runtime/process-instances?id={id}"), Value::Null).await;
    for (list, field, element, action) in [
        ("runtime/tasks", "taskDefinitionKey", "a", "complete"),
        ("management/timer-jobs", "elementId", "wait", "move"),
        ("runtime/tasks", "taskDefinitionKey", "b", "complete"),
    ] {
        let row = format!("{list}/{}", direct.row(list, field, element).await);
        sniffer.send("GET", &format!("{list}?processInstanceId={id}"), Value::Null).await;
        if action == "complete" {
            sniffer.send("POST", &format!("{row}/comments"), json!({"message": "seen"})).await.expect(201);
        }
        sniffer.send("POST", &row, json!({"action": action})).await;
    }
    let (capture, model) = (scratch.write("a.har", har(&sniffer.seen, true)), scratch.write("a.bpmn", model(&key)));
    replay(&[&capture, "--definitions", &model], 0).await.expect_flows([1, 0, 0]);
}
