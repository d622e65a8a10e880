//! Writes that concern both engines. Flowable goes first, and the native engine follows only if it succeeded.

use bytes::Bytes;
use flowshift_flowable::{Bulk, Label};
use http::{Response, StatusCode};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::owner::Side;
use super::{Front, Handled};
use crate::gateway::call::Call;
use crate::gateway::pages::json;
use crate::gateway::reply::{Engine, Refusal, Reply};

/// The answer to a bulk update of tasks.
#[derive(Deserialize, Serialize)]
struct Updated {
    data: Vec<Box<RawValue>>,
    total: u64,
    start: u64,
    sort: Option<String>,
    order: Option<String>,
    size: u64,
}

impl Front {
    pub(super) async fn bulk(&self, call: &mut Call<'_>, bulk: &Bulk) -> Handled {
        let request = self.native.admit(call).await?;
        let (mut ours, mut theirs, mut marks) = (Vec::new(), Vec::new(), Vec::new());
        for id in &bulk.ids {
            match self.side_of(id, true).await? {
                Side::Native => ours.push(id.clone()),
                Side::Flowable(mark) => {
                    theirs.push(id.clone());
                    marks.extend(mark);
                }
                Side::Returned(_) => {
                    let cause = format!("{id} was returned to Flowable under a new id, which a bulk call has to use");
                    return Err(Label::NotImplemented.because(cause).into());
                }
            }
        }
        if ours.is_empty() {
            let reply = self.forward(call).await?;
            self.clear_marks(marks);
            return Ok(reply);
        }
        if theirs.is_empty() {
            return self.natively(call).await;
        }

        let first = self.ask(call, &bulk.narrowed(&request, &theirs)?).await?;
        self.clear_marks(marks);
        let first = succeeded(Engine::Flowable, first)?;
        let second = succeeded(Engine::Light, self.native.api.handle(&bulk.narrowed(&request, &ours)?).await)?;
        let [Ok(mut all), Ok(more)] = [&first, &second].map(|part| serde_json::from_slice::<Updated>(part.body()))
        else {
            return Ok(Reply::whole(Engine::Merged, first));
        };
        all.data.extend(more.data);
        Ok(Reply::whole(
            Engine::Merged,
            json(&Updated { total: all.total + more.total, size: all.size + more.size, ..all }),
        ))
    }

    pub(super) async fn on_both(&self, call: &mut Call<'_>) -> Handled {
        // Admitted first, so that with Redis down neither engine acts.
        let request = self.native.admit(call).await?;
        let reply = self.forward(call).await?;
        if !reply.response.status().is_success() {
            return Ok(reply);
        }
        succeeded(Engine::Light, self.native.api.handle(&request).await)?;
        Ok(Reply { engine: Engine::Merged, ..reply })
    }

    /// The engines take turns at being asked first, so that neither's jobs starve.
    pub(super) async fn acquire(&self, call: &mut Call<'_>, count: usize) -> Handled {
        let Ok(request) = self.native.admit(call).await else { return self.forward(call).await };
        let mut engines = [Engine::Flowable, Engine::Light];
        fastrand::shuffle(&mut engines);
        let mut jobs: Vec<Box<RawValue>> = Vec::new();
        let mut failure = None;
        for engine in engines {
            let request = request.acquiring(count - jobs.len())?;
            let answer = match engine {
                Engine::Flowable => self.ask(call, &request).await,
                _ => Ok(self.native.api.handle(&request).await),
            };
            match answer.and_then(|answer| succeeded(engine, answer)) {
                Ok(answer) => jobs.extend(serde_json::from_slice::<Vec<_>>(answer.body()).unwrap_or_default()),
                Err(refusal) => failure = Some(refusal),
            }
            if jobs.len() >= count {
                break;
            }
        }
        // Jobs that are already locked have to reach their worker, whatever the other engine said.
        match failure {
            Some(refusal) if jobs.is_empty() => Err(refusal),
            _ => Ok(Reply::whole(Engine::Merged, json(&jobs))),
        }
    }
}

pub(super) fn succeeded(engine: Engine, answer: Response<Bytes>) -> Result<Response<Bytes>, Refusal> {
    match answer.status() {
        status if status < StatusCode::MULTIPLE_CHOICES => Ok(answer),
        _ => Err(Refusal::new(engine, answer)),
    }
}
