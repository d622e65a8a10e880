//! Past a limit comes a refusal, and up to it nothing overflows the stack.

use flowshift_engine::expr::{Expression, MAX_LENGTH};
use flowshift_engine::time::DatePattern;
use flowshift_engine::value::{Decimal, DecimalError, Json, MAX_DEPTH, Value};
use flowshift_engine::{Error, Limits, script};

use crate::scope::Instance;

fn evaluate(source: &str, instance: &mut Instance) -> Result<Value, Error> {
    Expression::parse(source).unwrap().evaluate(instance)
}

#[track_caller]
fn assert_refused(result: Result<Value, Error>, cause: &str) {
    assert!(matches!(&result, Err(Error::Unsupported(message)) if message.contains(cause)), "{result:?}");
}

fn nest(open: &str, core: &str, close: &str, depth: usize) -> String {
    format!("{}{core}{}", open.repeat(depth), close.repeat(depth))
}

/// On a thread with the stack that the binary gives its own.
#[test]
fn expressions_nest_up_to_the_limit() {
    std::thread::Builder::new().stack_size(8 << 20).spawn(nest_expressions).unwrap().join().unwrap();
}

fn nest_expressions() {
    let shapes = [
        ("(", ")"),
        ("-", ""),
        ("list[", "]"),
        ("list.get(", ")"),
        ("true ? ", " : 0"),
        ("vars:getOrDefault(x, ", ")"),
    ];
    for (open, close) in shapes {
        let source = |depth| format!("${{{}}}", nest(open, "0", close, depth));
        let result = evaluate(&source(MAX_DEPTH), &mut Instance::with([("list", vec![Value::Long(0)].into())]));
        assert_eq!(result, Ok(Value::Long(0)), "{open}");
        for depth in [MAX_DEPTH + 1, 2000] {
            assert!(Expression::parse(&source(depth)).unwrap_err().is_beyond_engine, "{open}");
        }
    }
}

#[test]
fn long_runs_of_operators_and_members_do_not_nest() {
    let terms = Limits::default().expression_bytes / 2 - 10;
    assert_eq!(
        evaluate(&format!("${{0{}}}", "+1".repeat(terms)), &mut Instance::with([])),
        Ok(Value::Long(terms as i64))
    );
    assert_eq!(evaluate(&format!("${{null{}}}", ".a".repeat(terms)), &mut Instance::with([])), Ok(Value::Null));
    assert!(Expression::parse(&format!("${{0{}}}", "+1".repeat(MAX_LENGTH / 2))).unwrap_err().is_beyond_engine);
}

#[test]
fn numbers_cannot_run_away() {
    assert_eq!("1e999999999".parse::<Decimal>(), Err(DecimalError::TooLarge));
    let instance = &mut Instance::with([("one", Decimal::from(1).into())]);
    for source in ["${one + '1e999999999'}", "${one.setScale(2000000000)}", "${one * '1e60000' * '1e60000'}"] {
        assert_refused(evaluate(source, instance), "100,000 digits");
    }
}

#[test]
fn text_and_collections_cannot_run_away() {
    let doubling = format!("${{'aa'{}}}", ".replace('a', 'aaaaaaaa')".repeat(20));
    assert_refused(evaluate(&doubling, &mut Instance::with([])), "16 MiB");

    let list = || Value::from(Vec::<Value>::new());
    let instance = &mut Instance::with([("a", list()), ("b", list()), ("json", Json::from(Vec::new()).into())]);
    assert_refused(evaluate("${a.add(a)}", instance), "contains itself");
    assert_refused(evaluate(&"${a.add(b)}${b.add(a)}".repeat(100), instance), "16 MiB");
    assert_refused(evaluate(&format!("${{json{}}}", ".addArray()".repeat(600)), instance), "512 levels");
}

#[test]
fn long_numbers_count_toward_the_size_of_a_collection() {
    let decimal: Decimal = "9".repeat(10_000).parse().unwrap();
    for number in [Value::from(decimal.to_big_integer()), decimal.into()] {
        let instance = &mut Instance::with([("a", Vec::<Value>::new().into()), ("b", vec![number; 2000].into())]);
        assert_refused(evaluate("${a.addAll(b)}", instance), "16 MiB");
    }
}

#[test]
fn a_date_field_too_wide_to_print_is_refused() {
    assert!(matches!(DatePattern::parse(&"y".repeat(70_000)), Err(Error::Unsupported(_))));
}

#[test]
fn json_nests_up_to_the_limit() {
    let parse = |depth| Json::parse(nest("[", "", "]", depth).as_bytes());
    assert_eq!(parse(MAX_DEPTH).unwrap().to_string(), nest("[", "", "]", MAX_DEPTH));
    assert_eq!(parse(1_000_000).unwrap_err().offset, MAX_DEPTH);
}

#[test]
fn every_script_that_passes_the_check_fits_the_stack() {
    let shapes = [
        ("(", ")"),
        ("- ", ""),
        ("x + ", ""),
        ("Math.abs(", ")"),
        ("[", "][0]"),
        ("if (x) ", ""),
        ("x ? ", " : 0"),
        ("", ".intValue()"),
    ];
    for (open, close) in shapes {
        let deepest = (1..=Limits::default().nesting)
            .rev()
            .map(|depth| nest(open, "x", close, depth))
            .find(|source| script::check(source).is_ok());
        let result = script::run(&deepest.unwrap(), &mut Instance::with([("x", 1.into())]), true);
        assert!(result.as_ref().is_ok_and(|value| value.double_value().is_some()), "{open}: {result:?}");
        assert!(script::check(&nest(open, "x", close, 5000)).is_err());
    }
}

#[test]
fn a_script_that_does_not_end_is_stopped() {
    assert_refused(script::run("while (true) {}", &mut Instance::with([]), false), "5 seconds");
}

#[test]
fn a_script_that_fills_memory_is_stopped() {
    let source = "var text = 'x'; while (true) { text = [text, text].join('') }";
    assert_refused(script::run(source, &mut Instance::with([]), false), "64 MiB");
}
