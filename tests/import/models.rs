//! The elements of the processes that are imported.

use flowshift_harness::models::chain;

/// The variables that every model here can start with.
pub const VARIABLES: &str =
    r#"[{"name":"people","value":["x","y","z"]},{"name":"yes","value":true},{"name":"runs","value":0}]"#;

/// User tasks in a row.
pub fn sequence(tasks: &[&str]) -> String {
    format!(r#"<startEvent id="start"/>{}{}"#, user_tasks(tasks), chain(&[&["start"], tasks].concat()))
}

/// `first`, which has the id `id`, and then the task `after`.
pub fn before_a_task(id: &str, first: &str) -> String {
    format!(r#"<startEvent id="start"/>{first}{}{}"#, user_tasks(&["after"]), chain(&["start", id, "after"]))
}

/// A parallel fork to `a`, `b` and `c`, their join, and `after`.
pub fn join() -> String {
    let branches = ["a", "b", "c"].map(|task| chain(&["fork", task, "join"])).concat();
    let elements = r#"<startEvent id="start"/><parallelGateway id="fork"/><parallelGateway id="join"/>"#;
    [
        elements,
        &user_tasks(&["a", "b", "c", "after"]),
        &chain(&["start", "fork"]),
        &branches,
        &chain(&["join", "after"]),
    ]
    .concat()
}

/// `sign`, once for each of `people`.
pub fn sign(sequential: bool) -> String {
    format!(
        r#"<userTask id="sign" name="${{who}}" flowable:assignee="${{who}}">
             <multiInstanceLoopCharacteristics isSequential="{sequential}" flowable:collection="people" flowable:elementVariable="who"/>
           </userTask>"#
    )
}

/// A timer on `task` that leads to the task `remind` and leaves `task` running.
pub fn reminder(task: &str, kind: &str, when: &str) -> String {
    format!(
        r#"<boundaryEvent id="timer" attachedToRef="{task}" cancelActivity="false">
             <timerEventDefinition><{kind}>{when}</{kind}></timerEventDefinition>
           </boundaryEvent>{}{}"#,
        user_tasks(&["remind"]),
        chain(&["timer", "remind"]),
    )
}

/// The models of the random walks. `callee` is the key of a process that they may call.
pub fn varied(callee: &str) -> [String; 10] {
    [
        [join(), inclusive("after")].concat(),
        scopes(),
        before_a_task("sign", &sign(false)) + &reminder("sign", "timeDate", "2035-07-01T10:00:00Z"),
        before_a_task("sign", &sign(true)),
        calls(callee),
        events(),
        rounds(false),
        rounds(true),
        before_a_task(
            "call",
            &for_each_person(
                "callActivity",
                "call",
                &format!(r#"calledElement="{callee}" flowable:inheritVariables="true""#),
                false,
                "",
            ),
        ),
        two_runs(),
    ]
}

/// A process for the walks to call. Its tasks are named after the person whom it is called for.
pub fn callee() -> String {
    join().replace(r#"name=""#, r#"name="${vars:getOrDefault(who, '')}"#)
}

fn for_each_person(tag: &str, id: &str, attributes: &str, sequential: bool, content: &str) -> String {
    format!(
        r#"<{tag} id="{id}" {attributes}>
             <multiInstanceLoopCharacteristics isSequential="{sequential}" flowable:collection="people" flowable:elementVariable="who"/>
             {content}
           </{tag}>"#
    )
}

/// A multi-instance sub-process with a join, and in each iteration a timer of its own.
fn rounds(sequential: bool) -> String {
    let inside = join() + &reminder("a", "timeDate", "203${loopCounter}-01-02T03:04:05Z");
    let inside = inside.replace(r#"name=""#, r#"name="${who} "#);
    let round = for_each_person("subProcess", "round", "", sequential, &inside);
    [r#"<startEvent id="begin"/>"#, &round, &user_tasks(&["last"]), &chain(&["begin", "round", "last"])].concat()
}

/// Two tokens enter one sub-process.
fn two_runs() -> String {
    let scope = format!(
        r#"<subProcess id="scope"><startEvent id="in"/><userTask id="run" name="run ${{runs}}"/>
             <serviceTask id="count" flowable:expression="${{runs + 1}}" flowable:resultVariable="runs"/>{}
           </subProcess>"#,
        chain(&["in", "count", "run"]),
    );
    let flows = [chain(&["start", "a", "scope", "join"]), chain(&["start", "scope"]), chain(&["join", "after"])];
    [r#"<startEvent id="start"/><inclusiveGateway id="join"/>"#, &scope, &user_tasks(&["a", "after"]), &flows.concat()]
        .concat()
}

fn inclusive(from: &str) -> String {
    let gateways = r#"<inclusiveGateway id="some"/><inclusiveGateway id="merge"/>
        <sequenceFlow id="never" sourceRef="some" targetRef="f"><conditionExpression>${!yes}</conditionExpression></sequenceFlow>"#;
    let flows = [chain(&[from, "some", "d", "merge", "last"]), chain(&["some", "e", "merge"]), chain(&["f", "merge"])];
    [gateways, &user_tasks(&["d", "e", "f", "last"]), &flows.concat()].concat()
}

/// A sub-process with a variable and a repeating timer of its own, beside an event sub-process.
fn scopes() -> String {
    let sub_process = format!(
        r#"<subProcess id="scope">
             <dataObject id="note" name="note" itemSubjectRef="xsd:string" xmlns:xsd="http://www.w3.org/2001/XMLSchema"/>
             <startEvent id="in"/>{}{}{}
           </subProcess>"#,
        user_tasks(&["a", "b", "c"]),
        chain(&["in", "a", "c"]),
        chain(&["in", "b"]),
    );
    let events = format!(
        r#"<subProcess id="asides" triggeredByEvent="true">
             <startEvent id="asked" isInterrupting="true">{}</startEvent>{}{}
           </subProcess>"#,
        message("ask"),
        user_tasks(&["answer"]),
        chain(&["asked", "answer"]),
    );
    before_a_task("scope", &sub_process) + &reminder("scope", "timeCycle", "R3/2035-01-02T09:00:00Z/P180D") + &events
}

fn calls(callee: &str) -> String {
    let call = |id| {
        format!(
            r#"<callActivity id="{id}" calledElement="{callee}" flowable:inheritVariables="true">
                 <extensionElements><flowable:out source="done" target="{id}Done"/></extensionElements>
               </callActivity>"#
        )
    };
    let elements = r#"<startEvent id="start"/><parallelGateway id="join"/>"#;
    let flows = [chain(&["start", "first", "second", "join", "after"]), chain(&["start", "a", "join"])];
    [elements, &call("first"), &call("second"), &user_tasks(&["a", "after"]), &flows.concat()].concat()
}

/// An event gateway, a receive task and a timer in the flow.
fn events() -> String {
    let timer = |id| {
        format!(
            r#"<intermediateCatchEvent id="{id}">
                 <timerEventDefinition><timeDate>2036-01-02T03:04:05.678Z</timeDate></timerEventDefinition>
               </intermediateCatchEvent>"#
        )
    };
    let elements = format!(
        r#"<startEvent id="start"/><eventBasedGateway id="race"/><receiveTask id="receive"/>
           <intermediateCatchEvent id="told">{}</intermediateCatchEvent>"#,
        message("tell"),
    );
    let flows = [
        chain(&["start", "race", "told", "receive", "pause", "after"]),
        chain(&["race", "late", "receive"]),
        chain(&["start", "a"]),
    ];
    [elements, timer("late"), timer("pause"), user_tasks(&["a", "after"]), flows.concat()].concat()
}

fn message(name: &str) -> String {
    format!(r#"<messageEventDefinition messageRef="{name}"/>"#)
}

fn user_tasks(ids: &[&str]) -> String {
    ids.iter().map(|id| format!(r#"<userTask id="{id}" name="{id}" flowable:candidateGroups="clerks"/>"#)).collect()
}
