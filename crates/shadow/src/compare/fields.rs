//! The fields of tasks and variables that are compared, and when two values count as the same.

use std::collections::BTreeSet;

use flowshift_engine::Name;
use flowshift_engine::time::Timestamp;
use flowshift_engine::value::Json;

use crate::step::{TaskState, Variable};
use crate::twin::around_native_ids;

/// How far apart two times may be if each engine read its own clock for it.
pub const CLOCK_SLACK_MILLIS: u64 = 5000;

/// A compared field of a task. Its name is the one that the REST API uses.
pub struct TaskField {
    pub name: &'static str,
    pub same: fn(&TaskState, &TaskState) -> bool,
    pub show: fn(&TaskState) -> String,
}

macro_rules! field {
    ($name:literal, $field:ident, $show:expr) => {
        TaskField { name: $name, same: |a, b| a.$field == b.$field, show: |task| $show(&task.$field) }
    };
}

pub static TASK_FIELDS: [TaskField; 10] = [
    field!("assignee", assignee, show),
    field!("candidateUsers", candidate_users, show_all),
    field!("candidateGroups", candidate_groups, show_all),
    field!("owner", owner, show),
    field!("name", name, show),
    field!("description", description, show),
    field!("category", category, show),
    field!("formKey", form_key, show),
    field!("priority", priority, i32::to_string),
    field!("dueDate", due, show),
];

pub fn show(value: &Option<impl ToString>) -> String {
    value.as_ref().map_or_else(|| "none".to_owned(), ToString::to_string)
}

fn show_all(names: &BTreeSet<Name>) -> String {
    if names.is_empty() { "none".to_owned() } else { names.iter().map(|name| &**name).collect::<Vec<_>>().join(", ") }
}

pub fn show_progress(task: &TaskState) -> &'static str {
    match (task.ended, &task.delete_reason) {
        (None, _) => "open",
        (Some(_), None) => "completed",
        (Some(_), Some(_)) => "cancelled",
    }
}

/// Whether two `(created, due)` pairs set the same deadline: the same instant, or the same time from now.
pub fn same_deadline(a: (Timestamp, Timestamp), b: (Timestamp, Timestamp)) -> bool {
    let wait = |(created, due): (Timestamp, Timestamp)| due.millis().saturating_sub(created.millis());
    a.1 == b.1 || wait(a).abs_diff(wait(b)) <= CLOCK_SLACK_MILLIS
}

/// The same type and exactly the same value. Decimals are text, so their scale counts.
pub fn same_variable(a: &Variable, b: &Variable) -> bool {
    a.kind == b.kind
        && (a.value == b.value || a.value.java_equals(&b.value))
        && a.decimal.as_ref().zip(b.decimal.as_ref()).is_none_or(|(a, b)| a == b)
}

/// Whether both are times, and close enough to have been "now" in each engine.
pub fn same_moment(a: &Variable, b: &Variable, slack_millis: u64) -> bool {
    let millis = |variable: &Variable| {
        let text = variable.value.as_str()?;
        match variable.kind.as_deref()? {
            "date" | "instant" => text.parse::<jiff::Timestamp>().ok(),
            "localDateTime" => format!("{text}Z").parse().ok(),
            _ => None,
        }
        .map(jiff::Timestamp::as_millisecond)
    };
    a.kind == b.kind && millis(a).zip(millis(b)).is_some_and(|(a, b)| a.abs_diff(b) <= slack_millis)
}

/// Whether Flowable could have made `stored` out of the value that a client `sent`, by converting it.
pub fn could_come_from(stored: &Variable, sent: &Json) -> bool {
    let number = |json: &Json| json.as_number().map(|number| number.to_f64()).or_else(|| json.as_str()?.parse().ok());
    let whole = matches!(stored.kind.as_deref(), Some("integer" | "long" | "short"));
    match (stored.kind.as_deref(), number(&stored.value).zip(number(sent))) {
        _ if stored.is_hidden() => true,
        (Some("date" | "instant" | "localDate" | "localDateTime" | "uuid"), _) => sent.as_str().is_some(),
        (Some("string"), _) => stored.value == *sent,
        // Whole types cut fractions, and wrap what does not fit.
        (_, Some((stored, sent))) if whole => stored == sent.trunc() || sent.abs() > f64::from(i32::MAX),
        (_, Some((stored, sent))) => stored == sent,
        (_, None) => stored.value.java_equals(sent),
    }
}

/// Wherever the twin's text has an id of its own, Flowable's may have any id.
pub fn is_same_but_for_ids(flowable: &str, native: &str) -> bool {
    let mut pieces = around_native_ids(native).into_iter().map(|(text, _)| text);
    let rest = pieces.next().and_then(|first| flowable.strip_prefix(first));
    let past_an_id = |rest: &'_ str| -> usize {
        let is_uuid = rest.get(..36).is_some_and(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-'));
        if is_uuid { 36 } else { rest.bytes().take_while(u8::is_ascii_digit).count() }
    };
    let rest = pieces.fold(rest, |rest, piece| rest.and_then(|rest| rest[past_an_id(rest)..].strip_prefix(piece)));
    rest == Some("")
}
