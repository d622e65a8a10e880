//! What a request is after, as far as choosing its engine needs to know.

use std::borrow::Cow;

use flowshift_engine::Dialect;
use http::Method;

use super::{Area, Resource, Route};
use crate::error::{Error, Result, bad_request};
use crate::wire::{Body, Object, Params};
use crate::{List, Listing, Request};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Intent {
    Start(Start),
    /// Reads or changes one row, and so belongs to that row's owner.
    Entity(Entity, String),
    /// Reads a list to which both engines may contribute.
    List(Listing),
    Bulk(Bulk),
    /// A signal for every instance and start event that waits for it.
    Signal {
        name: String,
        tenant: Option<String>,
    },
    /// An external worker asks for at most so many jobs.
    Acquire {
        count: usize,
    },
    /// An external worker gives back all its jobs.
    Unacquire,
    Repository,
    Identity,
    /// Concerns no instance: a new stand-alone task, a start form, the engine's own state.
    Other,
}

/// The kinds of row that have an owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entity {
    Instance,
    Execution,
    Task,
    Job,
    Variable,
    Detail,
    Subscription,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Start {
    pub by: StartBy,
    /// The tenant whose definition is meant; empty for none.
    pub tenant: String,
    pub business_key: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StartBy {
    Key(String),
    DefinitionId(String),
    Message(String),
}

/// One write to several rows, which may have different owners.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bulk {
    pub entity: Entity,
    pub ids: Vec<String>,
    field: &'static str,
}

impl Route {
    /// Whether [`Route::intent`] looks at the body. For all other routes it need not have been read.
    pub fn intent_needs_body(&self) -> bool {
        use Resource::{Acquire, BulkDelete, BulkErase, Collection, FormData, Query, Signals};
        self.method != Method::GET
            && !matches!(self.endpoint.area(), Area::Repository | Area::Identity)
            && matches!(
                self.endpoint.resource,
                Collection(_) | Query(_) | BulkDelete | BulkErase | Signals | FormData | Acquire
            )
    }

    /// Fails, with Flowable's answer, for a request too malformed to have an intent.
    pub fn intent(&self, request: &Request, dialect: Dialect) -> Result<Intent, Error> {
        if let (Some(entity), Some(id)) = (self.endpoint.entity(), self.arguments.first()) {
            return Ok(Intent::Entity(entity, id.clone()));
        }
        let reading = self.method == Method::GET;
        Ok(match (self.endpoint.area(), self.endpoint.resource) {
            (Area::Repository, _) => Intent::Repository,
            (Area::Identity, _) => Intent::Identity,
            (_, Resource::Collection(list) | Resource::Query(list)) if !self.is_write() => {
                Intent::List(Listing::of(list, request, dialect)?)
            }
            (_, Resource::FormData) if reading => task_or_other(Params::parse(&request.query).text("taskId")),
            (_, Resource::UnacquireAll) => Intent::Unacquire,
            _ if self.intent_needs_body() => self.intent_of_body(&Body::of(request)?.object()?)?,
            _ => Intent::Other,
        })
    }

    fn intent_of_body(&self, body: &Object<'_>) -> Result<Intent> {
        let owned = |name| body.text(name).map(|text| text.map(Cow::into_owned));
        let bulk = |entity, field| {
            let ids = body.texts(field)?.into_iter().flatten().map(Cow::into_owned).collect();
            Ok(Intent::Bulk(Bulk { entity, ids, field }))
        };
        let signal = |tenant| {
            let name = owned("signalName")?.ok_or_else(|| bad_request("signalName is required"))?;
            Ok(Intent::Signal { name, tenant })
        };
        match self.endpoint.resource {
            Resource::Collection(List::Instances) => Start::read(body).map(Intent::Start),
            Resource::Collection(List::Tasks) if self.method == Method::PUT => bulk(Entity::Task, "taskIds"),
            Resource::Collection(List::Tasks) => Ok(task_or_other(body.text("parentTaskId")?.as_deref())),
            Resource::Collection(List::DeadLetterJobs) => bulk(Entity::Job, "jobIds"),
            Resource::BulkDelete | Resource::BulkErase => bulk(Entity::Instance, "instanceIds"),
            Resource::Collection(List::Executions) => signal(None),
            Resource::Signals => signal(owned("tenantId")?.filter(|tenant| !tenant.is_empty())),
            Resource::Acquire => {
                Ok(Intent::Acquire { count: body.integer("numberOfTasks")?.unwrap_or(1).try_into().unwrap_or(0) })
            }
            _ => Ok(match (owned("taskId")?, owned("processDefinitionId")?) {
                (None, Some(id)) => {
                    let business_key = owned("businessKey")?;
                    Intent::Start(Start { by: StartBy::DefinitionId(id), tenant: String::new(), business_key })
                }
                (task, _) => task_or_other(task.as_deref()),
            }),
        }
    }
}

