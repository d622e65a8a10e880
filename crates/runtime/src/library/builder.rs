//! Describes a flow, step by step.

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::compile::compile;
use super::{Context, Error, Failure, Flow, StepError};

pub(super) type Closure<C> = Box<dyn Fn(C, Option<&Failure>) -> BoxFuture<'static, Result<C, StepError>> + Send + Sync>;
pub(super) type Predicate<C> = Box<dyn Fn(&C) -> bool + Send + Sync>;

/// A sequence: a whole flow, or one branch of it.
#[must_use]
pub struct Steps<C> {
    pub(super) parts: Vec<Part<C>>,
}

pub(super) enum Part<C> {
    Step(Step<C>),
    Choice(Choice<C>),
    Parallel(Vec<Steps<C>>),
    Background(Steps<C>),
    /// Reported by [`Steps::build`], so that the other methods need no `Result`.
    Mistake(&'static str),
}

pub(super) struct Step<C> {
    pub name: String,
    pub closure: Closure<C>,
    pub waits: Vec<u32>,
    pub handler: Option<Box<Step<C>>>,
}

/// Branches of which the first that applies is taken. If none does, the flow goes on after them.
#[must_use]
pub struct Choice<C> {
    pub(super) arms: Vec<(Predicate<C>, Steps<C>)>,
}

/// The wait before each further attempt at a step. There may be 100.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Backoff(Vec<Duration>);

/// Begins a sequence. A name holds letters, digits, `-`, `_` and `.`, and is unique in its flow.
pub fn start<C: Context, F>(name: impl Into<String>, step: impl Fn(C) -> F + Send + Sync + 'static) -> Steps<C>
where
    F: Future<Output = Result<C, StepError>> + Send + 'static,
{
    Steps::default().then(name, step)
}

/// Begins a [`Choice`].
pub fn when<C: Context>(applies: impl Fn(&C) -> bool + Send + Sync + 'static, steps: Steps<C>) -> Choice<C> {
    Choice { arms: Vec::new() }.when(applies, steps)
}

impl<C> Default for Steps<C> {
    /// No steps, for a sequence that begins with a choice or with branches.
    fn default() -> Self {
        Self { parts: Vec::new() }
    }
}

impl<C: Context> Steps<C> {
    pub fn then<F>(self, name: impl Into<String>, step: impl Fn(C) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<C, StepError>> + Send + 'static,
    {
        self.and(Part::Step(Step::new(name.into(), Box::new(move |context, _| step(context).boxed()))))
    }

    pub fn choice(self, choice: Choice<C>) -> Self {
        self.and(Part::Choice(choice))
    }

    /// Runs the branches at once, each as a task of its own, and goes on when all have ended.
    pub fn parallel(self, branches: impl IntoIterator<Item = Self>) -> Self {
        self.and(Part::Parallel(branches.into_iter().filter(|branch| !branch.parts.is_empty()).collect()))
    }

    /// Starts `steps` and goes on at once. The flow does not end before they have.
    pub fn background(self, steps: Self) -> Self {
        if steps.parts.is_empty() { self } else { self.and(Part::Background(steps)) }
    }

    /// Tries the last step again when it fails, each time with the context as that step first got it.
    pub fn retry(self, backoff: Backoff) -> Self {
        let millis = |wait: &Duration| u32::try_from(wait.as_nanos().div_ceil(1_000_000)).unwrap_or(u32::MAX);
        self.amend("retry must follow a step", |step| {
            let Step { waits, handler, .. } = step;
            handler.as_deref_mut().map_or(waits, |handler| &mut handler.waits).extend(backoff.0.iter().map(millis));
        })
    }

    /// Compensates once the last step has used up its attempts. The flow then fails. A `retry` after this is the handler's.
    pub fn on_failure<F>(
        self,
        name: impl Into<String>,
        handler: impl Fn(C, Failure) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<C, StepError>> + Send + 'static,
    {
        if matches!(self.parts.last(), Some(Part::Step(Step { handler: Some(_), .. }))) {
            return self.and(Part::Mistake("a step can have only one on_failure"));
        }
        let closure: Closure<C> = Box::new(move |context, failure| match failure {
            Some(failure) => handler(context, failure.clone()).boxed(),
            None => std::future::ready(Err("the failure to handle was not stored".into())).boxed(),
        });
        self.amend("on_failure must follow a step", |step| step.handler = Some(Step::new(name.into(), closure).into()))
    }

    pub fn build(self, name: &str) -> Result<Flow<C>, Error> {
        Ok(Flow { program: compile(name, self)?.into(), listeners: Vec::new(), home: Default::default() })
    }

    fn and(mut self, part: Part<C>) -> Self {
        self.parts.push(part);
        self
    }

    fn amend(mut self, mistake: &'static str, change: impl FnOnce(&mut Step<C>)) -> Self {
        let Some(Part::Step(step)) = self.parts.last_mut() else { return self.and(Part::Mistake(mistake)) };
        change(step);
        self
    }
}

impl<C> Step<C> {
    fn new(name: String, closure: Closure<C>) -> Self {
        Self { name, closure, waits: Vec::new(), handler: None }
    }
}

impl<C: Context> Choice<C> {
    pub fn when(mut self, applies: impl Fn(&C) -> bool + Send + Sync + 'static, steps: Steps<C>) -> Self {
        self.arms.push((Box::new(applies), steps));
        self
    }

    pub fn otherwise(self, steps: Steps<C>) -> Self {
        self.when(|_| true, steps)
    }
}

impl Backoff {
    pub fn fixed(retries: u8, wait: Duration) -> Self {
        Self(vec![wait; retries.into()])
    }

    /// Each wait is twice the one before.
    pub fn exponential(retries: u8, first: Duration) -> Self {
        Self(std::iter::successors(Some(first), |wait| Some(wait.saturating_mul(2))).take(retries.into()).collect())
    }
}

impl FromIterator<Duration> for Backoff {
    fn from_iter<I: IntoIterator<Item = Duration>>(waits: I) -> Self {
        Self(waits.into_iter().collect())
    }
}
