//! Decides, without touching Flowable, how each token of an instance gets back to where it stands.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use flowshift_engine::definition::{Definition, ListenerEvent, Node, NodeKind, Trigger};
use flowshift_engine::state::{Instance, Job, JobKind, JobQueue, TaskKey};
use flowshift_engine::time::Timestamp;
use flowshift_engine::{Name, Serial, Tree};

use crate::Obstacle;

/// With the time for each row, longer than a landing takes.
const LANDING_MILLIS: i64 = 10_000;
const MILLIS_FOR_A_ROW: i64 = 50;

/// The models of a tree's instances, by definition id.
pub type Models = HashMap<Name, Arc<Definition>>;

pub struct Plan<'t> {
    pub serial: Serial,
    pub instance: &'t Instance,
    pub model: &'t Definition,
    /// Whether mapping each stand-in to its element gives the instance back as it is. If not, it is grafted.
    pub is_plain: bool,
    pub tokens: Vec<Token<'t>>,
}

pub struct Token<'t> {
    pub execution: Serial,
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

/// The earliest that a timer may fire on Flowable, if the landing of a tree begins `now`.
pub fn end_of_landing(tree: &Tree, now: Timestamp) -> Timestamp {
    now.plus_millis(LANDING_MILLIS + MILLIS_FOR_A_ROW * (tree.executions.len() + tree.tasks.len()) as i64)
}

impl<'t> Plan<'t> {
    /// A timer that is about to fire should do so natively first. On the last try it goes along, and fires late.
    pub fn of(tree: &'t Tree, models: &'t Models, now: Timestamp, is_last_try: bool) -> Result<Self, Obstacle> {
        if !tree.outbox.is_empty() {
            return Err(Obstacle::Busy);
        }
        let soon = (!is_last_try).then(|| end_of_landing(tree, now));
        tree.jobs.iter().try_for_each(|(serial, job)| check_job(job, tree.public_id(serial).as_str(), now, soon))?;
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
        let model = &*models[&instance.definition];
        let mut is_plain = instance.business_status.is_none() && model.root.event_sub_processes.is_empty();
        is_plain &= tree.jobs.iter().all(|(_, job)| job.instance != serial);
        let (mut tokens, mut scopes) = (Vec::new(), HashSet::new());
        for (execution, row) in tree.executions.iter().filter(|(_, row)| row.instance == serial && row.parent.is_some())
        {
            let node = row.element.as_ref().and_then(|element| model.find_node(element));
            let node = &model[node.ok_or_else(|| lost("a token at no element"))?];
            is_plain &= is_mappable(model, node);
            let task = tree.tasks.find(TaskKey::Execution(execution)).next();
            let stand_in = match (task, tree.instances.find(execution).next(), &node.kind) {
                (Some((task, _)), ..) => StandIn::Task(task),
                (_, Some((called, _)), _) => StandIn::Call(Self::of_instance(tree, models, called)?.into()),
                // Migration makes these around and beside the tokens, and makes one run of each sub-process.
                (.., NodeKind::Boundary(_)) => continue,
                (.., NodeKind::SubProcess) => {
                    is_plain &= scopes.insert(&node.id);
                    continue;
                }
                _ => StandIn::Wait,
            };
            tokens.push(Token { execution, element: &node.id, stand_in });
        }
        tokens.retain(|token| is_plain || !matches!(token.stand_in, StandIn::Wait));
        Ok(Self { serial, instance, model, is_plain, tokens })
    }
}

/// Whether a migration can put a token here without running a listener, starting a timer or making other tokens.
fn is_mappable(model: &Definition, node: &Node) -> bool {
    let has_timer = node.boundaries.iter().any(|&event| matches!(model[event].kind.trigger(), Some(Trigger::Timer(_))));
    let is_entered_quietly =
        !node.activity.asynchronous && node.listeners.iter().all(|listener| listener.event != ListenerEvent::Start);
    let follows_a_race =
        node.incoming.iter().any(|&flow| matches!(model[model[flow].source].kind, NodeKind::EventGateway));
    let fits = match &node.kind {
        NodeKind::UserTask(_) | NodeKind::CallActivity(_) | NodeKind::ReceiveTask | NodeKind::Boundary(_) => true,
        NodeKind::SubProcess => node.scope.event_sub_processes.is_empty(),
        NodeKind::ParallelGateway => is_entered_quietly,
        NodeKind::Catch(trigger) => is_entered_quietly && !follows_a_race && !matches!(trigger, Trigger::Timer(_)),
        _ => false,
    };
    fits && !has_timer && node.activity.multi_instance.is_none()
}

fn check_job(job: &Job, id: &str, now: Timestamp, soon: Option<Timestamp>) -> Result<(), Obstacle> {
    let can_be_made =
        matches!(job.kind, JobKind::Timer { .. } | JobKind::External { .. } | JobKind::Enter | JobKind::Leave);
    match job.queue {
        JobQueue::Ready => Err(Obstacle::Due(id.to_owned())),
        JobQueue::Timer if soon.is_some_and(|soon| job.due < Some(soon)) => Err(Obstacle::Due(id.to_owned())),
        _ if job.lock.as_ref().is_some_and(|lock| lock.until > now) => Err(Obstacle::Locked(id.to_owned())),
        _ if can_be_made => Ok(()),
        _ => Err(lost(&format!("the failed or suspended '{}' job {id}", job.kind.handler()))),
    }
}

fn lost(what: &str) -> Obstacle {
    Obstacle::Unrestorable(what.to_owned())
}
