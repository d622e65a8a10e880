//! Brings a twin to a state of Flowable's that it did not reach by the same requests: after an outside change,
//! or for a flow that began before it could be followed.
//!
//! REST does not show enough to build the state outright. So the twin is given Flowable's variables and made to do
//! what the path shows to have been done. The result is then compared like any other, and kept only if it matches.

use flowshift_engine::command::{Completion, ExecutionCommand, TaskCommand, TaskUpdate};
use flowshift_engine::state::{Party, SubscriptionKind};
use flowshift_engine::time::Timestamp;
use flowshift_engine::value::Json;
use flowshift_engine::{Command, Name, Serial};
use flowshift_flowable::Request;
use flowshift_flowable::upstream::escape;
use http::Method;

use super::Twin;
use super::jobs::JobLog;
use super::state::Rows;
use crate::compare::fields::same_variable;
use crate::compare::first_difference;
use crate::step::{InstanceState, Snapshot, Step, TaskState, Variable};

const MAX_MOVES: usize = 1000;

impl Twin {
    /// Says whether the twin now matches the state of the step.
    pub async fn steer(&mut self, step: &Step) -> bool {
        let Some((state, root)) = step.state.as_ref().and_then(|state| Some((state, state.instances.first()?))) else {
            return false;
        };
        self.answers.prepare(step, step.exchanges.len());
        if self.tree.is_none() {
            self.start_like(root, state.at).await;
        }
        let mut jobs = JobLog::default();
        for _ in 0..MAX_MOVES {
            let Some(native) = self.snapshot(Some(state)).await else { return false };
            self.copy_data(state, &native).await;
            let Some(rows) = self.rows().await else { return false };
            let next = self.next_move(&rows, state);
            if self.follow_one(Some(state), next.as_ref().map_or(Timestamp(i64::MAX), |(at, _)| *at), &mut jobs).await {
                continue;
            }
            let Some((at, command)) = next else { break };
            self.set_clock(at);
            if self.runtime.execute(rows.tree.id(), command, None).await.is_err() {
                return false;
            }
        }
        self.answers.take_log();
        self.steered_past =
            Some(state.tasks().filter(|task| task.ended.is_some()).map(|task| task.id.clone()).collect());
        self.steered_visits = state.instances.iter().map(|it| (it.id.clone(), it.visits().len())).collect();
        self.observed = state.at;
        let native = self.snapshot(Some(state)).await;
        native.is_some_and(|mut native| first_difference(state, &mut native, &self.catalog).is_none())
    }

    async fn start_like(&mut self, root: &InstanceState, now: Timestamp) {
        let variables = root.variables.as_deref().unwrap_or_default();
        if variables.iter().any(|it| it.is_hidden() && it.decimal.is_none()) {
            return;
        }
        self.set_clock(root.visits().first().map_or(now, |visit| visit.started));
        let text = |text: &Option<Name>| text.clone().map_or(Json::Null, Json::String);
        let body = Json::from_iter([
            ("processDefinitionId", Json::String(root.definition.clone())),
            ("name", text(&root.name)),
            ("businessKey", text(&root.business_key)),
            ("variables", as_sent(variables.iter())),
        ]);
        let start = Request::new(Method::POST, "/runtime/process-instances").with_json(body.to_string());
        let answer = self.api.handle(&start).await;
        self.born(&root.id, answer.body());
    }

    /// The earliest thing that Flowable has done and the twin is waiting for.
    fn next_move(&self, rows: &Rows, state: &Snapshot) -> Option<(Timestamp, Command)> {
        let completions = state.tasks().filter(|task| task.delete_reason.is_none()).filter_map(|task| {
            let serial = self.ids.native(&task.id)?.serial;
            rows.tree.tasks.get(serial)?;
            Some((task.ended?, Command::Task(serial, TaskCommand::Complete(Completion::default()))))
        });
        let left = |instance: Serial, element: &Name| {
            self.left_at(state.instance(self.ids.flowable(rows.id(instance))?)?, rows, instance, element)
        };
        let events = rows.tree.subscriptions.iter().filter_map(|(_, it)| {
            let (name, variables) = (it.name.clone(), Vec::new());
            let event = match it.kind {
                SubscriptionKind::Message => ExecutionCommand::Message { name, variables },
                SubscriptionKind::Signal => ExecutionCommand::Signal { name, variables },
            };
            Some((left(it.instance, &it.element)?, Command::Execution(it.execution, event)))
        });
        let receiving =
            rows.tree.activities.iter().filter(|(_, it)| &*it.kind == "receiveTask").filter_map(|(_, it)| {
                let trigger = ExecutionCommand::Trigger { variables: Vec::new(), transient: Vec::new() };
                Some((left(it.instance, &it.element)?, Command::Execution(it.execution, trigger)))
            });
        completions.chain(events).chain(receiving).min_by_key(|(at, _)| *at)
    }

