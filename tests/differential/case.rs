//! A process to walk, with what a walker has to know about it.

use std::collections::BTreeMap;

use flowshift_engine::definition::{Definition, NodeKind};
use serde_json::Value;

#[derive(Clone, Default)]
pub struct Case {
    /// Deployed one by one.
    pub files: Vec<Vec<u8>>,
    pub key: String,
    /// The values that each variable may be given. One with a single value is only ever set at a start.
    pub variables: BTreeMap<String, Vec<Value>>,
    /// The elements that wait for a trigger.
    pub triggerable: Vec<String>,
    /// The elements that a token may be moved to, by process key.
    pub activities: BTreeMap<String, Vec<String>>,
    pub topics: Vec<String>,
    pub has_parallel_loops: bool,
}

impl Case {
    /// Notes what is in the walked process, or in one that it calls.
    pub fn survey(&mut self, definition: &Definition) {
        for (_, node) in definition.nodes() {
            let id = node.id.to_string();
            match &node.kind {
                NodeKind::ReceiveTask => self.triggerable.push(id),
                NodeKind::ServiceTask(task) if task.triggerable => self.triggerable.push(id),
                NodeKind::ExternalTask(task) => self.topics.push(task.topic.source().into()),
                NodeKind::UserTask(_) | NodeKind::SubProcess | NodeKind::Catch(_) => {
                    self.activities.entry(definition.key.to_string()).or_default().push(id);
                }
                _ => {}
            }
            self.has_parallel_loops |= node.activity.multi_instance.as_ref().is_some_and(|multi| !multi.sequential);
        }
    }
}
