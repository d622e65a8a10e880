//! Seeded walks through random models.

use fastrand::Rng;
use flowshift_engine::command::{ExecutionCommand, InstanceCommand, JobCommand, TaskCommand};
use flowshift_engine::state::{ExecutionKey, Row, Table, TableVisitor, TableVisitorMut, VariableKey};
use flowshift_engine::value::Value;
use flowshift_engine::{Command, Limits, Serial, Tree};

use crate::shapes::Shapes;
use crate::world::{World, complete, start};

const MODELS: u64 = 150;

#[test]
fn no_token_is_lost_and_each_join_fires_once() {
    for seed in 0..MODELS {
        let (shapes, mut rng) = (Shapes::new(seed), Rng::with_seed(seed));
        let mut world = World::new(&shapes.processes);
        world.run(&start(Vec::new()));
        while let Some(command) = rng.choice(world.work()) {
            world.tree = reloaded(&world.tree);
            world.run(&command);
            assert_sound(&world.tree, seed);
        }
        assert!(world.tree.is_finished(), "seed {seed}: tokens are stuck in {:#?}", world.tree.executions);
        assert!(world.tree.activities.is_empty(), "seed {seed}: {:#?}", world.tree.activities);
        for (task, visits) in &shapes.visits {
            assert_eq!(world.visits(task), *visits, "seed {seed}: visits to {task}");
        }
    }
}

#[test]
fn a_failed_command_changes_nothing_and_any_other_leaves_a_sound_tree() {
    let (mut failures, mut successes) = (0, 0);
    for seed in 0..MODELS {
        let mut rng = Rng::with_seed(seed);
        let mut world = World::new(&Shapes::new(seed).processes);
        world.run(&start(Vec::new()));
        for _ in 0..40 {
            // A low limit makes commands fail in mid-flight, after they have changed many rows.
            world.limits =
                if rng.bool() { Limits { steps: rng.usize(..4), ..Limits::default() } } else { Limits::default() };
            let (command, before) = (any_command(&world, &mut rng), stored(&world.tree));
            if world.attempt(&command).is_ok() {
                successes += 1;
                world.tree.commit();
                assert_sound(&world.tree, seed);
            } else {
                failures += 1;
                assert!(stored(&world.tree) == before && world.tree.past.is_empty(), "seed {seed}: {command:?}");
            }
        }
    }
    assert!(failures > 500 && successes > 500, "{failures} failures, {successes} successes");
}

/// Valid or not, and aimed at a row of any kind.
fn any_command(world: &World, rng: &mut Rng) -> Command {
    let tree = &world.tree;
    let rows = tree.executions.iter().map(|row| row.0).chain(tree.tasks.iter().map(|row| row.0));
    let rows: Vec<_> = rows.chain(tree.jobs.iter().map(|row| row.0)).collect();
    let row = rng.choice(rows).unwrap_or(Serial::ROOT);
    let standing: Vec<_> = tree.executions.iter().filter_map(|(_, row)| row.element.clone()).collect();
    let (here, anywhere) = (rng.choice(standing).unwrap_or_default(), format!("e{}", rng.u8(1..30)).into());
    match rng.u8(..16) {
        0 => complete(row),
        1 => Command::Task(row, TaskCommand::Delegate { assignee: "fozzie".into() }),
        2 => Command::Task(row, TaskCommand::Resolve),
        3 => Command::Instance(row, InstanceCommand::Suspend),
        4 => Command::Instance(row, InstanceCommand::Activate),
        5 if row != Serial::ROOT => Command::Instance(row, InstanceCommand::Delete { reason: None }),
        6 => {
            Command::Instance(Serial::ROOT, InstanceCommand::ChangeState { cancel: vec![here], start: vec![anywhere] })
        }
        7 => Command::Execution(row, ExecutionCommand::ChangeState { start: vec![anywhere] }),
        8 => Command::Execution(row, ExecutionCommand::Trigger { variables: Vec::new(), transient: Vec::new() }),
        9 => Command::Execution(Serial::ROOT, ExecutionCommand::AddIteration { activity: here, variables: Vec::new() }),
        10 => Command::Execution(row, ExecutionCommand::RemoveIteration { completed: rng.bool() }),
        11 => Command::Job(row, JobCommand::Failed { message: "down".into() }),
        12 => Command::SetVariables { holder: row, local: rng.bool(), variables: vec![("x".into(), 1.into())] },
        _ => rng.choice(world.work()).unwrap_or(complete(row)),
    }
}

/// No row outlives what it hangs on, and running counters say what counting would.
fn assert_sound(tree: &Tree, seed: u64) {
    let executions = tree.executions.iter().filter_map(|(_, row)| row.parent);
    let executions = executions
        .chain(tree.instances.iter().flat_map(|(serial, row)| [Some(serial), row.super_execution]).flatten())
        .chain(tree.tasks.iter().filter_map(|(_, row)| row.execution))
        .chain(tree.jobs.iter().map(|(_, row)| row.execution))
        .chain(tree.subscriptions.iter().map(|(_, row)| row.execution));
    let holders =
        tree.variables.iter().map(|(_, row)| row.holder()).chain(tree.links.iter().map(|(_, row)| row.holder));
    for serial in executions.chain(holders.filter(|&holder| tree.tasks.get(holder).is_none())) {
        assert!(tree.executions.get(serial).is_some(), "seed {seed}: a row hangs on the missing {serial:?}");
    }
    for (root, _) in tree.executions.iter().filter(|(_, row)| row.multi_instance_root) {
        let iterations: Vec<_> = tree.executions.find(ExecutionKey::Parent(root)).collect();
        let active = iterations.iter().filter(|(_, row)| row.active).count();
        let counter = tree.variables.find(VariableKey::Named(root, "nrOfActiveInstances".into())).next();
        // Only parallel activities have several iterations.
        if iterations.len() > 1 {
            assert_eq!(counter.map(|(_, row)| &row.value), Some(&Value::Integer(active as i32)), "seed {seed}");
        }
    }
}

/// Each table's rows, as they would be stored.
#[derive(PartialEq)]
struct Stored(Vec<Vec<u8>>);

impl TableVisitor for Stored {
    fn visit<R: Row>(&mut self, table: &Table<R>) {
        self.0.push(postcard::to_stdvec(&table.iter().collect::<Vec<_>>()).unwrap());
    }
}

impl TableVisitorMut for Stored {
    fn visit<R: Row>(&mut self, table: &mut Table<R>) {
        for (serial, row) in postcard::from_bytes::<Vec<(Serial, R)>>(&self.0.remove(0)).unwrap() {
            table.load(serial, row);
        }
    }
}

fn stored(tree: &Tree) -> (Serial, Stored) {
    let mut rows = Stored(Vec::new());
    tree.visit(&mut rows);
    (tree.next_serial(), rows)
}

fn reloaded(tree: &Tree) -> Tree {
    let (next_serial, mut rows) = stored(tree);
    let mut tree = Tree::resume(tree.id(), next_serial);
    tree.visit_mut(&mut rows);
    tree
}
