//! Tasks, with the people, comments and attachments on them.

use flowshift_engine::state::{Attachment, Comment, Delegation, Link, Party, Past, Task};
use flowshift_shadow::creation_order;

use super::{Converter, find, tenant, text};
use crate::Obstacle;
use crate::source::rows;

impl<'r> Converter<'r> {
    pub(super) fn tasks(&mut self) -> Result<(), Obstacle> {
        for row in self.rows.tasks.iter().chain(&self.rows.past_tasks) {
            let (serial, mut task) = (self.serials.of(&row.id), self.task(row)?);
            if let Some(ending) = self.ending(row.ended, &row.completed_by, &row.delete_reason) {
                self.past.push(Past::Task { serial, row: task, ending });
                continue;
            }
            if let Some(recorded) = find(&self.rows.recorded_tasks, |row| &row.id, &row.id) {
                // History has no columns for these two.
                let recorded = Task { delegation: task.delegation, suspended: task.suspended, ..self.task(recorded)? };
                task.recorded = (recorded != task).then(|| recorded.into());
            }
            self.live.tasks.push((serial, task));
        }
        Ok(())
    }

    fn task(&mut self, row: &'r rows::Task) -> Result<Task, Obstacle> {
        if let Some(scope) = &row.scope_type {
            return Err(Obstacle::Foreign(scope.clone()));
        }
        let delegation = match row.delegation.as_deref() {
            None => None,
            Some("PENDING") => Some(Delegation::Pending),
            Some("RESOLVED") => Some(Delegation::Resolved),
            Some(other) => return Err(Obstacle::Damaged(format!("{} has the delegation state {other}", row.id))),
        };
        Ok(Task {
            instance: self.serials.of_optional(&row.instance),
            execution: self.serials.of_optional(&row.execution),
            element: row.element.clone(),
            parent: self.serials.of_optional(&row.parent),
            tenant: tenant(&row.tenant),
            name: row.name.clone(),
            description: row.description.clone(),
            category: row.category.clone(),
            form_key: row.form_key.clone(),
            assignee: row.assignee.clone(),
            owner: row.owner.clone(),
            delegation,
            priority: row.priority.unwrap_or(0) as i32,
            created: self.known_time(row.created, &row.id)?,
            claimed: self.time(row.claimed),
            due: self.time(row.due),
            suspended: row.is_suspended(),
            recorded: None,
        })
    }

    pub(super) fn links(&mut self) {
        let rows = self.rows;
        let only_past = rows.past_links.iter().filter(|row| find(&rows.links, |live| &live.id, &row.id).is_none());
        let mut links: Vec<_> =
            rows.links.iter().map(|row| (row, true)).chain(only_past.map(|row| (row, false))).collect();
        links.sort_by_key(|(row, _)| creation_order(&row.id));
        for (row, is_live) in links {
            // History notes that a task lost its assignee by a link to nobody.
            let party = row.user.clone().map(Party::User).or_else(|| row.group.clone().map(Party::Group));
            let party = party.unwrap_or(Party::Nobody);
            let Some(holder) = row.task.as_ref().or(row.instance.as_ref()) else { continue };
            let link = Link { holder: self.serials.of(holder), kind: row.kind.clone().unwrap_or_default(), party };
            let serial = self.serials.unnamed();
            if is_live {
                self.live.links.push((serial, link));
            } else {
                self.past.push(Past::Link { serial, row: link });
            }
        }
    }

    pub(super) fn notes(&mut self) -> Result<(), Obstacle> {
        let mut comments: Vec<_> = self.rows.comments.iter().collect();
        comments.sort_by_key(|row| (row.at, creation_order(&row.id)));
        for row in comments {
            // `CommentEntityImpl` writes the full message in the JVM's default character set.
            let full = row.full_message.as_ref().map(|bytes| String::from_utf8(bytes.0.clone())).transpose();
            let full = full.map_err(|_| Obstacle::Damaged(format!("the comment {} is not in UTF-8", row.id)))?;
            let comment = Comment {
                task: self.serials.of_optional(&row.task),
                instance: self.serials.of_optional(&row.instance),
                kind: row.kind.clone().unwrap_or_default(),
                action: row.action.clone().unwrap_or_default(),
                user: row.user.clone(),
                at: self.known_time(row.at, &row.id)?,
                message: full.or_else(|| text(&row.message)).unwrap_or_default(),
            };
            self.past.push(Past::Comment { serial: self.serials.of(&row.id), row: comment });
        }

        let mut attachments: Vec<_> = self.rows.attachments.iter().collect();
        attachments.sort_by_key(|row| (row.at, creation_order(&row.id)));
        for row in attachments {
            let attachment = Attachment {
                task: self.serials.of_optional(&row.task),
                instance: self.serials.of_optional(&row.instance),
                name: row.name.clone(),
                description: row.description.clone(),
                kind: row.kind.clone(),
                url: text(&row.url),
                content: row.content.as_ref().map(|content| content.bytes().to_vec()),
                user: row.user.clone(),
                at: self.known_time(row.at, &row.id)?,
            };
            self.past.push(Past::Attachment { serial: self.serials.of(&row.id), row: attachment });
        }
        Ok(())
    }
}
