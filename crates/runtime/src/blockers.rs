//! Why a deployed definition has to stay on Flowable. This takes in the definitions around it, which one file does not show.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use flowshift_engine::definition::{Bound, Needs};

use crate::registry::DefinitionRecord;
use crate::repository::runnable;
use crate::{Error, Runtime};

/// A signal that one definition shares with a version of another, or of itself.
pub struct Tie {
    pub other: Arc<DefinitionRecord>,
    signal: String,
    /// Whether the other is the one that catches it.
    thrown: bool,
}

impl fmt::Display for Tie {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (ours, theirs) = if self.thrown { ("throws", "catches") } else { ("catches", "throws") };
        write!(
            f,
            "it {ours} the signal '{}', which version {} of {} {theirs}",
            self.signal, self.other.version, self.other.key
        )
    }
}

impl Runtime {
    /// What the operator has bound.
    pub fn bound(&self) -> Arc<dyn Bound + Send + Sync> {
        self.catalog().bound.clone()
    }

    /// What keeps a definition, or one that it calls, from running natively. Empty if nothing does.
    pub async fn blockers(&self, definition: &Arc<DefinitionRecord>) -> Result<Vec<String>, Error> {
        Ok(self.call_closure(definition).await?.0)
    }

    /// Whether a definition, or one that it calls, throws or catches a global signal.
    pub async fn uses_signals(&self, definition: &Arc<DefinitionRecord>) -> Result<bool, Error> {
        let (_, needs) = self.call_closure(definition).await?;
        Ok(!needs.signals_thrown.is_empty() || !needs.signals_caught.is_empty())
    }

    /// The signals that tie a definition to others. A thrown signal reaches one engine only, so they cannot be split.
    pub async fn signal_ties(&self, definition: &Arc<DefinitionRecord>) -> Result<Vec<Tie>, Error> {
        let (_, ours) = self.call_closure(definition).await?;
        let mut ties = Vec::new();
        if ours.signals_thrown.is_empty() && ours.signals_caught.is_empty() {
            return Ok(ties);
        }
        for other in self.registry().definitions().filter(|other| other.tenant == definition.tenant) {
            let model = match self.model(&other.id).await {
                Err(Error::Engine(_)) => continue,
                model => model?,
            };
            let tie = |thrown| move |signal: &String| Tie { other: other.clone(), signal: signal.clone(), thrown };
            ties.extend(ours.signals_thrown.intersection(&model.needs.signals_caught).map(tie(true)));
            ties.extend(ours.signals_caught.intersection(&model.needs.signals_thrown).map(tie(false)));
        }
        Ok(ties)
    }

    /// The blockers and the signals of a definition and of all that it calls.
    async fn call_closure(&self, root: &Arc<DefinitionRecord>) -> Result<(Vec<String>, Needs), Error> {
        let registry = self.registry();
        let (mut blockers, mut needs) = (Vec::new(), Needs::default());
        let mut seen = BTreeSet::from([root.id.clone()]);
        let mut waiting = vec![root.clone()];
        while let Some(caller) = waiting.pop() {
            let model = match self.model(&caller.id).await {
                Err(Error::Engine(unreadable)) => {
                    blockers.push(unreadable.to_string());
                    continue;
                }
                model => model?,
            };
            blockers.extend(runnable(&model).err().map(|blocked| blocked.to_string()));
            let bound = &self.catalog().bound;
            let unreachable = model.needs.hosts.iter().filter(|host| !bound.reaches(host));
            blockers.extend(
                unreachable.map(|host| format!("{} calls {host}: allow that with --allow-host {host}", caller.key)),
            );
            if model.needs.sends_mail && !bound.sends_mail() {
                blockers.push(format!("{} sends mail: name a server with --smtp", caller.key));
            }
            needs.signals_thrown.extend(model.needs.signals_thrown.iter().cloned());
            needs.signals_caught.extend(model.needs.signals_caught.iter().cloned());
            for key in &model.needs.callees {
                let Some(latest) = registry.latest(key, &caller.tenant) else {
                    blockers.push(format!("{} calls {key}, which is not deployed", caller.key));
                    continue;
                };
                let beside =
                    registry.versions(key, &caller.tenant).find(|callee| callee.deployment == caller.deployment);
                waiting.extend(
                    beside.into_iter().chain([latest]).filter(|callee| seen.insert(callee.id.clone())).cloned(),
                );
            }
        }
        Ok((blockers, needs))
    }
}
