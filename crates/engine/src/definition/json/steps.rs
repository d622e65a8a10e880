//! Checks each step by itself, and resolves the steps that it names.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;

use super::document::{Document, Object};
use crate::definition::needs::host_of;
use crate::definition::{Action, Callback, Fallback, Findings, NodeKind, TimerKind, UserTask, Work};
use crate::expr::Expression;
use crate::flow::{DEFAULT_BACKOFF, END, REJECT};
use crate::{Dialect, Limits, Name, time};

const DEFAULT_TIMEOUT_MILLIS: u32 = 10_000;
const LONGEST_TIMEOUT_MILLIS: u32 = 600_000;
const MOST_RETRIES: usize = 100;
const METHODS: [&str; 5] = ["POST", "GET", "PUT", "PATCH", "DELETE"];

const COMMON_MEMBERS: [&str; 5] = ["id", "type", "name", "description", "next"];
const TYPES: [(&str, &[&str]); 6] = [
    ("manual", &["assignee", "candidateUsers", "candidateGroups", "condition", "timeout", "onTimeout"]),
    ("system", &["action", "method", "timeout", "retry", "backoff", "condition", "onFailure", "skipOnFailure"]),
    ("decision", &["condition"]),
    ("parallel", &["background"]),
    ("join", &[]),
    ("code", &["backoff", "onFailure"]),
];

pub struct Step<'d> {
    pub source: &'d Object<'d>,
    pub id: Name,
    pub name: Option<Name>,
    pub kind: NodeKind,
    pub role: Role,
    pub condition: Option<Expression>,
    pub next: Vec<Target>,
    pub background: Vec<Target>,
    pub on_failure: Option<Target>,
    pub timeout: Option<Timeout>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Plain,
    Fork,
    Join,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Target {
    /// By its place in the list.
    Step(usize),
    End,
    Reject,
}

pub struct Timeout {
    /// An ISO 8601 duration.
    pub after: String,
    pub then: Escalation,
}

pub enum Escalation {
    Next(Target),
    Assignee(Expression),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum OnTimeout {
    Next(String),
    Assignee(String),
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Duration {
    Millis(std::num::NonZeroU64),
    Iso(String),
}

impl Step<'_> {
    /// Everywhere that the step's own token can go.
    pub fn targets(&self) -> impl Iterator<Item = Target> {
        let on_timeout = self.timeout.as_ref().and_then(|timeout| match timeout.then {
            Escalation::Next(target) => Some(target),
            Escalation::Assignee(_) => None,
        });
        self.next.iter().copied().chain(self.on_failure).chain(on_timeout)
    }
}

/// `None` if anything in the document is wrong.
pub fn check<'d>(
    document: &'d Document<'d>,
    dialect: Dialect,
    limits: Limits,
    findings: &mut Findings,
) -> Option<Vec<Step<'d>>> {
    let mut targets = HashMap::from([(END, Target::End), (REJECT, Target::Reject)]);
    for (position, step) in document.steps.iter().enumerate() {
        let Some(id) = step.id.as_deref() else { continue };
        match targets.entry(id).or_insert(Target::Step(position)) {
            Target::Step(first) if *first == position => {}
            Target::Step(_) => step.refuse("id", "another step has this id", findings),
            _ => step.refuse(
                "id",
                format!("'{id}' is a built-in ending: name it in next, and give it no step"),
                findings,
            ),
        }
    }
    let read = |source| Reader { source, targets: &targets, dialect, limits, findings }.step();
    let steps: Vec<_> = document.steps.iter().filter_map(read).collect();
    findings.is_empty().then_some(steps)
}

struct Reader<'d, 'r> {
    source: &'d Object<'d>,
    targets: &'r HashMap<&'d str, Target>,
    dialect: Dialect,
    limits: Limits,
    findings: &'r mut Findings,
}

