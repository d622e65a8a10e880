//! The flows that clients run, the same on both engines, with every answer checked.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;

use flowshift_harness::{Client, Reply, eventually, models, unique};
use serde::Deserialize;

use crate::flow_api;
use crate::load::{Extent, Sample, Session, Target, drive};
use crate::options::Options;

pub const COMPLETE: &str = r#"{"action":"complete"}"#;
const CLAIM: &str = r#"{"action":"claim","assignee":"ann"}"#;
const FOUR_VARIABLES: &str = concat!(
    r#"{"name":"employee","value":"ann"},{"name":"days","value":5},"#,
    r#"{"name":"reason","value":"A week by the sea"},{"name":"amount","type":"bigDecimal","value":"100.00"}"#
);

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Approval,
    Inbox,
    Parallel,
    MultiInstance,
    Timer,
    ExternalWorker,
    Variables,
    FlowApi,
}

pub struct Workload {
    kind: Kind,
    pub key: String,
    clients: usize,
    /// The instances that stay open throughout.
    backlog: usize,
    start_body: String,
    finished: Cell<usize>,
    /// Inbox tasks that some client has chosen, so that no two clients race for one.
    taken: RefCell<HashSet<String>>,
}

#[derive(Deserialize)]
pub struct Page<'a> {
    #[serde(borrow)]
    pub data: Vec<Row<'a>>,
    pub total: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Row<'a> {
    pub id: &'a str,
    task_definition_key: Option<&'a str>,
    pub create_time: Option<&'a str>,
}

pub fn parse<'a, T: Deserialize<'a>>(reply: &'a Reply) -> T {
    serde_json::from_slice(&reply.body).unwrap_or_else(|error| panic!("{error}: {}", reply.text()))
}

