//! The scripts that rebuild an instance row by row, where mapping its tokens would not give it back as it is.
//!
//! The first hides the stand-ins from the migration, which then only changes the definition. The second makes each
//! execution, job and subscription through Flowable's entity managers. No element is entered, so no listener runs and
//! no expression of the model is evaluated.

use std::collections::BTreeMap;

use flowshift_engine::definition::Node;
use flowshift_engine::state::{Execution, ExecutionKey, JobKey};
use flowshift_engine::state::{Subscription, SubscriptionKey, SubscriptionKind};
use flowshift_engine::time::Timestamp;
use flowshift_engine::{Serial, Tree};

use super::jobs::make_job;
use super::juel::{ENGINE, INSTANCE, Script, Text};
use super::plan::{Plan, StandIn};
use crate::convert::PARALLEL_COUNTER;

/// The variable in which the second script leaves the ids of what it made, each followed by a space.
pub const MADE_IDS: &str = "flowshift-landing-ids";

pub struct Graft {
    pub before: Script,
    pub after: Script,
    /// The rows whose counterparts [`MADE_IDS`] lists, in its order.
    pub made: Vec<Serial>,
}

/// What Flowable has of an instance before its migration.
pub struct Ground<'a> {
    /// Flowable's ids for the tasks and for the executions that stand in.
    pub ids: &'a BTreeMap<Serial, String>,
    /// The element at which each of the plan's tokens stands.
    pub stand_ins: &'a [String],
    /// Its other executions.
    pub surplus: &'a [String],
    pub earliest_timer: Timestamp,
}

impl Graft {
    pub fn of(tree: &Tree, plan: &Plan<'_>, ground: &Ground<'_>) -> Self {
        let mut after = Script::default();
        let made_ids = after.keep("ids", Text(""));
        let graft = Self { before: Script::default(), after, made: Vec::new() };
        let tokens = plan.tokens.iter().zip(ground.stand_ins);
        let tokens = tokens.map(|(token, element)| (token.execution, (&token.stand_in, element.as_str()))).collect();
        let mut writer = Writer { tree, plan, ground, tokens, made_ids, graft };
        writer.write();
        writer.graft
    }
}

struct Writer<'a> {
    tree: &'a Tree,
    plan: &'a Plan<'a>,
    ground: &'a Ground<'a>,
    /// By execution, what stands in for it and at which element.
    tokens: BTreeMap<Serial, (&'a StandIn<'a>, &'a str)>,
    made_ids: String,
    graft: Graft,
}

