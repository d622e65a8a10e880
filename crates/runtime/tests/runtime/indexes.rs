//! After any sequence of commands, each index says what reading every tree would say.

use std::sync::Arc;

use flowshift_engine::command::{InstanceCommand, TaskCommand};
use flowshift_engine::state::{LinkKey, Party, Task};
use flowshift_engine::{Command, Name, RowId, Serial, Tree};
use flowshift_harness::models::chain;
use flowshift_runtime::Runtime;
use flowshift_runtime::index::{Order, Selection, Term};
use flowshift_runtime::store::Store;

use crate::fixture::{Replicas, complete, tasks};

crate::on_both_stores!(indexes_follow_random_commands);

pub const PEOPLE: [&str; 3] = ["a", "ab", "b"];

async fn indexes_follow_random_commands(store: Arc<dyn Store>) {
    let replicas = Replicas::on(store).await;
    let model = format!(
        r#"<startEvent id="start"/><userTask id="one" flowable:candidateGroups="a"/>
           <userTask id="two" flowable:candidateGroups="a,b" flowable:candidateUsers="ab"/>
           <userTask id="three" flowable:assignee="b"/>{}{}"#,
        chain(&["start", "one", "three"]),
        chain(&["start", "two"]),
    );
    let definition = replicas.deploy("inbox", &model).await;
    let mut rng = fastrand::Rng::with_seed(7);
    let mut trees = Vec::new();
    for step in 0..1200 {
        replicas.world.advance(rng.i64(0..3));
        if step % 8 == 0 {
            trees.push(replicas.start(&definition).await);
        }
        let (runtime, tree) = (&replicas.both[rng.usize(..2)], trees[rng.usize(..trees.len())]);
        if let Some((task, _)) = rng.choice(tasks(&runtime.read(tree).await.unwrap())) {
            // Many of these are refused, which must change no index either.
            _ = runtime.execute(tree, random_command(&mut rng, task), None).await;
        }
    }

    let runtime = &replicas.both[0];
    let trees = runtime.read_all(trees).await.unwrap();
    let trees: Vec<&Tree> = trees.iter().map(|snapshot| &snapshot.tree).collect();
    agrees(runtime, &trees, vec![Term::Tasks], |_, _, _| true).await;
    for name in PEOPLE {
        agrees(runtime, &trees, vec![Term::Assignee(name.into())], |_, _, task| task.assignee.as_deref() == Some(name))
            .await;
        let parties = [Party::User(name.into()), Party::Group("a".into()), Party::Group(name.into())];
        for parties in [&parties[2..], &parties[..]] {
            let is_candidate = |tree: &Tree, serial, task: &Task| {
                let mut links = tree.links.find(LinkKey::Holder(serial));
                task.assignee.is_none() && links.any(|(_, link)| parties.contains(&link.party))
            };
            agrees(runtime, &trees, parties.iter().cloned().map(Term::Candidate).collect(), is_candidate).await;
        }
    }
    let running = trees.iter().filter(|tree| !tree.is_finished()).count() as u64;
    assert_eq!(runtime.count(&Selection::of(Term::Definition(definition))).await, Ok(running));
    assert_eq!(runtime.count(&Selection::of(Term::HistoricInstances)).await, Ok(trees.len() as u64));
}

pub fn random_command(rng: &mut fastrand::Rng, task: Serial) -> Command {
    let name = Name::from(PEOPLE[rng.usize(..PEOPLE.len())]);
    let (kind, party) =
        ("candidate".into(), if rng.bool() { Party::User(name.clone()) } else { Party::Group(name.clone()) });
    match rng.u8(..20) {
        0..3 => complete(task),
        3..8 => Command::Task(task, TaskCommand::Claim { assignee: rng.bool().then_some(name) }),
        8..12 => Command::AddLink { holder: task, kind, party },
        12..16 => Command::RemoveLink { holder: task, kind, party },
        16 => Command::Instance(Serial::ROOT, InstanceCommand::Suspend),
        17 | 18 => Command::Instance(Serial::ROOT, InstanceCommand::Activate),
        _ => Command::Instance(Serial::ROOT, InstanceCommand::Delete { reason: None }),
    }
}

async fn agrees(runtime: &Runtime, trees: &[&Tree], terms: Vec<Term>, matches: impl Fn(&Tree, Serial, &Task) -> bool) {
    let rows = trees.iter().flat_map(|tree| tree.tasks.iter().map(move |(serial, task)| (*tree, serial, task)));
    let rows = rows.filter(|(tree, serial, task)| matches(tree, *serial, task));
    let mut rows: Vec<_> = rows.map(|(tree, serial, task)| (task.created, tree.id().row(serial))).collect();
    assert!(rows.len() > 5, "too few tasks to prove anything of {terms:?}");
    for (order, descending, wanted) in [(Order::Id, false, 1), (Order::Time, false, 1000), (Order::Time, true, 10)] {
        rows.sort_by_key(|(created, row)| ((order == Order::Time).then_some(*created), *row));
        let mut expected: Vec<RowId> = rows.iter().map(|(_, row)| *row).collect();
        if descending {
            expected.reverse();
        }
        let selection = Selection { terms: terms.clone(), order, descending, ..Selection::default() };
        assert_eq!(runtime.scan(&selection, wanted).take(usize::MAX).await.unwrap(), expected, "{selection:?}");
        assert_eq!(runtime.count(&selection).await, Ok(expected.len() as u64), "{selection:?}");
    }
}
