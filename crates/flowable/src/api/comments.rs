//! Comments on tasks and instances, and a task's events. Flowable keeps both in one table.

use flowshift_engine::state::{Comment, Past};
use flowshift_engine::{Command, Serial, Tree};
use flowshift_runtime::query::Cell;
use http::{Method, StatusCode};

use super::call::{json, no_content, ok};
use super::{Answer, Call};
use crate::List;
use crate::error::{Label, bad_request, internal};
use crate::wire::Writer;

/// The shape in which a row is shown.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Comment,
    Event,
}

/// `holder` is a historic list, since comments outlive their task.
pub async fn list(call: &Call<'_>, holder: List, kind: Kind) -> Answer {
    let found = call.stored(holder).await?;
    let view = found.view();
    let shows_events = kind == Kind::Event || holder == List::HistoricInstances;
    let rows = view
        .history
        .comments
        .iter()
        .rev()
        .filter(|(_, row)| is_on(row, found.serial) && (shows_events || !is_event(row)));
    ok(|out| out.array(rows, |out, (serial, row)| show(call, out, kind, view.tree, *serial, row)))
}

pub async fn item(call: &Call<'_>, holder: List, kind: Kind) -> Answer {
    let is_delete = call.request.method == Method::DELETE;
    let needs_open_task = is_delete && holder == List::HistoricTasks;
    let found = if needs_open_task { call.open_task_with_past().await? } else { call.stored(holder).await? };
    let view = found.view();
    let row = view.tree.serial_of(call.leaf()).and_then(|serial| view.history.comments.get_key_value(&serial));
    let (serial, row) = row.filter(|(_, row)| is_on(row, found.serial)).ok_or_else(|| {
        let holder = if holder == List::HistoricTasks { "Task" } else { "Process instance" };
        let what = if kind == Kind::Event { "an event" } else { "a comment" };
        Label::NotFound.because(format!("{holder} '{}' does not have {what} with id '{}'.", call.id(), call.leaf()))
    })?;
    if is_delete {
        call.execute(found.tree(), Command::Erase(*serial)).await?;
        return no_content();
    }
    ok(|out| show(call, out, kind, view.tree, *serial, row))
}

pub async fn add(call: &Call<'_>, holder: List) -> Answer {
    let body = call.body()?;
    let body = body.object()?;
    let message = || body.text("message")?.map(String::from).ok_or_else(|| bad_request("Comment text is required."));
    let applied = if holder == List::HistoricTasks {
        let added = call.change(List::Tasks, |task| {
            let instance = if body.flag("saveProcessInstanceId")? == Some(true) { task.instance() } else { None };
            Ok(Command::AddComment { task: Some(task.serial), instance, message: message()? })
        });
        added.await?.0
    } else {
        let found = call.stored(holder).await?;
        let command = Command::AddComment { task: None, instance: Some(found.serial), message: message()? };
        call.execute(found.tree(), command).await?
    };
    let Some(Past::Comment { serial, row }) = applied.past.iter().rfind(|past| matches!(past, Past::Comment { .. }))
    else {
        return Err(internal("The comment was not stored"));
    };
    json(StatusCode::CREATED, |out| show(call, out, Kind::Comment, &applied.snapshot, *serial, row))
}

fn is_on(row: &Comment, holder: Serial) -> bool {
    [row.task, row.instance].contains(&Some(holder))
}

fn is_event(row: &Comment) -> bool {
    &*row.kind == "event"
}

fn show(call: &Call<'_>, out: &mut Writer, kind: Kind, tree: &Tree, serial: Serial, row: &Comment) {
    let id = tree.public_id(serial);
    let [task, instance] =
        [row.task, row.instance].map(|serial| Cell::from(serial.map(|serial| tree.public_id(serial))));
    out.object(|out| match kind {
        Kind::Comment => {
            let below = ["comments", id.as_str()];
            out.key("id").text(id.as_str());
            out.key("author").optional(row.user.as_deref());
            out.key("message").optional((!is_event(row)).then_some(&row.message));
            call.write_cell(out.key("time"), &row.at.into());
            call.write_cell(out.key("taskId"), &task);
            call.write_url(out.key("taskUrl"), List::Tasks, &task, &below);
            call.write_cell(out.key("processInstanceId"), &instance);
            call.write_url(out.key("processInstanceUrl"), List::HistoricInstances, &instance, &below);
        }
        Kind::Event => {
            // Flowable writes the instance's URL over the task's.
            let (list, holder) =
                if row.instance.is_some() { (List::Instances, &instance) } else { (List::Tasks, &task) };
            call.write_url(out.key("url"), List::Tasks, &task, &["events", id.as_str()]);
            out.key("id").text(id.as_str());
            out.key("action").text(&row.action);
            out.key("userId").optional(row.user.as_deref());
            call.write_cell(out.key("time"), &row.at.into());
            call.write_url(out.key("taskUrl"), list, holder, &[]);
            let message = if is_event(row) { row.message.clone() } else { summary(&row.message) };
            out.key("message").array(message.split("_|_"), |out, part| out.optional((part != "null").then_some(part)));
        }
    });
}

/// What a comment says as an event (`AddCommentCmd`).
fn summary(message: &str) -> String {
    const KEPT: usize = 160;
    const ELLIPSIS: [char; 3] = ['.'; 3];
    let mut characters: Vec<char> = message.chars().map(|c| if c.is_ascii_whitespace() { ' ' } else { c }).collect();
    characters.dedup_by(|a, b| (*a, *b) == (' ', ' '));
    if characters.len() > KEPT + ELLIPSIS.len() {
        characters.splice(KEPT.., ELLIPSIS);
    }
    characters.into_iter().collect()
}