impl<'d> Reader<'d, '_> {
    fn step(mut self) -> Option<Step<'d>> {
        let (source, expected) = (self.source, "manual, system, decision, parallel or join");
        let kind: String = source.require("type", expected, self.findings)?;
        let Some((_, members)) = TYPES.iter().find(|(name, _)| *name == kind) else {
            return self.refuse("type", format!("type must be {expected}, not {kind:?}"));
        };
        source.allow_only(&[&COMMON_MEMBERS, *members].concat(), &format!("a {kind} step"), self.findings);
        let (name, next) = (source.name(self.findings), self.targets("next"));
        let description: Option<String> = source.get("description", "text", self.findings);
        self.check_exits(&kind);
        let (node, role) = match &*kind {
            "manual" => (self.manual(name.as_deref(), description.as_deref()), Role::Plain),
            "system" => (self.system()?, Role::Plain),
            "code" => (self.action(Work::Code, &[]), Role::Plain),
            "decision" => (NodeKind::ExclusiveGateway, Role::Plain),
            // Any node forks along its flows. A parallel gateway would also wait for every path that leads to it.
            "parallel" => (NodeKind::Task, Role::Fork),
            _ => (NodeKind::ParallelGateway, Role::Join),
        };
        let on_failure: Option<String> = source.get("onFailure", "the id of a step", self.findings);
        Some(Step {
            source,
            name,
            kind: node,
            role,
            condition: self.expression("condition", Expression::exact_condition),
            next,
            background: self.targets("background"),
            on_failure: on_failure.and_then(|id| self.target("onFailure", &id)),
            timeout: if kind == "manual" { self.timeout() } else { None },
            id: source.id.clone()?,
        })
    }

    fn check_exits(&mut self, kind: &str) -> Option<()> {
        let source = self.source;
        let count = source.require::<Vec<String>>("next", "a list of ids", self.findings)?.len();
        let skips = source.get("skipOnFailure", "true or false", self.findings) == Some(true);
        let (member, problem) = match count {
            0 => ("next", "next must name a step, or 'end' or 'reject'"),
            _ if kind == "decision" && !source.has("condition") => ("type", "a decision needs a condition"),
            1 | 3.. if source.has("condition") => {
                ("next", "with a condition, next must be two: for true and for false")
            }
            2.. if kind == "join" => ("next", "a join has one next step: let that be a decision or a parallel step"),
            _ if skips && source.has("onFailure") => ("onFailure", "give either onFailure or skipOnFailure"),
            2.. if skips && !source.has("condition") => {
                ("skipOnFailure", "a skipped step picks no nextStep, so it needs one next step or a condition")
            }
            _ => return Some(()),
        };
        self.refuse(member, problem)
    }

    fn manual(&mut self, name: Option<&str>, description: Option<&str>) -> NodeKind {
        NodeKind::UserTask(Box::new(UserTask {
            name: name.map(Expression::literal),
            description: description.map(Expression::literal),
            assignee: self.expression("assignee", Expression::exact_template),
            candidate_users: self.templates("candidateUsers"),
            candidate_groups: self.templates("candidateGroups"),
            ..UserTask::default()
        }))
    }

    fn timeout(&mut self) -> Option<Timeout> {
        let source = self.source;
        if !source.has("timeout") && !source.has("onTimeout") {
            return None;
        }
        let expected = "milliseconds, or a duration such as \"P2D\"";
        let after = source.require("timeout", expected, self.findings).map(|duration| match duration {
            Duration::Millis(millis) => format!("PT{}.{:03}S", millis.get() / 1000, millis.get() % 1000),
            Duration::Iso(text) => text,
        });
        let is_duration =
            |text: &str| text.starts_with('P') && time::check_timer(TimerKind::Duration, text, self.dialect).is_ok();
        if after.as_deref().is_some_and(|after| !is_duration(after)) {
            return self.refuse("timeout", format!("timeout must be {expected}"));
        }
        let then = match source.require("onTimeout", "{\"next\": STEP} or {\"assignee\": USER}", self.findings)? {
            OnTimeout::Next(id) => Escalation::Next(self.target("onTimeout", &id)?),
            OnTimeout::Assignee(user) => {
                Escalation::Assignee(self.parse("onTimeout", &user, Expression::exact_template)?)
            }
        };
        Some(Timeout { after: after?, then })
    }

    fn system(&mut self) -> Option<NodeKind> {
        let source = self.source;
        let method = source.get::<String>("method", "text", self.findings).map_or(Some(METHODS[0]), |method| {
            let known = METHODS.into_iter().find(|known| known.eq_ignore_ascii_case(&method));
            known.or_else(|| self.refuse("method", format!("method must be one of {}", METHODS.join(", "))))
        });
        let timeout_millis =
            source.get("timeout", "whole milliseconds", self.findings).unwrap_or(DEFAULT_TIMEOUT_MILLIS);
        if !(1..=LONGEST_TIMEOUT_MILLIS).contains(&timeout_millis) {
            source.refuse("timeout", format!("timeout must be from 1 to {LONGEST_TIMEOUT_MILLIS} ms"), self.findings);
        }
        let address: String = source.require("action", "a URL", self.findings)?;
        let url = self.parse("action", &address, Expression::exact_template)?;
        let Some(host) = host_of(&address).filter(|_| !authority(&address).contains(['@', '$', '\\'])) else {
            return self
                .refuse("action", "action must be an http or https URL with no login, and no ${…} before its path");
        };
        Some(self.action(Work::Callback(Callback { url, host, method: method?, timeout_millis }), &DEFAULT_BACKOFF))
    }

    fn action(&mut self, work: Work, backoff: &[u32]) -> NodeKind {
        let source = self.source;
        let at_once: usize = source.get("retry", "a whole number", self.findings).unwrap_or(0);
        let later = source.get("backoff", "a list of milliseconds", self.findings).unwrap_or_else(|| backoff.to_vec());
        if at_once.max(later.len()) > MOST_RETRIES {
            source.refuse("retry", format!("retry and backoff may each add {MOST_RETRIES} attempts"), self.findings);
        }
        let fallback = match source.get("skipOnFailure", "true or false", self.findings) {
            _ if source.has("onFailure") => Fallback::Compensate,
            Some(true) => Fallback::Skip,
            _ => Fallback::DeadLetter,
        };
        let waits = std::iter::repeat_n(0, at_once.min(MOST_RETRIES)).chain(later).collect();
        NodeKind::Action(Box::new(Action { work, waits, fallback }))
    }

    fn targets(&mut self, member: &str) -> Vec<Target> {
        let ids: Vec<String> = self.source.get(member, "a list of ids", self.findings).unwrap_or_default();
        let mut seen = HashSet::new();
        if let Some(repeated) = ids.iter().find(|id| !seen.insert(*id)) {
            self.source.refuse(member, format!("{member} names '{repeated}' twice"), self.findings);
        }
        ids.iter().map_while(|id| self.target(member, id)).collect()
    }

    fn target(&mut self, member: &str, id: &str) -> Option<Target> {
        self.targets
            .get(id)
            .copied()
            .or_else(|| self.refuse(member, format!("{member} names '{id}', which is no step")))
    }

    fn templates(&mut self, member: &str) -> Vec<Expression> {
        let texts: Vec<String> = self.source.get(member, "a list of names", self.findings).unwrap_or_default();
        texts.iter().map_while(|text| self.parse(member, text, Expression::exact_template)).collect()
    }

    fn expression(&mut self, member: &str, parser: Parser) -> Option<Expression> {
        let text: String = self.source.get(member, "text", self.findings)?;
        self.parse(member, &text, parser)
    }

    fn parse(&mut self, member: &str, text: &str, parser: Parser) -> Option<Expression> {
        let parsed = if text.trim().is_empty() { Err("it is empty".into()) } else { parser(text, self.limits) };
        parsed.map_or_else(|problem| self.refuse(member, format!("{member} cannot be used: {problem}")), Some)
    }

    fn refuse<T>(&mut self, member: &str, message: impl Into<String>) -> Option<T> {
        self.source.refuse(member, message, self.findings);
        None
    }
}

type Parser = fn(&str, Limits) -> Result<Expression, String>;

/// What stands between a URL's scheme and its path or query.
fn authority(url: &str) -> &str {
    url.split_once("://").and_then(|(_, rest)| rest.split(['/', '?']).next()).unwrap_or_default()
}
