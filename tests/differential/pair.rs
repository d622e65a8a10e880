//! Sends the same steps to both engines, and compares their answers and their states after each.

use futures_util::future::join_all;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::engine::{Answer, Engine};
use crate::state::{State, describe};
use crate::step::{Call, Step};

const HALF_A_MINUTE: SignedDuration = SignedDuration::from_secs(30);

#[derive(Debug)]
pub enum End {
    Same,
    /// The native engine answered 501 to a move that it does not support, so Flowable was not asked.
    Refused,
    /// Flowable would never answer, so it was not asked.
    Endless,
    Different {
        what: String,
        detail: String,
    },
}

/// One engine during a walk.
pub struct Side {
    pub engine: Engine,
    state: State,
    last_path: String,
}

pub struct Pair {
    has_parallel_loops: bool,
    began: Timestamp,
    flowable: Side,
    pub native: Side,
    pub last_call: Option<Call>,
    /// The second engine is a Flowable that has taken instances back, without their history and claim times.
    pub has_landed: bool,
}

impl Pair {
    /// Empties Flowable. `native` must be empty already.
    pub async fn new(flowable: Engine, native: Engine, has_parallel_loops: bool) -> Self {
        flowable.empty().await;
        let [flowable, native] =
            [flowable, native].map(|engine| Side { engine, state: State::default(), last_path: String::new() });
        Self { has_parallel_loops, began: Timestamp::now(), flowable, native, last_call: None, has_landed: false }
    }

    /// Whether the engines, agreeing, accept the file.
    pub async fn deploy(&mut self, file: &[u8]) -> Result<bool, End> {
        let answers = (self.flowable.engine.deploy(file).await, self.native.engine.deploy(file).await);
        compare_statuses("the deployment", &answers.0, &answers.1)?;
        self.compare_states().await?;
        Ok(answers.0.status == 201)
    }

    /// Gives Flowable's answer, if the step was one request and found its row.
    pub async fn step(&mut self, step: &Step) -> Result<Option<Answer>, End> {
        let answer = self.take(step).await?;
        self.compare_states().await?;
        Ok(answer)
    }

    /// Flowable's state after the last step.
    pub fn state(&self) -> &State {
        &self.flowable.state
    }

    /// Compares what is too costly to read after every step.
    pub async fn finish(&self) -> Result<(), End> {
        self.compare_history(true).await
    }

    async fn take(&mut self, step: &Step) -> Result<Option<Answer>, End> {
        let call = match step {
            Step::Together(calls) if matches!(self.native.engine, Engine::Flowable(_)) => {
                return Box::pin(self.take(&Step::One(calls[0].clone()))).await;
            }
            Step::Together(calls) => return self.take_together(calls).await.map(|()| None),
            Step::Again => self.last_call.clone(),
            Step::One(call) => {
                let Some(paths) = self.paths(call) else { return Ok(None) };
                (self.flowable.last_path, self.native.last_path) = paths;
                Some(call.clone())
            }
        };
        let Some(call) = call else { return Ok(None) };
        let ours = self.native.engine.send(call.method, &self.native.last_path, &call.body).await;
        let triggers_loop = ours.body["exception"].as_str().is_some_and(|cause| cause.ends_with("not its root"));
        if ours.status == 501
            && (call.path.ends_with("change-state") || call.path.ends_with("migrate") || triggers_loop)
        {
            self.last_call = None;
            self.compare_states().await?;
            return Err(End::Refused);
        }
        has_an_end(&ours)?;
        let theirs = self.flowable.engine.send(call.method, &self.flowable.last_path, &call.body).await;
        let what = format!("the answer to {} {}", call.method, call.path);
        self.last_call = Some(call);
        compare_statuses("the status", &theirs, &ours)?;
        if theirs.status < 400 {
            compare(&what, &describe(&theirs.body, self.began), &describe(&ours.body, self.began))?;
        }
        Ok(Some(theirs))
    }

