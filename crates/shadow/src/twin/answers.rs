//! Answers a twin's outside calls, so that no side effect is ever repeated: with the answer that Flowable got, if
//! its call passed the tap, or else from Flowable's state. The latter is assumed, and the evidence says so.

use std::collections::HashSet;
use std::sync::Arc;

use flowshift_engine::definition::{Definition, Node, NodeKind, Trigger};
use flowshift_engine::outside::{Answer, Call, HttpResponse, JavaAnswer, JavaCall, Outside, Request, Target};
use flowshift_engine::value::{Json, Value};
use flowshift_engine::{Error, Name};
use flowshift_flowable::value_from_rest;
use jiff::tz::TimeZone;
use parking_lot::Mutex;

use super::state::printed;
use crate::compare::Difference;
use crate::compare::call::{Asked, Counterpart};
use crate::compare::fields::same_variable;
use crate::model::{Catalog, Model};
use crate::step::{InstanceState, Snapshot, Step, Tapped, Variable};

pub struct Answers {
    models: Vec<Arc<Model>>,
    catalog: Arc<Catalog>,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    /// The number of the step that `state` is from.
    step: Option<u32>,
    state: Snapshot,
    /// Variables that later requests of the step will set, and which are therefore no call's doing.
    sent_later: HashSet<Name>,
    instance: Name,
    tapped: Vec<Tapped>,
    log: CallLog,
}

/// What came of the calls of one step.
#[derive(Default)]
pub struct CallLog {
    /// The elements whose answers were assumed.
    pub assumed: Vec<Name>,
    /// Which of the step's tapped calls were this flow's.
    pub used: Vec<usize>,
    /// The first request that was not the one that Flowable made.
    pub difference: Option<Difference>,
}

impl Answers {
    pub fn new(models: Vec<Arc<Model>>, catalog: Arc<Catalog>) -> Self {
        Self { models, catalog, known: Mutex::default() }
    }

    /// Readies the answers for a moment at which the exchanges from `next` on are still to come.
    pub fn prepare(&self, step: &Step, next: usize) {
        if !self.models.iter().any(|model| model.calls_outside) {
            return;
        }
        let mut known = self.known.lock();
        if known.step.replace(step.number) != Some(step.number) {
            known.state = step.state.clone().unwrap_or_default();
            (known.instance, known.tapped) = (step.instance.clone(), step.calls.clone());
        }
        let bodies = step.exchanges.iter().skip(next).filter_map(|exchange| exchange.question());
        let names = |body: Json| -> Vec<Name> {
            let variables = body.get("variables").unwrap_or(&body).as_array().unwrap_or(std::slice::from_ref(&body));
            variables.iter().filter_map(|variable| Some(variable.get("name")?.as_str()?.into())).collect()
        };
        known.sent_later = bodies.flat_map(names).collect();
    }

    /// Ends a step.
    pub fn take_log(&self) -> CallLog {
        std::mem::take(&mut *self.known.lock()).log
    }
}

impl Outside for Answers {
    fn call(&self, call: &Call) -> Result<Answer, Error> {
        let known = &mut *self.known.lock();
        let is_caller = |model: &&Arc<Model>| match &call.request {
            Request::Java(java) => model.source.id == java.definition,
            _ => model.native.find_node(&call.element).is_some(),
        };
        let model = self.models.iter().find(is_caller);
        let instance =
            model.and_then(|model| known.state.instances.iter().rfind(|it| it.definition == model.source.id));
        let site = model.zip(instance).map(|(model, flowable)| Site { model, flowable, element: &call.element });
        let answer = match &call.request {
            // Nothing comes back from a mail, so nothing is assumed.
            Request::Mail(_) => return Ok(Answer::Sent),
            Request::Java(java) => {
                Answer::Java(site.map(|site| site.java(java, &known.sent_later)).unwrap_or_default())
            }
            Request::Http(request) => {
                let assumed = http_response(site);
                let asked = Asked {
                    request,
                    element: &call.element,
                    instance: &known.instance,
                    ignored: self.catalog.ignored(),
                };
                let unused = known.tapped.iter().enumerate().filter(|(index, _)| !known.log.used.contains(index));
                match asked.counterpart(unused) {
                    Counterpart::Same { index, is_certain } => {
                        known.log.used.push(index);
                        let tapped = &known.tapped[index];
                        // A redirect and a retry are the client's business, and the twin sees only how they ended.
                        let is_final = is_certain && !matches!(tapped.status, 300..=399 | 429 | 503);
                        if let Some(body) = str::from_utf8(&tapped.response)
                            .ok()
                            .filter(|body| is_final && (body.is_ascii() || assumed.body.is_none()))
                        {
                            let body = (tapped.status != 204).then(|| body.to_owned());
                            return Ok(Answer::Http(HttpResponse { status: tapped.status, body, ..assumed }));
                        }
                    }
                    // After an assumed answer, a request can differ for that reason alone.
                    Counterpart::Other { index, difference } if known.log.assumed.is_empty() => {
                        known.log.used.push(index);
                        known.log.difference.get_or_insert(difference);
                    }
                    Counterpart::Other { .. } | Counterpart::Unseen => {}
                }
                Answer::Http(assumed)
            }
        };
        known.log.assumed.push(call.element.clone());
        Ok(answer)
    }
}

