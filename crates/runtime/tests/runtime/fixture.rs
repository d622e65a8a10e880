//! Runtimes with a clock and an outside world that tests control.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};
use std::time::Duration;

use flowshift_engine::command::{Completion, Start, TaskCommand};
use flowshift_engine::outside::{Answer, Call, HttpResponse, Outside};
use flowshift_engine::time::Timestamp;
use flowshift_engine::{Command, Error as EngineError, Name, Serial, Tree, TreeId};
use flowshift_harness::models::process;
use flowshift_runtime::registry::Deployment;
use flowshift_runtime::store::Store;
use flowshift_runtime::{Runtime, Surroundings};
use parking_lot::Mutex;

pub const HOUR: i64 = 3_600_000;

/// An HTTP task with this id.
pub fn payment(id: &str) -> String {
    format!(
        r#"<serviceTask id="{id}" flowable:type="http"><extensionElements>
             <flowable:field name="requestMethod" stringValue="POST"/>
             <flowable:field name="requestUrl" stringValue="http://127.0.0.1:1/pay"/>
           </extensionElements></serviceTask>"#
    )
}

/// Two replicas on one store.
pub struct Replicas {
    pub both: [Runtime; 2],
    pub world: Arc<World>,
}

#[derive(Default)]
pub struct World {
    elapsed: AtomicI64,
    /// The idempotency key of each outside call.
    pub calls: Mutex<Vec<String>>,
}

impl World {
    pub fn advance(&self, millis: i64) {
        self.elapsed.fetch_add(millis, SeqCst);
    }
}

impl Outside for World {
    fn call(&self, call: &Call) -> Result<Answer, EngineError> {
        self.calls.lock().push(call.idempotency_key.clone());
        // Long enough for a rival to arrive meanwhile.
        std::thread::sleep(Duration::from_millis(5));
        Ok(Answer::Http(HttpResponse {
            protocol: "HTTP/1.1".into(),
            status: 200,
            reason: "OK".into(),
            headers: Vec::new(),
            body: None,
        }))
    }
}

impl Replicas {
    pub async fn on(store: Arc<dyn Store>) -> Self {
        let world = Arc::new(World::default());
        let open = |seed| {
            let watched = world.clone();
            let clock = Arc::new(move || Timestamp::from_millis(1_900_000_000_000 + watched.elapsed.load(SeqCst)));
            Runtime::open(
                store.clone(),
                Surroundings { clock, seed, outside: Some(world.clone()), ..Surroundings::default() },
            )
        };
        Self { both: [open(1).await.unwrap(), open(2).await.unwrap()], world }
    }

    /// Gives the definition's id.
    pub async fn deploy(&self, key: &str, elements: &str) -> Name {
        let model = process(key, elements).replace("<process ", r#"<signal id="go" name="go"/><process "#);
        let files = vec![("model.bpmn".into(), model.into())];
        self.both[0].deploy(Deployment::default(), files).await.unwrap();
        self.both[1].refresh().await.unwrap().latest(key, "").unwrap().id.clone()
    }

    pub async fn start(&self, definition: &Name) -> TreeId {
        let start = Start { definition: definition.clone(), ..Start::default() };
        self.both[0].start(start, None).await.unwrap().snapshot.id()
    }

    pub async fn open_tasks(&self, tree: TreeId) -> Vec<(Serial, String)> {
        tasks(&self.both[1].read(tree).await.unwrap())
    }

    pub async fn open_elements(&self, tree: TreeId) -> Vec<String> {
        self.open_tasks(tree).await.into_iter().map(|(_, element)| element).collect()
    }
}

pub fn tasks(tree: &Tree) -> Vec<(Serial, String)> {
    tree.tasks.iter().map(|(serial, task)| (serial, task.element.as_deref().unwrap_or_default().to_owned())).collect()
}

pub fn complete(task: Serial) -> Command {
    Command::Task(task, TaskCommand::Complete(Completion::default()))
}
