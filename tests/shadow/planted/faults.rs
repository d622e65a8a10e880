//! The faults, the model that they strike in, and how a report must name each.

use flowshift_engine::state::{Execution, Instance, Job, Link, Party, Past, Task, Variable};
use flowshift_engine::value::Value;
use flowshift_harness::models::{chain, process};

use super::engine::Change;
use super::engine::Fault::{self, Call, State};

pub fn order(key: &str, bank: &str) -> String {
    let field = |(name, value)| {
        format!(r#"<flowable:field name="{name}"><flowable:expression>{value}</flowable:expression></flowable:field>"#)
    };
    let call = [
        ("requestMethod", "POST"),
        ("requestUrl", &format!("{bank}?currency=EUR")),
        ("requestHeaders", "X-Channel: web"),
        ("requestBody", "${execution.processInstanceId} pays ${gross}"),
    ];
    let elements = format!(
        r#"<startEvent id="start" flowable:initiator="buyer"/>
        <userTask id="enter" flowable:assignee="${{clerk}}"/>
        <serviceTask id="price" flowable:expression="${{net + tax}}" flowable:resultVariable="gross"/>
        <serviceTask id="count" flowable:expression="${{items + 1}}" flowable:resultVariable="parcels"/>
        <exclusiveGateway id="size" default="small"/>
        <sequenceFlow id="large" sourceRef="size" targetRef="check">
          <conditionExpression xsi:type="tFormalExpression">${{items >= 3}}</conditionExpression>
        </sequenceFlow>
        <sequenceFlow id="small" sourceRef="size" targetRef="glance"/>
        <userTask id="check" flowable:candidateGroups="sales"/><userTask id="glance"/>
        <parallelGateway id="fork"/>
        <userTask id="credit" name="Credit for ${{clerk}}" flowable:candidateGroups="finance,risk" flowable:dueDate="P2D"
                  flowable:priority="60" flowable:formKey="creditForm"/>
        <userTask id="stock" flowable:candidateUsers="sam" flowable:owner="olga"/>
        <parallelGateway id="join"/>
        <userTask id="ship"/>
        <boundaryEvent id="late" attachedToRef="ship">
          <timerEventDefinition><timeDuration>PT4H</timeDuration></timerEventDefinition>
        </boundaryEvent>
        <serviceTask id="pay" flowable:type="http"><extensionElements>{}</extensionElements></serviceTask>
        <endEvent id="end"/>"#,
        call.map(field).concat()
    );
    let paths: [&[&str]; 5] = [
        &["start", "enter", "price", "count", "size"],
        &["check", "fork", "credit", "join", "ship", "pay", "end"],
        &["fork", "stock", "join"],
        &["glance", "end"],
        &["late", "end"],
    ];
    process(key, &(elements + &paths.map(chain).concat()))
}

/// What the engine gets wrong, the element and the field that the report must name, and the fault.
pub const FAULTS: [(&str, &str, &str, Fault); 30] = [
    ("a wrong branch", "size", "path", State(wrong_branch)),
    ("an early join", "join", "path", State(early_join)),
    ("a missing task", "stock", "task", State(|it| it.retain(|task: &mut Task| !is_at(task, "stock")))),
    ("a task made twice", "ship", "task", State(|it| it.add(|task: &Task| is_at(task, "ship").then(|| task.clone())))),
    ("a completion taken for a cancellation", "enter", "task", State(cancel_tasks)),
    ("a wrong assignee", "enter", "assignee", State(|it| it.task("enter", |task| task.assignee = Some("al".into())))),
    ("a claim that is lost", "check", "assignee", State(|it| it.task("check", |task| task.assignee = None))),
    ("a lost candidate", "credit", "candidateGroups", State(|it| it.retain(|link: &mut Link| link.party != risk()))),
    (
        "a candidate not trimmed",
        "credit",
        "candidateGroups",
        State(|it| it.link(&risk(), |link| link.party = Party::Group(" risk".into()))),
    ),
    (
        "a user taken for a group",
        "stock",
        "candidateUsers",
        State(|it| it.link(&sam(), |link| link.party = Party::Group("sam".into()))),
    ),
    (
        "a link of the wrong kind",
        "stock",
        "candidateUsers",
        State(|it| it.link(&sam(), |link| link.kind = "participant".into())),
    ),
    ("a lost owner", "stock", "owner", State(|it| it.task("stock", |task| task.owner = None))),
    (
        "a name not evaluated",
        "credit",
        "name",
        State(|it| it.task("credit", |task| task.name = Some("Credit for ${clerk}".into()))),
    ),
    ("a lost form key", "credit", "formKey", State(|it| it.task("credit", |task| task.form_key = None))),
    (
        "the default priority",
        "credit",
        "priority",
        State(|it| it.task("credit", |task| task.priority = Task::DEFAULT_PRIORITY)),
    ),
    (
        "a due date an hour off",
        "credit",
        "dueDate",
        State(|it| it.task("credit", |task| task.due = task.due.map(|due| due.plus_millis(3_600_000)))),
    ),
    (
        "a timer a minute late",
        "late",
        "dueDate",
        State(|it| it.edit(|job: &mut Job| job.due = job.due.map(|due| due.plus_millis(60_000)))),
    ),
    ("a timer that is never set", "late", "timer", State(|it| it.retain(|_: &mut Job| false))),
    (
        "a decimal's scale",
        "price",
        "variable.gross",
        State(|it| it.variable("gross", |it| it.value = Value::Decimal("119.0".parse().unwrap()))),
    ),
    (
        "a decimal as a double",
        "price",
        "variable.gross",
        State(|it| it.variable("gross", |it| it.value = Value::Double(119.0))),
    ),
    (
        "an integer for a long",
        "count",
        "variable.parcels",
        State(|it| it.variable("parcels", |it| it.value = Value::Integer(4))),
    ),
    (
        "a result that is not stored",
        "count",
        "variable.parcels",
        State(|it| it.retain(|it: &mut Variable| &*it.name != "parcels")),
    ),
    (
        "a client's text cut short",
        "enter",
        "variable.note",
        State(|it| it.variable("note", |it| it.value = Value::String("caf".into()))),
    ),
    ("a lost initiator", "start", "variable.buyer", State(|it| it.variable("buyer", |it| it.value = Value::Null))),
    (
        "a lost business key",
        "start",
        "businessKey",
        State(|it| it.edit(|instance: &mut Instance| instance.business_key = None)),
    ),
    (
        "a different callback body",
        "pay",
        "call.body",
        Call(|it| it.body = it.body.take().map(|body| body.replace("119.00", "119"))),
    ),
    ("another method", "pay", "call.method", Call(|it| it.method = "PUT".into())),
    ("another path", "pay", "call.url", Call(|it| it.url = it.url.replace("/pay", "/pay/"))),
    ("a lost query", "pay", "call.query", Call(|it| it.url = it.url.replace("?currency=EUR", ""))),
    ("a lost header", "pay", "call.header.x-channel", Call(|it| it.headers.clear())),
];

fn is_at(task: &Task, element: &str) -> bool {
    task.element.as_deref() == Some(element)
}

fn risk() -> Party {
    Party::Group("risk".into())
}

fn sam() -> Party {
    Party::User("sam".into())
}

fn wrong_branch(change: &mut Change) {
    change.divert("large", "small");
    change.divert("check", "glance");
}

/// The join counts a token that has not arrived.
fn early_join(change: &mut Change) {
    change.add(|token: &Execution| {
        let waiting = Execution { element: Some("join".into()), active: false, ..token.clone() };
        (token.element.as_deref() == Some("stock")).then_some(waiting)
    });
}

fn cancel_tasks(change: &mut Change) {
    for past in &mut change.past {
        if let Past::Task { ending, .. } = past {
            ending.reason = Some("deleted".into());
        }
    }
}