    async fn copy_data(&self, state: &Snapshot, native: &Snapshot) {
        for (original, twin) in state.instances.iter().filter_map(|it| Some((it, native.instance(&it.id)?))) {
            if let Some((wanted, present)) = original.variables.as_deref().zip(twin.variables.as_deref()) {
                self.copy_variables("process-instances", &original.id, wanted, present).await;
            }
            for task in twin.tasks.iter().filter(|task| task.ended.is_none()) {
                if let Some(wanted) = original.tasks.iter().find(|it| it.id == task.id && it.ended.is_none()) {
                    self.copy_task(wanted, task).await;
                    self.copy_variables("tasks", &task.id, &wanted.variables, &task.variables).await;
                }
            }
        }
    }

    async fn copy_variables(&self, collection: &str, holder: &str, wanted: &[Variable], present: &[Variable]) {
        let Some(holder) = self.ids.native(holder) else { return };
        let path = format!("/runtime/{collection}/{holder}/variables");
        let lacks = |list: &[Variable], it: &Variable| {
            !Variable::find(list, &it.name).is_some_and(|other| same_variable(it, other))
        };
        for stale in present.iter().filter(|it| lacks(wanted, it)) {
            self.api.handle(&Request::new(Method::DELETE, &format!("{path}/{}", escape(&stale.name)))).await;
        }
        let mut missing = wanted.iter().filter(|it| lacks(present, it) && !it.is_hidden()).peekable();
        if missing.peek().is_some() {
            self.api.handle(&Request::new(Method::POST, &path).with_json(as_sent(missing).to_string())).await;
        }
    }

    async fn copy_task(&self, wanted: &TaskState, present: &TaskState) {
        fn changed<T: Clone + PartialEq>(wanted: &T, present: &T) -> Option<T> {
            (wanted != present).then(|| wanted.clone())
        }
        let Some(task) = self.ids.native(&wanted.id) else { return };
        let update = TaskUpdate {
            name: changed(&wanted.name, &present.name),
            description: changed(&wanted.description, &present.description),
            category: changed(&wanted.category, &present.category),
            form_key: changed(&wanted.form_key, &present.form_key),
            assignee: changed(&wanted.assignee, &present.assignee),
            owner: changed(&wanted.owner, &present.owner),
            due: changed(&wanted.due, &present.due),
            priority: changed(&wanted.priority, &present.priority),
            ..TaskUpdate::default()
        };
        let only_in = |a: &TaskState, b: &TaskState| -> Vec<Party> {
            let users = a.candidate_users.difference(&b.candidate_users).cloned().map(Party::User);
            users.chain(a.candidate_groups.difference(&b.candidate_groups).cloned().map(Party::Group)).collect()
        };
        let (holder, kind) = (task.serial, || Name::from("candidate"));
        let mut commands = vec![Command::Task(holder, TaskCommand::Update(update))];
        commands.extend(only_in(wanted, present).into_iter().map(|party| Command::AddLink {
            holder,
            kind: kind(),
            party,
        }));
        commands.extend(only_in(present, wanted).into_iter().map(|party| Command::RemoveLink {
            holder,
            kind: kind(),
            party,
        }));
        // What cannot be copied shows in the comparison that follows.
        _ = self.runtime.execute(task.tree, Command::All(commands), None).await;
    }
}

/// The REST API takes variables in the form in which it prints them.
fn as_sent<'a>(variables: impl Iterator<Item = &'a Variable>) -> Json {
    let sent = |it: &Variable| {
        // Flowable 6 makes a decimal of a fraction that has no type.
        let (kind, value) = match it.decimal.as_ref().and_then(|digits| Json::parse(digits.as_bytes()).ok()) {
            Some(number) => (Json::Null, number),
            None => (it.kind.clone().map_or(Json::Null, Json::String), it.value.clone()),
        };
        Json::from_iter([("name", Json::String(it.name.clone())), ("type", kind), ("value", value)])
    };
    variables.map(sent).collect::<Vec<_>>().into()
}
