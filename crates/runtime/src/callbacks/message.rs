//! What a callback looks like on the wire. `docs/flows.md` describes it for those who receive one.

use std::fmt::Write;
use std::time::Duration;

use flowshift_engine::command::Variables;
use flowshift_engine::definition::Callback;
use flowshift_engine::flow::{FLOW_ID, NEXT_STEP, PlainMembers, VARIABLES};
use flowshift_engine::time::Timestamp;
use flowshift_engine::value::{Json, Quoted, Value};
use flowshift_engine::{Name, RowId};
use http::{HeaderMap, HeaderValue, Method};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use ring::hmac;
use url::{Position, Url};

use crate::Trace;
use crate::calls::client::Outgoing;
use crate::flows::{DeadLetter, Flow, TRACE, variables_of};

/// All but RFC 3986's unreserved characters.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub struct Message {
    method: Method,
    url: Url,
    body: String,
    flow_id: String,
    trace: Option<Trace>,
}

impl Message {
    pub fn callback(flow: &Flow, step: &str, callback: &Callback, variables: &Variables) -> Result<Self, String> {
        let lookup = |wanted: &str| match wanted {
            FLOW_ID => Some(Value::from(flow.id.as_str())),
            _ => variables.iter().find(|(name, _)| **name == *wanted).map(|(_, value)| value.clone()),
        };
        let url = callback.url.fill(&lookup, append_escaped)?;
        if url.split(['?', '#']).next().unwrap_or_default().split('/').any(|segment| matches!(segment, "." | "..")) {
            return Err("its path would hold the segment '.' or '..'".into());
        }
        let method: Method = callback.method.parse().map_err(|_| "its method is unknown")?;
        let body = match method {
            Method::GET => String::new(),
            _ => format!(
                r#"{{"flowId":{},"tenant":{},"template":{},"version":{},"step":{},"variables":{}}}"#,
                Quoted(&flow.id),
                Quoted(&flow.instance.tenant),
                Quoted(&flow.definition.key),
                flow.definition.version,
                Quoted(step),
                PlainMembers(variables),
            ),
        };
        let trace = lookup(TRACE).and_then(|trace| trace.as_str().and_then(Trace::from_stored));
        let url = Url::parse(&url).map_err(|error| error.to_string())?;
        Ok(Self { method, url, body, flow_id: flow.id.clone(), trace })
    }

    pub fn alert(flow: &Flow, letter: &DeadLetter, url: &Url) -> Self {
        let body = serde_json::to_string(letter).expect("a dead letter holds only text and numbers");
        Self { method: Method::POST, url: url.clone(), body, flow_id: flow.id.clone(), trace: None }
    }

    /// Adds the headers. The job's id is the idempotency key, and a flow that no request has traced is a trace itself.
    pub fn seal(self, job: RowId, now: Timestamp, signer: &hmac::Key, patience: Duration) -> Outgoing {
        let key = job.to_string();
        let signature = self.signature(signer, now.millis() / 1000, &key);
        let headers = [
            ("content-type", Some("application/json").filter(|_| !self.body.is_empty())),
            ("idempotency-key", Some(&key)),
            ("x-flow-id", Some(&self.flow_id)),
            ("x-flow-signature", Some(&signature)),
        ];
        let mut headers: HeaderMap = headers
            .into_iter()
            .filter_map(|(name, value)| Some((name.parse().ok()?, HeaderValue::from_str(value?).ok()?)))
            .collect();
        self.trace.unwrap_or_else(|| Trace::of_tree(job.tree)).pass_on(&mut headers);
        Outgoing { method: self.method, url: self.url, headers, body: self.body.into(), patience }
    }

    fn signature(&self, signer: &hmac::Key, seconds: i64, key: &str) -> String {
        let target = &self.url[Position::BeforePath..Position::AfterQuery];
        let mut context = hmac::Context::with_key(signer);
        context.update(format!("{seconds}\n{key}\n{}\n{target}\n", self.method).as_bytes());
        context.update(self.body.as_bytes());
        context.sign().as_ref().iter().fold(format!("t={seconds},v1="), |mut text, byte| {
            _ = write!(text, "{byte:02x}");
            text
        })
    }
}

fn append_escaped(url: &mut String, value: &str) {
    url.extend(utf8_percent_encode(value, ESCAPED));
}

/// The `variables` and the `nextStep` of an answer. One that is no JSON object, such as `OK`, has neither.
pub fn read_answer(body: &[u8]) -> Result<(Variables, Option<Name>), String> {
    if !flowshift_engine::definition::is_json_object(body) {
        return Ok(Default::default());
    }
    let json = Json::parse(body).map_err(|error| format!("The answer is {error}"))?;
    let variables =
        json.get(VARIABLES).map(variables_of).transpose().map_err(|problem| format!("In the answer, {problem}"))?;
    let next = match json.get(NEXT_STEP) {
        None | Some(Json::Null) => None,
        Some(Json::String(step)) => Some(step.clone()),
        Some(_) => return Err(format!("In the answer, {NEXT_STEP} must be text")),
    };
    Ok((variables.unwrap_or_default(), next))
}
