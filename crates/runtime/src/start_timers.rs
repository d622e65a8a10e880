//! Timer start events. Flowable fires those of its own deployments until it is retired; the rest fire here.
//!
//! A timer's first firing follows from its deployment, so only progress is stored. Each firing starts a tree whose id
//! follows from its due time, so it happens once however many workers try, and whenever they crash.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use flowshift_engine::command::Start;
use flowshift_engine::definition::{Node, Timer, Trigger};
use flowshift_engine::expr::Expression;
use flowshift_engine::time::{Calendar, Firing, Timestamp};
use flowshift_engine::value::Value;
use flowshift_engine::{Command, Error as EngineError, Name, RowId, TreeId};
use serde::{Deserialize, Serialize};

use crate::registry::{DefinitionRecord, Registry};
use crate::{Error, Runtime, codec, stable_hash};

const PROGRESS: &str = "start-timers";
const ATTEMPTS: i32 = 3;
const RETRY_WAIT_MILLIS: i64 = 10_000;
/// How long one worker has for a firing before another may try.
const CLAIM: Duration = Duration::from_secs(60);

#[derive(Clone, Debug)]
pub struct StartTimer {
    pub definition: Arc<DefinitionRecord>,
    pub element: Name,
    pub next: NextStart,
    cycle: Cycle,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NextStart {
    pub due: Timestamp,
    /// When it was due before any attempt failed.
    scheduled: Timestamp,
    /// How many firings came before. One that is moved forward leaves the next due at the same time.
    earlier: u32,
    pub repeat: Option<String>,
    /// At zero it is a dead letter.
    pub retries: i32,
    pub failure: Option<String>,
}

#[derive(Clone, Debug)]
struct Cycle {
    declared: String,
    end: Option<Timestamp>,
}

impl StartTimer {
    /// The id of the job, which is new for each firing.
    pub fn id(&self) -> String {
        self.tree(0).row(flowshift_engine::Serial::MAX).to_string()
    }

    fn field(&self) -> String {
        field(&self.definition, &self.element)
    }

    fn tree(&self, tenant: u16) -> TreeId {
        TreeId::new(self.next.scheduled.millis(), tenant, stable_hash(&self.field()).wrapping_add(self.next.earlier))
    }
}

impl From<Firing> for NextStart {
    fn from(Firing { due, repeat }: Firing) -> Self {
        Self { due, scheduled: due, earlier: 0, repeat, retries: ATTEMPTS, failure: None }
    }
}

impl Runtime {
    /// The start timers that will fire here.
    pub async fn start_timers(&self) -> Result<Vec<StartTimer>, Error> {
        let registry = self.registry();
        let ours = registry.all_latest().filter(|definition| definition.has_start_timer);
        let ours: Vec<_> =
            ours.filter_map(|definition| Some((definition, ours_since(&registry, definition)?))).collect();
        if ours.is_empty() {
            return Ok(Vec::new());
        }
        let progress: HashMap<_, _> = self.store().get_all(PROGRESS).await?.into_iter().collect();
        let mut timers = Vec::new();
        for (definition, (deployed, since)) in ours {
            let model = self.model(&definition.id).await?.definition.clone();
            for (node, timer) in model.root.starts.iter().filter_map(|start| timer_of(&model[*start])) {
                // A timer that cannot be scheduled has blocked its definition.
                let Ok((cycle, first)) = schedule(&registry, timer, deployed) else { continue };
                let next = match progress.get(field(definition, &node.id).as_bytes()) {
                    Some(stored) => codec::decode(stored, "the progress of a start timer")?,
                    None => cycle.first_after(&registry, first, since)?.map(NextStart::from),
                };
                timers.extend(next.map(|next| StartTimer {
                    definition: definition.clone(),
                    element: node.id.clone(),
                    next,
                    cycle,
                }));
            }
        }
        Ok(timers)
    }

