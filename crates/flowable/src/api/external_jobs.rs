//! What external workers call (`ExternalWorkerAcquireJobResource`, `ExternalWorkerUnacquireJobResource`).

use std::collections::HashMap;

use flowshift_engine::command::JobCommand;
use flowshift_engine::{Command, Error as EngineError, Name, RowId, TreeId};
use flowshift_runtime::Error as RuntimeError;
use flowshift_runtime::index::{Selection, Term};
use flowshift_runtime::query::{Column, Condition, Found, Query, Test, View};
use futures_util::future::join_all;

use super::call::{AT_ONCE, Stored, no_content, ok};
use super::render::{Shown, Style, in_hash_order};
use super::{Answer, Call};
use crate::List;
use crate::error::{Label, Result, bad_request};
use crate::route::Resource;
use crate::wire::{Object, Writer};

/// After so many refusals, an acquire leaves a tree alone: its exclusive jobs are all waiting for the same one.
const MOST_REFUSALS: usize = 32;

pub async fn acquire(call: &Call<'_>) -> Answer {
    let body = call.body()?;
    let body = body.object()?;
    let required = |field| bad_request(format!("{field} is required"));
    let lock = body.duration("lockDuration")?;
    let topic = body.filled("topic")?.ok_or_else(|| required("topic"))?;
    let lock = lock.ok_or_else(|| required("lockDuration"))?;
    let worker = body.filled("workerId")?.ok_or_else(|| required("workerId"))?;
    let wanted = usize::try_from(body.integer("numberOfTasks")?.unwrap_or(1)).ok().filter(|wanted| *wanted > 0);
    let wanted = wanted.ok_or_else(|| bad_request("requested number of jobs must not be smaller than 1"))?;

    let until = call.runtime.now().plus_millis(lock.saturating_abs());
    let acquired = match body.text("scopeType")?.as_deref() {
        None | Some("bpmn") => lock_jobs(call, topic, wanted, &JobCommand::Acquire { worker, until }).await?,
        Some(_) => Vec::new(),
    };
    ok(|out| out.array(&acquired, |out, job| out.raw(job)))
}

/// The locked jobs as JSON. One that another worker has just taken, or whose instance is busy, is passed over.
async fn lock_jobs(call: &Call<'_>, topic: Name, wanted: usize, lock: &JobCommand) -> Result<Vec<String>> {
    call.runtime.refresh().await?;
    let mut seeker = call.runtime.seek_jobs();
    let free = Selection { until: Some(call.runtime.now()), ..Selection::of(Term::Topic(topic)) };
    let mut scan = call.runtime.scan(&free, wanted.saturating_add(seeker.rivals));
    let (mut acquired, mut failure) = (Vec::new(), None);
    let mut refusals: HashMap<TreeId, usize> = HashMap::new();
    while acquired.len() < wanted {
        let mut jobs = scan.take(AT_ONCE.min(wanted - acquired.len())).await.unwrap_or_else(|error| {
            failure = Some(error);
            Vec::new()
        });
        if jobs.is_empty() {
            break;
        }
        jobs.retain(|job| refusals.get(&job.tree).is_none_or(|refusals| *refusals < MOST_REFUSALS));
        jobs.retain(|job| seeker.reserve(*job));
        for (job, attempt) in jobs.iter().zip(join_all(jobs.iter().map(|job| lock_job(call, *job, lock))).await) {
            match attempt {
                Ok(json) => acquired.push(json),
                Err(
                    RuntimeError::Engine(EngineError::Conflict(_) | EngineError::NotFound(_)) | RuntimeError::NotOwned,
                ) => {
                    *refusals.entry(job.tree).or_default() += 1;
                }
                Err(error) => failure = Some(error),
            }
        }
    }
    // Jobs that are locked must reach their worker, whatever happened to others.
    failure.filter(|_| acquired.is_empty()).map_or(Ok(acquired), |error| Err(error.into()))
}

/// The job is written out at once: a tree that is still held would have to be copied for its next job.
async fn lock_job(call: &Call<'_>, job: RowId, lock: &JobCommand) -> Result<String, RuntimeError> {
    let applied = call.runtime.execute(job.tree, Command::Job(job.serial, lock.clone()), call.user.as_ref()).await?;
    let variables = applied.outcome.variables.iter().map(|(name, value)| Shown { name, value, scope: None });
    let mut out = Writer::default();
    out.object(|out| {
        call.write_row_fields(
            out,
            View::live(&applied.snapshot, &call.registry),
            job.serial,
            &Style::of(List::ExternalJobs),
        );
        out.key("variables").array(in_hash_order(variables), |out, variable| call.write_variable(out, variable, None));
    });
    Ok(out.into_string())
}

/// A worker's word on a job that it holds.
pub async fn report(call: &Call<'_>, report: Resource) -> Answer {
    let body = call.body()?;
    let body = body.object()?;
    let worker = worker(&body, if report == Resource::Unacquire { "worker id" } else { "workerId" })?;
    let reported = call.change(List::ExternalJobs, |job| {
        let worker = worker.clone();
        if job.cell(Column::LockOwner).as_text() != Some(&worker) {
            return Err(Label::Forbidden.because(format!("{worker} does not hold a lock on the requested job")));
        }
        let variables = || call.converter().pairs(&body, "variables");
        let command = match report {
            Resource::CompleteJob => JobCommand::Complete { worker, variables: variables()? },
            Resource::BpmnError => {
                JobCommand::BpmnError { worker, code: body.name("errorCode")?, variables: variables()? }
            }
            Resource::Unacquire => JobCommand::Release { worker },
            Resource::FailJob => JobCommand::Fail {
                worker,
                message: body.text("errorMessage")?.map(String::from),
                details: body.text("errorDetails")?.map(String::from),
                retries: body.integer("retries")?,
                wait_millis: body.duration("retryTimeout")?,
            },
            _ => {
                let id = call.id();
                return Err(bad_request(format!(
                    "Can only terminate CMMN external job. Job with id '{id}' is from scope 'null'"
                )));
            }
        };
        Ok(Command::Job(job.serial, command))
    });
    reported.await?;
    no_content()
}

pub async fn release_all(call: &Call<'_>) -> Answer {
    let body = call.body()?;
    let body = body.object()?;
    let (worker, tenant) = (worker(&body, "worker id")?, body.filled("tenantId")?);
    let held = Query::all(List::ExternalJobs, vec![Condition::Column(Column::LockOwner, Test::equals(&worker))]);
    let mut commands = Vec::new();
    for found in call.runtime.query(&held).await?.rows {
        let Found::Stored(loaded, serial) = found else { continue };
        let job = Stored { loaded, serial };
        if tenant.is_some() && job.cell(List::ExternalJobs, Column::Tenant).as_text() != tenant.as_deref() {
            return Err(bad_request("provided worker id has external worker jobs from different tenant."));
        }
        commands.push((job.tree(), Command::Job(serial, JobCommand::Release { worker: worker.clone() })));
    }
    call.execute_all(commands).await?;
    no_content()
}

fn worker(body: &Object<'_>, called: &str) -> Result<Name> {
    body.filled("workerId")?.ok_or_else(|| bad_request(format!("{called} is required")))
}
