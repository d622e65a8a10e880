//! The part of a graft's script that makes a job, as `TimerUtil`, `JobRetryCmd` and
//! `ExternalWorkerTaskActivityBehavior` do.

use flowshift_engine::definition::{Node, Trigger};
use flowshift_engine::state::{Job, JobKind, JobQueue};
use flowshift_engine::time::Timestamp;
use serde_json::json;

use super::juel::{ENGINE, INSTANCE, Script, Text};

/// When a job is due on Flowable, where none may run before `earliest`.
pub fn due_on_flowable(job: &Job, earliest: Timestamp) -> Option<Timestamp> {
    if job.queue == JobQueue::Timer { job.due.max(Some(earliest)) } else { job.due }
}

/// Gives the expression for the job. Any but an external one begins among the timers, where a failed job waits too.
pub fn make_job(script: &mut Script, row: &Job, node: &Node, execution: &str, earliest: Timestamp) -> String {
    let services = format!("{ENGINE}.jobServiceConfiguration");
    let (kind, configuration, repeat) = match &row.kind {
        JobKind::External { topic } => ("externalWorker", Some(topic.to_string()), None),
        JobKind::Timer { repeat, .. } => ("timer", Some(timer_configuration(node)), repeat.as_deref()),
        JobKind::Leave => ("message", Some(json!({"evaluateConditions": true}).to_string()), None),
        _ => ("message", None, None),
    };
    let [create, insert] = match row.kind {
        JobKind::External { .. } => ["jobService.createExternalWorkerJob", "jobService.insertExternalWorkerJob"],
        _ => ["timerJobService.createTimerJob", "timerJobService.scheduleTimerJob"],
    };
    let job = script.keep("row", format_args!("{services}.{create}()"));
    script.set(
        &job,
        &[
            ("JobType", &Text(kind)),
            ("JobHandlerType", &Text(row.kind.handler())),
            ("ExecutionId", &format_args!("{execution}.id")),
            ("ProcessInstanceId", &format_args!("{INSTANCE}.id")),
            ("ProcessDefinitionId", &format_args!("{INSTANCE}.processDefinitionId")),
            ("TenantId", &format_args!("{INSTANCE}.tenantId")),
            ("Exclusive", &row.exclusive),
            ("Retries", &row.retries),
        ],
    );
    let failure = row.failure.as_ref();
    for (property, text) in [
        ("JobHandlerConfiguration", configuration.as_deref()),
        ("Repeat", repeat),
        ("ElementId", row.element.as_deref()),
        ("ElementName", row.element_name.as_deref()),
        ("Category", row.category.as_deref()),
        ("ExceptionMessage", failure.and_then(|failure| failure.message.as_deref())),
        ("ExceptionStacktrace", failure.and_then(|failure| failure.details.as_deref())),
    ] {
        text.iter().for_each(|text| script.set(&job, &[(property, &Text(text))]));
    }
    if let Some(due) = due_on_flowable(row, earliest) {
        // A script has no other way to a new `Date`.
        script.set(&job, &[("Duedate", &format_args!("{ENGINE}.clock.currentTime"))]);
        script.set(&format!("{job}.duedate"), &[("Time", &due.millis())]);
    }
    script.run(format_args!("{services}.{insert}({job})"));
    match row.queue {
        // It may be overdue, and must not run before its instance is suspended.
        JobQueue::Suspended => script.run(format_args!("{services}.jobService.moveJobToSuspendedJob({job})")),
        JobQueue::DeadLetter => script.run(format_args!("{services}.jobService.moveJobToDeadLetterJob({job})")),
        _ => {}
    }
    job
}

/// As `TimerEventHandler.createConfiguration`.
fn timer_configuration(node: &Node) -> String {
    let mut configuration = json!({"activityId": node.id});
    if let Some(Trigger::Timer(timer)) = node.kind.trigger()
        && let Some(end) = &timer.end_date
    {
        configuration["timerEndDate"] = end.source().into();
    }
    configuration.to_string()
}
