//! Changes to process definitions (`ProcessDefinitionResource`).

use std::sync::Arc;

use flowshift_engine::command::InstanceCommand;
use flowshift_engine::{Command, Error as EngineError, Serial};
use flowshift_runtime::Error as RuntimeError;
use flowshift_runtime::index::{Selection, Term};
use flowshift_runtime::query::{Entry, Found};
use flowshift_runtime::registry::{Change, DefinitionRecord};
use futures_util::{StreamExt, stream};
use http::{Method, StatusCode};

use super::call::{AT_ONCE, json, missing, no_content, ok};
use super::render::Style;
use super::{Answer, Call, deployments, links};
use crate::List;
use crate::error::{Label, Result, invalid_action, not_implemented};

/// How many instances are taken from an index at a time.
const SCANNED_AT_ONCE: usize = 1024;

pub async fn named(call: &Call<'_>, id: &str) -> Result<Arc<DefinitionRecord>> {
    call.runtime.refresh().await?.definition(id).cloned().ok_or_else(|| missing(List::Definitions, id))
}

pub async fn file(call: &Call<'_>) -> Answer {
    let definition = named(call, call.id()).await?;
    deployments::content(call, &definition.deployment, &definition.resource).await
}

pub async fn engine(call: &Call<'_>) -> Answer {
    ok(|out| {
        out.object(|out| {
            out.raw(r#""name":"default","resourceUrl":null,"exception":null"#);
            out.key("version").text(&call.registry.profile().version);
        });
    })
}

pub async fn update(call: &Call<'_>) -> Answer {
    let body = call.body()?;
    let body = body.object()?;
    let (category, action) = (body.name("category")?, body.text("action")?);
    let (date, with_instances) = (body.date("date")?, body.flag("includeProcessInstances")? == Some(true));
    let changed = amend(call, |definition| {
        if category.is_some() {
            definition.category.clone_from(&category);
            return Ok(());
        }
        let (suspended, state) = match action.as_deref() {
            Some("suspend") => (true, "suspended"),
            Some("activate") => (false, "active"),
            action => return Err(invalid_action(action)),
        };
        if definition.suspended == suspended {
            return Err(
                Label::Conflict.because(format!("Process definition with id '{} ' is already {state}", call.id()))
            );
        }
        if date.is_some() {
            return Err(not_implemented("Suspending or activating at a date", "timers on definitions"));
        }
        definition.suspended = suspended;
        Ok(())
    });
    let changed = changed.await?;
    if category.is_none() && with_instances {
        let command = if changed.suspended { InstanceCommand::Suspend } else { InstanceCommand::Activate };
        let terms = vec![Term::Definition(changed.id.clone())];
        change_instances(call, terms, &|serial| Command::Instance(serial, command.clone())).await?;
    }
    ok(|out| call.write_found(out, &Found::Registered(Entry::Definition(changed)), &Style::of(List::Definitions)))
}

/// The users and groups that `startableByUser` looks at.
pub async fn starters(call: &Call<'_>) -> Answer {
    let show = |out: &mut _, party: &_| links::show(call, out, List::Definitions, "candidate", party);
    if call.request.method == Method::POST {
        let party = links::party_in(&call.body()?.object()?);
        amend(call, |definition| party.clone().map(|party| definition.candidate_starters.push(party))).await?;
        let party = party?;
        return json(StatusCode::CREATED, |out| show(out, &party));
    }
    let definition = named(call, call.id()).await?;
    let [_, family, who] = call.arguments else {
        return ok(|out| out.array(&definition.candidate_starters, show));
    };
    let party = links::party(family, who)?;
    if !definition.candidate_starters.contains(&party) {
        return Err(Label::NotFound.because("Could not find the requested identity link."));
    }
    if call.request.method != Method::DELETE {
        return ok(|out| show(out, &party));
    }
    let remove = |definition: &mut DefinitionRecord| {
        definition.candidate_starters.retain(|starter| *starter != party);
        Ok(())
    };
    amend(call, remove).await?;
    no_content()
}

/// Changes the definition that the path names.
async fn amend(call: &Call<'_>, change: impl Fn(&mut DefinitionRecord) -> Result<()>) -> Result<Arc<DefinitionRecord>> {
    let unknown = || missing(List::Definitions, call.id());
    let registry = call.amend(|registry| {
        let mut definition = DefinitionRecord::clone(registry.definition(call.id()).ok_or_else(unknown)?);
        change(&mut definition)?;
        Ok(Change::Definition(definition))
    });
    registry.await?.definition(call.id()).cloned().ok_or_else(unknown)
}

pub async fn has_instances(call: &Call<'_>, terms: Vec<Term>) -> Result<bool> {
    Ok(call.runtime.count(&Selection { terms, ..Selection::default() }).await? > 0)
}

/// Applies a command to each instance in an index. One that is gone, or is already as wanted, is passed over.
pub async fn change_instances(
    call: &Call<'_>,
    terms: Vec<Term>,
    command: &(dyn Fn(Serial) -> Command + Sync),
) -> Result<()> {
    let mut scan = call.runtime.scan(&Selection { terms, ..Selection::default() }, usize::MAX);
    loop {
        let instances = scan.take(SCANNED_AT_ONCE).await?;
        if instances.is_empty() {
            return Ok(());
        }
        let changes = stream::iter(instances).map(|instance| {
            call.runtime.execute_with(instance.tree, call.user.as_ref(), move |tree| {
                let command = command(instance.serial);
                let is_needless = match (&command, tree.instances.get(instance.serial)) {
                    (Command::Instance(_, InstanceCommand::Suspend), Some(row)) => row.suspended,
                    (Command::Instance(_, InstanceCommand::Activate), Some(row)) => !row.suspended,
                    (Command::Instance(..), None) => true,
                    _ => false,
                };
                Ok(if is_needless { Command::All(Vec::new()) } else { command })
            })
        });
        let results: Vec<_> = changes.buffer_unordered(AT_ONCE).map(|result| result.map(drop)).collect().await;
        let is_gone =
            |result: &Result<(), RuntimeError>| matches!(result, Err(RuntimeError::Engine(EngineError::NotFound(_))));
        results.into_iter().filter(|result| !is_gone(result)).collect::<Result<(), _>>()?;
    }
}
