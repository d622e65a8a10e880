//! Compares two answers to one request. Each is first put in a canonical form, in which generated ids are mapped
//! or masked, times and URLs are masked, and lists are sorted.

use std::cmp::Ordering;

use flowshift_engine::time::Timestamp;
use flowshift_engine::value::Json;

use super::fields::is_same_but_for_ids;
use super::{Difference, IgnoreRule};
use crate::step::Exchange;
use crate::twin::Ids;

/// Fields that hold an id which an engine generated.
const GENERATED_IDS: [&str; 15] = [
    "id",
    "taskId",
    "parentTaskId",
    "executionId",
    "parentId",
    "superExecutionId",
    "processInstanceId",
    "superProcessInstanceId",
    "calledProcessInstanceId",
    "activityInstanceId",
    "deploymentId",
    "scopeId",
    "subScopeId",
    "callbackId",
    "referenceId",
];

/// Fields that say who made a write.
const CALLERS: [&str; 3] = ["userId", "author", "completedBy"];

/// The twin's answer.
pub struct Answer<'a> {
    pub status: u16,
    pub body: &'a [u8],
    /// Whether the twin was told who made each write.
    pub knows_callers: bool,
}

pub fn difference(flowable: &Exchange, native: &Answer<'_>, ids: &Ids, ignored: &[IgnoreRule]) -> Option<Difference> {
    let found = |field: String, flowable, native| Difference {
        at: Timestamp::default(),
        element: None,
        field,
        flowable,
        native,
    };
    if flowable.status != native.status {
        let described = describe(flowable.status, &flowable.response);
        // A read that the native side lacks moves no flow, so the operator may do without it.
        let field = if native.status == 501 && !flowable.is_write() { "response.notImplemented" } else { "status" };
        let difference = found(field.to_owned(), described, describe(native.status, native.body));
        return Some(difference).filter(|_| !ignored.iter().any(|rule| rule.covers(None, field)));
    }
    // A capture may lack a body, and the text of an error is full of Java's internals.
    let expected = flowable.answer().filter(|_| flowable.succeeded())?;
    let Ok(actual) = Json::parse(native.body) else {
        return Some(found("response".to_owned(), "JSON".to_owned(), "no JSON".to_owned()));
    };
    let canonical = Canonical { ids, ignored, knows_callers: native.knows_callers };
    let (expected, actual) = (canonical.value("", &expected), canonical.value("", &actual));
    let (field, expected, actual) = first_unequal("response", Some(&expected), Some(&actual))?;
    Some(found(field, expected, actual))
}

fn describe(status: u16, body: &[u8]) -> String {
    let error = Json::parse(body).ok().filter(|_| status >= 400).unwrap_or_default();
    match error.get("exception").or(error.get("message")).and_then(Json::as_str) {
        Some(cause) => format!("{status}: {cause}"),
        None => status.to_string(),
    }
}

struct Canonical<'a> {
    ids: &'a Ids,
    ignored: &'a [IgnoreRule],
    knows_callers: bool,
}

