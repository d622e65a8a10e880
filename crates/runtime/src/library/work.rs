//! One job of a run: lease it, run its closure, and commit what that changed.
//!
//! In memory, the job's holder also runs the closures that follow, up to the next fork, join or failure, and tells the
//! engine afterwards. That is what makes a step cost nanoseconds there.

use std::convert::Infallible;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use flowshift_engine::definition::NodeIndex;
use flowshift_engine::flow::{FlowCommand, PRIVATE_PREFIX, Severity};
use flowshift_engine::state::VariableKey;
use flowshift_engine::value::Value;
use flowshift_engine::{Command, Error as EngineError, Name, Serial, Tree};
use futures_util::FutureExt;
use tokio::time::sleep;

use super::compile::Body;
use super::context::{self, Changes, Fields};
use super::run::Run;
use super::{Context, Error, Event, Failure};
use crate::{Applied, Error as RuntimeError};

const PANICKED: &str = "the closure panicked";

/// The last node that ran, and how that went.
struct Reached<C> {
    node: NodeIndex,
    /// After a failure, as the failed step got it, if anything can still need it.
    context: Option<C>,
    /// The arm that a choice took, or the error.
    result: Result<Option<Name>, String>,
}

impl<C: Context> Run<C> {
    pub(super) async fn work_on(self: Arc<Self>, job: Serial) -> Result<Serial, Error> {
        match self.attempt(job).await {
            // Another process has the job, or the flow has ended meanwhile.
            Ok(()) | Err(Error::Runtime(RuntimeError::Engine(EngineError::Conflict(_) | EngineError::NotFound(_)))) => {
                Ok(job)
            }
            Err(error) => Err(error),
        }
    }

    async fn attempt(&self, job: Serial) -> Result<(), Error> {
        let Applied { snapshot, outcome, .. } = self.lease(job).await?;
        let element = snapshot.jobs.get(job).and_then(|row| row.element.as_deref());
        let first = element.and_then(|element| self.flow.program.graph.find_node(element)).ok_or(Error::Cancelled)?;
        drop(snapshot);
        let (context, failure) = context::read::<C>(outcome.variables);
        let context = context?;
        let before = Fields::of(&context)?;
        let Reached { node, context, result } = tokio::select! {
            biased;
            reached = self.run_from(first, context, failure.as_ref()) => reached,
            never = self.keep_lease(job) => match never {},
        };

        let skip = (node != first).then_some(Command::Flow(FlowCommand::Skip { job, to: node }));
        let fail = |message, severity| {
            Command::Flow(FlowCommand::Fail { job, worker: self.worker.clone(), message, severity, alerts: false })
        };
        let verdict = match result {
            Ok(next) => Command::Flow(FlowCommand::Succeed { job, variables: Vec::new(), next }),
            Err(message) => fail(message, Severity::Passing),
        };
        let changes =
            context.map_or_else(|| Ok(Changes::default()), |context| Fields::of(&context)?.changes_since(&before));
        let refusal = match changes {
            Ok(changes) => {
                let decide = |tree: &crate::Snapshot| {
                    tree.jobs.get(job).ok_or_else(|| EngineError::NotFound("The job is gone".into()))?;
                    let writes = self.writes(tree, node, &changes)?;
                    Ok(Command::All(writes.into_iter().chain(skip.clone()).chain([verdict.clone()]).collect()))
                };
                match self.runner.runtime.execute_with(self.tree, None, decide).await {
                    Err(RuntimeError::Engine(EngineError::Failed(refusal))) => refusal,
                    committed => return Ok(committed.map(drop)?),
                }
            }
            Err(unfit) => unfit.to_string(),
        };
        self.flow.tell(&self.id, || Event::Failure { step: &self.flow.program.graph[node].id, message: &refusal });
        let command = Command::All(skip.into_iter().chain([fail(refusal, Severity::Final)]).collect());
        Ok(self.runner.runtime.execute(self.tree, command, None).await.map(drop)?)
    }

