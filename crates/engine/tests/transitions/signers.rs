//! Adding and removing a signer. Flowable has this only in Java, so there is no REST answer to compare with.

use flowshift_engine::command::ExecutionCommand;
use flowshift_engine::value::Value;
use flowshift_engine::{Command, Serial};

use crate::world::{World, complete, process, start};

fn signing(sequential: bool) -> World {
    let elements = format!(
        r#"<userTask id="after"/>
        <userTask id="sign" flowable:assignee="${{who}}">
          <multiInstanceLoopCharacteristics isSequential="{sequential}" flowable:collection="signers" flowable:elementVariable="who"/>
        </userTask>"#
    );
    let mut world = World::new(&process("main", &elements, &["start sign after"]));
    world.run(&start(vec![("signers".into(), list(&["x", "y"]))]));
    world
}

fn list(names: &[&str]) -> Value {
    names.iter().map(|&name| name.into()).collect::<Vec<Value>>().into()
}

/// The assignee of each open task, or its element if it has none.
fn open(world: &World) -> Vec<&str> {
    world.tree.tasks.iter().filter_map(|(_, task)| task.assignee.as_deref().or(task.element.as_deref())).collect()
}

fn add(variables: &[(&str, &str)]) -> Command {
    let variables = variables.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    Command::Execution(Serial::ROOT, ExecutionCommand::AddIteration { activity: "sign".into(), variables })
}

fn remove_first(world: &mut World, completed: bool) {
    let execution = world.tree.tasks.iter().find_map(|(_, task)| task.execution).unwrap();
    world.run(&Command::Execution(execution, ExecutionCommand::RemoveIteration { completed }));
}

#[test]
fn an_added_signer_is_waited_for() {
    let mut world = signing(false);
    world.run(&add(&[("who", "z")]));
    for expected in [&["x", "y", "z"][..], &["y", "z"], &["z"]] {
        assert_eq!(open(&world), expected);
        world.run(&complete(world.tasks_at("sign")[0]));
    }
    assert_eq!(open(&world), ["after"]);
}

#[test]
fn a_sequence_takes_its_added_signer_from_the_collection() {
    let mut world = signing(true);
    let variables = vec![("signers".into(), list(&["x", "y", "z"]))];
    world.run(&Command::All(vec![Command::SetVariables { holder: Serial::ROOT, local: false, variables }, add(&[])]));
    for expected in ["x", "y", "z"] {
        assert_eq!(open(&world), [expected]);
        world.run(&complete(world.tasks_at("sign")[0]));
    }
    assert_eq!(open(&world), ["after"]);
}

#[test]
fn a_sequence_whose_counter_was_set_past_its_end_ends_with_the_removed_signer() {
    for (counter, completed) in [(1, false), (1, true), (i32::MAX, false), (i32::MAX, true)] {
        let mut world = signing(true);
        let holder = world.tree.tasks.iter().find_map(|(_, task)| task.execution).unwrap();
        let variables = vec![("loopCounter".into(), counter.into())];
        world.run(&Command::SetVariables { holder, local: true, variables });
        remove_first(&mut world, completed);
        assert_eq!(open(&world), ["after"], "counter {counter}, completed {completed}");
    }
}

#[test]
fn removing_the_last_open_signer_ends_the_activity() {
    for (sequential, completed) in [(false, false), (false, true), (true, false), (true, true)] {
        let mut world = signing(sequential);
        remove_first(&mut world, true);
        assert_eq!(open(&world), ["y"]);
        remove_first(&mut world, completed);
        assert_eq!(open(&world), ["after"], "sequential {sequential}, completed {completed}");
    }
}
