//! Load, apply and commit, with two replicas racing.

use std::collections::BTreeSet;
use std::sync::Arc;

use flowshift_engine::command::TaskCommand;
use flowshift_engine::{Command, Error as EngineError, Serial, TreeId};
use flowshift_harness::models::chain;
use flowshift_runtime::store::Store;
use flowshift_runtime::{Applied, Error};
use futures_util::future::join_all;

use crate::fixture::{Replicas, complete, payment};

crate::on_both_stores!(
    fifty_siblings_all_complete_and_join_once,
    a_conflict_never_repeats_a_call,
    one_of_a_hundred_claims_wins,
    a_stale_cache_neither_answers_nor_refuses,
    an_erased_tree_leaves_nothing,
);

/// A fork into `count` user tasks, each followed by the element that `then` makes, and a join before `after`.
fn siblings(count: usize, then: fn(&str) -> String) -> String {
    let branch = |number| {
        let (task, next) = (format!("task{number}"), format!("then{number}"));
        format!(r#"<userTask id="{task}"/>{}{}"#, then(&next), chain(&["fork", &task, &next, "join"]))
    };
    let frame =
        r#"<startEvent id="start"/><parallelGateway id="fork"/><parallelGateway id="join"/><userTask id="after"/>"#;
    format!(
        "{frame}{}{}{}",
        chain(&["start", "fork"]),
        (0..count).map(branch).collect::<String>(),
        chain(&["join", "after"])
    )
}

pub fn two_tasks() -> String {
    format!(r#"<startEvent id="start"/><userTask id="a"/><userTask id="b"/>{}"#, chain(&["start", "a", "b"]))
}

/// Runs the commands at once, on the two replicas in turn.
async fn race(
    replicas: &Replicas,
    tree: TreeId,
    commands: impl Iterator<Item = Command>,
) -> Vec<Result<Applied, Error>> {
    let runs = commands.zip(replicas.both.iter().cloned().cycle());
    let runs = runs.map(|(command, runtime)| tokio::spawn(async move { runtime.execute(tree, command, None).await }));
    join_all(runs).await.into_iter().map(Result::unwrap).collect()
}

async fn complete_all_at_once(replicas: &Replicas, model: &str) {
    let tree = replicas.start(&replicas.deploy("siblings", model).await).await;
    let commands = replicas.open_tasks(tree).await.into_iter().map(|(task, _)| complete(task));
    for result in race(replicas, tree, commands).await {
        result.unwrap();
    }
    assert_eq!(replicas.open_elements(tree).await, ["after"]);
}

async fn fifty_siblings_all_complete_and_join_once(store: Arc<dyn Store>) {
    complete_all_at_once(&Replicas::on(store).await, &siblings(50, |id| format!(r#"<manualTask id="{id}"/>"#))).await;
}

async fn a_conflict_never_repeats_a_call(store: Arc<dyn Store>) {
    let replicas = Replicas::on(store).await;
    complete_all_at_once(&replicas, &siblings(20, payment)).await;
    let calls = replicas.world.calls.lock();
    assert_eq!((calls.len(), calls.iter().collect::<BTreeSet<_>>().len()), (20, 20));
}

async fn one_of_a_hundred_claims_wins(store: Arc<dyn Store>) {
    let replicas = Replicas::on(store).await;
    let tree = replicas.start(&replicas.deploy("claims", &two_tasks()).await).await;
    let (task, _) = replicas.open_tasks(tree).await[0];
    let claims =
        (0..100).map(|user| Command::Task(task, TaskCommand::Claim { assignee: Some(user.to_string().into()) }));
    let results = race(&replicas, tree, claims).await;
    let refused =
        results.iter().filter(|result| matches!(result, Err(Error::Engine(EngineError::AlreadyClaimed { .. }))));
    assert_eq!((results.iter().flatten().count(), refused.count()), (1, 99));
}

async fn a_stale_cache_neither_answers_nor_refuses(store: Arc<dyn Store>) {
    let replicas = Replicas::on(store).await;
    let [first, second] = &replicas.both;
    let tree = replicas.start(&replicas.deploy("stale", &two_tasks()).await).await;
    let (a, _) = replicas.open_tasks(tree).await[0];
    second.execute(tree, complete(a), None).await.unwrap();
    let (b, _) = replicas.open_tasks(tree).await[0];

    // The first replica's cache has never seen `b`, and the second's is about to miss the end.
    first.execute(tree, complete(b), None).await.unwrap();
    assert!(second.read(tree).await.unwrap().is_finished());
    assert!(matches!(second.execute(tree, complete(b), None).await, Err(Error::Engine(EngineError::NotFound(_)))));
}

async fn an_erased_tree_leaves_nothing(store: Arc<dyn Store>) {
    use flowshift_runtime::index::{Selection, Term};
    let replicas = Replicas::on(store).await;
    let runtime = &replicas.both[0];
    let tree = replicas.start(&replicas.deploy("brief", r#"<startEvent id="start"/>"#).await).await;
    let history = Selection::of(Term::HistoricInstances);
    assert_eq!(runtime.count(&history).await, Ok(1));
    runtime.execute(tree, Command::Erase(Serial::ROOT), None).await.unwrap();
    assert_eq!((runtime.count(&history).await, runtime.read(tree).await.unwrap().exists()), (Ok(0), false));
}
