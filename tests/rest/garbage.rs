//! Random requests to every endpoint: none may panic, and every answer must be well-formed.

use fastrand::Rng;
use flowshift_engine::Dialect;
use flowshift_flowable::list::filters;
use flowshift_flowable::route::{ENDPOINTS, Resource};
use flowshift_flowable::{Api, Request, Service};
use flowshift_harness::{encode, setting};
use flowshift_runtime::registry::{Change, Profile};
use flowshift_runtime::{Runtime, Surroundings};
use serde_json::Value;

use crate::models;
use crate::pair::Sent;

const FIELDS: &str = "action name value type scope variables transientVariables operation assignee dueDate priority parentTaskId \
    tenantId processDefinitionKey processDefinitionId message businessKey taskIds instanceIds jobIds user group id userId signalName \
    messageName async cancelActivityIds startActivityIds topic lockDuration workerId numberOfTasks retries retryTimeout taskId \
    properties activityId start size sort order";
const WORDS: &str = "complete claim delegate suspend activate delete move reschedule trigger messageEventReceived signalEventReceived \
    addMultiInstanceExecution p pb p-paid p-go review sign work date instant json bigDecimal localDate equals like global users desc \
    PT1M P99999999D 9999-99-99T99:99:99.999-23:59 0000-00-00 2030-01-02T08:00:00+0800 1e999999999 -9223372036854775808 % \\ é😀 \0";
const SCALARS: &str =
    "null true 0 1 -1 2147483647 9223372036854775807 -9223372036854775808 1e308 1e999999999 0.5 \"\" \"\\ud800\"";

struct Garbage {
    rng: Rng,
    ids: Vec<String>,
}

impl Garbage {
    fn pick(&mut self, words: &str) -> String {
        self.rng.choice(words.split(' ').collect::<Vec<_>>()).unwrap().to_owned()
    }

    fn word(&mut self) -> String {
        if self.rng.u8(..3) == 0 { self.rng.choice(&self.ids).unwrap().clone() } else { self.pick(WORDS) }
    }

    fn json(&mut self, fields: &str, depth: u8) -> String {
        match self.rng.u8(if depth == 0 { 9..14 } else { 0..if depth < 3 { 11 } else { 9 } }) {
            0..7 => Value::from(self.word()).to_string(),
            7..9 => self.pick(SCALARS),
            9 => format!("[{}]", self.json(FIELDS, if depth < 2 && self.rng.clone().bool() { 0 } else { 3 })),
            _ => {
                let members = (0..self.rng.u8(..9))
                    .map(|_| format!("\"{}\":{}", self.pick(fields), self.json(FIELDS, depth + 2)));
                format!("{{{}}}", members.collect::<Vec<_>>().join(","))
            }
        }
    }
}

async fn send(api: &Api, service: Service, sent: Sent) -> Value {
    let is_download = sent.target.ends_with("/data");
    let request = Request { service, ..sent.into_request() };
    let response = api.handle(&request).await;
    if response.headers().get("content-type").is_none_or(|kind| kind != "application/json") || is_download {
        return Value::Null;
    }
    serde_json::from_slice(response.body()).unwrap_or_else(|error| panic!("{error}: {request:?} gave {response:?}"))
}

#[tokio::test]
async fn no_request_panics_or_breaks_its_answer() {
    let seed = setting("REST_SEED", 1);
    let mut garbage = Garbage { rng: Rng::with_seed(seed), ids: Vec::new() };
    for dialect in [Dialect::V6, Dialect::V7, Dialect::V8] {
        let api = Api::new(Runtime::in_memory(Surroundings::default()));
        api.runtime().amend(|_| Ok(vec![Change::Profile(Profile { dialect, ..Profile::default() })])).await.unwrap();
        for model in [models::one_task(), models::busy()] {
            let upload =
                Sent::new("POST", "repository/deployments").upload(&[], "p.bpmn", model.replace('$', "p").as_bytes());
            send(&api, Service::Process, upload).await;
        }
        for _ in 0..12 {
            let start = Sent::new("POST", "runtime/process-instances").json(r#"{"processDefinitionKey":"pb"}"#);
            let instance = crate::pair::id(&send(&api, Service::Process, start).await);
            // An id ends in the number of its row.
            garbage.ids = (0..40).map(|row| format!("{}{row:02x}", &instance[..34])).collect();
            for endpoint in ENDPOINTS {
                let mut fields = FIELDS.to_owned();
                if let Resource::Collection(list) | Resource::Query(list) = endpoint.resource {
                    fields.extend(filters::of(list).filter_map(|filter| filter.field).map(|field| format!(" {field}")));
                }
                for method in endpoint.methods() {
                    let mut segment = |part: &str| match part {
                        "{id}" => garbage.rng.choice(&garbage.ids).unwrap().clone(),
                        _ if part.starts_with('{') => encode(&garbage.word()),
                        _ => part.to_owned(),
                    };
                    let path = endpoint.template.split('/').map(&mut segment).collect::<Vec<_>>().join("/");
                    let target = format!("{path}?{}={}", garbage.pick(&fields), encode(&garbage.word()));
                    let method = ["GET", "POST", "PUT", "DELETE"].into_iter().find(|name| *name == method).unwrap();
                    send(&api, endpoint.service(), Sent::new(method, &target).json(garbage.json(&fields, 0))).await;
                }
            }
        }
    }
}
