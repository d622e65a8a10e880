//! Every filter and sort of every list, alone and in random company, with values taken from the rows.

use std::collections::BTreeSet;

use fastrand::Rng;
use flowshift_flowable::Service;
use flowshift_flowable::list::filters::{self, Filter, Rule};
use flowshift_flowable::list::{List, sort_names};
use flowshift_flowable::route::{ENDPOINTS, Resource};
use flowshift_harness::{encode, setting};
use flowshift_runtime::query::{Cell, Column, Found, Query};
use serde_json::{Map, Value, json};

use crate::pair::{Pair, Sent};
use crate::world;

on_both_versions!(all_filters_and_sorts_agree);

/// `REST_QUERIES` is the number of random queries for each list, and `REST_SEED` seeds them.
async fn all_filters_and_sorts_agree(pair: &mut Pair) {
    let mut rng = Rng::with_seed(setting("REST_SEED", 1));
    world::populate(pair).await;
    for endpoint in ENDPOINTS {
        let (Resource::Collection(list) | Resource::Query(list)) = endpoint.resource else { continue };
        // Details are kept only at the history level `full`, and have a test of their own.
        if list == List::Details {
            continue;
        }
        let prefix = if endpoint.service() == Service::ExternalJobs { "external/" } else { "" };
        let asker = Asker {
            list,
            path: format!("{prefix}{}", endpoint.template),
            posted: endpoint.resource == Resource::Query(list),
        };
        asker.ask(pair, Map::new()).await;
        // Flowable's SQL fails for these two: one names a missing column, the other a table of case management.
        let works = |name: &str| name != "parentCaseInstanceId" && (list, name) != (List::DeadLetterJobs, "retries");
        for sort in sort_names(list, flowshift_engine::Dialect::V7).filter(|sort| works(sort)) {
            let order = if rng.bool() { "asc" } else { "desc" };
            asker.ask(pair, Map::from_iter([("sort".into(), sort.into()), ("order".into(), order.into())])).await;
        }

        let mut choices = Vec::new();
        for filter in filters::of(list) {
            let Some(name) = (if asker.posted { filter.field } else { filter.param }).filter(|name| works(name)) else {
                continue;
            };
            let values = values_for(pair, list, filter, &mut rng).await;
            for value in &values {
                asker.ask(pair, Map::from_iter([(name.to_owned(), value.clone())])).await;
            }
            choices.extend(values.into_iter().map(|value| (name.to_owned(), value)));
        }
        for _ in 0..setting("REST_QUERIES", 8) {
            let count = rng.usize(2..=3);
            asker.ask(pair, rng.choose_multiple(choices.iter().cloned(), count).into_iter().collect()).await;
        }
    }
}

struct Asker {
    list: List,
    path: String,
    posted: bool,
}

impl Asker {
    /// Only Flowable, which other tests share, is told to keep to this test's rows.
    async fn ask(&self, pair: &mut Pair, mut filters: Map<String, Value>) {
        let mut to_flowable = filters.clone();
        let scope = match self.list {
            List::Variables | List::HistoricVariables => "variableNameLike",
            List::Users => "lastNameLike",
            List::Groups => "nameLike",
            List::Subscriptions => "tenantId",
            _ => "tenantIdLike",
        };
        let own = if scope == "tenantId" { "$-one" } else { "$%" };
        if !filters.get(scope).is_some_and(|value| value.as_str().unwrap().contains(&pair.own)) {
            to_flowable.insert(scope.into(), own.into());
            if scope != "tenantIdLike" || filters.contains_key(scope) || self.list.is_registered() {
                filters = to_flowable.clone();
            }
        }
        pair.send_each(&self.request(to_flowable), &self.request(filters)).await;
    }

    fn request(&self, filters: Map<String, Value>) -> Sent {
        if self.posted {
            return Sent::new("POST", &format!("{}?size=999", self.path)).json(Value::from(filters));
        }
        fn text(value: &Value) -> String {
            match value {
                Value::String(text) => encode(text).replace("%24", "$").replace("%3A", ":"),
                Value::Array(items) => items.iter().map(text).collect::<Vec<_>>().join(","),
                other => other.to_string(),
            }
        }
        let query: String = filters.iter().map(|(name, value)| format!("&{name}={}", text(value))).collect();
        Sent::new("GET", &format!("{}?size=999{query}", self.path))
    }
}

