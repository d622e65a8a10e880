//! Conditions, forks and joins.

use flowshift_harness::Version;
use flowshift_runtime::Surroundings;
use serde_json::{Value, json};

use crate::model::*;
use crate::requests::*;
use crate::script::{Run, check, check_on};
use crate::step::Step;

#[tokio::test]
async fn conditions_read_objects_with_or_without_the_json_type() {
    let model = main(r#"<exclusiveGateway id="x" default="x-no"/>"#, &["start x ?o.a==1 yes", "x no"]);
    let with = |kind: Option<&str>, value: Value| start().with(json!([{"name": "o", "type": kind, "value": value}]));
    let script = [
        (with(Some("json"), json!({"a": 1})), "yes"),
        (with(None, json!({"a": 1})), "yes yes"),
        (with(Some("json"), json!({"b": 1})), "no yes yes"),
        (with(None, json!({"b": 1})), "no no yes yes"),
        (with(Some("json"), json!([1, 2])), "no no no yes yes"),
        (with(None, json!([1, 2])), "500"),
        (with(Some("json"), json!("{\"a\":1}")), "500"),
    ];
    check(&model, &script).await;
    check(&main("", &["start t"]), &[(with(None, json!([1, 2])), "t")]).await;
}

#[tokio::test]
async fn a_task_takes_every_open_flow_or_else_its_default() {
    let model = main(r#"<userTask id="t" default="t-d"/>"#, &["start t ?a a", "t ?b b", "t d t"]);
    let script = [
        (start(), "t"),
        (complete("t").with(json!({"a": true})), "500"),
        (complete("t").with(json!({"a": "true", "b": true})), "500"),
        (complete("t").with(json!({"a": false, "b": false})), "d"),
        (complete("d"), "t"),
        (complete("t").with(json!({"a": true, "b": true})), "a b"),
    ];
    check(&model, &script).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn siblings_completed_at_once_fire_their_join_once() {
    let model = main(&gateways("parallel"), &["start fork a join after", "fork b join"]);
    let mut run = Run::new(Version::V7, &model, Surroundings::default()).await;
    for _ in 0..200 {
        run.play(&[(start(), "a b")]).await;
        let both = ["a", "b"].map(|task| complete(task).with(json!({task: 1})).aimed(run.state()));
        run.expect(&Step::Together(both.into()), "after").await;
        run.play(&[(complete("after"), "")]).await;
        // Or each round would compare the history of all those before it.
        run.forget_history().await;
    }
    run.expect(&Step::Again, "404").await;
    run.finish().await;
}

#[tokio::test]
async fn a_parallel_join_counts_tokens_whichever_flow_they_came_by() {
    let elements = gateways("parallel") + r#"<exclusiveGateway id="merge"/>"#;
    let model = main(&elements, &["start fork a merge join after", "fork b merge", "fork c join"]);
    let script = [(start(), "a b c"), (complete("a"), "b c"), (complete("b"), "after c"), (complete("c"), "after")];
    check(&model, &script).await;
}

#[tokio::test]
async fn an_inclusive_join_in_a_nested_scope_waits_for_the_branches_taken() {
    let (inclusive, branches) =
        (gateways("inclusive"), ["fork ?a a join next end", "fork ?b b join", "fork ?c c join"]);
    let inside = |entry| [&[entry], &branches[..]].concat();
    let embedded = main(&sub_process("sub", &inclusive, &inside("start2 fork")), &["start sub"]);
    let choice = |a, b, c| json!({"a": a, "b": b, "c": c});
    let script = [
        (start().with(choice(false, false, false)), "500"),
        (start().with(choice(false, true, false)), "b"),
        (complete("b"), "next"),
        (complete("next"), ""),
        (start().with(choice(true, false, true)), "a c"),
        (complete("a"), "c"),
        (complete("c"), "next"),
        (complete("next"), ""),
        (start().with(choice(true, true, true)), "a b c"),
        (complete("c"), "a b"),
        (complete("a"), "b"),
        (complete("b"), "next"),
        (complete("next"), ""),
    ];
    check(&embedded, &script).await;

    for (interrupting, open) in [(true, ["a c", "c", "next", ""]), (false, ["a c wait", "c wait", "next wait", "wait"])]
    {
        let model = main(&handler("h", interrupting, MESSAGE, &inclusive, &inside("on_h fork")), &["start wait"]);
        let script = [
            (start(), "wait"),
            (message("on_h").with(choice(false, false, false)), "500"),
            (message("on_h").with(choice(true, false, true)), open[0]),
            (complete("a"), open[1]),
            (complete("c"), open[2]),
            (complete("next"), open[3]),
        ];
        check(&model, &script).await;
    }
}

#[tokio::test]
async fn an_inclusive_join_does_not_wait_for_a_branch_that_went_elsewhere() {
    let elements = gateways("inclusive") + &boundary("off", "b", true, MESSAGE);
    let model = main(&elements, &["start fork a join after", "fork b join", "off aside"]);
    for departure in [message("off"), change_state(&["b"], &["aside"])] {
        check(&model, &[(start(), "a b"), (complete("a"), "b"), (departure, "after aside")]).await;
    }
}

#[tokio::test]
async fn an_inclusive_gateway_whose_job_failed_is_tried_again_by_the_next_operation() {
    let model = main(r#"<inclusiveGateway id="g" flowable:async="true"/>"#, &["start g ?ready a"]);
    let evaluate = || instance("POST", "/evaluate-conditions", Value::Null);
    let ready = instance("PUT", "/variables", json!([{"name": "ready", "value": true}]));
    check(&model, &[(start(), ""), (run("g"), "500"), (evaluate(), "500"), (ready, ""), (evaluate(), "a")]).await;
}

#[tokio::test]
async fn an_asynchronous_inclusive_gateway_waits_for_the_jobs_of_other_iterations() {
    let inside = r#"<multiInstanceLoopCharacteristics><loopCardinality>3</loopCardinality></multiInstanceLoopCharacteristics>
                    <inclusiveGateway id="g" flowable:async="true"/>"#;
    let model = main(&sub_process("sub", inside, &["start2 g a"]), &["start sub after"]);
    let arrivals = [(start(), ""), (run("g"), ""), (run("g"), ""), (run("g"), "a a a")];
    let departures = ["a a", "a", "after"].map(|open| (complete("a"), open));
    check(&model, &arrivals.into_iter().chain(departures).collect::<Vec<_>>()).await;
}

#[tokio::test]
async fn the_first_event_after_an_event_gateway_cancels_the_others() {
    let catch = |id, definition| format!(r#"<intermediateCatchEvent id="{id}">{definition}</intermediateCatchEvent>"#);
    let events = catch("m", MESSAGE) + &catch("s", SIGNAL) + &catch("t", &timer("Duration", "PT1H"));
    let model = main(&(events + r#"<eventBasedGateway id="g"/>"#), &["start g m a g", "g s b g", "g t c"]);
    let script = [
        (start(), ""),
        (message("m"), "a"),
        (complete("a"), ""),
        (broadcast(), "b"),
        (complete("b"), ""),
        (hasten("t"), ""),
        (run("t"), "c"),
    ];
    check(&model, &script).await;
}

#[tokio::test]
async fn skip_expressions_count_only_while_switched_on() {
    let elements = r#"<userTask id="a" flowable:assignee="ann" flowable:skipExpression="${skip}"/>"#;
    let model = main(elements, &["start a b"]);
    let with = |skip: Value| start().with(json!({"_FLOWABLE_SKIP_EXPRESSION_ENABLED": true, "skip": skip}));
    check(
        &model,
        &[(with(json!("yes")), "400"), (with(json!(true)), "b"), (start().with(json!({"skip": true})), "a b")],
    )
    .await;

    let receive = main(r#"<receiveTask id="r" flowable:skipExpression="${skip}"/>"#, &["start r b"]);
    check_on(Version::V7, &receive, &[(with(json!(false)), ""), (with(json!(true)), "b")]).await;
}
