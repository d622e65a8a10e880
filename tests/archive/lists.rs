//! A list gives the same rows, in the same order and with the same total, wherever its trees are.

use flowshift_engine::state::Party;
use flowshift_engine::value::Value;
use flowshift_engine::{Dialect, RowId};
use flowshift_harness::{Database, setting};
use flowshift_runtime::Runtime;
use flowshift_runtime::query::{Candidacy, Cell, Column, Comparison, Condition, Found, List, Pattern, Query, Test};
use flowshift_runtime::query::{VariableOperation, VariableScope, VariableTest};
use flowshift_runtime::registry::{Change, Collation, Profile};

use crate::site::{AT_ONCE, Site};

const QUERIES: usize = 240;

const LISTS: [List; 5] =
    [List::HistoricInstances, List::HistoricTasks, List::HistoricActivities, List::HistoricVariables, List::Details];

#[rustfmt::skip]
const COLUMNS: [Column; 28] = {
    use Column::*;
    [
        Id, Name, Description, Category, Tenant, Type, Parent, Instance, Execution, Element, Created, Ended, Duration,
        DeleteReason, Due, BusinessKey, State, StartUser, InstanceEnded, Assignee, Owner, Priority, Local, Revision,
        Definition, DefinitionKey, DefinitionVersion, Deployment,
    ]
};

#[tokio::test]
async fn on_sqlite() {
    lists_do_not_change_when_trees_move(None, 1).await;
}

#[tokio::test]
async fn on_postgres() {
    let database = Database::postgres().await;
    lists_do_not_change_when_trees_move(Some(database.url()), 2).await;
}

#[tokio::test]
async fn on_mariadb() {
    let database = Database::mariadb().await;
    lists_do_not_change_when_trees_move(Some(database.url()), 3).await;
}

/// `ARCHIVE_SEED` picks other histories and queries.
async fn lists_do_not_change_when_trees_move(archive: Option<String>, seed: u64) {
    let offset = setting("ARCHIVE_SEED", 0) * 10;
    let (site, mut rng) = (Site::start(archive).await, fastrand::Rng::with_seed(seed + offset));
    site.fill(&mut rng, 40).await;
    // Its bytes take several rows.
    let large = serde_json::json!([{"name": "scan", "value": "x".repeat(1_200_000)}]);
    let large = site.begin(serde_json::json!({"processDefinitionKey": "quick", "variables": large})).await;
    let runtime = site.runtime().await;
    let scan = format!("history/historic-variable-instances?processInstanceId={large}");
    let scanned = site.client.get(&scan).await.expect(200).text();
    let queries = random_queries(&runtime, &mut rng).await;
    let before = answers(&runtime, &queries).await;
    assert!(before.iter().filter(|(rows, _)| rows.len() > 1).count() > QUERIES / 4);

    let stored = site.trees_in_redis().await;
    let moved = runtime.tidy(AT_ONCE).await.unwrap().archived;
    assert!(moved > 20 && moved < stored, "{moved} of {stored}");
    assert_eq!(site.trees_in_redis().await, stored - moved);
    for ((query, before), after) in queries.iter().zip(before).zip(answers(&runtime, &queries).await) {
        assert_eq!(after, before, "{query:?}");
    }
    assert!(site.client.get(&scan).await.text() == scanned && scanned.len() > 1_200_000);

    // A tree is rewritten, and one removed, on this kind of database.
    let finished = "history/historic-task-instances?processDefinitionKey=check&processFinished=true";
    let task = site.client.get(finished).await.rows()[0]["id"].as_str().unwrap().to_owned();
    for (list, id) in [("history/historic-task-instances", task), ("history/historic-process-instances", large)] {
        let total = site.total(list).await;
        site.client.delete(&format!("{list}/{id}")).await.expect(204);
        assert_eq!(site.total(list).await, total - 1);
    }
    assert_eq!(site.command("doctor").args(["--json"]).run().await.expect(0).json()["archivedTrees"], moved - 1);
}

/// Some queries each under both collations and orders of null, and a few through a tenant's view.
async fn answers(runtime: &Runtime, queries: &[Query]) -> Vec<(Vec<RowId>, u64)> {
    let (mut answers, acme) = (Vec::new(), runtime.for_tenant("acme".into()));
    let profiles = [(Collation::Linguistic, false), (Collation::Bytes, true), (Collation::Bytes, false)];
    for (queries, (collation, nulls_first)) in queries.chunks(QUERIES / 3).zip(profiles) {
        let change = |old: &Profile| Change::Profile(Profile { collation, nulls_first, ..old.clone() });
        runtime.amend(|registry| Ok(vec![change(registry.profile())])).await.unwrap();
        for (position, query) in queries.iter().enumerate() {
            let page = if position % 5 == 0 { &acme } else { runtime }.query(query).await.unwrap();
            let id = |found: &Found| match found {
                Found::Stored(loaded, serial) => loaded.snapshot.id().row(*serial),
                Found::Registered(_) => panic!("history is not registered"),
            };
            answers.push((page.rows.iter().map(id).collect(), page.total));
        }
    }
    answers
}

