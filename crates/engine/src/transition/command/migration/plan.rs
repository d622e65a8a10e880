//! Decides where each token goes in a migration (`prepareChangeStateBuilders`), before anything changes.
//!
//! Flowable loses or repeats the work of tokens that share a sub-process or a multi-instance activity. Those are refused.

use std::collections::{BTreeMap, BTreeSet};

use crate::command::ActivityMapping;
use crate::definition::{Definition, Node, NodeIndex, NodeKind, Trigger};
use crate::state::{JobKey, JobKind};
use crate::transition::command::change_state::find_target;
use crate::transition::token::{Reach, Token};
use crate::transition::{Result, Transition, failed, unsupported};
use crate::value::{Map, Order, Value};
use crate::{Name, Serial};

/// Tokens that move together (`MoveExecutionEntityContainer`).
pub struct Leg {
    pub tokens: Vec<Token>,
    /// In the new definition.
    pub targets: Vec<NodeIndex>,
    pub keeps_execution: bool,
    pub keeps_locals: bool,
    pub assignee: Option<Name>,
}

impl Transition<'_> {
    pub(super) fn plan_migration(
        &self,
        instance: Serial,
        model: &Definition,
        mappings: &[ActivityMapping],
    ) -> Result<Vec<Leg>> {
        if self.instance_of(instance)?.suspended {
            return refuse("a suspended instance");
        }
        if !model.event_listeners.is_empty() || !self.model(instance)?.event_listeners.is_empty() {
            return refuse("a process with event listeners");
        }
        let mut waiting = self.movable_tokens(instance)?;
        let mut take = |id: &Name| waiting.remove(id).unwrap_or_default();
        let mapped: Vec<(_, Vec<_>)> =
            mappings.iter().map(|mapping| (mapping, mapping.from.iter().flat_map(&mut take).collect())).collect();

        let mut legs = Vec::new();
        for id in in_hash_order(waiting.keys()) {
            let tokens = waiting.remove(&id).unwrap_or_default();
            require_counterpart(&tokens[0], model)?;
            let mapping = ActivityMapping { from: Vec::new(), to: vec![id], merges: true, assignee: None };
            legs.push(self.leg(tokens, &mapping, model)?);
        }
        let (merging, others): (Vec<_>, Vec<_>) = mapped.into_iter().partition(|(mapping, _)| mapping.merges);
        for (mapping, tokens) in merging.into_iter().chain(others).filter(|(_, tokens)| !tokens.is_empty()) {
            legs.push(self.leg(tokens, mapping, model)?);
        }
        Ok(legs)
    }

    /// The execution of the sub-process that lies directly in the instance and around this one.
    pub(super) fn outermost_scope(&self, execution: Serial) -> Option<Serial> {
        self.lineage(execution).skip(1).filter(|(_, row)| row.parent.is_some()).last().map(|(scope, _)| scope)
    }

    /// By the element where they stand.
    fn movable_tokens(&self, instance: Serial) -> Result<BTreeMap<Name, Vec<Token>>> {
        let (mut tokens, mut occupied) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
        for execution in self.descendants(instance, Reach::Instance, None) {
            let token = self.token(execution)?;
            let has_children = self.has_work_left(execution)?;
            match token.kind {
                _ if token.activity.multi_instance.is_some() => {
                    return refuse(format!("the multi-instance '{}'", token.id));
                }
                NodeKind::EventSubProcess => return refuse(format!("the running event sub-process '{}'", token.id)),
                NodeKind::SubProcess if !has_children => return refuse(format!("the idle sub-process '{}'", token.id)),
                NodeKind::SubProcess | NodeKind::Boundary(_) => continue,
                _ => {}
            }
            if let Some(scope) = self.outermost_scope(execution).map(|scope| self.token(scope)).transpose()?
                && !occupied.insert(scope.index)
            {
                return refuse(format!("several tokens or event sub-processes within '{}'", scope.id));
            }
            tokens.entry(token.id.clone()).or_default().push(token);
        }
        Ok(tokens)
    }

    fn leg(&self, tokens: Vec<Token>, mapping: &ActivityMapping, model: &Definition) -> Result<Leg> {
        let first = &tokens[0];
        let mut targets = Vec::new();
        for id in &mapping.to {
            let target = find_target(model, id)?;
            require_reachable(first, target, model)?;
            if !targets.contains(&target) {
                targets.push(target);
            }
        }
        if targets.is_empty() || tokens.len() > 1 && (!mapping.merges || tokens.iter().any(|it| it.parent.is_some())) {
            return refuse(format!("this mapping of the tokens at '{}'", first.id));
        }
        let is_gentle = self.context.dialect.migrates_gently();
        let keeps_execution = matches!((&tokens[..], &mapping.to[..]), ([_], [_]))
            && (waits_alike(first, &model[targets[0]]) || is_gentle && queues_alike(first, &model[targets[0]]));
        let mut jobs = self.tree.jobs.find(JobKey::Execution(first.execution));
        if keeps_execution && jobs.any(|(_, job)| !matches!(job.kind, JobKind::External { .. })) {
            return refuse(format!("'{}' before its job has run", first.id));
        }
        if mapping.assignee.is_some() && !keeps_execution {
            return refuse("a newAssignee for a task that is not open yet");
        }
        let (keeps_locals, assignee) = (is_gentle && mapping.merges, mapping.assignee.clone());
        Ok(Leg { tokens, targets, keeps_execution, keeps_locals, assignee })
    }
}

