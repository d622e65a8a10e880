//! Random models. Each seed turns on a random part of the features, so that rare ones meet each other often.

mod activities;
mod events;
mod structure;

use fastrand::Rng;

use crate::model::{Model, Node};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Feature {
    Exclusive,
    Parallel,
    Inclusive,
    EventGateway,
    /// Conditional flows straight out of a task, and forks and joins that do not match.
    Unstructured,
    Loop,
    SubProcess,
    EventSubProcess,
    Call,
    MultiInstance,
    Boundary,
    Timer,
    Message,
    Signal,
    Error,
    Escalation,
    Conditional,
    Terminate,
    Async,
    AsyncLeave,
    Listener,
    Skip,
    Automatic,
    Failure,
    External,
    TaskSettings,
    Data,
    Http,
}

use Feature::*;

#[rustfmt::skip]
const FEATURES: [Feature; 28] = [
    Exclusive, Parallel, Inclusive, EventGateway, Unstructured, Loop, SubProcess, EventSubProcess, Call, MultiInstance,
    Boundary, Timer, Message, Signal, Error, Terminate, Async, Listener, Skip, Automatic, Failure, External,
    TaskSettings, Data, AsyncLeave, Escalation, Conditional, Http,
];

/// Stands for the host that HTTP tasks call.
pub const SITE: &str = "site.invalid";

const MAX_PROCESSES: usize = 3;
const MAX_DEPTH: usize = 3;

struct Generator {
    random: Rng,
    features: Vec<Feature>,
    /// How many more blocks the current process may get.
    budget: u32,
    last_id: u32,
    /// The process being written, and how many there are to write.
    process: usize,
    processes: usize,
}

pub fn model(seed: u64) -> Model {
    let mut random = Rng::with_seed(seed);
    let share = random.u32(20..70);
    let features = FEATURES.into_iter().filter(|_| random.u32(..100) < share).collect();
    let mut generator = Generator { random, features, budget: 0, last_id: 0, process: 0, processes: 1 };
    let mut model = Model::default();
    while generator.process < generator.processes {
        generator.budget =
            if generator.process == 0 { generator.random.u32(3..11) } else { generator.random.u32(1..4) };
        model.processes.push(generator.whole_process());
        generator.process += 1;
    }
    model
}

impl Generator {
    fn whole_process(&mut self) -> Node {
        let mut process = Node::new("process", format!("process{}", self.process));
        self.add_listeners(&mut process);
        let mut start = self.node("startEvent");
        if self.maybe(TaskSettings, 30) {
            start.attributes.push(r#"flowable:initiator="starter""#.into());
        }
        self.fill_scope(&mut process, start, 0);
        if self.process == 0 {
            self.add_triggered_start(&mut process);
        }
        process
    }

    fn node(&mut self, tag: &'static str) -> Node {
        let stem = match tag {
            "intermediateCatchEvent" => "catch",
            "intermediateThrowEvent" => "throw",
            _ => tag.split(char::is_uppercase).next().unwrap(),
        };
        let mut node = Node::new(tag, self.id(stem));
        self.add_listeners(&mut node);
        let odds = if tag.ends_with("Event") || tag.ends_with("Gateway") { 4 } else { 20 };
        if tag != "boundaryEvent" && self.maybe(Async, odds) {
            node.attributes.push(r#"flowable:async="true""#.into());
            if self.chance(20) {
                node.attributes.push(r#"flowable:exclusive="false""#.into());
            }
        }
        if tag != "boundaryEvent"
            && !tag.ends_with("Gateway")
            && node.attributes.is_empty()
            && self.maybe(AsyncLeave, odds)
        {
            node.attributes.push(r#"flowable:asyncLeave="true""#.into());
        }
        node
    }

    fn id(&mut self, stem: &str) -> String {
        self.last_id += 1;
        format!("{stem}{}", self.last_id)
    }

    fn add_listeners(&mut self, node: &mut Node) {
        for event in ["start", "end"] {
            node.extensions.extend(self.listener("executionListener", &node.id, event));
        }
    }

    /// Listeners write to one variable, which so shows the order of everything that ran.
    fn listener(&mut self, tag: &str, owner: &str, event: &str) -> Option<String> {
        let holder = if tag == "taskListener" { "task" } else { "execution" };
        // A listener that could fail would also keep Flowable from deleting the instance after the walk.
        let log = "vars:getOrDefault(log, '')";
        let expression = format!("${{{holder}.setVariable('log', {log}.concat('{owner}.{event} '))}}");
        self.maybe(Listener, 15).then(|| format!(r#"<flowable:{tag} event="{event}" expression="{expression}"/>"#))
    }

    fn condition(&mut self) -> String {
        if self.maybe(Failure, 5) {
            return "${missing}".into();
        }
        self.pick(&["${a}", "${b}", "${c}", "${!a}", "${a or b}", "${n > 1}", "${true}", "${b and n != 2}"]).into()
    }

    fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.random.u32(..100) < percent
    }

    fn maybe(&mut self, feature: Feature, percent: u32) -> bool {
        self.has(feature) && self.chance(percent)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    /// One of these features that is turned on.
    fn pick_feature(&mut self, choices: &[Feature]) -> Option<Feature> {
        let enabled: Vec<_> = choices.iter().copied().filter(|&feature| self.has(feature)).collect();
        self.random.choice(enabled)
    }
}
