//! Idempotency keys: a receiver must see the same key when a call is repeated, and only then.

use std::collections::BTreeSet;

use flowshift_engine::command::JobCommand;
use flowshift_engine::{Command, Error};

use crate::world::{World, complete, process, start};

fn keys(world: &World) -> Vec<String> {
    world.host.calls.take().into_iter().map(|call| call.idempotency_key).collect()
}

fn payment(asynchronous: bool) -> World {
    let elements = format!(
        r#"<userTask id="approve"/><userTask id="aside"/><userTask id="later"/>
        <serviceTask id="zahlung-ä" flowable:class="Pay" flowable:async="{asynchronous}"/>
        <serviceTask id="book" flowable:class="Book"/>"#
    );
    let mut world =
        World::new(&process("main", &elements, &["start approve zahlung-ä book approve", "start aside later"]));
    world.run(&start(Vec::new()));
    world
}

#[test]
fn a_repeated_completion_repeats_its_keys_and_the_next_round_has_new_ones() {
    let mut world = payment(false);
    let approve = complete(world.tasks_at("approve")[0]);
    world.host.failing = Some("book");
    assert_eq!(world.attempt(&approve), Err(Error::Failed("the callback is down".into())));
    let first = keys(&world);

    world.host.failing = None;
    world.run(&complete(world.tasks_at("aside")[0]));
    world.run(&approve);
    assert_eq!(keys(&world), first);

    world.run(&complete(world.tasks_at("approve")[0]));
    let all: BTreeSet<_> = first.into_iter().chain(keys(&world)).collect();
    assert_eq!(all.len(), 4);
    assert!(all.iter().all(|key| key.is_ascii()));
}

#[test]
fn a_job_keeps_its_keys_through_retries_and_revival() {
    let mut world = payment(true);
    world.run(&complete(world.tasks_at("approve")[0]));
    let (job, _) = world.tree.jobs.iter().next().unwrap();
    world.host.failing = Some("book");
    for _ in 0..3 {
        world.attempt(&Command::Job(job, JobCommand::Execute)).unwrap_err();
        world.run(&Command::Job(job, JobCommand::Failed { message: "down".into() }));
    }
    world.host.failing = None;
    world.run(&Command::Job(job, JobCommand::Move));
    world.run(&Command::Job(job, JobCommand::Execute));
    let keys = keys(&world);
    assert_eq!((keys.len(), BTreeSet::from_iter(keys).len()), (8, 2));
}