    async fn run_from(&self, mut node: NodeIndex, mut context: C, failure: Option<&Failure>) -> Reached<C> {
        let (program, id) = (&*self.flow.program, self.id.as_str());
        loop {
            let (next, arm) = match &program.bodies[node.0 as usize] {
                Body::Step { name: step, closure, keeps_context, next } => {
                    self.flow.tell(id, || Event::Enter { step, context: &context });
                    let kept = keeps_context.then(|| context.clone());
                    let ran = AssertUnwindSafe(async { closure(context, failure).await }).catch_unwind().await;
                    context = match ran.unwrap_or_else(|_| Err(PANICKED.into())) {
                        Ok(context) => context,
                        Err(error) => {
                            let message = error.to_string();
                            self.flow.tell(id, || Event::Failure { step, message: &message });
                            return Reached { node, context: kept, result: Err(message) };
                        }
                    };
                    self.flow.tell(id, || Event::Success { step, context: &context });
                    (Some(*next), None)
                }
                Body::Choice(arms) => {
                    let arm = catch_unwind(AssertUnwindSafe(|| arms.iter().find(|(applies, _)| applies(&context))));
                    let Ok(Some((_, arm))) = arm else {
                        return Reached { node, context: None, result: Err(PANICKED.into()) };
                    };
                    (program.graph.find_node(arm), Some(arm))
                }
                Body::Gateway => {
                    return Reached { node, context: None, result: Err("a gateway has no closure".into()) };
                }
            };
            let is_code = |next: &NodeIndex| !matches!(program.bodies.get(next.0 as usize), None | Some(Body::Gateway));
            match next.filter(is_code) {
                Some(next) if !self.runner.is_durable && !self.is_over.load(Ordering::Relaxed) => node = next,
                _ => return Reached { node, context: Some(context), result: Ok(arm.cloned()) },
            }
        }
    }

    /// In a flow with branches, each variable remembers the step that last wrote it, and only a later step may write
    /// it again. So two branches that write one variable always fail, however they happen to be timed.
    fn writes(&self, tree: &Tree, node: NodeIndex, changes: &Changes) -> Result<[Command; 2], EngineError> {
        let program = &self.flow.program;
        let mut variables = changes.written.clone();
        let names = changes.written.iter().map(|(name, _)| name).chain(&changes.removed);
        for name in names.filter(|_| program.has_branches) {
            let mark = Name::from(format!("{PRIVATE_PREFIX}writer.{name}"));
            let writer = tree.variables.find(VariableKey::Named(Serial::ROOT, mark.clone())).next();
            let writer = writer.and_then(|(_, row)| program.graph.find_node(row.value.as_str()?));
            if let Some(rival) = writer.filter(|writer| !program.precedes(*writer, node)) {
                let rival = &program.graph[rival].id;
                return Err(EngineError::Failed(format!(
                    "'{name}' is also written by the parallel branch of '{rival}'"
                )));
            }
            variables.push((mark, Value::from(program.graph[node].id.clone())));
        }
        let (holder, local) = (Serial::ROOT, true);
        Ok([
            Command::SetVariables { holder, local, variables },
            Command::RemoveVariables { holder, local, names: changes.removed.clone() },
        ])
    }

    async fn lease(&self, job: Serial) -> Result<Applied, RuntimeError> {
        let runtime = &self.runner.runtime;
        let until = runtime.now().plus_millis(i64::try_from(self.runner.lease.as_millis()).unwrap_or(i64::MAX));
        runtime
            .execute(self.tree, Command::Flow(FlowCommand::Take { job, worker: self.worker.clone(), until }), None)
            .await
    }

    /// A renewal that fails shows at the commit.
    async fn keep_lease(&self, job: Serial) -> Infallible {
        loop {
            sleep(self.runner.lease / 3).await;
            _ = self.lease(job).await;
        }
    }
}