impl Writer<'_> {
    fn write(&mut self) {
        for id in self.ground.surplus {
            let execution = find_execution(id);
            let remove = format!("{ENGINE}.executionEntityManager.deleteExecutionAndRelatedData");
            self.graft.before.run(format_args!("{remove}({execution}, 'landed', false)"));
        }
        let (tree, model) = (self.tree, self.plan.model);
        let mut parents = vec![(self.plan.serial, INSTANCE.to_owned())];
        while let Some((parent, in_script)) = parents.pop() {
            for (serial, row) in tree.executions.find(ExecutionKey::Parent(parent)) {
                let Some(node) = row.element.as_ref().and_then(|element| model.find_node(element)) else { continue };
                parents.push((serial, self.execution(serial, row, &model[node], &in_script)));
            }
        }
        if let Some(status) = &self.plan.instance.business_status {
            self.graft.after.run(format_args!("runtimeService.updateBusinessStatus({INSTANCE}.id, {})", Text(status)));
        }
        self.graft.after.run(format_args!("{INSTANCE}.setVariableLocal('{MADE_IDS}', {})", self.made_ids));
    }

    /// Gives the expression for the execution.
    fn execution(&mut self, serial: Serial, row: &Execution, node: &Node, parent: &str) -> String {
        let execution = match self.ground.ids.get(&serial) {
            Some(id) => self.graft.after.keep(serial.0, find_execution(id)),
            None => {
                let create = format!("{ENGINE}.executionEntityManager.createChildExecution({parent})");
                let execution = self.graft.after.keep(serial.0, create);
                self.report(serial, &execution);
                execution
            }
        };
        self.graft.after.set(
            &execution,
            &[
                ("Parent", &parent),
                ("ProcessDefinitionId", &Text(&self.plan.instance.definition)),
                ("ActivityId", &Text(&node.id)),
                ("Active", &row.active),
                ("Scope", &row.scope),
                ("EventScope", &row.event_scope),
                ("MultiInstanceRoot", &row.multi_instance_root),
            ],
        );
        self.visit(serial, node, &execution);
        if row.multi_instance_root && node.activity.multi_instance.as_ref().is_some_and(|it| !it.sequential) {
            self.counter(&execution, "nrOfActiveInstances", "active");
            self.counter(&execution, "nrOfCompletedInstances", "completed");
        }
        let tree = self.tree;
        for (serial, job) in tree.jobs.find(JobKey::Execution(serial)) {
            let job = make_job(&mut self.graft.after, job, node, &execution, self.ground.earliest_timer);
            self.report(serial, &job);
        }
        for (_, subscription) in tree.subscriptions.find(SubscriptionKey::Execution(serial)) {
            self.subscription(subscription, &execution);
        }
        execution
    }

    /// Turns a stand-in's visit into one to the real element, or opens one.
    fn visit(&mut self, serial: Serial, node: &Node, execution: &str) {
        let Graft { before, after, .. } = &mut self.graft;
        let visits = format!("{ENGINE}.activityInstanceEntityManager");
        let (Some(id), Some(&(stand_in, element))) = (self.ground.ids.get(&serial), self.tokens.get(&serial)) else {
            if self.tree.activities.find(serial).next().is_some() {
                after.run(format_args!("{visits}.recordActivityStart({execution})"));
            }
            return;
        };
        if let StandIn::Task(task) = stand_in {
            let task = Text(&self.ground.ids[task]);
            let task = after.keep("row", format_args!("{ENGINE}.taskServiceConfiguration.taskService.getTask({task})"));
            let (definition, key) = (format!("{execution}.processDefinitionId"), format!("{execution}.activityId"));
            after.set(&task, &[("ProcessDefinitionId", &definition), ("TaskDefinitionKey", &key)]);
            let element = Text(element);
            after.run(format_args!(
                "{visits}.syncUserTaskExecution({execution}, {execution}.currentFlowElement, {element}, {task})"
            ));
        } else {
            let execution = find_execution(id);
            let recorded = format!("{ENGINE}.historyManager.findHistoricActivityInstance({execution}, true)");
            for visit in [recorded, format!("{visits}.findUnfinishedActivityInstance({execution})")] {
                let visit = before.keep("row", visit);
                before.set(&visit, &[("ActivityId", &Text(&node.id))]);
                node.name.iter().for_each(|name| before.set(&visit, &[("ActivityName", &Text(name))]));
            }
        }
        // A migration passes over an execution that stands at no element.
        before.set(&find_execution(id), &[("CurrentFlowElement", &"null")]);
    }

    /// A script cannot make the value of such a counter, so it makes a string with the same text and changes its type.
    fn counter(&mut self, root: &str, name: &str, counted: &str) {
        let script = &mut self.graft.after;
        script.run(format_args!("{root}.setVariableLocal('{name}', {root}.id)"));
        let variable = script.keep("row", format_args!("{root}.getVariableInstanceLocal('{name}')"));
        let kind = format!("{ENGINE}.variableTypes.getVariableType('{PARALLEL_COUNTER}')");
        script
            .set(&variable, &[("Type", &kind), ("TypeName", &Text(PARALLEL_COUNTER)), ("TextValue2", &Text(counted))]);
        script
            .run(format_args!("{ENGINE}.historyManager.recordVariableUpdate({variable}, {ENGINE}.clock.currentTime)"));
    }

    fn subscription(&mut self, row: &Subscription, execution: &str) {
        let script = &mut self.graft.after;
        let kind = if row.kind == SubscriptionKind::Message { "message" } else { "signal" };
        let create = format!(
            "{ENGINE}.eventSubscriptionServiceConfiguration.eventSubscriptionService.createEventSubscriptionBuilder()\
             .eventType('{kind}').eventName({}).activityId({}).executionId({execution}.id).processInstanceId({INSTANCE}.id)\
             .processDefinitionId({INSTANCE}.processDefinitionId).tenantId({INSTANCE}.tenantId).create()",
            Text(&row.name),
            Text(&row.element),
        );
        let subscription = script.keep("row", create);
        if row.instance_scoped {
            script.set(&subscription, &[("Configuration", &Text("processInstance"))]);
        }
        // With a count of zero, Flowable would not look for the subscription when the execution ends.
        script.set(execution, &[("EventSubscriptionCount", &format_args!("{execution}.eventSubscriptionCount + 1"))]);
    }

    fn report(&mut self, serial: Serial, entity: &str) {
        self.graft.after.keep("ids", format_args!("{}.concat({entity}.id).concat(' ')", self.made_ids));
        self.graft.made.push(serial);
    }
}

fn find_execution(id: &str) -> String {
    format!("{ENGINE}.executionEntityManager.findById({})", Text(id))
}
