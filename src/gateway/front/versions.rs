//! Which version Flowable would start. Deployments can bypass the gateway, so an answer is good for a second only.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use flowshift_engine::Name;
use flowshift_engine::definition::{Definition, NodeKind, Trigger};
use flowshift_flowable::UpstreamError;
use flowshift_runtime::registry::{DefinitionRecord, Registry};
use parking_lot::Mutex;

use super::Front;

const GOOD_FOR: Duration = Duration::from_secs(1);
/// How long a verdict on the evidence stands. What blocks a version changes only with the registry.
const JUDGED_FOR: Duration = Duration::from_secs(10);

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Wanted {
    Latest { key: Name, tenant: Name },
    Id(Name),
}

/// A version that Flowable would start and that the engine can run.
#[derive(Clone)]
pub(super) struct Confirmed {
    pub definition: Arc<DefinitionRecord>,
    /// The shadow has enough evidence for it.
    pub is_ready: bool,
}

/// Locked while Flowable is being asked, so that it is asked once.
type Slot = Arc<tokio::sync::Mutex<Known>>;

#[derive(Default)]
struct Known {
    /// When Flowable was last asked, and what came of it.
    answer: Option<(Instant, Option<Confirmed>)>,
    judgement: Option<Judgement>,
}

struct Judgement {
    at: Instant,
    definition: Name,
    registry: Weak<Registry>,
    /// `None` if the version is blocked.
    is_ready: Option<bool>,
}

/// Holds only what is deployed, whatever clients ask for.
#[derive(Default)]
pub(super) struct Versions(Mutex<HashMap<Wanted, Slot>>);

impl Front {
    pub fn forget_versions(&self) {
        self.versions.0.lock().clear();
    }

    pub(super) async fn confirm(&self, wanted: Wanted) -> Option<Confirmed> {
        let slot = self.versions.0.lock().entry(wanted.clone()).or_default().clone();
        let arrived = Instant::now();
        let mut slot = slot.lock().await;
        if let Some((asked, answer)) = &slot.answer
            && arrived.saturating_duration_since(*asked) < GOOD_FOR
        {
            return answer.clone().filter(|_| asked.elapsed() < GOOD_FOR);
        }
        let asked = Instant::now();
        let answer = self.ask_for_version(&wanted, &mut slot.judgement).await.unwrap_or_else(|error| {
            tracing::warn!(%error, "cannot confirm a definition's version, so it starts on Flowable");
            None
        });
        slot.answer.insert((asked, answer)).1.clone()
    }

    async fn ask_for_version(
        &self,
        wanted: &Wanted,
        judged: &mut Option<Judgement>,
    ) -> Result<Option<Confirmed>, UpstreamError> {
        let runtime = &self.native.runtime;
        let definition = match wanted {
            Wanted::Id(id) => self.upstream.sync_definition(runtime, id).await?,
            // The two differ while native instances keep a version that Flowable has deleted.
            Wanted::Latest { key, tenant } => (self.upstream.sync_latest(runtime, key, tenant).await?)
                .filter(|theirs| runtime.registry().latest(key, tenant) == Some(theirs)),
        };
        let Some(definition) = definition.filter(|definition| !definition.suspended) else { return Ok(None) };
        // A JSON flow was approved with its route, and runs whatever the BPMN holds.
        if matches!(wanted, Wanted::Latest { key, tenant } if runtime.registry().stand_in(key, tenant).is_some()) {
            return Ok(Some(Confirmed { definition, is_ready: true }));
        }
        // A callee can be deployed anew too. Any new version changes the registry.
        self.upstream.sync_callees(runtime, &definition).await?;
        let registry = Arc::downgrade(&runtime.registry());
        let stands = |it: &&Judgement| {
            it.definition == definition.id && it.registry.ptr_eq(&registry) && it.at.elapsed() < JUDGED_FOR
        };
        let is_ready = match judged.as_ref().filter(stands) {
            Some(judgement) => judgement.is_ready,
            None => {
                let is_ready = match self.known_obstacles(&definition).await?.is_empty() {
                    true => Some(self.doubts(&definition).await?.is_empty()),
                    false => None,
                };
                *judged = Some(Judgement { at: Instant::now(), definition: definition.id.clone(), registry, is_ready });
                is_ready
            }
        };
        Ok(is_ready.map(|is_ready| Confirmed { definition, is_ready }))
    }

    /// What keeps a definition from running natively beside Flowable, whatever the evidence.
    pub async fn obstacles(&self, definition: &Arc<DefinitionRecord>) -> Result<Vec<String>, UpstreamError> {
        self.upstream.sync_callees(&self.native.runtime, definition).await?;
        self.known_obstacles(definition).await
    }

    async fn known_obstacles(&self, definition: &Arc<DefinitionRecord>) -> Result<Vec<String>, UpstreamError> {
        let runtime = &self.native.runtime;
        let mut obstacles = runtime.blockers(definition).await?;
        obstacles.extend(runtime.signal_ties(definition).await?.iter().map(ToString::to_string));
        Ok(obstacles)
    }

    /// Why a definition that can run natively is not yet known to run right.
    pub async fn doubts(&self, definition: &Arc<DefinitionRecord>) -> Result<Vec<String>, UpstreamError> {
        let runtime = &self.native.runtime;
        let readiness = flowshift_shadow::readiness(runtime, definition).await?;
        let mut doubts = if readiness.is_ready() { Vec::new() } else { readiness.missing };
        if runtime.registry().profile().zone.is_none()
            && uses_local_time(&runtime.model(&definition.id).await?.definition)
        {
            doubts.push(
                "its timers or due dates follow the zone of Flowable's JVM: name it with `serve --timezone`".into(),
            );
        }
        Ok(doubts)
    }
}

fn uses_local_time(model: &Definition) -> bool {
    model.nodes().any(|(_, node)| match &node.kind {
        NodeKind::UserTask(task) => task.due_date.is_some(),
        kind => matches!(kind.trigger(), Some(Trigger::Timer(_))),
    })
}
