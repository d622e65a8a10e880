//! The columns of the rows in a tree.

use flowshift_engine::state::{Activity, Delegation, Detail, DetailKind, Ending, Execution, Instance, Job, JobKind};
use flowshift_engine::state::{JobQueue, Subscription, SubscriptionKind, Task, Variable};
use flowshift_engine::value::Value;
use flowshift_engine::{Name, Serial};

use super::{Cell, Column, View};
use crate::registry::DefinitionRecord;

#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    pub view: View<'a>,
    pub serial: Serial,
    pub row: Row<'a>,
    pub ending: Option<&'a Ending>,
}

#[derive(Clone, Copy, Debug)]
pub enum Row<'a> {
    Instance(&'a Instance),
    Execution(&'a Execution),
    Activity(&'a Activity),
    Task(&'a Task),
    Variable(&'a Variable),
    Detail(&'a Detail),
    Subscription(&'a Subscription),
    Job(&'a Job),
}

impl<'a> Record<'a> {
    /// The instance that the row is, or belongs to.
    pub fn instance(&self) -> Option<Serial> {
        match self.row {
            Row::Instance(_) => Some(self.serial),
            Row::Execution(Execution { instance, .. })
            | Row::Activity(Activity { instance, .. })
            | Row::Subscription(Subscription { instance, .. })
            | Row::Job(Job { instance, .. }) => Some(*instance),
            Row::Task(Task { instance, .. })
            | Row::Variable(Variable { instance, .. })
            | Row::Detail(Detail { instance, .. }) => *instance,
        }
    }

    /// The name and value of a variable, or of an update of one.
    pub fn variable(&self) -> Option<(&'a Name, &'a Value)> {
        match self.row {
            Row::Variable(Variable { name, value, .. })
            | Row::Detail(Detail { name, kind: DetailKind::VariableUpdate { value, .. }, .. }) => Some((name, value)),
            _ => None,
        }
    }

    pub fn cell(&self, column: Column) -> Cell<'a> {
        let own = match self.row {
            Row::Instance(row) => self.of_instance(row, column),
            Row::Execution(row) => self.of_execution(row, column),
            Row::Activity(row) => self.of_activity(row, column),
            Row::Task(row) => self.of_task(row, column),
            Row::Variable(row) => self.of_variable(row, column),
            Row::Detail(row) => self.of_detail(row, column),
            Row::Subscription(row) => self.of_subscription(row, column),
            Row::Job(row) => self.of_job(row, column),
        };
        own.or_else(|| self.of_any(column)).unwrap_or_default()
    }

    fn id(&self, serial: impl Into<Option<Serial>>) -> Cell<'a> {
        serial.into().map(|serial| self.view.tree.public_id(serial)).into()
    }

    /// What all rows have, or take from their instance and its definition.
    fn of_any(&self, column: Column) -> Option<Cell<'a>> {
        let instance = || self.view.instance(self.instance()?);
        Some(match column {
            Column::Id => self.id(self.serial),
            Column::Instance => self.id(self.instance()),
            Column::Ended => self.ending?.at.into(),
            Column::Duration => (self.ending?.at.millis() - self.cell(Column::Created).as_number()?).into(),
            Column::DeleteReason => self.ending?.reason.as_ref().into(),
            Column::CompletedBy => self.ending?.by.as_ref().into(),
            Column::InstanceEnded => instance()?.1.is_some().into(),
            Column::Tenant => (&instance()?.0.tenant).into(),
            Column::Suspended => instance()?.0.suspended.into(),
            Column::BusinessKey => instance()?.0.business_key.as_ref().into(),
            Column::Definition => (&instance()?.0.definition).into(),
            Column::Foreign => Cell::Null,
            _ => of_definition(self.view.registry.definition(&instance()?.0.definition)?, column)?,
        })
    }

    fn of_instance(&self, row: &'a Instance, column: Column) -> Option<Cell<'a>> {
        Some(match column {
            Column::Name => row.name.as_ref().into(),
            Column::BusinessStatus => row.business_status.as_ref().into(),
            Column::Created => row.started.into(),
            Column::StartUser => row.start_user.as_ref().into(),
            Column::StartElement => row.start_element.as_ref().into(),
            Column::EndElement => self.view.history.instances.get(&self.serial)?.2.as_ref().into(),
            Column::Element => self.view.tree.executions.get(self.serial)?.element.as_ref().into(),
            Column::Parent => self.id(row.super_instance),
            Column::State => match self.ending {
                None => "running".into(),
                Some(Ending { reason: None, .. }) => "completed".into(),
                Some(_) => "cancelled".into(),
            },
            _ => return None,
        })
    }

    fn of_execution(&self, row: &'a Execution, column: Column) -> Option<Cell<'a>> {
        let as_instance = || self.view.tree.instances.get(self.serial);
        Some(match column {
            Column::Parent => self.id(row.parent),
            Column::Element => row.element.as_ref().into(),
            Column::ActiveElement => row.element.as_ref().filter(|_| row.active).into(),
            Column::SuperExecution => self.id(as_instance()?.super_execution),
            Column::OwnBusinessKey => as_instance()?.business_key.as_ref().into(),
            _ => return None,
        })
    }

    fn of_activity(&self, row: &'a Activity, column: Column) -> Option<Cell<'a>> {
        Some(match column {
            Column::Element => (&row.element).into(),
            Column::Name => row.name.as_ref().into(),
            Column::Type => (&row.kind).into(),
            Column::Execution => self.id(row.execution),
            Column::Task => self.id(row.task),
            Column::CalledInstance => self.id(row.called_instance),
            Column::Assignee => row.assignee.as_ref().into(),
            Column::Created => row.started.into(),
            _ => return None,
        })
    }

    fn of_task(&self, row: &'a Task, column: Column) -> Option<Cell<'a>> {
        Some(match column {
            Column::Name => row.name.as_ref().into(),
            Column::Description => row.description.as_ref().into(),
            Column::Category => row.category.as_ref().into(),
            Column::FormKey => row.form_key.as_ref().into(),
            Column::Tenant => (&row.tenant).into(),
            Column::Element => row.element.as_ref().into(),
            Column::Execution => self.id(row.execution),
            Column::Parent => self.id(row.parent),
            Column::Assignee => row.assignee.as_ref().into(),
            Column::Owner => row.owner.as_ref().into(),
            Column::Delegation => match row.delegation? {
                Delegation::Pending => "pending".into(),
                Delegation::Resolved => "resolved".into(),
            },
            Column::Priority => row.priority.into(),
            Column::Created => row.created.into(),
            Column::Claimed => row.claimed.into(),
            Column::Due => row.due.into(),
            Column::WorkTime => (self.ending?.at.millis() - row.claimed?.millis()).into(),
            Column::Suspended => row.suspended.into(),
            _ => return None,
        })
    }

    fn of_variable(&self, row: &'a Variable, column: Column) -> Option<Cell<'a>> {
        Some(match column {
            Column::Name => (&row.name).into(),
            Column::Execution => self.id(row.execution),
            Column::Task => self.id(row.task),
            Column::Local => (row.task.is_some() || row.execution != row.instance).into(),
            _ => return None,
        })
    }

    fn of_detail(&self, row: &'a Detail, column: Column) -> Option<Cell<'a>> {
        Some(match (column, &row.kind) {
            (Column::Name, _) | (Column::PropertyId, DetailKind::FormProperty { .. }) => (&row.name).into(),
            (Column::Execution, _) => self.id(row.execution),
            (Column::Task, _) => self.id(row.task),
            (Column::Activity, _) => self.id(row.activity),
            (Column::Created, _) => row.at.into(),
            (Column::DetailType, DetailKind::FormProperty { .. }) => "formProperty".into(),
            (Column::DetailType, DetailKind::VariableUpdate { .. }) => "variableUpdate".into(),
            (Column::PropertyValue, DetailKind::FormProperty { value }) => value.as_ref().into(),
            (Column::Revision, DetailKind::VariableUpdate { revision, .. }) => (*revision).into(),
            (Column::Type, DetailKind::VariableUpdate { value, .. }) => {
                value.stored_type(self.view.registry.profile().dialect.has_big_number_types()).into()
            }
            _ => return None,
        })
    }

    fn of_subscription(&self, row: &'a Subscription, column: Column) -> Option<Cell<'a>> {
        Some(match column {
            Column::Type => event_type(row.kind).into(),
            Column::Name => (&row.name).into(),
            Column::Element => (&row.element).into(),
            Column::Execution => self.id(row.execution),
            Column::Created => row.created.into(),
            Column::Configuration if row.instance_scoped => "{\"scope\":\"processInstance\"}".into(),
            _ => return None,
        })
    }

    fn of_job(&self, row: &'a Job, column: Column) -> Option<Cell<'a>> {
        Some(match column {
            Column::Type => row.kind.handler().into(),
            // Flowable ties the job of an asynchronous signal only to its subscription.
            Column::Instance | Column::Execution | Column::Definition | Column::ElementName
                if matches!(row.kind, JobKind::Event { .. }) =>
            {
                Cell::Null
            }
            Column::Definition if let JobKind::CompleteCall { instance } = row.kind => {
                (&self.view.instance(instance)?.0.definition).into()
            }
            Column::Definition if let JobKind::CompleteDeletedCall { definition } = &row.kind => definition.into(),
            Column::JobType => match row.kind {
                JobKind::Timer { .. } => "timer".into(),
                JobKind::External { .. } => "externalWorker".into(),
                _ => "message".into(),
            },
            Column::Element => row.element.as_ref().into(),
            Column::Execution => self.id(row.execution),
            Column::Created => row.created.into(),
            Column::ElementName => row.element_name.as_ref().into(),
            Column::Due => row.due.into(),
            // Flowable's table of dead letters has no such column.
            Column::Retries if row.queue == JobQueue::DeadLetter => 0.into(),
            Column::Correlation => row.correlation.as_ref().map_or_else(|| self.id(self.serial), Cell::from),
            Column::Retries => row.retries.into(),
            Column::Failure => row.failure.as_ref()?.message.as_ref().into(),
            Column::LockOwner => row.lock.as_ref()?.owner.as_ref().into(),
            Column::LockedUntil => row.lock.as_ref()?.until.into(),
            _ => return None,
        })
    }
}

pub(super) fn event_type(kind: SubscriptionKind) -> &'static str {
    match kind {
        SubscriptionKind::Message => "message",
        SubscriptionKind::Signal => "signal",
    }
}

/// The columns that a definition lends to the rows of its instances.
pub(super) fn of_definition(definition: &DefinitionRecord, column: Column) -> Option<Cell<'_>> {
    Some(match column {
        Column::Definition => (&definition.id).into(),
        Column::DefinitionKey => (&definition.key).into(),
        Column::DefinitionName => definition.name.as_ref().into(),
        Column::DefinitionDescription => definition.description.as_ref().into(),
        Column::DefinitionCategory => definition.category.as_ref().into(),
        Column::DefinitionVersion => definition.version.into(),
        Column::Deployment => (&definition.deployment).into(),
        _ => return None,
    })
}
