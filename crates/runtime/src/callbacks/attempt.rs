//! One attempt at a job: lease, call, commit.

use std::time::{Duration, Instant};

use bytes::Bytes;
use flowshift_engine::definition::{NodeKind, Work};
use flowshift_engine::flow::{ALERT_TOPIC, FlowCommand, Severity};
use flowshift_engine::state::Job;
use flowshift_engine::{Command, Error as EngineError, Name, RowId};
use http::StatusCode;
use tokio::time::timeout;

use super::lane::Lane;
use super::message::{self, Message};
use crate::calls::client::Failure;
use crate::flows::Flow;
use crate::{Applied, Error};

/// What a lease has beyond the call's timeout, for the commits on either side.
const LEASE_SLACK: Duration = Duration::from_secs(2);
const ALERT_TIMEOUT: Duration = Duration::from_secs(10);

struct Lease<'a> {
    lane: &'a Lane,
    job: RowId,
    /// The flow's id and the step, for the log.
    instance: &'a str,
    element: &'a str,
    worker: Name,
}

impl Lane {
    /// Says whether the host seemed healthy, if it was called.
    pub async fn attempt(&self, job: RowId) -> Result<Option<bool>, Error> {
        let gone = || EngineError::NotFound("The job is gone".into());
        let flow = self.runtime.flow_of(self.runtime.read(job.tree).await?, Vec::new()).await?.ok_or_else(gone)?;
        let row = flow.snapshot.jobs.get(job.serial).ok_or_else(gone)?;
        let element = row.element.as_deref().unwrap_or_default();
        let lease = Lease { lane: self, job, instance: &flow.id, element, worker: self.runtime.new_id() };
        if *self.topic == *ALERT_TOPIC {
            return lease.alert(&flow, row).await;
        }

        let (model, step) = (self.runtime.model(&flow.definition.id).await?, row.element.clone().unwrap_or_default());
        let callback = match model.definition.find_node(&step).map(|node| &model.definition[node].kind) {
            Some(NodeKind::Action(action)) if let Work::Callback(callback) = &action.work => callback,
            _ => return Err(EngineError::Failed(format!("The step '{step}' has no callback")).into()),
        };
        let patience = Duration::from_millis(callback.timeout_millis.into());
        let variables = lease.take(patience).await?.outcome.variables;
        let message = match Message::callback(&flow, &step, callback, &variables) {
            Ok(message) => message,
            Err(problem) => {
                return lease.fail(format!("The URL cannot be made: {problem}"), Severity::Final).await.map(|()| None);
            }
        };
        let (answer, is_healthy) = lease.send(message, patience).await;
        match answer.and_then(|body| message::read_answer(&body)) {
            Ok((variables, next)) => {
                match lease.commit(FlowCommand::Succeed { job: job.serial, variables, next }).await {
                    Err(Error::Engine(refusal)) => lease.fail(refusal.to_string(), Severity::Passing).await?,
                    result => drop(result?),
                }
            }
            Err(problem) => lease.fail(problem, Severity::Passing).await?,
        }
        Ok(Some(is_healthy))
    }
}

impl Lease<'_> {
    async fn alert(&self, flow: &Flow, row: &Job) -> Result<Option<bool>, Error> {
        self.take(ALERT_TIMEOUT).await?;
        let letter = flow.dead_letters().find(|letter| row.element.as_ref() == Some(&letter.step));
        let (answer, is_healthy) = match letter.zip(self.lane.settings.alerts.as_ref()) {
            Some((letter, webhook)) => self.send(Message::alert(flow, &letter, &webhook.0), ALERT_TIMEOUT).await,
            None => (Ok(Bytes::new()), true),
        };
        match answer {
            Ok(_) => drop(
                self.commit(FlowCommand::Succeed { job: self.job.serial, variables: Vec::new(), next: None }).await?,
            ),
            Err(problem) => self.fail(problem, Severity::Passing).await?,
        }
        Ok(Some(is_healthy))
    }

    async fn take(&self, patience: Duration) -> Result<Applied, Error> {
        let until = self.lane.runtime.now().plus_millis((patience + LEASE_SLACK).as_millis() as i64);
        self.commit(FlowCommand::Take { job: self.job.serial, worker: self.worker.clone(), until }).await
    }

    /// The body of a 2xx answer, and whether the host seemed healthy. A refusal is the request's fault.
    async fn send(&self, message: Message, patience: Duration) -> (Result<Bytes, String>, bool) {
        let Lane { runtime, settings, client, host, topic } = self.lane;
        let outgoing = message.seal(self.job, runtime.now(), &settings.signer, patience);
        let began = Instant::now();
        let answer = timeout(patience, client.exchange(&outgoing)).await;
        let answer = answer.unwrap_or_else(|_| Err(Failure::TimedOut(host.clone())));
        let succeeded = answer.as_ref().is_ok_and(|answer| answer.status().is_success());
        self.lane.observe(|observer| observer.called_back(**topic == *ALERT_TOPIC, succeeded, began.elapsed()));
        match answer {
            Ok(answer) if answer.status().is_success() => (Ok(answer.into_body()), true),
            Ok(answer) => {
                let status = answer.status();
                let is_ailing = status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
                (Err(format!("{host} answered {status}")), !is_ailing)
            }
            Err(failure) => (Err(failure.to_string()), false),
        }
    }

    async fn fail(&self, message: String, severity: Severity) -> Result<(), Error> {
        let (job, alerts) = (self.job.serial, self.lane.settings.alerts.is_some());
        let fail =
            |message, severity| FlowCommand::Fail { job, worker: self.worker.clone(), message, severity, alerts };
        let applied = match self.commit(fail(message.clone(), severity)).await {
            Err(Error::Engine(cause)) => self.commit(fail(format!("{message}; then: {cause}"), Severity::Stuck)).await,
            applied => applied,
        }?;
        let (instance, element, error) = (self.instance, self.element, message);
        match applied.snapshot.jobs.get(job).filter(|row| row.retries > 0) {
            Some(_) => tracing::debug!(instance, element, job = %self.job, error, "a callback will be tried again"),
            None => tracing::warn!(instance, element, job = %self.job, error, "a callback has failed for good"),
        }
        Ok(())
    }

    async fn commit(&self, command: FlowCommand) -> Result<Applied, Error> {
        self.lane.runtime.execute(self.job.tree, Command::Flow(command), None).await
    }
}
