//! Starting a flow, once.
//!
//! A caller's own id or idempotency key decides the id of the tree. The store creates a tree only if it is not there,
//! so no directory is needed, and no race between replicas can start a flow twice.

use std::sync::Arc;

use flowshift_engine::command::Start;
use flowshift_engine::flow::{self, FlowCommand, Note};
use flowshift_engine::{Command, Error as EngineError, Name, RowId, Serial, TreeId};

use super::versions::find_version;
use super::{Flow, Input, digest, refuse};
use crate::registry::{DefinitionRecord, Origin, Registry};
use crate::{Error, Runtime, stable_hash};

const LONGEST_ID: usize = 255;
const START_KEY: &str = "start";

pub struct FlowStart {
    pub tenant: Name,
    pub template: Name,
    /// With none, the split or the latest version decides.
    pub version: Option<u32>,
    pub input: Input,
}

impl Runtime {
    /// A repeated start gives the flow as it now stands.
    pub async fn start_flow(&self, start: FlowStart, user: &Name) -> Result<Flow, Error> {
        let definition = pick_version(&*self.refresh().await?, &start)?;
        if definition.is_from(Origin::Library) {
            return refuse(EngineError::Conflict, format!("Only its program can start the flow '{}'", definition.key));
        }
        if start.input.next_step.is_some() {
            return refuse(EngineError::IllegalArgument, "A flow starts at its first step, so it takes no nextStep");
        }
        self.start_version(&definition, start.input, Some(user)).await
    }

    pub(crate) async fn start_version(
        &self,
        definition: &DefinitionRecord,
        input: Input,
        user: Option<&Name>,
    ) -> Result<Flow, Error> {
        let tenant = self.tenant_number(&definition.tenant).await?;
        let tree = match (&input.flow_id, &input.idempotency_key) {
            (Some(id), _) => Some(named_tree(tenant, checked_id(id)?)),
            (None, Some(key)) => Some(flow::derived_tree(tenant, digest(&[user.map_or("", |user| user), key]))),
            (None, None) => None,
        };
        let asked = tree.map(|tree| (tree, input.digest(&definition.key)));
        let start = Command::Start(Start {
            definition: definition.id.clone(),
            tenant: definition.tenant.clone(),
            business_key: input.flow_id,
            variables: input.variables,
            ..Start::default()
        });
        let Some((tree, digest)) = asked else {
            return self.flow_after(self.create(&definition.tenant, start, user).await?).await;
        };
        let note = Note::Requested { key: START_KEY.into(), digest: digest.clone() };
        match self.create_once(tree, Command::All(vec![start, Command::Flow(FlowCommand::Note(note))]), user).await? {
            Some(applied) => self.flow_after(applied).await,
            None => match self.read_flow(tree).await? {
                Some(flow) if flow.was_asked(START_KEY, &digest)? => Ok(flow),
                _ => refuse(EngineError::Conflict, "This flowId or Idempotency-Key is taken"),
            },
        }
    }

    /// The tree that a flow with this id has, or would have.
    pub(crate) async fn flow_tree(&self, tenant: &str, id: &str) -> Result<Option<TreeId>, Error> {
        if let Some(row) = RowId::parse(id) {
            return Ok(Some(row.tree).filter(|_| row.serial == Serial::ROOT));
        }
        let number = match self.registry().number_of(tenant) {
            None => self.refresh().await?.number_of(tenant),
            known => known,
        };
        Ok(number.map(|number| named_tree(number, id)))
    }
}

fn named_tree(tenant: u16, id: &str) -> TreeId {
    flow::derived_tree(tenant, digest(&[id]))
}

/// The id travels in a header of each callback.
fn checked_id(id: &str) -> Result<&str, Error> {
    if !(1..=LONGEST_ID).contains(&id.len()) || !id.bytes().all(|byte| byte.is_ascii_graphic()) {
        let message = format!("A flowId must be 1 to {LONGEST_ID} ASCII characters, with no spaces");
        return refuse(EngineError::IllegalArgument, message);
    }
    match RowId::parse(id) {
        Some(_) => {
            refuse(EngineError::IllegalArgument, "A flowId cannot be a version 8 UUID, as flowshift's own ids are")
        }
        None => Ok(id),
    }
}

fn pick_version(registry: &Registry, start: &FlowStart) -> Result<Arc<DefinitionRecord>, Error> {
    let FlowStart { tenant, template, input, .. } = start;
    let Some(latest) = registry.flow_versions(template, tenant).next_back() else {
        return refuse(EngineError::NotFound, format!("There is no flow '{template}'"));
    };
    let by_split = registry.flow_split(template, tenant).map(|split| {
        let name = input.flow_id.as_ref().or(input.idempotency_key.as_ref());
        let bucket = name.map_or_else(|| fastrand::u32(..), |name| stable_hash(name)) % 100;
        if bucket < split.percent.into() { split.version } else { split.otherwise }
    });
    find_version(registry, template, tenant, start.version.or(by_split).unwrap_or(latest.version)).cloned()
}
