//! Whichever index a query is read by, it finds what reading every tree would find.

use std::collections::BTreeSet;
use std::sync::Arc;

use fastrand::Rng;
use flowshift_engine::state::Party;
use flowshift_engine::time::Timestamp;
use flowshift_engine::{Command, RowId, Serial, TreeId};
use flowshift_harness::models::chain;
use flowshift_runtime::Runtime;
use flowshift_runtime::query::{Column, Comparison, Condition, Found, List, Query, Test};
use flowshift_runtime::store::Store;

use crate::fixture::{Replicas, complete, tasks};
use crate::indexes::{PEOPLE, random_command};

crate::on_both_stores!(every_plan_finds_the_same_rows);

const KEYS: [&str; 3] = ["plain", "listened", "caller"];

async fn every_plan_finds_the_same_rows(store: Arc<dyn Store>) {
    let (replicas, mut rng) = (Replicas::on(store).await, Rng::with_seed(11));
    let (runtime, began) = (&replicas.both[0], replicas.both[0].now());
    let trees = fill(&replicas, &mut rng).await;
    let mut instances = BTreeSet::new();
    for tree in trees {
        let loaded = runtime.load_for(List::HistoricInstances, tree).await.unwrap();
        instances.extend(loaded.view().records(List::HistoricInstances).map(|it| tree.row(it.serial).to_string()));
    }
    // Ids lead straight to their trees, past every index.
    let by_tree = Condition::Column(Column::Instance, Test::OneOf(instances));

    let mut full_pages = 0;
    for _ in 0..250 {
        let mut query = random_query(&mut rng, began..runtime.now());
        let found = rows(runtime, &query).await;
        full_pages += usize::from(found.0.len() == query.size);
        let shown = format!("{query:?}");
        query.conditions.push(by_tree.clone());
        assert_eq!(found, rows(runtime, &query).await, "{shown}");
    }
    assert!(full_pages > 80, "only {full_pages} queries found enough to prove anything");
    runtime.audit_indexes(|fault| panic!("{fault}")).await.unwrap();
}

/// Running, finished and erased instances, with tasks whose history shows another assignee among them.
async fn fill(replicas: &Replicas, rng: &mut Rng) -> Vec<TreeId> {
    let steps = [
        r#"<userTask id="one" flowable:assignee="a"/>"#,
        r#"<userTask id="one"><extensionElements>
             <flowable:taskListener event="create" expression="${task.setAssignee('b')}"/>
           </extensionElements></userTask>"#,
        r#"<callActivity id="one" calledElement="plain"/>"#,
    ];
    let mut definitions = Vec::new();
    for (key, step) in KEYS.into_iter().zip(steps) {
        let rest = r#"<startEvent id="start"/><userTask id="two" flowable:candidateGroups="a"/>"#;
        definitions.push(replicas.deploy(key, &format!("{step}{rest}{}", chain(&["start", "one", "two"]))).await);
    }
    let mut trees = Vec::new();
    for step in 0..600 {
        replicas.world.advance(rng.i64(0..3));
        if step % 7 == 0 {
            trees.push(replicas.start(&definitions[rng.usize(..KEYS.len())]).await);
        }
        let (runtime, tree) = (&replicas.both[rng.usize(..2)], trees[rng.usize(..trees.len())]);
        let task = rng.choice(tasks(&runtime.read(tree).await.unwrap())).map(|(task, _)| task);
        let (holder, kind, party) = (Serial::ROOT, "participant".into(), Party::User(someone(rng).into()));
        let command = match (task, rng.u8(..10)) {
            (None, 0) => Command::Erase(Serial::ROOT),
            (None, 1) => Command::Erase(Serial(rng.u32(1..30))),
            (None, _) => continue,
            (_, 0) => Command::AddLink { holder, kind, party },
            (_, 1) => Command::RemoveLink { holder, kind, party },
            (Some(task), 2) => complete(task),
            (Some(task), _) => random_command(rng, task),
        };
        _ = runtime.execute(tree, command, Some(&someone(rng).into())).await;
    }
    trees
}

fn someone(rng: &mut Rng) -> &'static str {
    PEOPLE[rng.usize(..PEOPLE.len())]
}

fn random_query(rng: &mut Rng, times: std::ops::Range<Timestamp>) -> Query {
    use Comparison::{AtLeast, AtMost, Greater, Less};
    let list = [List::Tasks, List::Instances, List::HistoricTasks, List::HistoricInstances][rng.usize(..4)];
    let is_tasks = matches!(list, List::Tasks | List::HistoricTasks);
    let timed = |rng: &mut Rng| if list.is_historic() && rng.bool() { Column::Ended } else { Column::Created };
    let condition = |rng: &mut Rng| match rng.u8(..7) {
        0 | 1 if is_tasks => Condition::Column(Column::Assignee, Test::equals(someone(rng))),
        0 | 1 => Condition::Involved(someone(rng).into()),
        2 | 3 => Condition::Column(Column::DefinitionKey, Test::equals(KEYS[rng.usize(..KEYS.len())])),
        4 if list.is_historic() => Condition::Column(Column::Ended, Test::Null(rng.u8(..3) == 0)),
        4 => Condition::Column(Column::Suspended, Test::equals(false)),
        _ => {
            let time = Timestamp::from_millis(rng.i64(times.start.millis()..times.end.millis()));
            Condition::Column(timed(rng), Test::Compare([Less, AtMost, Greater, AtLeast][rng.usize(..4)], time.into()))
        }
    };
    let conditions = (0..rng.usize(1..3)).map(|_| condition(rng)).collect();
    let sort = if rng.u8(..3) == 0 { Column::Id } else { timed(rng) };
    Query { sort, descending: rng.bool(), start: rng.usize(..4), size: rng.usize(1..5), ..Query::all(list, conditions) }
}

async fn rows(runtime: &Runtime, query: &Query) -> (Vec<RowId>, u64) {
    let page = runtime.query(query).await.unwrap();
    let id = |found: &Found| match found {
        Found::Stored(loaded, serial) => loaded.snapshot.id().row(*serial),
        Found::Registered(entry) => panic!("{entry:?} is in no tree"),
    };
    (page.rows.iter().map(id).collect(), page.total)
}
