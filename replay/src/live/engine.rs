//! One of the two engines that a live replay talks to.

use bytes::Bytes;
use flowshift_engine::value::Json;
use flowshift_flowable::upstream::escape;
use flowshift_flowable::{Api, Request, Route, Service, Upstream, UpstreamError};
use flowshift_shadow::Shadow;
use http::{HeaderMap, Method, Response};
use serde_json::json;

/// An acquire takes any job of its topic, so all flows work as one worker, and each reports on its own jobs.
pub const WORKER: &str = "flowshift-replay";

pub enum Engine {
    /// The shadow sees every request, and compares a twin with the result.
    Flowable {
        upstream: Upstream,
        shadow: Shadow,
        account: Option<String>,
    },
    Native(Api),
}

impl Engine {
    pub async fn send(&self, mut request: Request) -> Result<Response<Bytes>, UpstreamError> {
        let (upstream, shadow, account) = match self {
            Self::Native(api) => return Ok(api.handle(&request).await),
            Self::Flowable { upstream, shadow, account } => (upstream, shadow, account),
        };
        let ticket = Route::of(&request).ok().and_then(|route| shadow.watch(&route, &request.query));
        let response = upstream.send(&request).await?;
        request.user.clone_from(account);
        ticket.into_iter().for_each(|it| it.answered(&request, &HeaderMap::new(), response.status(), response.body()));
        Ok(response)
    }

    pub async fn rows(&self, service: Service, target: &str) -> Result<Vec<Json>, UpstreamError> {
        let page = self.send(Request { service, ..Request::new(Method::GET, target) }).await?;
        Ok(Json::parse(page.body())
            .ok()
            .and_then(|page| Some(page.get("data")?.as_array()?.to_vec()))
            .unwrap_or_default())
    }

    /// Has [`WORKER`] acquire jobs of a topic until it holds this one, and says whether it does.
    pub async fn lock(&self, job: &str, topic: &str) -> Result<bool, UpstreamError> {
        let row =
            Request { service: Service::ExternalJobs, ..Request::new(Method::GET, &format!("/jobs/{}", escape(job))) };
        // Flowable gives nothing at all for two exclusive jobs of one instance.
        let acquire = json!({"topic": topic, "workerId": WORKER, "lockDuration": "PT1M", "numberOfTasks": 1});
        let mut has_run_dry = false;
        loop {
            let row = Json::parse(self.send(row.clone()).await?.body()).unwrap_or_default();
            let owner = row.get("lockOwner").and_then(Json::as_str);
            if owner.is_some() || has_run_dry {
                return Ok(owner == Some(WORKER));
            }
            let acquired = Json::parse(self.send(of_worker("/acquire/jobs", &acquire)).await?.body());
            has_run_dry = acquired.unwrap_or_default().as_array().is_none_or(<[_]>::is_empty);
        }
    }

    /// Lets go of the jobs that were acquired on the way to others. Flowable 6 cannot, so their locks run out.
    pub async fn release_jobs(&self) -> Result<(), UpstreamError> {
        self.send(of_worker("/unacquire/jobs", &json!({"workerId": WORKER}))).await.map(drop)
    }
}

fn of_worker(path: &str, body: &serde_json::Value) -> Request {
    Request { service: Service::ExternalJobs, ..Request::new(Method::POST, path).with_json(body.to_string()) }
}
