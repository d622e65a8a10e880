//! The bodies of answers.

use flowshift_engine::flow::{Note, PlainMembers};
use flowshift_engine::state::{JobQueue, Party};
use flowshift_engine::time::Timestamp;
use flowshift_engine::{Name, Serial};
use flowshift_runtime::flows::{Flow, Status, Waiting};
use serde::Serialize;
use serde_json::value::RawValue;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Progress<'a> {
    id: &'a str,
    next_step: Option<&'a str>,
    status: &'static str,
    template: &'a str,
    version: u32,
    waiting: Vec<Step<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct State<'a> {
    #[serde(flatten)]
    progress: Progress<'a>,
    /// As text, since a JSON tree would turn decimals into doubles.
    variables: Option<Box<RawValue>>,
    trail: Vec<TrailEntry>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
enum Step<'a> {
    Manual {
        step: &'a str,
        name: Option<&'a str>,
        since: String,
        assignee: Option<&'a str>,
        candidate_users: Vec<&'a str>,
        candidate_groups: Vec<&'a str>,
    },
    System {
        step: &'a str,
        since: String,
        error: Option<&'a str>,
        dead_letter: bool,
    },
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedTask<'a> {
    flow_id: &'a str,
    template: &'a str,
    #[serde(flatten)]
    step: Step<'a>,
}

#[derive(Serialize)]
struct TrailEntry {
    at: String,
    by: Option<Name>,
    #[serde(flatten)]
    what: What,
}

#[derive(Serialize)]
#[serde(tag = "action", rename_all = "lowercase")]
enum What {
    Started,
    Ended {
        status: &'static str,
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<Name>,
    },
    #[serde(untagged)]
    Noted(Note),
}

impl<'a> Progress<'a> {
    pub fn of(flow: &'a Flow) -> Self {
        Self {
            id: &flow.id,
            next_step: flow.next_step(),
            status: status(flow),
            template: &flow.definition.key,
            version: flow.definition.version,
            waiting: flow.waiting().into_iter().map(|waiting| step(flow, waiting)).collect(),
        }
    }
}

impl<'a> State<'a> {
    pub fn of(flow: &'a Flow) -> Self {
        let entry = |at: Timestamp, by, what| TrailEntry { at: at.to_string(), by, what };
        let mut trail = vec![entry(flow.instance.started, flow.instance.start_user.clone(), What::Started)];
        trail.extend(flow.trail().map(|deed| entry(deed.at, deed.by, What::Noted(deed.note))));
        trail.extend(flow.ending.iter().map(|ending| {
            let reason = ending.reason.clone().filter(|_| flow.status == Status::Cancelled);
            entry(ending.at, ending.by.clone(), What::Ended { status: status(flow), reason })
        }));
        let variables = RawValue::from_string(PlainMembers(&flow.variables()).to_string()).ok();
        Self { progress: Progress::of(flow), variables, trail }
    }
}

pub fn listed_task(flow: &Flow, task: Serial) -> Option<ListedTask<'_>> {
    let step = step(flow, Waiting::Manual(task, flow.snapshot.tasks.get(task)?));
    Some(ListedTask { flow_id: &flow.id, template: &flow.definition.key, step })
}

fn step<'a>(flow: &'a Flow, waiting: Waiting<'a>) -> Step<'a> {
    let step = waiting.step();
    match waiting {
        Waiting::Manual(serial, task) => {
            let (mut candidate_users, mut candidate_groups) = (Vec::new(), Vec::new());
            for party in flow.candidates(serial) {
                match party {
                    Party::User(user) => candidate_users.push(&**user),
                    Party::Group(group) => candidate_groups.push(&**group),
                    Party::Nobody => {}
                }
            }
            let (name, assignee, since) = (task.name.as_deref(), task.assignee.as_deref(), task.created.to_string());
            Step::Manual { step, name, since, assignee, candidate_users, candidate_groups }
        }
        Waiting::Action(_, job) => Step::System {
            step,
            since: job.created.to_string(),
            error: job.failure.as_ref().and_then(|failure| failure.message.as_deref()),
            dead_letter: job.queue == JobQueue::DeadLetter,
        },
    }
}

fn status(flow: &Flow) -> &'static str {
    match flow.status {
        Status::Running => "running",
        Status::Suspended => "suspended",
        Status::Completed => "completed",
        Status::Rejected => "rejected",
        Status::Cancelled => "cancelled",
    }
}
