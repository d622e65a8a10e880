//! One call tree with its definitions, a clock and a journal.

use std::cell::RefCell;

use flowshift_engine::command::{Completion, JobCommand, Start, TaskCommand, Variables};
use flowshift_engine::definition::{self, NothingBound};
use flowshift_engine::outside::{Answer, Call, JavaAnswer, Outside};
use flowshift_engine::state::{JobQueue, Past};
use flowshift_engine::time::{TimeZone, Timestamp};
use flowshift_engine::{
    Command, Context, Definitions, Deployed, Dialect, Error, HistoryLevel, Limits, Outcome, Serial, Tree, TreeId, apply,
};

pub struct World {
    pub tree: Tree,
    pub journal: Vec<Past>,
    pub limits: Limits,
    pub host: Host,
}

/// Has the definitions, and stands in for the user's Java.
#[derive(Default)]
pub struct Host {
    definitions: Vec<Deployed>,
    pub calls: RefCell<Vec<Call>>,
    /// The element whose calls fail.
    pub failing: Option<&'static str>,
}

impl World {
    /// `processes` are `<process>` elements.
    pub fn new(processes: &str) -> Self {
        let xml = format!(
            r#"<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"
                 xmlns:flowable="http://flowable.org/bpmn" targetNamespace="test">{processes}</definitions>"#
        );
        let model = definition::read(xml.as_bytes(), Dialect::V7, &NothingBound);
        assert_eq!(model.rejections().map(|finding| &finding.message).next(), None, "{xml}");
        let deploy = |process: &definition::Process| Deployed {
            id: process.definition.key.clone(),
            key: process.definition.key.clone(),
            version: 1,
            tenant: "".into(),
            deployment: "deployment".into(),
            suspended: false,
            model: process.definition.clone(),
        };
        let host = Host { definitions: model.processes.iter().map(deploy).collect(), ..Host::default() };
        Self { tree: Tree::new(TreeId::new(1, 0, 1)), journal: Vec::new(), limits: Limits::default(), host }
    }

    /// Applies a command and leaves its work uncommitted.
    pub fn attempt(&mut self, command: &Command) -> Result<Outcome, Error> {
        let context = Context {
            now: Timestamp(1_800_000_000_000),
            user: Some(&"kermit".into()),
            dialect: Dialect::V7,
            zone: &TimeZone::UTC,
            history: HistoryLevel::Full,
            limits: self.limits,
            definitions: &self.host,
            outside: &self.host,
        };
        apply(&mut self.tree, command, &context)
    }

    #[track_caller]
    pub fn run(&mut self, command: &Command) -> Outcome {
        let outcome = self.attempt(command).unwrap_or_else(|error| panic!("{command:?} failed: {error}"));
        self.journal.extend(self.tree.commit());
        outcome
    }

    /// The commands that would move the instance on: completing a task, or running a job.
    pub fn work(&self) -> Vec<Command> {
        let jobs = self.tree.jobs.iter().filter(|(_, job)| matches!(job.queue, JobQueue::Ready | JobQueue::Timer));
        let jobs = jobs.map(|(job, _)| Command::Job(job, JobCommand::Execute));
        self.tree.tasks.iter().map(|(task, _)| complete(task)).chain(jobs).collect()
    }

    pub fn tasks_at(&self, element: &str) -> Vec<Serial> {
        let tasks = self.tree.tasks.iter().filter(|(_, task)| task.element.as_deref() == Some(element));
        tasks.map(|(serial, _)| serial).collect()
    }

    /// How many visits to an element have ended.
    pub fn visits(&self, element: &str) -> usize {
        self.journal
            .iter()
            .filter(|past| matches!(past, Past::Activity { row, .. } if *row.element == *element))
            .count()
    }
}

impl Definitions for Host {
    fn by_id(&self, id: &str) -> Result<Deployed, Error> {
        self.by_key(id, "", None)?.ok_or_else(|| Error::NotFound(id.into()))
    }

    fn by_key(&self, key: &str, _: &str, _: Option<&str>) -> Result<Option<Deployed>, Error> {
        Ok(self.definitions.iter().find(|deployed| *deployed.key == *key).cloned())
    }
}

impl Outside for Host {
    fn call(&self, call: &Call) -> Result<Answer, Error> {
        self.calls.borrow_mut().push(call.clone());
        if self.failing == Some(&call.element) {
            return Err(Error::Failed("the callback is down".into()));
        }
        Ok(Answer::Java(JavaAnswer::default()))
    }
}

/// Starts the process `main`.
pub fn start(variables: Variables) -> Command {
    Command::Start(Start { definition: "main".into(), variables, ..Start::default() })
}

pub fn complete(task: Serial) -> Command {
    Command::Task(task, TaskCommand::Complete(Completion::default()))
}

/// A process with a start event `start`, these elements, and flows along each path of ids.
pub fn process(key: &str, elements: &str, paths: &[&str]) -> String {
    let mut xml = format!(r#"<process id="{key}"><startEvent id="start"/>{elements}"#);
    for path in paths {
        let ids: Vec<_> = path.split(' ').collect();
        xml.extend(
            ids.windows(2).map(|pair| format!(r#"<sequenceFlow sourceRef="{}" targetRef="{}"/>"#, pair[0], pair[1])),
        );
    }
    xml + "</process>"
}
