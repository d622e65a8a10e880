//! Each parser that reads what users bring, with inputs to start from. `fuzz/` uses this module too.
//!
//! A target may refuse its input. It must not panic, overflow the stack, or take time or memory out of proportion.

#[path = "../../expressions/scope.rs"]
#[expect(dead_code, reason = "the tests of expressions use the rest")]
mod scope;
mod seeds;

use flowshift_engine::Dialect;
use flowshift_engine::definition::{self, NothingBound, TimerKind};
use flowshift_engine::expr::Expression;
use flowshift_engine::time::{Calendar, DatePattern, TimeZone, Timestamp};
use flowshift_engine::value::{Decimal, Fractions, Json, Value};
use flowshift_engine::{Limits, java, script};
use flowshift_replay::{Filter, Inputs, Models, replay};
use flowshift_shadow::Trial;

use self::scope::Instance;

pub struct Target {
    pub name: &'static str,
    pub read: fn(&[u8]),
    pub seeds: fn() -> Vec<Vec<u8>>,
}

pub static TARGETS: [Target; 8] = [
    Target { name: "expression", read: expression, seeds: seeds::expressions },
    Target { name: "script", read: script, seeds: seeds::scripts },
    Target { name: "json", read: json, seeds: seeds::json },
    Target { name: "time", read: time, seeds: seeds::times },
    Target { name: "bpmn", read: bpmn, seeds: seeds::models },
    Target { name: "flow", read: flow, seeds: seeds::flows },
    Target { name: "java", read: java_stream, seeds: seeds::java_streams },
    Target { name: "traffic", read: traffic, seeds: seeds::traffic },
];

const NOW: Timestamp = Timestamp(1_901_234_567_890);

fn instance() -> Instance {
    let document = Json::parse(br#"{"a":[1,2.50,"x",null],"b":{"c":true}}"#).unwrap();
    Instance::with([
        ("n", Value::Integer(7)),
        ("big", Value::Long(i64::MIN)),
        ("x", Value::Double(0.1)),
        ("sum", "100.00".parse::<Decimal>().unwrap().into()),
        ("text", "naïve 😀".into()),
        ("day", Value::Date(NOW)),
        ("list", vec![Value::Integer(1), "two".into()].into()),
        ("map", document.to_untyped(Fractions::Double).unwrap()),
        ("json", document.into()),
    ])
}

fn expression(input: &[u8]) {
    let source = String::from_utf8_lossy(input);
    if let Ok(expression) = Expression::parse(&source) {
        expression.inspect(false);
        _ = expression.evaluate(&mut instance());
        _ = expression.assign(&mut instance(), Value::Null);
    }
    if let Ok(expression) = Expression::exact_template(&source, Limits::default()) {
        _ = expression.evaluate(&mut instance());
    }
}

/// A script with a loop may rightly run until its time is up.
fn script(input: &[u8]) {
    let source = String::from_utf8_lossy(input);
    if script::check(&source).is_ok() && !source.contains("while") && !source.contains("for") {
        _ = script::run(&source, &mut instance(), true);
    }
}

fn json(input: &[u8]) {
    let Ok(json) = Json::parse(input) else { return };
    // Only the syntax is asked of serde_json, whose tree has limits and reserved keys.
    if let Err(error) = serde_json::from_str::<serde::de::IgnoredAny>(&json.to_string()) {
        panic!("{json} is not JSON: {error}");
    }
    assert_eq!(Json::parse(json.to_string().as_bytes()).map(|again| again.to_string()), Ok(json.to_string()));
    json.normalized().to_string();
    for fractions in [Fractions::Double, Fractions::Decimal] {
        _ = json.to_untyped(fractions);
    }
}

fn time(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let (value, zone) = (Value::from(&*text), &TimeZone::get("America/Sao_Paulo").unwrap());
    for dialect in ["6.8", "7.2"].map(|version| Dialect::nearest(version).unwrap()) {
        let calendar = Calendar { now: NOW, zone, dialect };
        for kind in [TimerKind::Date, TimerKind::Duration, TimerKind::Cycle] {
            if let Some(repeat) = calendar.first_firing(kind, &value, true).ok().and_then(|firing| firing.repeat) {
                _ = calendar.next_firing(&repeat, &text, None);
            }
        }
        _ = (calendar.end_date(&value), calendar.retry_cycle(&text));
        if let Some((pattern, date)) = text.split_once('|')
            && let Ok(pattern) = DatePattern::parse(pattern)
        {
            _ = (pattern.read(date, &calendar), pattern.format(NOW, zone));
        }
    }
}

fn bpmn(input: &[u8]) {
    definition::read(input, Dialect::V7, &NothingBound);
}

fn flow(input: &[u8]) {
    definition::read_flow(input, Dialect::V7, Limits::default());
    definition::removals(seeds::FLOW.as_bytes(), input);
}

fn java_stream(input: &[u8]) {
    let Ok(value) = java::read(input) else { return };
    _ = value.java_string(&TimeZone::UTC);
    if let Ok(written) = java::write(&value) {
        java::read(&written).expect("what is written can be read");
    }
}

/// Recordings, HAR and GoReplay files, all the way through a replay.
fn traffic(input: &[u8]) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, input).unwrap();
    let Ok(inputs) = Inputs::open(&[file.path().to_owned()]) else { return };
    let mut models = Models::default();
    models.add("leave".into(), Trial { label: "leave".into(), xml: seeds::LEAVE.into() }).unwrap();
    if let Err(error) = replay(&inputs, &models, models.catalog(Vec::new()), &Filter::default()) {
        assert!(!error.to_string().contains("broke off"), "a worker panicked");
    }
}
