//! The columns of the rows that the registry holds.

use std::sync::Arc;

use flowshift_engine::{Serial, TreeId};

use super::record::{event_type, of_definition};
use super::{Cell, Column, Condition, List, Test};
use crate::registry::{DefinitionRecord, Deployment, Group, Registry, User};
use crate::{Error, Runtime, StartTimer, stable_hash};

#[derive(Clone, Debug)]
pub enum Entry {
    Deployment(Arc<Deployment>),
    Definition(Arc<DefinitionRecord>),
    /// The subscription of a definition's start event, by its position among them.
    StartEvent(Arc<DefinitionRecord>, usize),
    StartTimer(Box<StartTimer>),
    User(Arc<User>),
    Group(Arc<Group>),
}

impl Runtime {
    /// The rows of a list that no tree holds: all of a registered list, and those of start events in the others.
    pub async fn entries(&self, list: List) -> Result<Vec<Entry>, Error> {
        if !matches!(list, List::TimerJobs | List::DeadLetterJobs) {
            return Ok(Entry::all(list, &self.registry()));
        }
        let timers = self
            .start_timers()
            .await?
            .into_iter()
            .filter(|timer| (timer.next.retries > 0) == (list == List::TimerJobs));
        Ok(timers.map(|timer| Entry::StartTimer(timer.into())).collect())
    }
}

impl Entry {
    fn all(list: List, registry: &Registry) -> Vec<Self> {
        match list {
            List::Deployments => registry.deployments().cloned().map(Self::Deployment).collect(),
            List::Definitions => registry.definitions().cloned().map(Self::Definition).collect(),
            List::Users => registry.users().cloned().map(Self::User).collect(),
            List::Groups => registry.groups().cloned().map(Self::Group).collect(),
            List::Subscriptions => (registry.all_latest())
                .flat_map(|definition| {
                    (0..definition.start_events.len()).map(|n| Self::StartEvent(definition.clone(), n))
                })
                .collect(),
            _ => Vec::new(),
        }
    }

    pub fn find(list: List, id: &str, registry: &Registry) -> Option<Self> {
        match list {
            List::Deployments => registry.deployment(id).cloned().map(Self::Deployment),
            List::Definitions => registry.definition(id).cloned().map(Self::Definition),
            List::Users => registry.user(id).cloned().map(Self::User),
            List::Groups => registry.group(id).cloned().map(Self::Group),
            _ => None,
        }
    }

    pub(super) fn meets(&self, conditions: &[Condition], registry: &Registry) -> bool {
        let tenants = conditions.iter().find_map(|condition| match condition {
            Condition::Column(Column::Tenant, Test::Like(tenants)) => Some(tenants),
            _ => None,
        });
        conditions.iter().all(|condition| match (condition, self) {
            // With a pattern of tenants, Flowable compares versions across all that it matches.
            (Condition::Column(Column::Latest, _), Self::Definition(row)) if let Some(tenants) = tenants => registry
                .all_latest()
                .all(|other| other.version <= row.version || other.key != row.key || !tenants.matches(&other.tenant)),
            (Condition::Column(Column::Member, test), Self::User(user)) => {
                registry.groups_of(&user.id).any(|group| test.passes(&group.into()))
            }
            (Condition::Column(Column::Member, test), Self::Group(group)) => {
                test.listed().into_iter().flatten().any(|user| registry.groups_of(user).any(|id| *id == group.id))
            }
            (Condition::Column(column, test), _) => test.passes(&self.cell(*column, registry)),
            (Condition::Candidate(candidacy), Self::Definition(definition)) => {
                definition.candidate_starters.iter().any(|starter| candidacy.parties.contains(starter))
            }
            _ => false,
        })
    }

    pub fn cell<'a>(&'a self, column: Column, registry: &'a Registry) -> Cell<'a> {
        let deployed = |of: &DefinitionRecord| registry.deployment(&of.deployment).map(|it| it.time).into();
        match self {
            Self::Deployment(row) => match column {
                Column::Id => (&row.id).into(),
                Column::Name => row.name.as_ref().into(),
                Column::Category => row.category.as_ref().into(),
                Column::Created => row.time.into(),
                Column::ParentDeployment => row.parent.as_ref().unwrap_or(&row.id).into(),
                Column::Tenant => (&row.tenant).into(),
                _ => Cell::Null,
            },
            Self::Definition(row) => match column {
                Column::Id => (&row.id).into(),
                Column::Name => row.name.as_ref().into(),
                Column::Description => row.description.as_ref().into(),
                Column::Category => row.category.as_ref().into(),
                Column::Tenant => (&row.tenant).into(),
                Column::Suspended => row.suspended.into(),
                Column::Resource => (&row.resource).into(),
                Column::Diagram => row.diagram_resource.as_ref().into(),
                Column::HasDiagram => row.has_diagram.into(),
                Column::HasStartForm => row.has_start_form.into(),
                Column::Latest => {
                    registry.latest(&row.key, &row.tenant).is_some_and(|latest| latest.id == row.id).into()
                }
                Column::ParentDeployment => registry
                    .deployment(&row.deployment)
                    .and_then(|it| it.parent.as_ref())
                    .unwrap_or(&row.deployment)
                    .into(),
                _ => of_definition(row, column).unwrap_or_default(),
            },
            Self::StartEvent(definition, position) => {
                let event = &definition.start_events[*position];
                match column {
                    Column::Id => start_event_id(definition, *position).into(),
                    Column::Type => event_type(event.kind).into(),
                    Column::Name => (&event.name).into(),
                    Column::Element => (&event.element).into(),
                    Column::Definition => (&definition.id).into(),
                    Column::Configuration if event_type(event.kind) == "message" => (&definition.id).into(),
                    Column::Created => deployed(definition),
                    Column::Tenant => (&definition.tenant).into(),
                    _ => Cell::Null,
                }
            }
            Self::StartTimer(timer) => match column {
                Column::Id | Column::Correlation => timer.id().into(),
                Column::Type => "timer-start-event".into(),
                Column::JobType => "timer".into(),
                Column::Definition => (&timer.definition.id).into(),
                Column::Created => deployed(&timer.definition),
                Column::Due => timer.next.due.into(),
                Column::Retries => timer.next.retries.into(),
                Column::Failure => timer.next.failure.as_ref().into(),
                Column::Tenant => (&timer.definition.tenant).into(),
                _ => Cell::Null,
            },
            Self::User(row) => match column {
                Column::Id => (&row.id).into(),
                Column::FirstName => row.first_name.as_ref().into(),
                Column::LastName => row.last_name.as_ref().into(),
                Column::Name => row.display_name.as_ref().into(),
                Column::Email => row.email.as_ref().into(),
                Column::Tenant => row.tenant.as_ref().into(),
                _ => Cell::Null,
            },
            Self::Group(row) => match column {
                Column::Id => (&row.id).into(),
                Column::Name => row.name.as_ref().into(),
                Column::Type => row.kind.as_ref().into(),
                _ => Cell::Null,
            },
        }
    }
}

/// Shaped like the id of a row, and the same on every replica.
fn start_event_id(definition: &DefinitionRecord, position: usize) -> String {
    TreeId::new(0, 0, stable_hash(&definition.id)).row(Serial(position as u32)).to_string()
}