/// Where a call is made, and what became of that instance on Flowable.
struct Site<'a> {
    model: &'a Model,
    flowable: &'a InstanceState,
    element: &'a str,
}

impl Site<'_> {
    fn java(&self, call: &JavaCall, sent_later: &HashSet<Name>) -> JavaAnswer {
        let dialect = self.model.source.flowable.dialect();
        let value_of = |it: &Variable| match it.is_hidden() {
            true => it.decimal.as_ref()?.parse().ok().map(Value::Decimal),
            false => value_from_rest(it.kind.as_deref(), &it.value, dialect, &TimeZone::UTC),
        };
        if matches!(call.target, Target::Method { .. }) {
            let result = match self.node().map(|node| &node.kind) {
                Some(NodeKind::ServiceTask(task)) => task.result.as_ref().map(|result| &*result.name),
                Some(NodeKind::ScriptTask(task)) => task.result_variable.as_deref(),
                _ => None,
            };
            if let Some(result) = result {
                let value = self.flowable.variable(result).and_then(value_of);
                return JavaAnswer { value, error_code: self.caught_error(), ..JavaAnswer::default() };
            }
        }
        let is_held = |variable: &Variable| {
            let held = call.variables.iter().find(|(name, _)| *name == variable.name);
            held.is_some_and(|(name, value)| same_variable(&printed(name, value, dialect), variable))
        };
        let changed =
            self.flowable.variables.iter().flatten().filter(|it| !sent_later.contains(&it.name) && !is_held(it));
        let script_result = || {
            let is_script = matches!(call.target, Target::Script(_));
            let (_, name) = call.fields.iter().find(|(field, _)| is_script && &**field == "resultVariable")?;
            self.flowable.variable(name.as_str()?).and_then(value_of)
        };
        JavaAnswer {
            value: script_result().or_else(|| self.branch_taken().map(Value::from)),
            variables: changed.filter_map(|variable| Some((variable.name.clone(), value_of(variable)?))).collect(),
            error_code: self.caught_error(),
            ..JavaAnswer::default()
        }
    }

    fn node(&self) -> Option<&Node> {
        Some(&self.definition()[self.definition().find_node(self.element)?])
    }

    fn definition(&self) -> &Definition {
        &self.model.deployed
    }

    /// For a call in the condition of a sequence flow, whether Flowable took it.
    fn branch_taken(&self) -> Option<bool> {
        self.node().is_none().then(|| self.flowable.visits_to(self.element).next().is_some())
    }

    /// The code of the error that Flowable caught on the element's boundary, if it left that way.
    fn caught_error(&self) -> Option<Name> {
        let model = self.definition();
        let was_left =
            |node: &Node| node.outgoing.iter().any(|&flow| self.flowable.visits_to(&model[flow].id).next().is_some());
        let mut boundaries = self.node()?.boundaries.iter().map(|&boundary| &model[boundary]).filter(|it| was_left(it));
        boundaries.find_map(|boundary| match boundary.kind.trigger()? {
            Trigger::Error(error) => Some(error.code.as_deref().unwrap_or("error").into()),
            _ => None,
        })
    }

    /// What Flowable saved of a response (`DefaultBpmnHttpActivityDelegate`).
    fn saved(&self, part: &str) -> Option<String> {
        let NodeKind::HttpTask(task) = &self.node()?.kind else { return None };
        let literal = |field| task.field(field).and_then(|value| value.as_literal());
        let name = match literal("responseVariableName").filter(|_| part == "Body") {
            Some(name) => name.to_owned(),
            None => format!("{}Response{part}", literal("resultVariablePrefix").unwrap_or(self.element)),
        };
        let value = Some(&self.flowable.variable(&name)?.value).filter(|value| !value.is_null())?;
        Some(value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    }
}

fn http_response(site: Option<Site<'_>>) -> HttpResponse {
    let saved = |part| site.as_ref()?.saved(part);
    let of_error = || Some(site.as_ref()?.caught_error()?.strip_prefix("HTTP")?.to_owned());
    let headers = saved("Headers").unwrap_or_default();
    let headers = headers.lines().filter_map(|line| line.split_once(": "));
    HttpResponse {
        protocol: saved("Protocol").unwrap_or_else(|| "HTTP/1.1".to_owned()),
        status: saved("StatusCode").or_else(of_error).and_then(|status| status.parse().ok()).unwrap_or(200),
        reason: saved("Reason").unwrap_or_default(),
        headers: headers.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
        body: saved("Body"),
    }
}
