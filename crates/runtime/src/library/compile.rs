//! Writes what was built as a JSON flow, whose steps of type `code` stand for the closures.
//!
//! So a built flow is checked, compiled, versioned and stored exactly as one from a file is.

use std::collections::HashSet;
use std::sync::Arc;

use bytes::Bytes;
use flowshift_engine::definition::{self, Definition, NodeIndex};
use flowshift_engine::flow::{END, REJECT};
use flowshift_engine::{Dialect, Name};
use serde::Serialize;

use super::Error;
use super::builder::{Choice, Closure, Part, Predicate, Step, Steps};

pub(super) struct Program<C> {
    pub key: Name,
    pub source: Bytes,
    pub digest: blake3::Hash,
    pub graph: Arc<Definition>,
    /// By node. A node comes after every node that leads to it.
    pub bodies: Vec<Body<C>>,
    pub has_branches: bool,
}

pub(super) enum Body<C> {
    Step {
        name: Name,
        closure: Closure<C>,
        /// A retry or a handler needs the context as the step got it.
        keeps_context: bool,
        next: NodeIndex,
    },
    /// Each arm has the id of its first step. The last always applies.
    Choice(Vec<(Predicate<C>, Name)>),
    /// A fork or a join, which is the engine's business.
    Gateway,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Written {
    id: Name,
    #[serde(rename = "type")]
    kind: &'static str,
    next: Vec<Name>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    background: Vec<Name>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    backoff: Vec<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    on_failure: Option<Name>,
}

#[derive(Serialize)]
struct Document<'a> {
    id: &'a str,
    steps: Vec<Written>,
}

/// Writes from the end backwards, so that each step knows what follows it.
struct Writer<C>(Vec<(Written, Body<C>)>);

pub(super) fn compile<C: 'static>(key: &str, steps: Steps<C>) -> Result<Program<C>, Error> {
    let mut writer = Writer(Vec::new());
    writer.sequence(steps, END.into())?;
    let (steps, mut bodies): (Vec<_>, Vec<_>) = writer.0.into_iter().rev().unzip();
    let source = serde_json::to_vec(&Document { id: key, steps }).map_err(|error| Error::Build(error.to_string()))?;
    let mut model = definition::read_flow(&source, Dialect::default(), flowshift_engine::Limits::CEILINGS);
    let Some(graph) = model.processes.pop().map(|process| process.definition) else {
        let fault = model.findings.first().map(|fault| match &fault.element {
            Some(step) => format!("{step}: {}", fault.message),
            None => fault.message.clone(),
        });
        return Err(Error::Build(fault.unwrap_or_default()));
    };
    for ((_, node), body) in graph.nodes().zip(&mut bodies) {
        if let Body::Step { next, .. } = body {
            *next = graph[node.outgoing[0]].target;
        }
    }
    let has_branches = bodies.iter().any(|body| matches!(body, Body::Gateway));
    Ok(Program { key: key.into(), digest: blake3::hash(&source), source: source.into(), graph, bodies, has_branches })
}

impl<C: 'static> Writer<C> {
    /// Gives the id to enter the sequence by.
    fn sequence(&mut self, steps: Steps<C>, after: Name) -> Result<Name, Error> {
        steps.parts.into_iter().try_rfold(after, |after, part| match part {
            Part::Step(step) => Ok(self.step(step, after)),
            Part::Choice(choice) => self.choice(choice, after),
            Part::Parallel(branches) => self.parallel(branches, after),
            Part::Background(steps) => {
                let background = vec![self.sequence(steps, END.into())?];
                Ok(self.gateway("parallel", Written { background, next: vec![after], ..Written::default() }))
            }
            Part::Mistake(mistake) => Err(Error::Build(mistake.into())),
        })
    }

    fn step(&mut self, Step { name, closure, waits, handler }: Step<C>, after: Name) -> Name {
        let (id, keeps_context) = (Name::from(name), handler.is_some() || !waits.is_empty());
        let on_failure = Some(handler.map_or_else(|| REJECT.into(), |handler| self.step(*handler, REJECT.into())));
        let body = Body::Step { name: id.clone(), closure, keeps_context, next: NodeIndex(0) };
        self.add(
            Written { id, kind: "code", next: vec![after], backoff: waits, on_failure, ..Written::default() },
            body,
        )
    }

    fn choice(&mut self, choice: Choice<C>, after: Name) -> Result<Name, Error> {
        let mut arms = Vec::new();
        for (applies, steps) in choice.arms {
            arms.push((applies, self.sequence(steps, after.clone())?));
        }
        arms.push((Box::new(|_: &C| true) as Predicate<C>, after));
        let mut seen = HashSet::new();
        let next = arms.iter().map(|(_, first)| first.clone()).filter(|first| seen.insert(first.clone())).collect();
        let (id, on_failure) = (self.new_id("choice"), Some(REJECT.into()));
        Ok(self.add(Written { id, kind: "code", next, on_failure, ..Written::default() }, Body::Choice(arms)))
    }

    fn parallel(&mut self, mut branches: Vec<Steps<C>>, after: Name) -> Result<Name, Error> {
        if branches.len() < 2 {
            return self.sequence(branches.pop().unwrap_or_default(), after);
        }
        let join = self.gateway("join", Written { next: vec![after], ..Written::default() });
        let next = branches.into_iter().map(|branch| self.sequence(branch, join.clone())).collect::<Result<_, _>>()?;
        Ok(self.gateway("parallel", Written { next, ..Written::default() }))
    }

    fn gateway(&mut self, kind: &'static str, written: Written) -> Name {
        self.add(Written { id: self.new_id(kind), kind, ..written }, Body::Gateway)
    }

    fn new_id(&self, kind: &str) -> Name {
        format!("_{kind}.{}", self.0.len()).into()
    }

    fn add(&mut self, written: Written, body: Body<C>) -> Name {
        let id = written.id.clone();
        self.0.push((written, body));
        id
    }
}

impl<C> Program<C> {
    /// Whether a path leads from one step to another. If none leads either way, the two are in parallel branches.
    pub fn precedes(&self, earlier: NodeIndex, later: NodeIndex) -> bool {
        let is_past = |node: NodeIndex| node > later && (node.0 as usize) < self.bodies.len();
        let (mut seen, mut pending) = (HashSet::new(), vec![earlier]);
        while let Some(node) = pending.pop() {
            if node == later {
                return true;
            }
            let onward = self.graph[node].outgoing.iter().map(|&flow| self.graph[flow].target);
            pending.extend(onward.filter(|&next| !is_past(next) && seen.insert(next)));
        }
        false
    }
}
