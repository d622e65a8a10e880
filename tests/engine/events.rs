//! Errors, escalations, signals, timers, conditions and terminate events.

use flowshift_harness::Version;
use flowshift_runtime::Surroundings;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::model::*;
use crate::requests::*;
use crate::script::{Run, check, check_on};
use crate::state::Kind;

fn end(id: &str, definition: &str) -> String {
    format!(r#"<endEvent id="{id}">{definition}</endEvent>"#)
}

#[tokio::test]
async fn an_error_climbs_through_calls_to_the_event_that_names_it() {
    let catchers = boundary("any", "sub", true, "<errorEventDefinition/>") + &boundary("named", "sub", true, ERROR);
    let sub =
        sub_process("sub", r#"<callActivity id="call" calledElement="child"/>"#, &["start2 call", "start2 aside"]);
    let child = process("child", &end("throw", ERROR), &["start3 t throw", "start3 idle"]);
    let model = main(&(sub + &catchers), &["start sub", "any wrong", "named right"]) + &child;
    let alone = send("POST", "runtime/process-instances", json!({"processDefinitionKey": "child"}));
    check(
        &model,
        &[(start(), "aside idle t"), (complete("t"), "right"), (alone, "idle right t"), (complete("t"), "500")],
    )
    .await;
}

#[tokio::test]
async fn an_error_starts_an_event_sub_process() {
    let elements = handler("h", true, ERROR, "", &["on_h mend end2"]) + &end("throw", ERROR);
    let model = main(&elements, &["start t throw", "start aside"]);
    check(&model, &[(start(), "aside t"), (complete("t"), "mend"), (complete("mend"), "")]).await;
}

#[tokio::test]
async fn terminating_ends_the_nearest_scope_or_everything() {
    let all = r#"<terminateEventDefinition flowable:terminateAll="true"/>"#;
    let ends = end("stop", TERMINATE) + &end("halt", all);
    let child = process("child", &ends, &["start3 a stop", "start3 b halt"]);
    let inside = end("quit", TERMINATE) + r#"<callActivity id="call" calledElement="child"/>"#;
    let sub = sub_process("sub", &inside, &["start2 call c quit", "start2 d"]);
    let model = main(&sub, &["start sub e sub"]) + &child;
    let script = [
        (start(), "a b d"),
        (complete("a"), "c d"),
        (complete("c"), "e"),
        (complete("e"), "a b d"),
        (complete("b"), ""),
    ];
    check(&model, &script).await;
}

#[tokio::test]
async fn a_thrown_signal_reaches_other_instances_unless_they_are_suspended() {
    let throw = format!(r#"<intermediateThrowEvent id="ring">{SIGNAL}</intermediateThrowEvent>"#);
    let model = main(&boundary("hear", "t", false, SIGNAL), &["start t", "hear heard"])
        + &process("ringer", &throw, &["start2 ring"]);
    let ring = || send("POST", "runtime/process-instances", json!({"processDefinitionKey": "ringer"}));
    let script = [
        (start(), "t"),
        (ring(), "heard t"),
        (instance("PUT", "", json!({"action": "suspend"})), "heard t"),
        (ring(), "heard t"),
        (instance("PUT", "", json!({"action": "activate"})), "heard t"),
        (broadcast(), "heard heard t"),
    ];
    check(&model, &script).await;
}

#[tokio::test]
async fn the_days_of_a_cycle_follow_the_wall_clock_into_summer_time_and_its_hours_do_not() {
    for (period, due) in [("P25748D", "2090-07-01T08:38:06Z"), ("PT617952H", "2090-07-01T09:38:06Z")] {
        let cycle = timer("Cycle", &format!("R3/2020-01-02T09:38:06Z/{period}"));
        let model = main(&boundary("tick", "t", false, &cycle), &["start t", "tick remind"]);
        for version in Version::ALL {
            let mut run = Run::new(version, &model, Surroundings::default()).await;
            run.play(&[(start(), "t")]).await;
            let timer = run.state().of_kind(Kind::Timer).next().unwrap();
            assert_eq!(timer.field("dueDate").parse::<Timestamp>().unwrap(), due.parse().unwrap());
        }
    }
}

#[tokio::test]
async fn a_cycle_fires_as_often_as_it_says() {
    let model = main(&boundary("tick", "t", false, &timer("Cycle", "R2/PT1H")), &["start t", "tick remind"]);
    // In 6.8 a repeated timer names no element, and goes by its process.
    for (version, again) in [(Version::V7, "tick"), (Version::V6, "main")] {
        let script = [
            (start(), "t"),
            (hasten("tick"), "t"),
            (run("tick"), "remind t"),
            (hasten(again), "remind t"),
            (run(again), "remind remind t"),
            (complete("t"), "remind remind"),
        ];
        check_on(version, &model, &script).await;
    }
}

#[tokio::test]
async fn event_sub_processes_stop_listening_when_the_process_has_no_token_left() {
    let elements = handler("h", false, MESSAGE, "", &["on_h side end2"]) + r#"<receiveTask id="wait"/>"#;
    let script = [
        (start(), ""),
        (message("on_h"), "side"),
        (message("on_h"), "side side"),
        (trigger("wait"), "side side"),
        (complete("side"), "side"),
        (complete("side"), ""),
    ];
    check(&main(&elements, &["start wait end"]), &script).await;
}

#[tokio::test]
async fn a_caught_error_leaves_its_code_in_a_variable() {
    let keeping = r#"<errorEventDefinition flowable:errorVariableName="why"/>"#;
    let sub = sub_process("sub", &end("throw", ERROR), &["start2 throw"]) + &boundary("caught", "sub", true, keeping);
    let elements = sub + &end("again", ERROR) + &handler("h", true, keeping, "", &["on_h mend"]);
    let model = main(&elements, &["start sub", "caught t again"]);
    check(&model, &[(start(), "t"), (complete("t").with(json!({"why": null})), "mend")]).await;
}

#[tokio::test]
async fn an_escalation_is_caught_above_and_its_token_goes_on() {
    let escalation = |code: &str| format!(r#"<escalationEventDefinition escalationRef="{code}"/>"#);
    let throw = |id: &str| format!(r#"<intermediateThrowEvent id="{id}">{}</intermediateThrowEvent>"#, escalation(id));
    let throws = throw("low") + &throw("high") + &throw("unheard") + &end("top", &escalation("top"));
    let child = process("child", &throws, &["start2 a low b high c unheard d top", "start2 idle"]);
    let elements = boundary("beside", "call", false, &escalation("low"))
        + &boundary("instead", "call", true, &escalation("top"))
        + &handler("h", false, &escalation("high"), "", &["on_h handle end3"])
        + r#"<callActivity id="call" calledElement="child"/>"#;
    let script = [
        (start(), "a idle"),
        (complete("a"), "b idle tell"),
        (complete("b"), "c handle idle tell"),
        (complete("handle"), "c idle tell"),
        (complete("c"), "d idle tell"),
        (complete("d"), "over tell"),
    ];
    check(&(main(&elements, &["start call", "beside tell", "instead over"]) + &child), &script).await;
}

#[tokio::test]
async fn conditional_events_fire_when_asked_to() {
    let when = |n: u8| {
        format!("<conditionalEventDefinition><condition>${{n == {n}}}</condition></conditionalEventDefinition>")
    };
    let elements = format!(r#"<intermediateCatchEvent id="wait">{}</intermediateCatchEvent>"#, when(1))
        + &boundary("beside", "t", false, &when(2))
        + &handler("h", false, &when(3), "", &["on_h handle end2"]);
    let evaluate = || instance("POST", "/evaluate-conditions", Value::Null);
    let set = |n: usize| instance("PUT", "/variables", json!([{"name": "n", "value": n}]));
    let mut script = vec![(start(), ""), (evaluate(), "500")];
    for (n, open) in ["", "", "t", "t tell", "handle t tell"].windows(2).enumerate() {
        script.extend([(set(n), open[0]), (evaluate(), open[1])]);
    }
    check(&main(&elements, &["start wait t", "beside tell"]), &script).await;

    // An interrupting one runs natively only if it can cancel no other.
    let interrupting = [
        main(&boundary("instead", "t", true, &when(1)), &["start t", "instead over"]),
        main(&handler("last", true, &when(1), "", &["on_last over end3"]), &["start t"]),
    ];
    for model in interrupting {
        check(&model, &[(start(), "t"), (set(0), "t"), (evaluate(), "t"), (set(1), "t"), (evaluate(), "over")]).await;
    }
}

#[tokio::test]
async fn an_asynchronous_signal_arrives_through_a_job_with_one_attempt() {
    let model = main(
        &format!(r#"<intermediateCatchEvent id="hear">{SIGNAL}</intermediateCatchEvent>"#),
        &["start hear ?ready t"],
    );
    let script = [
        (start(), ""),
        (send("POST", "runtime/signals", json!({"signalName": "bell", "async": true})), ""),
        (run("hear"), "500"),
        (revive("hear"), ""),
        (instance("PUT", "/variables", json!([{"name": "ready", "value": true}])), ""),
        (run("hear"), "t"),
    ];
    check(&model, &script).await;
}

#[tokio::test]
async fn an_error_that_passes_two_calls_ends_both_instances() {
    let call = |id: &str, callee: &str| format!(r#"<callActivity id="{id}" calledElement="{callee}"/>"#);
    let model =
        main(&(call("outer", "middle") + &boundary("caught", "outer", true, ERROR)), &["start outer", "caught mend"])
            + &process("middle", &call("inner", "bottom"), &["start2 inner"])
            + &process("bottom", &end("throw", ERROR), &["start3 t throw"]);
    check(&model, &[(start(), "t"), (complete("t"), "mend")]).await;
}

#[tokio::test]
async fn whoever_throws_a_signal_starts_the_instances_that_it_starts() {
    let throw = format!(r#"<intermediateThrowEvent id="ring">{SIGNAL}</intermediateThrowEvent>"#);
    let hear = format!(r#"<startEvent id="hear" flowable:initiator="who">{SIGNAL}</startEvent>"#);
    check(&(main(&throw, &["start ring"]) + &process("other", &hear, &["hear t"])), &[(start(), "t")]).await;
}
