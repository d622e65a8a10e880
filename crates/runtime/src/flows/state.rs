//! A flow as its callers see it.

use std::sync::Arc;

use flowshift_engine::command::Variables;
use flowshift_engine::flow::{self, ALERT_TOPIC, Deed, END, Note, REJECT};
use flowshift_engine::state::{Ending, Instance, Job, JobKind, LinkKey, Party, Past, Task, VariableKey};
use flowshift_engine::{Error as EngineError, Name, Serial, TreeId};

use super::refuse;
use crate::index::is_candidate;
use crate::registry::DefinitionRecord;
use crate::{Applied, Error, Runtime, Snapshot};

#[derive(Clone, Debug)]
pub struct Flow {
    pub id: String,
    pub definition: Arc<DefinitionRecord>,
    pub instance: Instance,
    pub status: Status,
    pub ending: Option<Ending>,
    pub snapshot: Arc<Snapshot>,
    /// The whole journal, unless the flow comes straight from a transition or a list, or was found running.
    past: Vec<Past>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Running,
    Suspended,
    Completed,
    Rejected,
    Cancelled,
}

/// A step that a flow stands at.
#[derive(Clone, Copy, Debug)]
pub enum Waiting<'a> {
    Manual(Serial, &'a Task),
    Action(Serial, &'a Job),
}

impl Runtime {
    /// A flow with its whole past.
    pub async fn find_flow(&self, tenant: &str, id: &str) -> Result<Flow, Error> {
        let tree = self.flow_tree(tenant, id).await?.ok_or_else(|| no_such_flow(id))?;
        self.read_flow(tree).await?.ok_or_else(|| no_such_flow(id))
    }

    /// A flow without its past if it is running, so that a step costs the same however many came before.
    pub async fn find_running_flow(&self, tenant: &str, id: &str) -> Result<Flow, Error> {
        let tree = self.flow_tree(tenant, id).await?.ok_or_else(|| no_such_flow(id))?;
        let snapshot = self.read(tree).await?;
        let (snapshot, past) = match snapshot.instances.get(Serial::ROOT) {
            Some(_) => (snapshot, Vec::new()),
            None => Box::pin(self.with_past(snapshot)).await?,
        };
        self.flow_of(snapshot, past).await?.ok_or_else(|| no_such_flow(id))
    }

    pub(crate) async fn read_flow(&self, tree: TreeId) -> Result<Option<Flow>, Error> {
        let (snapshot, journal) = self.read_with_past(tree).await?;
        self.flow_of(snapshot, journal).await
    }

    pub(crate) async fn flow_after(&self, applied: Applied) -> Result<Flow, Error> {
        let flow = self.flow_of(applied.snapshot, applied.past).await?;
        flow.map_or_else(|| refuse(EngineError::Failed, "The instance is not a flow"), Ok)
    }

    /// `None` for a tree that is empty or runs BPMN.
    pub async fn flow_of(&self, snapshot: Arc<Snapshot>, past: Vec<Past>) -> Result<Option<Flow>, Error> {
        let ended = past.iter().rev().find_map(|past| match past {
            Past::Instance { serial: Serial::ROOT, row, ending, end_element } => Some((row, ending, end_element)),
            _ => None,
        });
        let (instance, status) = match (snapshot.instances.get(Serial::ROOT), ended) {
            (Some(row), _) => (row, if row.suspended { Status::Suspended } else { Status::Running }),
            (None, Some((row, _, element))) => match element.as_deref() {
                Some(END) => (row, Status::Completed),
                Some(REJECT) => (row, Status::Rejected),
                _ => (row, Status::Cancelled),
            },
            (None, None) => return Ok(None),
        };
        let registry = self.registry_with(&instance.definition).await?;
        let definition = registry.definition(&instance.definition).filter(|definition| definition.is_flow()).cloned();
        let id = flow::id(snapshot.id(), instance.business_key.as_deref());
        let (instance, ending) = (instance.clone(), ended.map(|(_, ending, _)| ending.clone()));
        Ok(definition.map(|definition| Flow { id, definition, instance, status, ending, snapshot, past }))
    }
}

impl Flow {
    /// Oldest first.
    pub fn waiting(&self) -> Vec<Waiting<'_>> {
        let is_step = |job: &Job| matches!(&job.kind, JobKind::External { topic } if **topic != *ALERT_TOPIC);
        let actions = self.snapshot.jobs.iter().filter(|(_, job)| is_step(job));
        let mut waiting: Vec<_> =
            self.snapshot.tasks.iter().map(|(serial, task)| Waiting::Manual(serial, task)).collect();
        waiting.extend(actions.map(|(serial, job)| Waiting::Action(serial, job)));
        waiting.sort_by_key(|(Waiting::Manual(serial, _) | Waiting::Action(serial, _))| *serial);
        waiting
    }

    /// The step that has waited longest, or the ending that the flow has reached.
    pub fn next_step(&self) -> Option<&str> {
        match self.status {
            Status::Completed => Some(END),
            Status::Rejected => Some(REJECT),
            _ => self.waiting().first().map(Waiting::step),
        }
    }

    pub fn variables(&self) -> Variables {
        let live = self.snapshot.variables.find(VariableKey::Holder(Serial::ROOT)).map(|(_, row)| row);
        let retired = self.past.iter().filter_map(|past| match past {
            Past::Variable { row, .. } if row.holder() == Serial::ROOT => Some(row),
            _ => None,
        });
        live.chain(retired).map(|row| (row.name.clone(), row.value.clone())).collect()
    }

    pub fn candidates(&self, task: Serial) -> impl Iterator<Item = &Party> {
        candidates(&self.snapshot, task)
    }

    /// What has happened between the start and the ending, oldest first.
    pub fn trail(&self) -> impl Iterator<Item = Deed> {
        self.deeds().filter(|deed| !matches!(deed.note, Note::Requested { .. }))
    }

    /// Whether a request with this key has been carried out. Fails if that one asked for something else.
    pub(super) fn was_asked(&self, wanted: &str, asked: &Name) -> Result<bool, Error> {
        let earlier = self.deeds().find_map(|deed| match deed.note {
            Note::Requested { key, digest } if *key == *wanted => Some(digest),
            _ => None,
        });
        match earlier {
            Some(digest) if digest != *asked => {
                refuse(EngineError::Conflict, "This flowId or Idempotency-Key was used for a different request")
            }
            earlier => Ok(earlier.is_some()),
        }
    }

    fn deeds(&self) -> impl Iterator<Item = Deed> {
        self.past.iter().filter_map(|past| if let Past::Comment { row, .. } = past { Deed::of(row) } else { None })
    }
}

impl<'a> Waiting<'a> {
    pub fn step(&self) -> &'a str {
        let (Self::Manual(_, Task { element, .. }) | Self::Action(_, Job { element, .. })) = *self;
        element.as_deref().unwrap_or_default()
    }
}

fn no_such_flow(id: &str) -> Error {
    EngineError::NotFound(format!("There is no flow with the id '{id}'")).into()
}

pub(super) fn candidates(tree: &Snapshot, task: Serial) -> impl Iterator<Item = &Party> {
    let links = tree.links.find(LinkKey::Holder(task)).map(|(_, link)| link);
    links.filter(|link| is_candidate(link)).map(|link| &link.party)
}
