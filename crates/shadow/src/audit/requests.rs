//! What the successful writes of a step asked for.

use std::collections::{HashMap, HashSet};

use flowshift_engine::Name;
use flowshift_engine::value::Json;
use flowshift_flowable::List;
use flowshift_flowable::route::Resource;
use http::Method;

use crate::step::{Exchange, Subject, Variable};

#[derive(Default)]
pub struct Requests {
    /// The ids of tasks.
    pub completed: HashSet<String>,
    /// The assignees that each task was claimed for.
    pub claims: HashMap<String, Vec<Option<Name>>>,
    /// The ids of tasks and instances that were updated, deleted or moved in any other way.
    pub changed: HashSet<String>,
    /// The values that were sent for each variable.
    pub variables: HashMap<Name, Vec<Json>>,
    pub sent_unnamed_variables: bool,
    pub removed_variables: bool,
    /// The variables in the answer to the start.
    pub initial_variables: Option<Vec<Variable>>,
    /// The name and the business key in the answer to the start.
    pub labels: Option<(Option<Name>, Option<Name>)>,
    /// Requests that end the wait of one execution.
    pub triggers: usize,
    pub broadcasts: usize,
    pub changed_state: bool,
    pub moved_a_job: bool,
}

impl Requests {
    pub fn read<'a>(exchanges: impl Iterator<Item = &'a Exchange>) -> Self {
        let mut requests = Self::default();
        for exchange in exchanges {
            if exchange.is_write() && exchange.succeeded() {
                requests.add(exchange);
            }
        }
        requests
    }

    /// Whether a request changed a task without ending it.
    pub fn touched(&self, task: &str) -> bool {
        self.claims.contains_key(task) || self.changed.contains(task)
    }

    fn add(&mut self, exchange: &Exchange) {
        let Some(route) = exchange.route() else { return };
        let body = exchange.question().unwrap_or_default();
        let ids = match exchange.subject(&route) {
            Subject::Start(_) => return self.add_start(exchange),
            Subject::Row(_, id) => vec![id],
            Subject::Rows(ids) => ids,
            Subject::Broadcast => {
                self.broadcasts += 1;
                Vec::new()
            }
            Subject::Survey | Subject::Nothing => return,
        };
        let text = |field| body.get(field).and_then(Json::as_str);
        match (route.endpoint.resource, text("action")) {
            (Resource::Variables | Resource::Variable, _) => {
                self.removed_variables |= exchange.method == Method::DELETE;
                self.sent_unnamed_variables |= exchange.method != Method::DELETE && body.is_null();
                self.add_variables(body.as_array().unwrap_or(std::slice::from_ref(&body)));
            }
            (Resource::Item(List::Tasks), Some("complete")) => self.completed.extend(ids),
            (Resource::Item(List::Tasks), Some("claim")) => {
                let assignee = text("assignee").map(Name::from);
                ids.into_iter().for_each(|id| self.claims.entry(id).or_default().push(assignee.clone()));
            }
            (Resource::FormData, _) => {
                self.sent_unnamed_variables = true;
                self.completed.extend(ids);
            }
            (Resource::Item(List::Executions) | Resource::CompleteJob | Resource::BpmnError, _) => self.triggers += 1,
            (Resource::Item(List::TimerJobs), _) => self.moved_a_job = true,
            (Resource::ChangeState | Resource::EvaluateConditions | Resource::Migrate | Resource::Missing(_), _) => {
                self.changed_state = true
            }
            (Resource::Comments | Resource::Comment | Resource::Attachments | Resource::Attachment, _) => {}
            _ => self.changed.extend(ids),
        }
        self.add_variables(body.get("variables").and_then(Json::as_array).unwrap_or_default());
    }

    fn add_start(&mut self, exchange: &Exchange) {
        let answer = exchange.answer().unwrap_or_default();
        let text = |json: &Json, field| json.get(field).and_then(Json::as_str).map(Name::from);
        let variable = |json: &Json| {
            let value = json.get("value").cloned().unwrap_or_default();
            Some(Variable { name: text(json, "name")?, kind: text(json, "type"), value, decimal: None })
        };
        let variables = answer.get("variables").and_then(Json::as_array).unwrap_or_default();
        self.initial_variables = Some(Variable::sorted(variables.iter().filter_map(variable).collect()));
        self.labels = Some((text(&answer, "name"), text(&answer, "businessKey")));
    }

    fn add_variables(&mut self, variables: &[Json]) {
        for variable in variables {
            if let Some(name) = variable.get("name").and_then(Json::as_str) {
                // A name can be an expression that says where to write.
                self.sent_unnamed_variables |= name.contains("${");
                self.variables.entry(name.into()).or_default().push(variable.get("value").cloned().unwrap_or_default());
            }
        }
    }
}
