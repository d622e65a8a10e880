//! Counts what the native engine commits, and what the shadow sees Flowable do.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use flowshift_engine::state::Past;
use flowshift_engine::{Error, Name, Tree};
use flowshift_runtime::Observer;
use flowshift_runtime::calls::Host;
use flowshift_shadow::Outcomes;
use prometheus_client::encoding::{EncodeLabelSet, EncodeLabelValue, LabelValueEncoder};

use super::{Metrics, label};
use crate::gateway::Engine;
use crate::logging;

/// Further steps are counted together, so that many deployments cannot swamp Prometheus.
const MOST_STEPS: u64 = 1000;

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
pub struct StepLabels {
    engine: &'static str,
    step: Step,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Step(Name);

impl EncodeLabelValue for Step {
    fn encode(&self, encoder: &mut LabelValueEncoder<'_>) -> std::fmt::Result {
        label(&self.0).encode(encoder)
    }
}

impl Metrics {
    pub fn step(&self, engine: Engine, element: &Name, millis: i64) {
        let mut labels = StepLabels { engine: engine.name(), step: Step(element.clone()) };
        let seconds = millis as f64 / 1000.0;
        if let Some(known) = self.steps.get(&labels) {
            return known.observe(seconds);
        }
        if self.unknown_steps.fetch_add(1, Relaxed) >= MOST_STEPS {
            labels.step = Step("other".into());
        }
        self.steps.get_or_create(&labels).observe(seconds);
    }
}

impl Observer for Metrics {
    fn committed(&self, tree: &Tree) {
        logging::transition(tree);
        for _ in tree.instances.changes().filter(|change| change.before.is_none()) {
            self.instance(Engine::Light, "started");
        }
        for past in &tree.past {
            match past {
                Past::Instance { serial, ending, .. } => {
                    if tree.instances.committed(*serial).is_none() {
                        self.instance(Engine::Light, "started");
                    }
                    self.instance(Engine::Light, if ending.reason.is_some() { "cancelled" } else { "completed" });
                }
                // Only an element at which the instance waited was ever stored as open.
                Past::Activity { serial, row, ending } if tree.activities.committed(*serial).is_some() => {
                    self.step(Engine::Light, &row.element, ending.at.millis() - row.started.millis());
                }
                _ => {}
            }
        }
    }

    fn failed(&self, tree: &Tree, element: Option<&Name>, failure: &Error) {
        logging::failed_transition(tree, element, failure);
    }

    fn called_back(&self, is_alert: bool, succeeded: bool, took: Duration) {
        self.calls.attempt(if is_alert { "alert" } else { "flow" }, succeeded, took);
    }

    fn breaker_moved(&self, host: &Host, is_open: bool) {
        self.calls.breaker(&host.to_string(), is_open);
    }
}

impl Outcomes for Metrics {
    fn ended(&self, was_cancelled: bool) {
        self.instance(Engine::Flowable, if was_cancelled { "cancelled" } else { "completed" });
    }

    fn waited(&self, element: &Name, millis: i64) {
        self.step(Engine::Flowable, element, millis);
    }
}
