//! Decides, without touching Flowable, how each token of an instance gets back to where it stands.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use flowshift_engine::definition::{Definition, Listener, ListenerEvent, Node, NodeIndex, NodeKind, TaskEvent};
use flowshift_engine::state::{Execution, ExecutionKey, Instance, Job, JobKind, JobQueue, TaskKey};
use flowshift_engine::time::Timestamp;
use flowshift_engine::{Name, Serial, Tree};

use crate::Obstacle;

/// A timer that is due sooner than this fires natively first, so that it cannot fire on Flowable in mid-landing.
const TIMER_MARGIN_MILLIS: i64 = 10_000;

/// The models of a tree's instances, by definition id.
pub type Models = HashMap<Name, Arc<Definition>>;

pub struct Plan<'t> {
    pub serial: Serial,
    pub instance: &'t Instance,
    pub model: &'t Definition,
    pub tokens: Vec<Token<'t>>,
}

pub struct Token<'t> {
    pub element: &'t Name,
    pub stand_in: StandIn<'t>,
}

/// What holds a token's place in the landing model until the instance is migrated.
pub enum StandIn<'t> {
    /// Migration keeps the task, and runs none of its listeners.
    Task(Serial),
    /// Migration keeps the called instance.
    Call(Box<Plan<'t>>),
    /// Migration enters the element anew.
    Wait,
}

impl<'t> Plan<'t> {
    pub fn of(tree: &'t Tree, models: &'t Models, now: Timestamp) -> Result<Self, Obstacle> {
        if !tree.outbox.is_empty() {
            return Err(Obstacle::Busy);
        }
        tree.jobs.iter().try_for_each(|(serial, job)| check_job(job, tree.public_id(serial).as_str(), now))?;
        Self::of_instance(tree, models, Serial::ROOT)
    }

    /// The most tokens of any one instance.
    pub fn width(&self) -> usize {
        let called = self.tokens.iter().filter_map(|token| match &token.stand_in {
            StandIn::Call(plan) => Some(plan.width()),
            _ => None,
        });
        called.fold(self.tokens.len(), usize::max)
    }

    fn of_instance(tree: &'t Tree, models: &'t Models, serial: Serial) -> Result<Self, Obstacle> {
        let instance = tree.instances.get(serial).ok_or_else(|| lost("a stand-alone task that has changed"))?;
        if instance.business_status.is_some() {
            return Err(lost("a business status"));
        }
        let mut plan = Self { serial, instance, model: &models[&instance.definition], tokens: Vec::new() };
        plan.scope(tree, models, serial)?;
        Ok(plan)
    }

    fn scope(&mut self, tree: &'t Tree, models: &'t Models, scope: Serial) -> Result<(), Obstacle> {
        let mut entered = HashSet::new();
        for (serial, execution) in tree.executions.find(ExecutionKey::Parent(scope)) {
            let index = execution.element.as_ref().and_then(|element| self.model.find_node(element));
            let index = index.ok_or_else(|| lost("a token at no element"))?;
            let node = &self.model[index];
            let stand_in = match &node.kind {
                // Flowable makes these with the element that they belong to.
                NodeKind::Boundary(_) => continue,
                NodeKind::Start(_) if scope != self.serial => continue,
                _ if execution.multi_instance_root => multi_instance(node)?,
                NodeKind::SubProcess | NodeKind::EventSubProcess => {
                    if !entered.insert(index) {
                        return Err(lost(&format!("two runs of the sub-process '{}' at once", node.id)));
                    }
                    self.scope(tree, models, serial)?;
                    continue;
                }
                NodeKind::UserTask(_) => {
                    let task = tree.tasks.find(TaskKey::Execution(serial)).next();
                    StandIn::Task(task.ok_or_else(|| unreachable_place(node))?.0)
                }
                NodeKind::CallActivity(_) => {
                    let (called, _) = tree.instances.find(serial).next().ok_or_else(|| unreachable_place(node))?;
                    StandIn::Call(Self::of_instance(tree, models, called)?.into())
                }
                NodeKind::ReceiveTask => StandIn::Wait,
                NodeKind::Catch(_) if let Some(gateway) = self.event_gateway(node) => {
                    if entered.insert(gateway) {
                        self.enter_event_gateway(&self.model[gateway])?;
                    }
                    continue;
                }
                NodeKind::Start(_)
                | NodeKind::Catch(_)
                | NodeKind::ParallelGateway
                | NodeKind::InclusiveGateway
                | NodeKind::ExternalTask(_) => enter(node)?,
                _ => return Err(unreachable_place(node)),
            };
            self.tokens.push(Token { element: &node.id, stand_in });
        }
        Ok(())
    }

