//! Large instances, and the limits beyond them.

use flowshift_engine::command::InstanceCommand;
use flowshift_engine::state::{Row, Table, TableVisitor};
use flowshift_engine::value::Value;
use flowshift_engine::{Command, Error, Serial};

use crate::world::{World, complete, process, start};

fn signing(signers: usize) -> (World, Command) {
    let elements = r#"<userTask id="after"/>
        <userTask id="sign" flowable:assignee="${who}">
          <multiInstanceLoopCharacteristics flowable:collection="signers" flowable:elementVariable="who">
            <completionCondition>${nrOfCompletedInstances == nrOfInstances}</completionCondition>
          </multiInstanceLoopCharacteristics>
        </userTask>"#;
    let signers: Vec<Value> = (0..signers).map(|signer| format!("user{signer}").into()).collect();
    (World::new(&process("main", elements, &["start sign after"])), start(vec![("signers".into(), signers.into())]))
}

struct Writes(usize);

impl TableVisitor for Writes {
    fn visit<R: Row>(&mut self, table: &Table<R>) {
        self.0 += table.changes().count();
    }
}

#[test]
fn one_of_ten_thousand_signers_writes_no_more_than_one_of_ten() {
    let [few, many] = [10, 10_000].map(|signers| {
        let (mut world, start) = signing(signers);
        world.run(&start);
        let tasks = world.tasks_at("sign");
        world.attempt(&complete(tasks[0])).unwrap();
        let mut writes = Writes(world.tree.past.len());
        world.tree.visit(&mut writes);

        world.tree.roll_back();
        tasks.into_iter().for_each(|task| drop(world.run(&complete(task))));
        assert_eq!((world.visits("sign"), world.tasks_at("after").len()), (signers, 1));
        writes.0
    });
    assert_eq!(few, many);
}

#[test]
fn too_many_signers_are_refused() {
    let (mut world, start) = signing(10_001);
    let refusal = "The activity 'sign' asks for 10001 instances, and the limit is 10000";
    assert_eq!(world.attempt(&start), Err(Error::Failed(refusal.into())));
}

#[test]
fn a_loop_that_never_waits_is_stopped() {
    let mut world = World::new(&process("main", r#"<manualTask id="a"/><manualTask id="b"/>"#, &["start a b a"]));
    world.limits.steps = 1000;
    let refusal = "The process took 1000 steps without waiting, the last being 'b'";
    assert_eq!(world.attempt(&start(Vec::new())), Err(Error::Failed(refusal.into())));
    assert!(world.tree.executions.is_empty());
}

#[test]
fn five_thousand_nested_calls_need_no_stack() {
    let elements = r#"<exclusiveGateway id="deeper" default="stop"/><userTask id="bottom"/>
        <callActivity id="call" calledElement="main">
          <extensionElements><flowable:in sourceExpression="${depth - 1}" target="depth"/></extensionElements>
        </callActivity>
        <sequenceFlow id="stop" sourceRef="deeper" targetRef="bottom"/>
        <sequenceFlow id="go" sourceRef="deeper" targetRef="call">
          <conditionExpression>${depth > 0}</conditionExpression>
        </sequenceFlow>"#;
    let mut world = World::new(&process("main", elements, &["start deeper"]));
    world.run(&start(vec![("depth".into(), 5000.into())]));
    assert_eq!(world.tree.instances.len(), 5001);
    for ending in [
        complete(world.tasks_at("bottom")[0]),
        Command::Instance(Serial::ROOT, InstanceCommand::Delete { reason: None }),
    ] {
        world.attempt(&ending).unwrap();
        assert!(world.tree.is_finished());
        world.tree.roll_back();
    }
}