impl Canonical<'_> {
    fn value(&self, key: &str, json: &Json) -> Json {
        match json {
            Json::Null | Json::Missing => Json::Null,
            // Natively a job's correlation id is its own id, which would be mapped.
            _ if is_time_or_url(key) || key == "correlationId" || self.ignores("response.", key) => Json::Bool(true),
            Json::String(id) if GENERATED_IDS.contains(&key) => {
                self.ids.shared(id).map_or(Json::Bool(true), Json::String)
            }
            Json::String(text) => {
                self.ids.translate_text(text).map_or_else(|| json.clone(), |it| Json::String(it.into()))
            }
            Json::Array(rows) => {
                let is_ignored = |row: &&Json| variable_name(row).is_some_and(|name| self.ignores("variable.", name));
                let mut rows: Vec<_> =
                    rows.iter().filter(|row| !is_ignored(row)).map(|row| self.value("", row)).collect();
                rows.sort_by(order);
                rows.into()
            }
            Json::Object(fields) => {
                let is_partial_page = json.get("data").is_some() && json.get("total") != json.get("size");
                let is_masked_variable = variable_name(json).is_some_and(|name| self.ignores("variable.", name))
                    || matches!(json.get("type").and_then(Json::as_str), Some("date" | "instant" | "localDateTime"));
                let field = |key: &str, value: &Json| match key {
                    // Which rows are on a page depends on their ids.
                    "data" if is_partial_page => Json::Null,
                    // The comparison of states, which allows for the clocks, has the last word on times.
                    "value" if is_masked_variable => Json::Null,
                    "value" if value.as_str().is_none() => value.normalized(),
                    _ if self.ignores("", key) || !self.knows_callers && CALLERS.contains(&key) => Json::Null,
                    _ => self.value(key, value),
                };
                let mut fields: Vec<_> = fields.iter().map(|(key, value)| (key.clone(), field(key, value))).collect();
                // A version of Flowable that lacks a field is read like one that leaves it null.
                fields.retain(|(_, value)| !value.is_null());
                fields.sort_by(|a, b| a.0.cmp(&b.0));
                fields.into_iter().collect()
            }
            Json::Bool(_) | Json::Number(_) => json.clone(),
        }
    }

    fn ignores(&self, prefix: &str, name: &str) -> bool {
        self.ignored.iter().any(|rule| rule.covers(None, &format!("{prefix}{name}")))
    }
}

fn is_time_or_url(key: &str) -> bool {
    matches!(key, "url" | "time" | "created" | "dueDate")
        || ["Url", "Time", "InMillis"].iter().any(|end| key.ends_with(end))
}

fn variable_name(json: &Json) -> Option<&str> {
    let variable = json.get("variable").unwrap_or(json);
    variable.get("value").and(variable.get("name")?.as_str())
}

/// Any total order will do. This one puts a row beside its counterpart even if they differ in other fields.
fn order(a: &Json, b: &Json) -> Ordering {
    fn name(row: &Json) -> Option<&str> {
        let named_by = |key: &&str| row.get(key).and_then(Json::as_str);
        ["id", "taskDefinitionKey", "activityId", "name"].iter().find_map(named_by)
    }
    name(a).cmp(&name(b)).then_with(|| a.to_string().cmp(&b.to_string()))
}

/// The field in which two canonical values first differ, with both values.
fn first_unequal(field: &str, a: Option<&Json>, b: Option<&Json>) -> Option<(String, String, String)> {
    if a == b {
        return None;
    }
    let show = |json: Option<&Json>| json.map_or_else(|| "null".to_owned(), Json::to_string);
    match (a, b) {
        _ if is_same_but_for_ids(&show(a), &show(b)) => None,
        (Some(Json::Object(left)), Some(Json::Object(right))) if a.and_then(variable_name).is_none() => {
            let mut keys = left.iter().chain(right.iter()).map(|(key, _)| key);
            keys.find_map(|key| first_unequal(&format!("response.{key}"), left.get(key), right.get(key)))
        }
        (Some(Json::Array(left)), Some(Json::Array(right))) if left.len() == right.len() => {
            left.iter().zip(right.iter()).find_map(|(a, b)| first_unequal(field, Some(a), Some(b)))
        }
        (Some(Json::Array(left)), Some(Json::Array(right))) => {
            let rows = |rows: &[Json]| {
                let name = |row: &Json| {
                    ["taskDefinitionKey", "activityId", "name"].iter().find_map(|key| row.get(key)).cloned()
                };
                format!("{} rows: {}", rows.len(), Json::from(rows.iter().filter_map(name).collect::<Vec<_>>()))
            };
            Some((field.to_owned(), rows(left), rows(right)))
        }
        _ => {
            let field = a.and_then(variable_name).map_or_else(|| field.to_owned(), |name| format!("variable.{name}"));
            Some((field, show(a), show(b)))
        }
    }
}