async fn values_for(pair: &Pair, list: List, filter: &Filter, rng: &mut Rng) -> Vec<Value> {
    let mut held = async |list, column| rng.choose_multiple(column_values(pair, list, column).await, 2);
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    match filter.rule {
        Rule::Is(column) | Rule::IsNot(column) | Rule::Number(column, _) => held(list, column).await,
        Rule::Like(column) => held(list, column).await.iter().map(|value| like(&text(value)).into()).collect(),
        Rule::LikeIgnoringCase(column) => {
            held(list, column).await.iter().map(|value| like(&text(value).to_uppercase()).into()).collect()
        }
        Rule::OneOf(column, _) | Rule::NoneOf(column, _) => vec![held(list, column).await.into(), json!([])],
        Rule::Time(Column::Due, _) => vec![json!("2030-01-02T08:00:00Z"), json!("2091-05-06T07:08:09Z")],
        Rule::Time(..) => vec![json!("2001-01-01T00:00:00Z"), json!("2101-01-01T00:00:00Z")],
        Rule::DelegationState => vec![json!("pending"), json!("resolved"), json!("PENDING")],
        Rule::Involved | Rule::CandidateUser | Rule::CandidateOrAssigned => {
            vec![json!("$-ann"), json!("$-bob"), json!("$-cy")]
        }
        Rule::CandidateGroup => vec![json!("$-a"), json!("$-b")],
        Rule::CandidateGroups => vec![json!(["$-a", "$-b"]), json!([])],
        Rule::ActiveAt => vec![json!("review"), json!("late")],
        Rule::ActiveAtAny => vec![json!(["work", "risky"])],
        Rule::Subscribed(_) => vec![json!("$-paid"), json!("$-go")],
        Rule::Calls => held(List::HistoricActivities, Column::CalledInstance).await,
        Rule::IncludeNamedVariables => vec![json!(["$n", "$text"]), json!([])],
        Rule::Variables(..) => (0..25).map(|_| json!([variable_filter(rng)])).collect(),
        Rule::Missing(_) => Vec::new(),
        _ => vec![json!(true), json!(false)],
    }
}

/// What the native rows hold in a column, or else a value that none holds.
async fn column_values(pair: &Pair, list: List, column: Column) -> Vec<Value> {
    let (runtime, mut values) = (pair.api.runtime(), BTreeSet::new());
    let registry = runtime.registry();
    for found in runtime.query(&Query::all(list, Vec::new())).await.unwrap().rows {
        let cell = match &found {
            Found::Stored(loaded, serial) => loaded.view().record(list, *serial).unwrap().cell(column),
            Found::Registered(entry) => entry.cell(column, &registry),
        };
        match cell {
            Cell::Number(number) => values.insert(number.to_string()),
            _ => cell.as_text().is_some_and(|text| values.insert(json!(text).to_string())),
        };
    }
    let absent = match column {
        Column::Member if list == List::Users => "$-a",
        Column::Member => "$-bob",
        _ => "7",
    };
    let values: Vec<Value> = values.iter().map(|json| serde_json::from_str(json).unwrap()).collect();
    // An id that only one side knows, and the text of an exception, cannot be asked of both.
    let comparable =
        |value: &Value| value.as_str().is_none_or(|text| pair.is_shared(text) && !text.contains("expression"));
    let values: Vec<Value> = values.into_iter().filter(comparable).collect();
    if values.is_empty() { vec![absent.into()] } else { values }
}

/// A pattern that the text and perhaps others match.
fn like(text: &str) -> String {
    if text.len() > 35 { text.to_owned() } else { format!("{}_%", &text[..text.len().saturating_sub(2)]) }
}

fn variable_filter(rng: &mut Rng) -> Value {
    let values = [
        ("$n", json!(1), None),
        ("$n", json!(2), None),
        ("$n", json!(3), Some("integer")),
        ("$n", json!(1), Some("long")),
        ("$n", json!("1"), None),
        ("$long", json!(1), Some("long")),
        ("$real", json!(1.5), None),
        ("$real", json!(1.5), Some("double")),
        ("$text", json!("abc"), None),
        ("$text", json!("_bc"), None),
        ("$text", json!("local"), None),
        ("$text", json!(1), None),
        ("$flag", json!(true), None),
        ("$none", json!("x"), None),
        ("$none", json!(null), None),
        ("$day", json!("2030-01-02T08:00:00Z"), Some("date")),
        ("$text", json!({"a": 1}), None),
    ];
    let operations = "equals equals equals notEquals equalsIgnoreCase notEqualsIgnoreCase like likeIgnoreCase greaterThan \
        greaterThanOrEquals lessThan lessThanOrEquals near";
    let (name, value, kind) = rng.choice(values).unwrap();
    let operation = rng.choice(operations.split(' ').collect::<Vec<_>>());
    json!({"name": (rng.u8(..8) > 0).then_some(name), "value": value, "type": kind, "operation": operation})
}
