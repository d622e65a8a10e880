//! Gives the tasks of a landing their fields, people, sub-tasks, comments and attachments.

use std::collections::{BTreeSet, HashSet};

use flowshift_engine::Serial;
use flowshift_engine::state::{LinkKey, Party, Past, Task, TaskKey};
use flowshift_flowable::upstream::escape;
use http::Method;
use serde_json::{Value as Json, json};

use super::landing::{Landing, differs};
use super::rest::text;
use crate::engines::instance_path;
use crate::error::Stop;
use crate::verify::{settable_fields, shows_field};

impl Landing<'_, '_> {
    pub(super) async fn restore_task(&mut self, serial: Serial) -> Result<(), Stop> {
        self.restore_fields(serial).await?;
        self.restore_links(serial).await?;
        self.restore_variables(serial).await?;
        self.restore_notes(serial).await?;
        for (sub_task, row) in self.tree.tasks.find(TaskKey::Parent(serial)).filter(|(_, row)| row.instance.is_none()) {
            let made = self
                .rest
                .post("/runtime/tasks", json!({"parentTaskId": self.ids[&serial], "tenantId": row.tenant}))
                .await?;
            self.adopt(sub_task, text(&made, "id")).await?;
            Box::pin(self.restore_task(sub_task)).await?;
        }
        Ok(())
    }

    /// Only what differs is sent, so an assignment listener hears nothing of an assignee that is already right.
    pub(super) async fn restore_fields(&self, serial: Serial) -> Result<(), Stop> {
        let (path, Some(task)) = (self.path(serial), self.tree.tasks.get(serial)) else { return Ok(()) };
        let changes = field_differences(task, &self.rest.get(&path).await?);
        if changes.is_empty() {
            return Ok(());
        }
        match field_differences(task, &self.rest.put(&path, Json::Object(changes)).await?).keys().next() {
            Some(field) => Err(differs(format!("the {field} of a task reads back differently"))),
            None => Ok(()),
        }
    }

    /// `holder` is a task or an instance. A link that was there twice is there once.
    pub(super) async fn restore_links(&self, holder: Serial) -> Result<(), Stop> {
        let path = format!("{}/identitylinks", self.path(holder));
        let wanted = self.tree.links.find(LinkKey::Holder(holder)).filter_map(|(_, link)| match &link.party {
            Party::User(user) => Some(("user", user.to_string(), link.kind.to_string())),
            Party::Group(group) => Some(("group", group.to_string(), link.kind.to_string())),
            Party::Nobody => None,
        });
        let wanted: BTreeSet<_> = wanted.collect();
        let is_task = self.tree.tasks.get(holder).is_some();
        let shown = async || {
            let links = self.rest.array(&path).await?;
            // A task's list also shows two of its fields as links.
            let links = links.iter().filter(|link| !(is_task && matches!(text(link, "type"), "assignee" | "owner")));
            let links = links.map(|link| {
                let family = if link["user"].is_string() { "user" } else { "group" };
                (family, text(link, family).to_owned(), text(link, "type").to_owned())
            });
            Ok::<BTreeSet<_>, Stop>(links.collect())
        };

        let before = shown().await?;
        for (family, party, kind) in before.difference(&wanted) {
            self.rest.delete(&format!("{path}/{family}s/{}/{}", escape(party), escape(kind))).await?;
        }
        for (family, party, kind) in wanted.difference(&before) {
            self.rest.post(&path, json!({*family: party, "type": kind})).await?;
        }
        if before == wanted || shown().await? == wanted {
            Ok(())
        } else {
            Err(differs("identity links read back differently".into()))
        }
    }

    /// The comments and attachments of an open task, or the comments that only an instance has.
    pub(super) async fn restore_notes(&self, holder: Serial) -> Result<(), Stop> {
        let erased = self
            .journal
            .iter()
            .filter_map(|entry| if let Past::Erased { serial } = entry { Some(serial) } else { None });
        let erased: HashSet<_> = erased.collect();
        let path = match self.tree.tasks.get(holder) {
            Some(_) => self.path(holder),
            None => format!("/history/historic-process-instances/{}", escape(&self.ids[&holder])),
        };
        for entry in self.journal {
            match entry {
                Past::Comment { serial, row }
                    if row.task.or(row.instance) == Some(holder)
                        && &*row.kind == "comment"
                        && !erased.contains(serial) =>
                {
                    let comment = json!({"message": row.message, "saveProcessInstanceId": row.instance.is_some()});
                    self.rest.post(&format!("{path}/comments"), comment).await?;
                }
                Past::Attachment { serial, row } if row.task == Some(holder) && !erased.contains(serial) => {
                    let path = format!("{path}/attachments");
                    let fields = [("name", &row.name), ("description", &row.description), ("type", &row.kind)];
                    let fields: Vec<_> =
                        fields.iter().filter_map(|(name, value)| Some((*name, value.as_deref()?))).collect();
                    match &row.content {
                        Some(content) => self.rest.upload((Method::POST, &path), &fields, ("content", content)).await?,
                        None => {
                            let link = fields.into_iter().chain(row.url.as_deref().map(|url| ("externalUrl", url)));
                            self.rest.post(&path, link.collect::<Json>()).await?
                        }
                    };
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn path(&self, holder: Serial) -> String {
        match self.tree.tasks.get(holder) {
            Some(_) => format!("/runtime/tasks/{}", escape(&self.ids[&holder])),
            None => instance_path(&self.ids[&holder]),
        }
    }
}

fn field_differences(task: &Task, shown: &Json) -> serde_json::Map<String, Json> {
    let fields = settable_fields(task).into_iter().filter(|(field, ours)| !shows_field(shown, field, ours));
    fields.map(|(field, ours)| (field.to_owned(), ours)).collect()
}