impl Workload {
    pub async fn deploy(kind: Kind, client: &Client, options: &Options) -> Self {
        let key = unique("bench");
        match kind {
            Kind::FlowApi => client.post("/api/flow/define", model(kind, &key)).await.expect(201),
            _ => client.deploy("bench.bpmn20.xml", model(kind, &key)).await.expect(201),
        };
        let more: String = match kind {
            Kind::Variables => (4..100).map(|n| format!(r#",{{"name":"field{n}","value":"value {n}"}}"#)).collect(),
            _ => String::new(),
        };
        let workload = Self {
            kind,
            clients: options.clients,
            backlog: if kind == Kind::Inbox { options.inbox } else { 0 },
            start_body: format!(r#"{{"processDefinitionKey":"{key}","variables":[{FOUR_VARIABLES}{more}]}}"#),
            key,
            finished: Cell::default(),
            taken: RefCell::default(),
        };
        let session = Session::new(client);
        drive(options.clients, Extent::Rounds(workload.backlog), async |_| drop(workload.start(&session).await)).await;
        workload
    }

    /// Runs flows, then has the engine confirm that each of them ended.
    pub async fn measure(&self, target: &Target, extent: Extent) -> Sample {
        let count = async |list: &str| {
            let reply = target.client.get(&format!("{list}processDefinitionKey={}&size=1", self.key)).await;
            parse::<Page>(&reply.expect(200)).total
        };
        let settled = async || (count("runtime/process-instances?").await == self.backlog).then_some(());
        let sample = Sample::take(target, async |session| {
            let flows = drive(self.clients, extent, async |_| self.flow(session).await).await;
            // These end in jobs, after their last answer.
            if matches!(self.kind, Kind::Timer | Kind::ExternalWorker) {
                eventually("the jobs to run", settled).await;
            }
            self.finished.set(self.finished.get() + flows);
            flows
        })
        .await;
        assert!(settled().await.is_some(), "instances were left open");
        assert_eq!(count("history/historic-process-instances?finished=true&").await, self.finished.get());
        sample
    }

    pub async fn start(&self, session: &Session) -> String {
        parse::<Row>(&session.post("runtime/process-instances", &self.start_body, 201).await).id.to_owned()
    }

    async fn flow(&self, session: &Session) {
        let instance = if self.kind == Kind::FlowApi { String::new() } else { self.start(session).await };
        match self.kind {
            Kind::FlowApi => flow_api::run(session, &self.key).await,
            Kind::Approval | Kind::Variables => {
                if self.kind == Kind::Variables {
                    let reply = session.get(&format!("runtime/process-instances/{instance}/variables")).await;
                    assert_eq!(parse::<Vec<serde::de::IgnoredAny>>(&reply).len(), 100);
                }
                for step in ["submit", "managerApproval", "hrApproval"] {
                    work_on(session, &instance, &[step]).await;
                }
            }
            Kind::Parallel => {
                work_on(session, &instance, &["review"]).await;
                work_on(session, &instance, &["financeApproval", "managerApproval"]).await;
            }
            Kind::MultiInstance => work_on(session, &instance, &["sign"; 5]).await,
            Kind::Timer => work_on(session, &instance, &["review"]).await,
            Kind::Inbox => claim_and_complete(session, &self.old_free_task(session).await).await,
            Kind::ExternalWorker => self.run_external_job(session).await,
        }
    }

    async fn old_free_task(&self, session: &Session) -> String {
        loop {
            // Eight clients share a page of ten, so that most find a task on it that nobody has chosen.
            let start = 10 * fastrand::usize(..self.clients.div_ceil(8));
            let path = format!("runtime/tasks?candidateGroup={}&sort=createTime&start={start}", self.key);
            let reply = session.get(&path).await;
            let page: Page = parse(&reply);
            // Each client adds one task before it claims one.
            let sizes = self.backlog + 1..=self.backlog + self.clients;
            assert!(sizes.contains(&page.total), "the inbox holds {}", page.total);
            assert!(page.data.is_sorted_by_key(|task| task.create_time), "the inbox is out of order");
            if let Some(task) = page.data.iter().find(|task| self.taken.borrow_mut().insert(task.id.to_owned())) {
                return task.id.to_owned();
            }
        }
    }

    async fn run_external_job(&self, session: &Session) {
        const JOBS: &str = "/flowable-rest/external-job-api/acquire/jobs";
        let acquire = format!(r#"{{"topic":"{}","lockDuration":"PT10M","workerId":"bench"}}"#, self.key);
        loop {
            // Flowable answers with no job when it loses a race for one.
            if let [job] = &parse::<Vec<Row>>(&session.post(JOBS, &acquire, 200).await)[..] {
                session.post(&format!("{JOBS}/{}/complete", job.id), r#"{"workerId":"bench"}"#, 204).await;
                return;
            }
        }
    }
}

/// Lists an instance's tasks, which must be `expected` (in order of key), and claims and completes each.
async fn work_on(session: &Session, instance: &str, expected: &[&str]) {
    let reply = session.get(&format!("runtime/tasks?processInstanceId={instance}")).await;
    let mut tasks = parse::<Page>(&reply).data;
    tasks.sort_by_key(|task| task.task_definition_key);
    let keys = tasks.iter().filter_map(|task| task.task_definition_key);
    assert!(keys.eq(expected.iter().copied()), "expected {expected:?}: {}", reply.text());
    for task in tasks {
        claim_and_complete(session, task.id).await;
    }
}

async fn claim_and_complete(session: &Session, task: &str) {
    let path = format!("runtime/tasks/{task}");
    session.post_until_unopposed(&path, CLAIM).await;
    session.post_until_unopposed(&path, COMPLETE).await;
}

fn model(kind: Kind, key: &str) -> String {
    let line = |steps: &[&str], elements: &str| {
        let flows = models::chain(&[&["start"], steps, &["end"]].concat());
        models::process(key, &format!(r#"<startEvent id="start"/>{elements}<endEvent id="end"/>{flows}"#))
    };
    match kind {
        Kind::Approval | Kind::Variables => models::leave(key),
        Kind::FlowApi => flow_api::definition(key),
        Kind::Parallel => models::expense(key),
        Kind::Inbox => line(&["review"], &format!(r#"<userTask id="review" flowable:candidateGroups="{key}"/>"#)),
        Kind::MultiInstance => line(
            &["sign"],
            r#"<userTask id="sign" flowable:candidateGroups="board">
                 <multiInstanceLoopCharacteristics><loopCardinality>5</loopCardinality></multiInstanceLoopCharacteristics>
               </userTask>"#,
        ),
        Kind::Timer => line(
            &["review", "pause"],
            r#"<userTask id="review"/>
               <boundaryEvent id="deadline" attachedToRef="review">
                 <timerEventDefinition><timeDuration>P1D</timeDuration></timerEventDefinition>
               </boundaryEvent>
               <sequenceFlow id="late" sourceRef="deadline" targetRef="end"/>
               <intermediateCatchEvent id="pause">
                 <timerEventDefinition><timeDuration>PT0S</timeDuration></timerEventDefinition>
               </intermediateCatchEvent>"#,
        ),
        Kind::ExternalWorker => line(
            &["work"],
            &format!(r#"<serviceTask id="work" flowable:type="external-worker" flowable:topic="{key}"/>"#),
        ),
    }
}
