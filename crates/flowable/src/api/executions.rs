//! Triggers, messages, signals and moves of tokens (`ExecutionResource`, `SignalResource`).

use flowshift_engine::command::{ExecutionCommand, InstanceCommand};
use flowshift_engine::state::ExecutionKey;
use flowshift_engine::{Command, Name};
use flowshift_runtime::Signal;
use flowshift_runtime::query::View;
use http::StatusCode;

use super::call::{Stored, empty, no_content, ok};
use super::render::Style;
use super::{Answer, Call};
use crate::List;
use crate::error::{Result, bad_request, internal, invalid_action};
use crate::wire::Object;

pub async fn act(call: &Call<'_>) -> Answer {
    let body = call.body()?;
    let body = body.object()?;
    let (applied, execution) = call
        .change(List::Executions, |execution| Ok(Command::Execution(execution.serial, action(call, &body)?)))
        .await?;
    if applied.snapshot.executions.get(execution).is_none() {
        return no_content();
    }
    ok(|out| {
        call.write_row(out, View::live(&applied.snapshot, &call.registry), execution, &Style::of(List::Executions))
    })
}

fn action(call: &Call<'_>, body: &Object<'_>) -> Result<ExecutionCommand> {
    let pairs = |field| call.action_converter().pairs(body, field);
    let name = |field, what| body.name(field)?.ok_or_else(|| bad_request(format!("{what} name is required")));
    Ok(match body.text("action")?.as_deref() {
        Some("signal" | "trigger") => ExecutionCommand::Trigger {
            variables: pairs("variables")?,
            transient: if body.raw("variables").is_some() { pairs("transientVariables")? } else { Vec::new() },
        },
        Some("signalEventReceived") => {
            ExecutionCommand::Signal { name: name("signalName", "Signal")?, variables: pairs("variables")? }
        }
        Some("messageEventReceived") => {
            ExecutionCommand::Message { name: name("messageName", "Message")?, variables: pairs("variables")? }
        }
        // These two are not Flowable's, which offers them only to Java.
        Some("addMultiInstanceExecution") => ExecutionCommand::AddIteration {
            activity: body.name("activityId")?.ok_or_else(|| bad_request("activityId is required"))?,
            variables: pairs("variables")?,
        },
        Some("deleteMultiInstanceExecution") => {
            ExecutionCommand::RemoveIteration { completed: body.flag("completed")? == Some(true) }
        }
        action => return Err(invalid_action(action)),
    })
}

pub async fn signal_all(call: &Call<'_>) -> Answer {
    let body = call.body()?;
    let body = body.object()?;
    let action = body.text("action")?;
    if action.as_deref() != Some("signalEventReceived") {
        return Err(bad_request(format!("Illegal action: '{}'.", action.as_deref().unwrap_or("null"))));
    }
    let name = body.name("signalName")?.ok_or_else(|| bad_request("Signal name is required."))?;
    let variables = call.action_converter().pairs(&body, "variables")?;
    send(call, &Signal { name, variables, ..Signal::default() }).await?;
    no_content()
}

pub async fn signal(call: &Call<'_>) -> Answer {
    let body = call.body()?;
    let body = body.object()?;
    let signal = Signal {
        name: body.name("signalName")?.ok_or_else(|| bad_request("signalName is required"))?,
        tenant: body.name("tenantId")?.unwrap_or_default(),
        variables: call.action_converter().pairs(&body, "variables")?,
        asynchronous: body.flag("async")? == Some(true),
    };
    if signal.asynchronous && body.raw("variables").is_some() {
        return Err(bad_request("Async signals cannot take variables as payload"));
    }
    send(call, &signal).await?;
    empty(if signal.asynchronous { StatusCode::ACCEPTED } else { StatusCode::NO_CONTENT })
}

async fn send(call: &Call<'_>, signal: &Signal) -> Result<()> {
    if call.api.start_events {
        call.runtime.refresh().await?;
        Ok(call.runtime.broadcast(signal, call.user.as_ref()).await?)
    } else {
        Ok(call.runtime.deliver(signal, None, call.user.as_ref()).await?)
    }
}

/// `list` says whether the path names an instance or an execution.
pub async fn change_state(call: &Call<'_>, list: List) -> Answer {
    let body = call.body()?;
    let body = body.object()?;
    let elements = |field| -> Result<Option<Vec<Name>>> {
        Ok(body.texts(field)?.map(|ids| ids.into_iter().map(Name::from).collect()))
    };
    let (cancel, start) = (elements("cancelActivityIds")?, elements("startActivityIds")?);
    // Flowable moves one activity to many, or many to one, and does nothing for any other request.
    if list == List::Instances && [&cancel, &start].iter().all(|ids| ids.as_ref().is_none_or(|ids| ids.len() != 1)) {
        call.stored(list).await?;
        return empty(StatusCode::OK);
    }
    let changed = call.change(list, |row| {
        let start = start.clone().ok_or_else(|| internal("startActivityIds is missing"))?;
        if list == List::Executions {
            return Ok(Command::Execution(row.serial, ExecutionCommand::ChangeState { start }));
        }
        let cancel = cancel.clone().ok_or_else(|| internal("cancelActivityIds is missing"))?;
        Ok(Command::Instance(row.serial, InstanceCommand::ChangeState { cancel, start }))
    });
    changed.await?;
    empty(StatusCode::OK)
}

pub async fn evaluate_conditions(call: &Call<'_>) -> Answer {
    call.change(List::Instances, |row| Ok(Command::Instance(row.serial, InstanceCommand::EvaluateConditions))).await?;
    empty(StatusCode::OK)
}

pub async fn active_activities(call: &Call<'_>) -> Answer {
    let found = call.stored(List::Executions).await?;
    ok(|out| out.array(active_elements(&found), |out, element| out.text(element)))
}

/// `FindActiveActivityIdsCmd`.
pub fn active_elements(found: &Stored) -> Vec<&Name> {
    let executions = &found.view().tree.executions;
    let (mut elements, mut unvisited) = (Vec::new(), vec![found.serial]);
    while let Some(serial) = unvisited.pop() {
        elements.extend(executions.get(serial).filter(|execution| execution.active).and_then(|it| it.element.as_ref()));
        unvisited.extend(executions.find(ExecutionKey::Parent(serial)).rev().map(|(child, _)| child));
    }
    elements
}