/// Filters are made from what some row holds, so that most of them match something.
async fn random_queries(runtime: &Runtime, rng: &mut fastrand::Rng) -> Vec<Query> {
    let mut rows = Vec::new();
    for list in LISTS {
        rows.push((list, runtime.query(&Query::all(list, Vec::new())).await.unwrap().rows));
    }
    let mut query = || {
        let (list, rows) = &rows[*rng.choice(&[0, 0, 0, 1, 1, 1, 2, 3, 4]).unwrap()];
        let Found::Stored(loaded, serial) = rng.choice(rows).unwrap() else { panic!("history is not registered") };
        let record = loaded.view().record(*list, *serial).unwrap();
        let column = |rng: &mut fastrand::Rng| {
            let columns = std::iter::repeat_with(|| *rng.choice(&COLUMNS).unwrap());
            columns.take(3).find(|column| record.cell(*column) != Cell::Null).unwrap_or(Column::Ended)
        };
        let condition = |rng: &mut fastrand::Rng| match (rng.u8(..6), column(rng)) {
            (0, _) => on_more_than_a_column(*list, rng),
            (_, column) => Condition::Column(column, test_near(record.cell(column).into_owned(), rng)),
        };
        let conditions = (0..rng.usize(..3)).map(|_| condition(rng)).collect();
        let (start, size) = (*rng.choice(&[0, 0, 3, 20]).unwrap(), *rng.choice(&[0, 5, 10, 1000]).unwrap());
        Query { sort: column(rng), descending: rng.bool(), start, size, ..Query::all(*list, conditions) }
    };
    (0..QUERIES).map(|_| query()).collect()
}

fn test_near(cell: Cell<'static>, rng: &mut fastrand::Rng) -> Test {
    use Comparison::{AtLeast, AtMost, Equal, Greater, Less, NotEqual};
    let Some(text) = cell.as_text().filter(|_| rng.u8(..8) > 0) else {
        return match *rng.choice(&[Equal, Equal, Less, AtMost, Greater, AtLeast, NotEqual]).unwrap() {
            how if cell != Cell::Null && rng.u8(..4) > 0 => Test::Compare(how, cell),
            _ => Test::Null(rng.bool()),
        };
    };
    let part: String = text.chars().take(rng.usize(..4)).collect();
    match rng.u8(..9) {
        0 => Test::Like(Pattern::new(&format!("{part}%"), false)),
        1 => Test::Like(Pattern::new(&format!("%{}", text.chars().last().unwrap_or('_')), rng.bool())),
        2 => Test::OneOf([text.into(), "a".into()].into()),
        3 => Test::NoneOf([text.into()].into()),
        4 => Test::Blank,
        _ => Test::equals(text),
    }
}

fn on_more_than_a_column(list: List, rng: &mut fastrand::Rng) -> Condition {
    match (rng.u8(..6), list) {
        (0 | 1, List::HistoricInstances | List::HistoricTasks) => {
            Condition::Involved(rng.choice(["mia", "olga", "rest-admin", "a"]).unwrap().into())
        }
        (2, List::HistoricTasks) => {
            let parties = [Party::Group("audit".into())].into();
            Condition::Candidate(Candidacy { parties, even_if_assigned: rng.bool(), or_assigned_to: None })
        }
        (2, _) => Condition::ActiveAt(["look".into()].into()),
        _ => {
            let values = [("amount", Value::Integer(7)), ("amount", "7".into()), ("amount", Value::Double(7.5))];
            let values = [&values[..], &[("amount", Value::Boolean(true)), ("clerk", "mia".into())]].concat();
            let (name, value) = rng.choice(&values).unwrap();
            let how = rng.choice([Comparison::Equal, Comparison::Equal, Comparison::NotEqual, Comparison::AtMost]);
            let name = (rng.u8(..5) > 0).then(|| (*name).into());
            let test = VariableTest::new(name, VariableOperation::Compare(how.unwrap()), value, Dialect::V7).unwrap();
            let is_variables = list == List::HistoricVariables;
            Condition::Variable(if is_variables { VariableScope::Itself } else { VariableScope::Instance }, test)
        }
    }
}
