//! Starting, changing and deleting instances (`ProcessInstanceCollectionResource`, `ProcessInstanceResource`).

use std::sync::Arc;

use flowshift_engine::command::{self, InstanceCommand};
use flowshift_engine::state::SubscriptionKind;
use flowshift_engine::{Command, Name, Serial};
use flowshift_runtime::Applied;
use flowshift_runtime::query::{Cell, Column, Loaded, View};
use flowshift_runtime::registry::{DefinitionRecord, Registry};
use http::StatusCode;

use super::call::{json, no_content, ok};
use super::render::Style;
use super::{Answer, Call};
use crate::error::{Error, Label, Result, bad_request, invalid_action, not_implemented};
use crate::list::criteria::Include;
use crate::wire::Object;
use crate::{List, Start, StartBy};

/// What Flowable adds to an instance only when it is read, or started the usual way.
pub const LOOKED_UP: &[Column] = &[Column::DefinitionName, Column::DefinitionDescription, Column::Parent];

pub async fn start(call: &Call<'_>) -> Answer {
    let body = call.body()?;
    let body = body.object()?;
    let wanted = Start::read(&body)?;
    let converter = call.action_converter();
    let form = converter.pairs(&body, "startFormVariables")?;
    let (mut variables, mut transient) =
        (converter.pairs(&body, "variables")?, converter.pairs(&body, "transientVariables")?);
    if !form.is_empty() && call.dialect.start_form_variables_replace_others() {
        (variables, transient) = Default::default();
    }

    // With no Flowable to confirm the latest version, the store does: another replica may have deployed one.
    let registry = if call.api.start_events { call.runtime.refresh().await? } else { call.registry.clone() };
    let (definition, event) = definition_to_start(&registry, &wanted)?;
    if definition.has_start_form && event.is_none() && (!form.is_empty() || body.raw("outcome").is_some()) {
        return Err(not_implemented("A start with a form's outcome or variables", "the form engine"));
    }
    // A start by message drops the name and the tenant's override (`StartProcessInstanceByMessageCmd`).
    let (name, tenant) =
        if event.is_none() { (body.name("name")?, body.filled("overrideDefinitionTenantId")?) } else { (None, None) };
    let start = command::Start {
        definition: definition.id.clone(),
        event,
        tenant: tenant.unwrap_or_else(|| definition.tenant.clone()),
        name,
        business_key: wanted.business_key.map(Name::from),
        variables,
        transient,
        form: None,
    };
    let applied = call.runtime.start(start, call.user.as_ref()).await.map_err(|error| match Error::from(error) {
        Error { label: Label::NotFound, exception } => bad_request(exception),
        other => other,
    })?;
    started(call, applied, StatusCode::CREATED, &[])
}

/// The answer to a start. It shows the variables whether or not `returnVariables` asks for them.
pub fn started(call: &Call<'_>, applied: Applied, status: StatusCode, omit: &'static [Column]) -> Answer {
    let has_ended = applied.snapshot.instances.get(Serial::ROOT).is_none();
    let loaded =
        Loaded::new(applied.snapshot, if has_ended { applied.past } else { Vec::new() }, call.runtime.registry());
    let style = Style { list: List::Instances, include: Include { instance: true, ..Include::default() }, omit };
    json(status, |out| call.write_row(out, loaded.view(), Serial::ROOT, &style))
}

/// With the start event, if a message names one.
fn definition_to_start<'r>(
    registry: &'r Registry,
    start: &'r Start,
) -> Result<(&'r Arc<DefinitionRecord>, Option<Name>)> {
    let tenant = &start.tenant;
    let found = match &start.by {
        StartBy::DefinitionId(id) => registry.definition(id).map(|definition| (definition, None)),
        StartBy::Key(key) => (registry.stand_in(key, tenant).or_else(|| registry.latest(key, tenant)))
            .map(|definition| (definition, None)),
        StartBy::Message(name) => (registry.started_by(SubscriptionKind::Message, name, tenant).next())
            .map(|(definition, event)| (definition, Some(event.element.clone()))),
    };
    found.ok_or_else(|| {
        bad_request(match &start.by {
            StartBy::DefinitionId(id) => format!("no deployed process definition found with id '{id}'"),
            StartBy::Key(key) if tenant.is_empty() => format!("No process definition found for key '{key}'"),
            StartBy::Key(key) => format!("Process definition with key '{key}' and tenantId '{tenant}' was not found"),
            StartBy::Message(name) => {
                format!(
                    "Cannot start process instance by message: no subscription to message with name '{name}' found."
                )
            }
        })
    })
}

pub async fn update(call: &Call<'_>) -> Answer {
    let body = call.body()?;
    let body = body.object()?;
    let changed = call.change(List::Instances, |instance| {
        let is_suspended = instance.cell(Column::Suspended) == Cell::Flag(true);
        let already =
            |state| Label::Conflict.because(format!("Process instance with id '{}' is already {state}.", call.id()));
        let command = match body.filled("action")?.as_deref() {
            Some("suspend") if is_suspended => return Err(already("suspended")),
            Some("suspend") => InstanceCommand::Suspend,
            Some("activate") if is_suspended => InstanceCommand::Activate,
            Some("activate") => return Err(already("active")),
            action @ Some(_) => return Err(invalid_action(action)),
            None => InstanceCommand::Update { name: body.filled("name")?, business_key: body.filled("businessKey")? },
        };
        Ok(Command::Instance(instance.serial, command))
    });
    let (applied, serial) = changed.await?;
    let style = Style { omit: LOOKED_UP, ..Style::of(List::Instances) };
    ok(|out| call.write_row(out, View::live(&applied.snapshot, &call.registry), serial, &style))
}

pub async fn delete(call: &Call<'_>) -> Answer {
    let delete = InstanceCommand::Delete { reason: call.params.text("deleteReason").map(Name::from) };
    call.change(List::Instances, |instance| Ok(Command::Instance(instance.serial, delete.clone()))).await?;
    no_content()
}

pub async fn delete_many(call: &Call<'_>) -> Answer {
    let body = call.body()?;
    let body = body.object()?;
    let ids = ids_to_delete(&body)?;
    let (mut instances, unknown) = call.stored_all(List::Instances, &ids).await?;
    if let Some(id) = unknown.first() {
        return Err(Label::NotFound.because(format!("No process instance found for id '{id}'")));
    }
    // An instance goes with its caller, so the called ones are deleted first.
    instances.sort_by_key(|instance| std::cmp::Reverse(instance.serial));
    let delete = InstanceCommand::Delete { reason: body.name("deleteReason")? };
    let commands =
        instances.into_iter().map(|instance| (instance.tree(), Command::Instance(instance.serial, delete.clone())));
    call.execute_all(commands.collect()).await?;
    no_content()
}

/// `BulkDeleteInstancesRestActionRequest`.
pub fn ids_to_delete<'b>(body: &Object<'b>) -> Result<Vec<std::borrow::Cow<'b, str>>> {
    match body.text("action")?.as_deref() {
        Some("delete") => body.texts("instanceIds")?.ok_or_else(|| bad_request("processInstanceIds are null")),
        action => Err(bad_request(format!("Illegal action: '{}'.", action.unwrap_or("null")))),
    }
}
