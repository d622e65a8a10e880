//! Inputs that reach far into each parser, and those on which one once failed.

use serde_json::json;

pub const LEAVE: &str = include_str!("../../models/leave.bpmn20.xml");
pub const FLOW: &str = include_str!("../inputs/flow.json");

fn lines(text: &str) -> Vec<Vec<u8>> {
    text.lines().map(Vec::from).collect()
}

pub fn expressions() -> Vec<Vec<u8>> {
    lines(include_str!("../inputs/expressions.txt"))
}

pub fn scripts() -> Vec<Vec<u8>> {
    lines(include_str!("../inputs/scripts.txt"))
}

pub fn times() -> Vec<Vec<u8>> {
    lines(include_str!("../inputs/times.txt"))
}

pub fn json() -> Vec<Vec<u8>> {
    let edges = r#"[-0.0, 1e400, 9223372036854775808, 1.5E-2147483647, "\ud83d\ude00\n", {"a":1,"a":[]}]"#;
    vec![FLOW.into(), edges.into(), r#"{"$serde_json::private::RawValue":[]}"#.into()]
}

pub fn flows() -> Vec<Vec<u8>> {
    vec![FLOW.into()]
}

pub fn models() -> Vec<Vec<u8>> {
    let frame = include_str!("../inputs/frame.bpmn");
    let framed =
        include_str!("../inputs/elements.txt").lines().map(|element| frame.replace("<!--x-->", element).into());
    framed.chain([LEAVE.into()]).collect()
}

pub fn java_streams() -> Vec<Vec<u8>> {
    let unhex = |hex: &str| (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).ok()).collect();
    let samples = include_str!("../../../crates/engine/src/java/samples.tsv");
    samples.lines().filter_map(|line| unhex(line.split('\t').nth(1)?)).collect()
}

pub fn traffic() -> Vec<Vec<u8>> {
    let start = json!({"processDefinitionKey": "leave", "variables": [{"name": "employee", "value": "ann"}]});
    let exchanges = [
        ("POST", "runtime/process-instances", start, json!({"id": "1", "processDefinitionId": "leave:1:4"})),
        (
            "GET",
            "runtime/tasks?processInstanceId=1&size=5",
            json!({}),
            json!({"data": [{"id": "2", "processInstanceId": "1", "taskDefinitionKey": "submit"}], "total": 1}),
        ),
        ("POST", "runtime/tasks/2", json!({"action": "complete"}), json!({})),
    ];
    let (mut entries, mut gor) = (Vec::new(), String::new());
    for (id, (method, path, body, answer)) in exchanges.iter().enumerate() {
        let (body, answer, at) = (body.to_string(), answer.to_string(), format!("190000000{id}000000000"));
        entries.push(json!({
            "startedDateTime": format!("2030-01-02T09:00:0{id}.000+01:00"),
            "time": 1.5,
            "request": {
                "method": method,
                "url": format!("http://h/service/{path}"),
                "headers": [{"name": "Authorization", "value": "Basic YTpi"}],
                "postData": {"mimeType": "application/json", "text": body},
            },
            "response": {"status": 200, "content": {"text": answer}},
        }));
        gor += &format!(
            "1 {id} {at} 0\n{method} /service/{path} HTTP/1.1\r\nContent-Type: application/json\r\n\
             Content-Length: {}\r\n\r\n{body}\n🐵🙈🙉\n\
             2 {id} {at}\nHTTP/1.1 200 \r\nTransfer-Encoding: chunked\r\n\r\n{:x}\r\n{answer}\r\n0\r\n\r\n\n🐵🙈🙉\n",
            body.len(),
            answer.len()
        );
    }
    let har = json!({"log": {"entries": entries}}).to_string();
    vec![include_str!("../../replay/format-1.jsonl").into(), har.into(), gor.into()]
}