fn refuse<T>(what: impl std::fmt::Display) -> Result<T> {
    unsupported(format!("The native engine does not migrate {what}"))
}

/// For a token that no mapping names.
fn require_counterpart(token: &Token, model: &Definition) -> Result {
    match (&token.kind, model.find_node(&token.id).map(|node| &model[node].kind)) {
        (NodeKind::CallActivity(old), Some(NodeKind::CallActivity(new)))
            if old.callee.as_literal().is_some_and(|key| new.callee.source() == key) =>
        {
            Ok(())
        }
        (NodeKind::CallActivity(_), _) => failed(format!(
            "Call activity '{}' does not call the same process in the new model. It must be mapped explicitly",
            token.id
        )),
        (_, None) => failed(format!("Migration Activity mapping missing for activity definition Id:'{}'", token.id)),
        _ => Ok(()),
    }
}

fn require_reachable(token: &Token, target: NodeIndex, model: &Definition) -> Result {
    let node = &model[target];
    let is_sole_start = |handler: &Node| handler.parent.is_none() && handler.scope.starts.len() == 1;
    let is_reachable = match (token.starts_handler(), node.starts_handler()) {
        (true, true) => {
            node.kind.trigger().is_some_and(Trigger::is_awaited)
                && node.parent.is_some_and(|handler| is_sole_start(&model[handler]))
        }
        (false, false) => node.activity.multi_instance.is_none() && !matches!(node.kind, NodeKind::Boundary(_)),
        _ => false,
    };
    if is_reachable { Ok(()) } else { refuse(format!("from '{}' to '{}'", token.id, node.id)) }
}

/// `isDirectFlowElementExecutionMigration`.
fn waits_alike(old: &Node, new: &Node) -> bool {
    let settings =
        |node: &Node| (node.id.clone(), node.name.clone(), node.activity.concurrent, node.activity.asynchronous);
    match (&old.kind, &new.kind) {
        (NodeKind::UserTask(_), NodeKind::UserTask(_))
        | (NodeKind::ReceiveTask, NodeKind::ReceiveTask)
        | (NodeKind::CallActivity(_), NodeKind::CallActivity(_)) => true,
        (NodeKind::ExternalTask(old_task), NodeKind::ExternalTask(new_task)) => {
            old_task.topic.source() == new_task.topic.source() && settings(old) == settings(new)
        }
        _ => false,
    }
}

/// `isDirectAsyncServiceTaskExecutionMigration`.
fn queues_alike(old: &Node, new: &Node) -> bool {
    let is_service = |node: &Node| node.kind.activity_type().to_ascii_lowercase().ends_with("servicetask");
    let (ours, theirs) = (&old.activity, &new.activity);
    is_service(old)
        && is_service(new)
        && (ours.asynchronous && theirs.asynchronous || ours.asynchronous_leave && theirs.asynchronous_leave)
}

/// As the keys of a `HashMap`, which is the order in which listeners then run.
fn in_hash_order<'i>(ids: impl Iterator<Item = &'i Name>) -> Vec<Name> {
    let map = Map::new(Order::Hashed, ids.map(|id| (Value::String(id.clone()), Value::Null)).collect());
    map.iter().filter_map(|(id, _)| id.as_str().map(Name::from)).collect()
}