    /// Starts the instance now, due or not, and schedules the next. A failure is counted, and then returned.
    pub async fn fire_start_timer(&self, timer: &StartTimer) -> Result<(), Error> {
        let StartTimer { definition, next, .. } = timer;
        if !self.store().claim(&format!("start:{}:{}", timer.id(), next.due.millis()), CLAIM).await? {
            return Err(Error::Busy);
        }
        let (tenant, event) = (definition.tenant.clone(), Some(timer.element.clone()));
        let tree = timer.tree(self.tenant_number(&tenant).await?);
        let start = Command::Start(Start { definition: definition.id.clone(), tenant, event, ..Start::default() });
        // Flowable lets the firings of a suspended definition pass.
        let is_settled = definition.suspended || self.read(tree).await?.exists();
        let started = if is_settled { Ok(None) } else { self.create_once(tree, start, None).await };
        match &started {
            Ok(_) => {
                let following =
                    timer.cycle.after(&self.registry(), next.repeat.as_deref(), self.now().plus_millis(1))?;
                let following = following.map(|firing| NextStart { earlier: next.earlier + 1, ..firing.into() });
                self.store_progress(timer, following).await?;
            }
            Err(Error::Engine(failure)) => {
                let (due, retries) = (self.now().plus_millis(RETRY_WAIT_MILLIS), (next.retries - 1).max(0));
                self.store_progress(
                    timer,
                    Some(NextStart { due, retries, failure: Some(failure.to_string()), ..next.clone() }),
                )
                .await?;
            }
            Err(_) => {}
        }
        started.map(drop)
    }

    pub async fn delete_start_timer(&self, timer: &StartTimer) -> Result<(), Error> {
        self.store_progress(timer, None).await
    }

    pub(crate) async fn fire_due_start_timers(&self) -> Result<(), Error> {
        for timer in
            self.start_timers().await?.iter().filter(|timer| timer.next.retries > 0 && timer.next.due <= self.now())
        {
            match self.fire_start_timer(timer).await {
                Ok(()) | Err(Error::Busy) => {}
                Err(error) => {
                    tracing::warn!(definition = &*timer.definition.id, element = &*timer.element, %error, "a start timer failed");
                }
            }
        }
        Ok(())
    }

    async fn store_progress(&self, timer: &StartTimer, next: Option<NextStart>) -> Result<(), Error> {
        Ok(self.store().put(PROGRESS, &[(timer.field().into(), codec::encode(&next))]).await?)
    }
}

impl Cycle {
    fn after(&self, registry: &Registry, repeat: Option<&str>, now: Timestamp) -> Result<Option<Firing>, EngineError> {
        repeat.map_or(Ok(None), |repeat| calendar(registry, now).next_firing(repeat, &self.declared, self.end))
    }

    /// Passes over the firings that were Flowable's.
    fn first_after(
        &self,
        registry: &Registry,
        first: Firing,
        since: Option<Timestamp>,
    ) -> Result<Option<Firing>, EngineError> {
        let is_counted = self.declared.strip_prefix('R').is_some_and(|rest| !rest.starts_with('/'));
        let mut next = Some(first);
        while let Some((firing, since)) = next.as_ref().zip(since).filter(|(firing, since)| firing.due <= *since) {
            let now = if is_counted { firing.due } else { since };
            next = self.after(registry, firing.repeat.as_deref(), now.plus_millis(1))?;
        }
        Ok(next)
    }
}

/// When a definition was deployed and, if that was on Flowable, when Flowable was retired.
fn ours_since(registry: &Registry, definition: &DefinitionRecord) -> Option<(Timestamp, Option<Timestamp>)> {
    let deployed = registry.deployment(&definition.deployment)?.time;
    match RowId::parse(&definition.deployment) {
        Some(_) => Some((deployed, None)),
        None => Some((deployed, Some(registry.retired()?))),
    }
}

fn timer_of(node: &Node) -> Option<(&Node, &Timer)> {
    match node.kind.trigger()? {
        Trigger::Timer(timer) => Some((node, timer)),
        _ => None,
    }
}

fn schedule(registry: &Registry, timer: &Timer, deployed: Timestamp) -> Result<(Cycle, Firing), EngineError> {
    let literal = |expression: &Expression| {
        let text = expression.as_literal().ok_or_else(|| EngineError::Unsupported("a computed start timer".into()))?;
        Ok::<_, EngineError>(Value::from(text))
    };
    let calendar = calendar(registry, deployed);
    let end = timer.end_date.as_ref().map(|end| calendar.end_date(&literal(end)?)).transpose()?;
    let first = calendar.first_firing(timer.kind, &literal(&timer.value)?, true)?;
    Ok((Cycle { declared: timer.value.source().to_owned(), end }, first))
}

fn calendar(registry: &Registry, now: Timestamp) -> Calendar<'_> {
    Calendar { now, zone: registry.zone(), dialect: registry.profile().dialect }
}

fn field(definition: &DefinitionRecord, element: &str) -> String {
    format!("{}/{element}", definition.id)
}
