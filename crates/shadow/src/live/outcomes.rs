//! What became of Flowable's instances, which only probes can see.

use flowshift_engine::Name;
use flowshift_engine::definition::{Node, NodeKind};

use crate::compare::path::surplus;
use crate::model::Catalog;
use crate::step::{InstanceState, Snapshot, Visit};

/// Hears of the instances that the shadow follows, each event once. It must not block.
pub trait Outcomes: Send + Sync {
    fn ended(&self, was_cancelled: bool);

    /// An instance has left an element at which it waited.
    fn waited(&self, element: &Name, millis: i64);
}

/// Tells what has happened between two states of a flow.
pub fn tell(outcomes: &dyn Outcomes, before: Option<&Snapshot>, after: &Snapshot, catalog: &Catalog) {
    let finished = |instance: &InstanceState| -> Vec<Visit> {
        instance.visits().iter().filter(|visit| visit.ended.is_some()).cloned().collect()
    };
    for instance in &after.instances {
        let earlier = before.and_then(|before| before.instance(&instance.id));
        if earlier.is_some_and(|earlier| earlier.ended) {
            continue;
        }
        if instance.ended {
            outcomes.ended(instance.delete_reason.is_some());
        }
        let Some(model) = catalog.get(&instance.definition) else { continue };
        let mut visits = finished(instance);
        visits.sort_by_key(|visit| visit.ended);
        for visit in surplus(&visits, &earlier.map(finished).unwrap_or_default()) {
            let node = model.deployed.find_node(&visit.element).map(|node| &model.deployed[node]);
            if let Some(ended) = visit.ended.filter(|_| node.is_some_and(waits)) {
                outcomes.waited(&visit.element, ended.millis() - visit.started.millis());
            }
        }
    }
}

fn waits(node: &Node) -> bool {
    use NodeKind::{CallActivity, Catch, ExternalTask, ReceiveTask, SubProcess, UserTask};
    matches!(node.kind, UserTask(_) | ReceiveTask | ExternalTask(_) | Catch(_) | CallActivity(_) | SubProcess)
}
