//! Files and links attached to a task (`TaskAttachmentCollectionResource`).

use flowshift_engine::state::{Attachment, Past};
use flowshift_engine::{Command, Name, Serial, Tree};
use flowshift_runtime::query::Cell;
use http::{Method, StatusCode};

use super::call::{OCTETS, Stored, file, json, no_content, ok};
use super::{Answer, Call};
use crate::List;
use crate::error::{Label, Result, bad_request, internal};
use crate::wire::{Upload, Writer};

pub async fn list(call: &Call<'_>) -> Answer {
    let task = call.stored(List::HistoricTasks).await?;
    let view = task.view();
    let rows = view.history.attachments.iter().rev().filter(|(_, row)| row.task == Some(task.serial));
    ok(|out| out.array(rows, |out, (serial, row)| show(call, out, view.tree, *serial, row)))
}

pub async fn item(call: &Call<'_>) -> Answer {
    let is_delete = call.request.method == Method::DELETE;
    let task = if is_delete { call.open_task_with_past().await? } else { call.stored(List::HistoricTasks).await? };
    let (serial, row) = named(call, &task)?;
    if is_delete {
        call.execute(task.tree(), Command::RemoveAttachment(serial, row.clone())).await?;
        return no_content();
    }
    ok(|out| show(call, out, task.view().tree, serial, row))
}

pub async fn content(call: &Call<'_>) -> Answer {
    let task = call.stored(List::HistoricTasks).await?;
    let (_, row) = named(call, &task)?;
    let content = row.content.clone().ok_or_else(|| {
        Label::NotFound
            .because(format!("Attachment with id '{}' does not have content associated with it.", call.leaf()))
    })?;
    let is_media_type =
        |kind: &&str| kind.split_once('/').is_some_and(|(major, minor)| !major.is_empty() && !minor.is_empty());
    file(row.kind.as_deref().filter(is_media_type).unwrap_or(OCTETS), content)
}

pub async fn add(call: &Call<'_>) -> Answer {
    let sent = sent(call).await;
    let added = call.change(List::Tasks, |task| {
        Ok(Command::AddAttachment(Attachment { task: Some(task.serial), instance: task.instance(), ..sent.clone()? }))
    });
    let (applied, _) = added.await?;
    let Some(Past::Attachment { serial, row }) =
        applied.past.iter().find(|past| matches!(past, Past::Attachment { .. }))
    else {
        return Err(internal("In order to use attachments, history should be enabled"));
    };
    json(StatusCode::CREATED, |out| show(call, out, &applied.snapshot, *serial, row))
}

async fn sent(call: &Call<'_>) -> Result<Attachment> {
    const FIELDS: [&str; 3] = ["name", "description", "type"];
    let ([name, description, kind], url, content) = if call.request.is_multipart() {
        let upload = Upload::read(call.request).await?;
        let content =
            upload.file.as_ref().ok_or_else(|| bad_request("Attachment content is required."))?.content.to_vec();
        (FIELDS.map(|field| Ok(upload.text(field).map(Name::from))), None, Some(content))
    } else {
        let body = call.body()?;
        let body = body.object()?;
        (FIELDS.map(|field| body.name(field)), body.text("externalUrl")?.map(String::from), None)
    };
    Ok(Attachment {
        task: None,
        instance: None,
        name: Some(name?.ok_or_else(|| bad_request("Attachment name is required."))?),
        description: description?,
        kind: kind?,
        url,
        content,
        user: call.user.clone(),
        at: call.runtime.now(),
    })
}

fn named<'t>(call: &Call<'_>, task: &'t Stored) -> Result<(Serial, &'t Attachment)> {
    let view = task.view();
    let found =
        view.tree.serial_of(call.leaf()).and_then(|serial| Some((serial, view.history.attachments.get(&serial)?)));
    found.filter(|(_, row)| row.task == Some(task.serial)).ok_or_else(|| {
        Label::NotFound.because(format!("Task '{}' does not have an attachment with id '{}'.", call.id(), call.leaf()))
    })
}

fn show(call: &Call<'_>, out: &mut Writer, tree: &Tree, serial: Serial, row: &Attachment) {
    let (id, task) = (tree.public_id(serial), Cell::from(call.id()));
    out.object(|out| {
        out.key("id").text(id.as_str());
        call.write_url(out.key("url"), List::Tasks, &task, &["attachments", id.as_str()]);
        out.key("name").optional(row.name.as_deref());
        out.key("userId").optional(row.user.as_deref());
        out.key("description").optional(row.description.as_deref());
        out.key("type").optional(row.kind.as_deref());
        call.write_url(out.key("taskUrl"), List::Tasks, &task, &[]);
        let instance = row.instance.map(|instance| tree.public_id(instance));
        call.write_url(out.key("processInstanceUrl"), List::Instances, &instance.into(), &[]);
        out.key("externalUrl").optional(row.url.as_deref());
        let holder = if row.url.is_none() { &task } else { &Cell::Null };
        call.write_url(out.key("contentUrl"), List::Tasks, holder, &["attachments", id.as_str(), "content"]);
        call.write_cell(out.key("time"), &row.at.into());
    });
}
