//! Actions on jobs (`JobResource`).

use flowshift_engine::Command;
use flowshift_engine::command::JobCommand;
use flowshift_runtime::query::Entry;
use http::Method;

use super::call::{file, no_content};
use super::{Answer, Call};
use crate::List;
use crate::error::{Label, Result, bad_request, not_implemented};
use crate::wire::Object;

pub async fn act(call: &Call<'_>, queue: List) -> Answer {
    let command = action(call, queue, &call.body()?.object()?)?;
    apply(call, queue, command).await
}

fn action(call: &Call<'_>, queue: List, body: &Object<'_>) -> Result<JobCommand> {
    let reschedules = call.dialect.reschedules_timers();
    let only = |supported| Err(bad_request(format!("Invalid action, only {supported} supported.")));
    match (queue, body.text("action")?.as_deref()) {
        (List::Jobs, Some("execute")) => Ok(JobCommand::Execute),
        (List::Jobs, _) => only("'execute' is"),
        (_, Some("move")) => Ok(JobCommand::Move),
        (List::TimerJobs, Some("reschedule")) if reschedules => match body.text("dueDate")? {
            Some(due) => Ok(JobCommand::Reschedule { due: due.into() }),
            None => Err(bad_request(
                "Invalid reschedule timer action. Reschedule timer actions must have a valid due date.",
            )),
        },
        (List::TimerJobs, _) => only(if reschedules { "'move' or 'reschedule' are" } else { "'move' is" }),
        (_, Some("moveToHistoryJob")) => Err(not_implemented("The action moveToHistoryJob", "asynchronous history")),
        _ => only("'move' or 'moveToHistoryJob' is"),
    }
}

pub async fn revive_many(call: &Call<'_>) -> Answer {
    let body = call.body()?;
    let body = body.object()?;
    let command = action(call, List::DeadLetterJobs, &body)?;
    let ids = body.texts("jobIds")?.ok_or_else(|| bad_request("Provided job id list is null"))?;
    let (jobs, unknown) = call.stored_all(List::DeadLetterJobs, &ids).await?;
    if !unknown.is_empty() {
        return Err(Label::NotFound
            .because(format!("Could not find a dead letter job(s) with id(s) {{{}}}", unknown.join(","))));
    }
    call.execute_all(jobs.into_iter().map(|job| (job.tree(), Command::Job(job.serial, command.clone()))).collect())
        .await?;
    no_content()
}

pub async fn delete(call: &Call<'_>, queue: List) -> Answer {
    apply(call, queue, JobCommand::Delete).await
}

async fn apply(call: &Call<'_>, queue: List, command: JobCommand) -> Answer {
    match (call.start_event(queue).await?, &command) {
        (Some(Entry::StartTimer(timer)), JobCommand::Delete) => call.runtime.delete_start_timer(&timer).await?,
        (Some(Entry::StartTimer(timer)), JobCommand::Move) => match call.runtime.fire_start_timer(&timer).await {
            // A moved job fails after the answer, and shows that in its own row.
            Ok(()) | Err(flowshift_runtime::Error::Engine(_)) => {}
            Err(error) => return Err(error.into()),
        },
        (Some(_), _) => return Err(not_implemented("Rescheduling a start timer", "changes to a definition's timers")),
        (None, _) => drop(call.change(queue, |job| Ok(Command::Job(job.serial, command.clone()))).await?),
    }
    no_content()
}

pub async fn stacktrace(call: &Call<'_>, queue: List) -> Answer {
    let found = call.stored(queue).await?;
    let failure = found.view().tree.jobs.get(found.serial).and_then(|job| job.failure.as_ref());
    let details = failure.and_then(|failure| failure.details.clone()).ok_or_else(|| {
        let job = match queue {
            List::Jobs => "Job",
            List::TimerJobs => "Timer job",
            _ => "Suspended job",
        };
        Label::NotFound.because(format!("{job} with id '{}' does not have an exception stacktrace.", call.id()))
    })?;
    // Flowable 6 would encode it as ISO 8859-1, and lose what that cannot spell.
    file(if call.dialect.types_downloads() { "text/plain" } else { "text/plain;charset=UTF-8" }, details)
}

/// History is written with each transition, so no job ever holds it.
pub async fn history_job(call: &Call<'_>) -> Answer {
    if call.request.method == Method::POST && call.body()?.object()?.text("action")?.as_deref() != Some("execute") {
        return Err(bad_request("Invalid action, only 'execute' is supported."));
    }
    Err(Label::NotFound.because(format!("Could not find a history job with id '{}'.", call.id())))
}
