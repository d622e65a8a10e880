//! The models of the scripts. `$` is the test's own prefix.

use flowshift_harness::models::{chain, process};

/// One task, `work`.
pub fn one_task() -> String {
    around("$", r#"<userTask id="work" name="Work" flowable:candidateGroups="$-a"/>"#, &["work"])
}

/// A process that leads from its start through some elements to its end.
pub fn around(key: &str, elements: &str, path: &[&str]) -> String {
    let path = [&["start"], path, &["end"]].concat();
    process(key, &format!(r#"<startEvent id="start"/>{elements}<endEvent id="end"/>{}"#, chain(&path)))
}

/// Waits everywhere at once: at three tasks, a timer, a message, a signal, an external job and a called process.
pub fn busy() -> String {
    let elements = r#"<documentation>Does it all</documentation>
        <startEvent id="start"/><parallelGateway id="fork"/><parallelGateway id="join"/><endEvent id="end"/>
        <userTask id="review" name="Review" flowable:candidateGroups="$-a,$-b" flowable:candidateUsers="$-ann"
            flowable:category="Checks" flowable:priority="70" flowable:dueDate="2030-01-02T08:00:00Z" flowable:formKey="form">
            <documentation>Look closely</documentation></userTask>
        <userTask id="sign" name="sign 100%" flowable:assignee="$-bob" flowable:owner="$-ann" flowable:candidateGroups="$-b"/>
        <boundaryEvent id="late" name="Late" attachedToRef="sign" cancelActivity="false">
            <timerEventDefinition><timeDate>2091-05-06T07:08:09Z</timeDate></timerEventDefinition></boundaryEvent>
        <userTask id="chase" name="Chase"/>
        <intermediateCatchEvent id="paid" name="Paid"><messageEventDefinition messageRef="payment"/></intermediateCatchEvent>
        <intermediateCatchEvent id="go"><signalEventDefinition signalRef="release"/></intermediateCatchEvent>
        <serviceTask id="ship" name="Ship" flowable:type="external-worker" flowable:topic="$"/>
        <callActivity id="call" name="Call" calledElement="$"/>"#;
    let branches =
        ["review", "sign", "paid", "go", "ship", "call"].map(|branch| chain(&["fork", branch, "join"])).concat();
    let flows = [chain(&["start", "fork"]), branches, chain(&["late", "chase"]), chain(&["join", "end"])].concat();
    with_events(&process("$b", &(elements.to_owned() + &flows)))
        .replace("isExecutable", r#"name="Busy Process" isExecutable"#)
}

/// Declares the message `payment` and the signal `release`.
pub fn with_events(model: &str) -> String {
    model.replace("<process ", r#"<message id="payment" name="$-paid"/><signal id="release" name="$-go"/><process "#)
}

/// An asynchronous step that fails until the variable `fixed` exists, and is tried once.
pub fn failing() -> String {
    let elements = r#"<serviceTask id="risky" name="Risky" flowable:async="true" flowable:expression="${fixed}"><extensionElements>
        <flowable:failedJobRetryTimeCycle>R1/PT1H</flowable:failedJobRetryTimeCycle></extensionElements></serviceTask>
        <userTask id="after"/>"#;
    around("$f", elements, &["risky", "after"])
}
