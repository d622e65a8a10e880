//! Moving tokens to other activities (`AbstractDynamicStateManager`).
//!
//! Some moves make Flowable hang a token under the wrong scope, or under one that it has deleted. Those are refused.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::command::Variables;
use crate::definition::{Definition, Node, NodeIndex, NodeKind};
use crate::expr::Access;
use crate::state::{Execution, JobKind};
use crate::transition::agenda::Step;
use crate::transition::removal::Cause;
use crate::transition::token::{Reach, Role, Token};
use crate::transition::{Result, Transition, failed, unsupported};
use crate::{Name, Serial};

pub(super) struct Move {
    model: Arc<Definition>,
    targets: Vec<NodeIndex>,
    /// The sub-processes that were running before anything moved.
    running: BTreeSet<NodeIndex>,
    /// The sub-processes that the move has opened.
    opened: BTreeMap<NodeIndex, Serial>,
}

impl Move {
    /// For a migration, which closes every sub-process and opens those that it needs anew.
    pub fn from_scratch(model: Arc<Definition>) -> Self {
        Self { model, targets: Vec::new(), running: BTreeSet::new(), opened: BTreeMap::new() }
    }
}

impl Transition<'_> {
    /// One activity to many, or many to one. Flowable answers anything else with success, and does nothing.
    pub(super) fn move_activities(&mut self, instance: Serial, cancel: &[Name], start: &[Name]) -> Result {
        if cancel.len() != 1 && start.len() != 1 {
            return Ok(());
        }
        let executions = self.descendants(instance, Reach::Instance, None);
        // Tokens move together, except that each iteration of a multi-instance sub-process moves by itself.
        let mut groups: BTreeMap<Option<Serial>, Vec<Token>> = BTreeMap::new();
        for activity in cancel {
            let stands_there = |row: &Execution| row.element.as_ref() == Some(activity);
            let mut found = executions.clone();
            found.retain(|&execution| self.execution(execution).is_ok_and(stands_there));
            let Some(&oldest) = found.iter().min() else {
                return failed(format!("Active execution could not be found with activity id {activity}"));
            };
            let token = self.token(oldest)?;
            let is_repeated = |node: NodeIndex| token.model[node].activity.multi_instance.is_some();
            for execution in found {
                let row = self.execution(execution)?;
                let group = match is_repeated(token.index) {
                    true if row.multi_instance_root => Some(execution),
                    false if token.model.ancestors(token.index).any(is_repeated) => row.parent,
                    false if execution == oldest => None,
                    _ => continue,
                };
                groups.entry(group).or_default().push(token.held_by(execution));
            }
        }
        if groups.is_empty() {
            return unsupported("A change of state needs an activity to cancel");
        }
        let mut plan = self.plan_move(instance, start)?;
        groups.values().try_for_each(|tokens| self.move_tokens(&mut plan, tokens, &Variables::new()))
    }

    pub(super) fn move_execution(&mut self, execution: Serial, start: &[Name]) -> Result {
        let token = self.token(execution)?;
        let mut plan = self.plan_move(self.execution(execution)?.instance, start)?;
        let locals = self.local_variables(execution).map(|(name, value)| (name.clone(), value.clone())).collect();
        self.move_tokens(&mut plan, &[token], &locals)
    }

    fn plan_move(&self, instance: Serial, start: &[Name]) -> Result<Move> {
        if self.instance_of(instance)?.suspended {
            return unsupported("The state of a suspended instance is not changed natively: activate it first");
        }
        let (model, mut targets) = (self.model(instance)?, Vec::new());
        for id in start {
            let target = find_target(&model, id)?;
            if model[target].starts_handler() {
                return unsupported(format!(
                    "A token is not moved natively to '{id}', which starts an event sub-process"
                ));
            }
            if !targets.contains(&target) {
                targets.push(target);
            }
        }
        if targets.is_empty() {
            return unsupported("A change of state needs an activity to start");
        }
        let rows = self
            .descendants(instance, Reach::Instance, None)
            .into_iter()
            .filter_map(|serial| self.execution(serial).ok());
        let running = rows.filter(|row| row.active).filter_map(|row| model.find_node(row.element.as_ref()?)).collect();
        Ok(Move { model, targets, running, opened: BTreeMap::new() })
    }

    /// `locals` go with a token that comes back to its own activity.
    fn move_tokens(&mut self, plan: &mut Move, tokens: &[Token], locals: &Variables) -> Result {
        let model = plan.model.clone();
        let ids: Vec<&str> = plan.targets.iter().map(|&target| &*model[target].id).collect();
        let mut bases = Vec::new();
        for token in tokens {
            bases.push(self.cancel_token(plan, token, &ids.join(","))?);
        }
        let Some(&base) = bases.first() else { return Ok(()) };

        for index in plan.targets.clone() {
            let parent = self.open_scopes(plan, base, index)?;
            for _ in 0..arrivals(&model[index], tokens) {
                let execution = self.spawn(parent, &model[index].id, Role::Active)?;
                if index == tokens[0].index {
                    self.set_all(execution, Access::Local, locals)?;
                }
                self.land(&Token { execution, model: model.clone(), index })?;
            }
        }
        Ok(())
    }

    /// Removes a token with the sub-processes that it leaves, and returns the execution that remains above it.
    fn cancel_token(&mut self, plan: &Move, token: &Token, targets: &str) -> Result<Serial> {
        let parent = self.parent(token.execution)?;
        if matches!(token.kind, NodeKind::Boundary(_))
            || self.execution(token.execution)?.event_scope
            || self.execution(parent)?.multi_instance_root
        {
            return unsupported(format!("The execution at '{}' is not moved natively: move its activity", token.id));
        }
        let reason = Name::from(format!("Change activity to {targets}"));
        self.remove_below(
            token.execution,
            None,
            Cause::reason(&format!("Change parent activity to {targets}").into()),
        )?;
        self.remove(token.execution, Cause::reason(&reason))?;

        let encloses =
            |around| plan.targets.iter().any(|&target| plan.model.ancestors(target).any(|node| node == around));
        if token.parent.is_none_or(encloses) {
            return Ok(parent);
        }
        let holds = |around| plan.targets.iter().any(|&target| plan.model[target].parent == Some(around));
        let mut left = parent;
        while let Some(outer) = self.try_token(self.parent(left)?)?.filter(|outer| !holds(outer.index)) {
            left = outer.execution;
        }
        self.remove_all(left, Cause::reason(&reason))?;
        self.parent(left)
    }

    /// Opens the sub-processes between `base` and a target, without their listeners, and returns the innermost.
    pub(super) fn open_scopes(&mut self, plan: &mut Move, base: Serial, target: NodeIndex) -> Result<Serial> {
        let model = plan.model.clone();
        let around = self.try_token(base)?.map(|token| token.index);
        let between: Vec<_> = model.ancestors(target).take_while(|&node| Some(node) != around).collect();
        let is_below = around.is_none_or(|around| model.ancestors(target).any(|node| node == around));
        let is_plain = |node: &NodeIndex| {
            let nested = |&inner: &NodeIndex| !model[inner].scope.event_sub_processes.is_empty();
            matches!(model[*node].kind, NodeKind::SubProcess)
                && model[*node].activity.multi_instance.is_none()
                && !plan.running.contains(node)
                && !model[*node].scope.nodes.iter().any(nested)
        };
        if !is_below || !self.is_live(base) || !between.iter().all(is_plain) {
            return unsupported(format!(
                "A token is not moved natively from where it is into the scope of '{}'",
                model[target].id
            ));
        }
        let mut parent = base;
        for &index in between.iter().rev() {
            parent = match plan.opened.get(&index) {
                Some(&opened) => opened,
                None => {
                    let execution = self.spawn(parent, &model[index].id, Role::Scope)?;
                    self.declare_data_objects(execution, &model[index].scope)?;
                    self.open_with_boundaries(&Token { execution, model: model.clone(), index })?;
                    self.arm_event_sub_processes(execution, &model, Some(index))?;
                    *plan.opened.entry(index).or_insert(execution)
                }
            };
        }
        Ok(parent)
    }

    pub(super) fn land(&mut self, token: &Token) -> Result {
        let is_task = !(token.kind.is_event() || token.kind.is_gateway() || matches!(token.kind, NodeKind::SubProcess));
        match token.kind {
            // Entering attaches the boundary events once more, as in Flowable.
            NodeKind::CallActivity(_) => self.open_with_boundaries(token)?,
            _ if is_task && token.activity.asynchronous => return self.schedule(token, JobKind::Enter),
            _ => {}
        }
        self.plan(token.execution, Step::Continue);
        Ok(())
    }

    fn open_with_boundaries(&mut self, token: &Token) -> Result {
        self.start_activity(token.execution)?;
        let boundaries = self.attach_boundaries(token)?;
        self.arm_all(&boundaries)
    }
}

pub(super) fn find_target(model: &Definition, id: &str) -> Result<NodeIndex> {
    match model.find_node(id) {
        Some(target) => Ok(target),
        None => failed(format!("Cannot find activity '{id}' in process definition with id '{}'", model.key)),
    }
}

/// Each token that moves to a gateway arrives there. Anywhere else they arrive as one.
pub(super) fn arrivals(target: &Node, tokens: &[Token]) -> usize {
    if target.kind.is_gateway() { tokens.len() } else { 1 }
}