    async fn take_together(&mut self, calls: &[Call]) -> Result<(), End> {
        let send = |call: &Call| {
            let ((theirs, ours), engine, call) = (self.paths(call)?, self.native.engine.clone(), call.clone());
            Some(tokio::spawn(async move {
                let answer = engine.send(call.method, &ours, &call.body).await;
                let Engine::Native(runtime) = &engine else { unreachable!() };
                let answered = runtime.now().to_jiff();
                let past = ours.replace("runtime/tasks", "history/historic-task-instances");
                let past = engine.send("GET", &past, &Value::Null).await.body;
                // A completion that failed left no time of its own.
                let ended = past["endTime"].as_str().filter(|_| answer.status == 200);
                let ended = ended.map_or(answered, |time| time.parse().unwrap());
                (answer, ended, theirs, call)
            }))
        };
        let mut taken: Vec<_> = join_all(calls.iter().filter_map(send)).await.into_iter().map(Result::unwrap).collect();
        taken.sort_by_key(|(_, ended, ..)| *ended);
        for (ours, _, path, call) in taken {
            has_an_end(&ours)?;
            let theirs = self.flowable.engine.send(call.method, &path, &call.body).await;
            compare_statuses("the status", &theirs, &ours)?;
            self.flowable.engine.settle(self.has_parallel_loops).await;
        }
        Ok(())
    }

    /// On Flowable, and natively.
    fn paths(&self, call: &Call) -> Option<(String, String)> {
        call.path_in(&self.flowable.state).zip(call.path_in(&self.native.state))
    }

    /// Due dates are compared in whole minutes from `began`. In a slow walk a minute may end between the two engines'
    /// requests, so the minutes are then counted from another point. Dates a minute or more apart differ from any.
    pub async fn compare_states(&mut self) -> Result<(), End> {
        let is_slow = Timestamp::now().duration_since(self.began) > HALF_A_MINUTE;
        match self.read_and_compare().await {
            Err(End::Different { detail, .. }) if is_slow && detail.contains("dueDate=+") => {
                self.began -= HALF_A_MINUTE;
                self.read_and_compare().await
            }
            outcome => outcome,
        }
    }

    async fn read_and_compare(&mut self) -> Result<(), End> {
        let (has_parallel_loops, began) = (self.has_parallel_loops, self.began);
        let read = async |side: &mut Side| {
            side.engine.settle(has_parallel_loops).await;
            side.state = State::running(&side.engine, began).await;
        };
        tokio::join!(read(&mut self.flowable), read(&mut self.native));
        // Natively, a moved start timer or an asynchronous signal starts its process at once. Flowable queues a job.
        for job in self.flowable.state.starting_jobs() {
            self.flowable.engine.execute(&job).await;
            read(&mut self.flowable).await;
        }
        if matches!(self.native.engine, Engine::Flowable(_)) {
            for job in self.native.state.starting_jobs() {
                self.native.engine.execute(&job).await;
                read(&mut self.native).await;
            }
        }
        let lost = if self.has_landed { " ~claimTime" } else { "" };
        let [theirs, ours] = [&self.flowable, &self.native].map(|side| side.state.text.replace(lost, ""));
        compare("the running state", &theirs, &ours)?;
        self.compare_history(false).await
    }

    async fn compare_history(&self, with_links: bool) -> Result<(), End> {
        if self.has_landed {
            return Ok(());
        }
        let read = |engine| State::history(engine, self.began, with_links);
        let (theirs, ours) = tokio::join!(read(&self.flowable.engine), read(&self.native.engine));
        compare("the history", &theirs.text, &ours.text)
    }
}

/// The status and the error's label. The exception's text is shown, but is not expected to match.
fn compare_statuses(what: &str, theirs: &Answer, ours: &Answer) -> Result<(), End> {
    let label = |answer: &Answer| (answer.status, answer.body["message"].clone());
    if label(theirs) == label(ours) {
        return Ok(());
    }
    let show =
        |answer: &Answer| format!("{} {:.400}", answer.status, answer.body["exception"].as_str().unwrap_or_default());
    let what = format!("{what} ({} and {})", theirs.status, ours.status);
    Err(End::Different { what, detail: format!("- {}\n+ {}\n", show(theirs), show(ours)) })
}

pub fn compare(what: &str, theirs: &str, ours: &str) -> Result<(), End> {
    if theirs == ours {
        return Ok(());
    }
    let detail = similar::TextDiff::from_lines(theirs, ours)
        .unified_diff()
        .context_radius(2)
        .missing_newline_hint(false)
        .to_string();
    Err(End::Different { what: what.into(), detail })
}

fn has_an_end(ours: &Answer) -> Result<(), End> {
    let is_endless = ours.body["exception"].as_str().is_some_and(|cause| cause.contains("100000 steps"));
    if is_endless { Err(End::Endless) } else { Ok(()) }
}
