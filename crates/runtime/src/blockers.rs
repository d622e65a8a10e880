//! Why a deployed definition has to stay on Flowable. This takes in the definitions around it, which one file does not show.

use std::collections::BTreeSet;
use std::sync::Arc;

use flowshift_engine::definition::Needs;

use crate::registry::DefinitionRecord;
use crate::repository::runnable;
use crate::{Error, Runtime};

impl Runtime {
    /// What keeps a definition, or one that it calls, from running natively. Empty if nothing does.
    pub async fn blockers(&self, definition: &Arc<DefinitionRecord>) -> Result<Vec<String>, Error> {
        Ok(self.call_closure(definition).await?.0)
    }

    /// The signals that tie a definition to others. A thrown signal reaches one engine only, so they cannot be split.
    pub async fn signal_ties(&self, definition: &Arc<DefinitionRecord>) -> Result<Vec<String>, Error> {
        let (_, ours) = self.call_closure(definition).await?;
        if ours.signals_thrown.is_empty() && ours.signals_caught.is_empty() {
            return Ok(Vec::new());
        }
        let mut ties = BTreeSet::new();
        for other in self.registry().definitions().filter(|other| other.tenant == definition.tenant) {
            let model = match self.model(&other.id).await {
                Err(Error::Engine(_)) => continue,
                model => model?,
            };
            let theirs = &model.needs;
            let thrown = ours.signals_thrown.intersection(&theirs.signals_caught);
            ties.extend(thrown.map(|signal| format!("it throws the signal '{signal}', which {} catches", other.key)));
            let caught = ours.signals_caught.intersection(&theirs.signals_thrown);
            ties.extend(caught.map(|signal| format!("it catches the signal '{signal}', which {} throws", other.key)));
        }
        Ok(ties.into_iter().collect())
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
