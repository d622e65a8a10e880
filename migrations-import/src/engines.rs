//! The two engines, and the few things that are asked of Flowable through REST.

use std::time::Duration;

use flowshift_flowable::upstream::escape;
use flowshift_flowable::{Request, Upstream, UpstreamError};
use flowshift_runtime::Runtime;
use http::{Method, StatusCode};

use crate::source::Root;

pub(crate) const DELETE_REASON: &str = "moved-to-flowshift";
/// How many requests are sent to Flowable at a time.
pub(crate) const REQUESTS: usize = 8;
/// Flowable answers 500 when it loses a race for an instance's rows, and has then changed nothing.
const ATTEMPTS: u32 = 3;
const PAUSE: Duration = Duration::from_millis(20);

#[derive(Clone, Copy)]
pub struct Engines<'a> {
    pub runtime: &'a Runtime,
    pub upstream: &'a Upstream,
}

/// What came of suspending or activating an instance.
#[derive(Debug, PartialEq)]
pub(crate) enum Switch {
    Done,
    /// It was in that state already, or has ended.
    Needless,
    Failed(String),
}

impl Engines<'_> {
    pub(crate) async fn suspend(self, instance: &str) -> Result<Switch, UpstreamError> {
        self.switch(instance, r#"{"action":"suspend"}"#).await
    }

    pub(crate) async fn activate(self, instance: &str) -> Result<Switch, UpstreamError> {
        self.switch(instance, r#"{"action":"activate"}"#).await
    }

    /// Deletes a tree with its history. What is gone already is no error.
    pub(crate) async fn delete(self, root: &Root, is_running: bool) -> Result<(), UpstreamError> {
        let id = escape(root.id());
        let [running, finished] = match root {
            Root::Instance(root) => [
                format!("{}?deleteReason={DELETE_REASON}", instance_path(root)),
                format!("/history/historic-process-instances/{id}"),
            ],
            Root::Task(_) => {
                [format!("/runtime/tasks/{id}?cascadeHistory=true"), format!("/history/historic-task-instances/{id}")]
            }
        };
        for target in is_running.then_some(running).into_iter().chain([finished]) {
            self.delete_if_there(&target).await?;
        }
        Ok(())
    }

    pub(crate) async fn delete_if_there(self, target: &str) -> Result<(), UpstreamError> {
        match self.upstream.call(&Request::new(Method::DELETE, target)).await {
            Ok(_) | Err(UpstreamError::Status { status: StatusCode::NOT_FOUND, .. }) => Ok(()),
            Err(error) => Err(error),
        }
    }

    async fn switch(self, instance: &str, body: &'static str) -> Result<Switch, UpstreamError> {
        let request = Request::new(Method::PUT, &instance_path(instance)).with_json(body);
        let mut attempt = 1;
        loop {
            match self.upstream.call(&request).await {
                Ok(_) => return Ok(Switch::Done),
                Err(UpstreamError::Status { status: StatusCode::CONFLICT | StatusCode::NOT_FOUND, .. }) => {
                    return Ok(Switch::Needless);
                }
                Err(UpstreamError::Status { status: StatusCode::INTERNAL_SERVER_ERROR, body, .. }) => {
                    if attempt == ATTEMPTS {
                        return Ok(Switch::Failed(body));
                    }
                }
                Err(error) => return Err(error),
            }
            attempt += 1;
            tokio::time::sleep(PAUSE).await;
        }
    }
}

pub(crate) fn instance_path(id: &str) -> String {
    format!("/runtime/process-instances/{}", escape(id))
}