    fn event_gateway(&self, event: &Node) -> Option<NodeIndex> {
        let mut sources = event.incoming.iter().map(|&flow| self.model[flow].source);
        sources.find(|&source| matches!(self.model[source].kind, NodeKind::EventGateway))
    }

    /// The gateway is passed again, to each of its events.
    fn enter_event_gateway(&mut self, gateway: &'t Node) -> Result<(), Obstacle> {
        for flow in gateway.outgoing.iter().map(|&flow| &self.model[flow]) {
            if !gateway.listeners.is_empty() || !flow.listeners.is_empty() {
                return Err(Obstacle::Listener(gateway.id.to_string()));
            }
            enter(&self.model[flow.target])?;
        }
        self.tokens.push(Token { element: &gateway.id, stand_in: enter(gateway)? });
        Ok(())
    }
}

/// Whether an execution has a counterpart on Flowable after a landing. An iteration that has finished has none.
pub fn is_restored(tree: &Tree, execution: &Execution) -> bool {
    let parent = execution.parent.and_then(|parent| tree.executions.get(parent));
    execution.active || !parent.is_some_and(|parent| parent.multi_instance_root)
}

fn enter<'t>(node: &Node) -> Result<StandIn<'t>, Obstacle> {
    if node.listeners.iter().any(|Listener { event, .. }| *event == ListenerEvent::Start) {
        Err(Obstacle::Listener(node.id.to_string()))
    } else if node.activity.asynchronous {
        Err(lost(&format!("a token inside the asynchronous '{}'", node.id)))
    } else {
        Ok(StandIn::Wait)
    }
}

/// Its iterations are made anew, and those that had finished are deleted.
fn multi_instance<'t>(node: &Node) -> Result<StandIn<'t>, Obstacle> {
    match &node.kind {
        NodeKind::UserTask(task) if task.listeners.iter().any(|listener| listener.event != TaskEvent::Complete) => {
            Err(Obstacle::Listener(node.id.to_string()))
        }
        NodeKind::UserTask(_) => enter(node),
        _ => Err(lost(&format!("a token in the multi-instance activity '{}'", node.id))),
    }
}

fn check_job(job: &Job, id: &str, now: Timestamp) -> Result<(), Obstacle> {
    let is_soon = job.due.is_none_or(|due| due < now.plus_millis(TIMER_MARGIN_MILLIS));
    match job.kind {
        _ if job.failure.is_some() || job.queue == JobQueue::DeadLetter => Err(lost(&format!("the failed job {id}"))),
        JobKind::External { .. } if job.lock.as_ref().is_some_and(|lock| lock.until > now) => {
            Err(Obstacle::Locked(id.to_owned()))
        }
        JobKind::External { .. } => Ok(()),
        JobKind::Timer { .. } if !is_soon => Ok(()),
        _ => Err(Obstacle::Due(id.to_owned())),
    }
}

fn unreachable_place(node: &Node) -> Obstacle {
    lost(&format!("a token at '{}'", node.id))
}

fn lost(what: &str) -> Obstacle {
    Obstacle::Unrestorable(what.to_owned())
}