fn task_or_other(id: Option<&str>) -> Intent {
    id.map_or(Intent::Other, |id| Intent::Entity(Entity::Task, id.to_owned()))
}

impl Start {
    /// `ProcessInstanceCollectionResource`.
    pub(crate) fn read(body: &Object<'_>) -> Result<Self> {
        let owned = |name| body.text(name).map(|text| text.map(Cow::into_owned));
        let tenant = owned("tenantId")?.unwrap_or_default();
        let by = match (owned("processDefinitionId")?, owned("processDefinitionKey")?, owned("message")?) {
            (Some(_), None, None) if !tenant.is_empty() => {
                return Err(bad_request("TenantId can only be used with either processDefinitionKey or message."));
            }
            (Some(id), None, None) => StartBy::DefinitionId(id),
            (None, Some(key), None) => StartBy::Key(key),
            (None, None, Some(message)) => StartBy::Message(message),
            (None, None, None) => {
                return Err(bad_request("Either processDefinitionId, processDefinitionKey or message is required."));
            }
            _ => {
                return Err(bad_request(
                    "Only one of processDefinitionId, processDefinitionKey or message should be set.",
                ));
            }
        };
        Ok(Self { by, tenant, business_key: owned("businessKey")? })
    }
}

impl Bulk {
    /// The same request for some of its rows.
    pub fn narrowed(&self, request: &Request, ids: &[String]) -> Result<Request, Error> {
        request.with_fields(&[(self.field, ids)])
    }
}

impl Request {
    /// The same acquire, for another number of jobs.
    pub fn acquiring(&self, count: usize) -> Result<Self, Error> {
        self.with_fields(&[("numberOfTasks", count)])
    }

    pub(crate) fn with_fields(&self, changes: &[(&str, impl serde::Serialize)]) -> Result<Self> {
        Ok(self.clone().with_json(Body::of(self)?.object()?.with(changes)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn intent(request: &Request) -> Intent {
        Route::of(request).unwrap().intent(request, Dialect::V7).unwrap()
    }

    fn post(path: &str, body: &'static str) -> Request {
        Request::new(Method::POST, path).with_json(body)
    }

    #[test]
    fn a_start_is_read_as_leniently_as_jackson_reads_it() {
        let body =
            "\u{feff}{\"processDefinitionKey\":\"a\",\"processDefinition\\u004bey\":\"b\",\"businessKey\":7} junk";
        let start = Start { by: StartBy::Key("b".into()), tenant: String::new(), business_key: Some("7".into()) };
        assert_eq!(intent(&post("/runtime/process-instances", body)), Intent::Start(start));
    }

    #[test]
    fn an_id_is_found_in_the_path_the_query_or_the_body() {
        for request in [
            Request::new(Method::GET, "/history/historic-task-instances/7/identitylinks"),
            Request::new(Method::GET, "/form/form-data?taskId=7"),
            post("/form/form-data", r#"{"taskId":7,"processDefinitionId":"a:1:2"}"#),
            post("/runtime/tasks", r#"{"parentTaskId":"7"}"#),
        ] {
            assert_eq!(intent(&request), Intent::Entity(Entity::Task, "7".into()), "{request:?}");
        }
    }

    #[test]
    fn a_bulk_call_narrows_to_some_ids() {
        let request = post("/runtime/process-instances/delete", r#"{"instanceIds":["1","2"],"action":"delete"}"#);
        let Intent::Bulk(bulk) = intent(&request) else { panic!("not a bulk call") };
        assert_eq!(bulk.narrowed(&request, &bulk.ids[1..]).unwrap().body, r#"{"action":"delete","instanceIds":["2"]}"#);
    }
}
