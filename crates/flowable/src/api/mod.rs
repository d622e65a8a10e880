//! Answers REST requests from a [`Runtime`], as the Flowable of its profile would.

mod attachments;
mod call;
mod comments;
mod definitions;
mod deployments;
mod diagrams;
mod executions;
mod external_jobs;
mod forms;
mod history;
mod identity;
mod instances;
mod jobs;
mod links;
mod lists;
mod migration;
mod negotiation;
mod render;
mod tasks;
mod unrouted;
mod variable_scopes;
mod variables;

use std::sync::Arc;

use bytes::Bytes;
use flowshift_engine::Name;
use flowshift_runtime::Runtime;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::{Method, Response};

use self::call::Call;
use crate::error::{Error, Result, not_implemented};
use crate::route::Resource;
use crate::{List, Request, Route, Unrouted};

type Answer = Result<Response<Bytes>>;

/// Cheap to make and to clone. It trusts [`Request::user`]: authentication is the caller's job.
#[derive(Clone)]
pub struct Api {
    runtime: Runtime,
    groups: Option<Arc<dyn Groups>>,
    start_events: bool,
}

/// Says which groups a user is in, for the candidate filters.
pub trait Groups: Send + Sync {
    fn of<'a>(&'a self, user: &'a str) -> BoxFuture<'a, Result<Vec<Name>, Error>>;
}

impl Api {
    pub fn new(runtime: Runtime) -> Self {
        Self { runtime, groups: None, start_events: true }
    }

    /// Asks `groups` instead of the registry.
    #[must_use]
    pub fn with_groups(self, groups: Arc<dyn Groups>) -> Self {
        Self { groups: Some(groups), ..self }
    }

    /// For use beside a Flowable, which lists the subscriptions of start events and starts instances on a signal.
    #[must_use]
    pub fn without_start_events(self) -> Self {
        Self { start_events: false, ..self }
    }

    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    pub async fn handle(&self, request: &Request) -> Response<Bytes> {
        match Route::of(request) {
            Ok(route) => self.handle_routed(&route, request).await,
            Err(unrouted) => Call::new(self, request, &[]).refuse(unrouted),
        }
    }

    /// For a caller that has already parsed the route.
    pub async fn handle_routed(&self, route: &Route, request: &Request) -> Response<Bytes> {
        let call = Call::new(self, request, &route.arguments);
        if route.endpoint.since > call.dialect || route.trailing_slash && !call.dialect.has_spring_5_routing() {
            return call.refuse(Unrouted::UnknownPath);
        }
        if request.refuses_json && negotiation::promises_json(route) {
            return negotiation::not_acceptable(call.dialect);
        }
        let mut response = dispatch(&call, route).await.unwrap_or_else(|error| error.response());
        negotiation::guard_file_name(&request.path, &mut response);
        response
    }
}

/// Each handler is boxed, so that a request's future is as large as its own handler's and not the largest one's.
fn dispatch<'a>(call: &'a Call<'a>, route: &'a Route) -> BoxFuture<'a, Answer> {
    use List::*;
    use Resource::*;
    const GET: Method = Method::GET;
    const POST: Method = Method::POST;
    const PUT: Method = Method::PUT;

    let holder = match route.endpoint.entity() {
        Some(crate::Entity::Task) => Tasks,
        Some(crate::Entity::Instance) => Instances,
        _ => Executions,
    };
    let historic = if holder == Tasks { HistoricTasks } else { HistoricInstances };
    match (route.endpoint.resource, route.method.clone()) {
        (Collection(list), GET) | (Query(list), _) => lists::page(call, list).boxed(),
        (Item(list), GET) => lists::item(call, list).boxed(),
        (Unkept(sorts), _) => lists::unkept(call, sorts).boxed(),
        (HistoryJob, _) => jobs::history_job(call).boxed(),

        (Collection(Instances), _) => instances::start(call).boxed(),
        (Item(Instances), PUT) => instances::update(call).boxed(),
        (Item(Instances), _) => instances::delete(call).boxed(),
        (BulkDelete, _) => instances::delete_many(call).boxed(),
        (EvaluateConditions, _) => executions::evaluate_conditions(call).boxed(),
        (Migrate, _) if holder == Instances => migration::of_instance(call).boxed(),
        (Migrate, _) => migration::of_definition(call).boxed(),
        (InstanceDiagram, _) => diagrams::of_instance(call).boxed(),
        (ChangeState, _) => executions::change_state(call, holder).boxed(),

        (Collection(Tasks), POST) => tasks::create(call).boxed(),
        (Collection(Tasks), _) => tasks::update_many(call).boxed(),
        (Item(Tasks), POST) => tasks::act(call).boxed(),
        (Item(Tasks), PUT) => tasks::update(call).boxed(),
        (Item(Tasks), _) => tasks::delete(call).boxed(),
        (Subtasks, _) => tasks::subtasks(call).boxed(),

        (Collection(Executions), _) => executions::signal_all(call).boxed(),
        (Item(Executions), _) => executions::act(call).boxed(),
        (ActiveActivities, _) => executions::active_activities(call).boxed(),
        (Signals, _) => executions::signal(call).boxed(),

        (Resource::Variables, GET) => variables::list(call, holder).boxed(),
        (Resource::Variables, POST | PUT) => variables::write_many(call, holder).boxed(),
        (Resource::Variables, _) => variables::delete_all(call, holder).boxed(),
        (Variable, GET) => variables::get(call, holder).boxed(),
        (Variable, PUT) => variables::update(call, holder).boxed(),
        (Variable, _) => variables::delete(call, holder).boxed(),
        (VariablesAsync | VariableAsync, _) => variables::write_async(call, holder).boxed(),
        (VariableData, _) => variables::data(call, holder).boxed(),
        (RowData(list), _) => history::row_data(call, list).boxed(),
        (HistoricVariableData, _) => history::variable_data(call, historic).boxed(),

        (Links, GET) => links::list(call, holder).boxed(),
        (Links, _) => links::add(call, holder).boxed(),
        (Link, GET) => links::get(call, holder).boxed(),
        (Link, _) => links::remove(call, holder).boxed(),
        (HistoricLinks, _) => history::links(call, historic).boxed(),
        (Item(list @ (HistoricInstances | HistoricTasks)), _) => history::erase(call, list).boxed(),
        (BulkErase, _) => history::erase_many(call).boxed(),

        (Comments, GET) => comments::list(call, historic, comments::Kind::Comment).boxed(),
        (Comments, _) => comments::add(call, historic).boxed(),
        (Comment, _) => comments::item(call, historic, comments::Kind::Comment).boxed(),
        (Events, _) => comments::list(call, historic, comments::Kind::Event).boxed(),
        (Event, _) => comments::item(call, historic, comments::Kind::Event).boxed(),
        (Attachments, GET) => attachments::list(call).boxed(),
        (Attachments, _) => attachments::add(call).boxed(),
        (Attachment, _) => attachments::item(call).boxed(),
        (AttachmentContent, _) => attachments::content(call).boxed(),
        (TaskForm(list), _) => forms::of_task(call, list).boxed(),
        (FormData, GET) => forms::get(call).boxed(),
        (FormData, _) => forms::submit(call).boxed(),

        (Collection(Deployments), _) => deployments::deploy(call).boxed(),
        (Item(Deployments), _) => deployments::delete(call).boxed(),
        (Files, _) => deployments::files(call).boxed(),
        (FileData, _) => deployments::file_data(call).boxed(),
        (Item(Definitions), _) => definitions::update(call).boxed(),
        (DefinitionFile, _) => definitions::file(call).boxed(),
        (DefinitionImage, _) => diagrams::of_definition(call).boxed(),
        (Starters, _) => definitions::starters(call).boxed(),
        (Engine, _) => definitions::engine(call).boxed(),

        (Collection(Users) | Item(Users), POST | PUT) => identity::save_user(call).boxed(),
        (Collection(Groups) | Item(Groups), POST | PUT) => identity::save_group(call).boxed(),
        (Item(list @ (Users | Groups)), _) => identity::delete(call, list).boxed(),
        (Members, _) => identity::add_member(call).boxed(),
        (Member, _) => identity::remove_member(call).boxed(),

        (Collection(_), _) => jobs::revive_many(call).boxed(),
        (Item(queue), POST) => jobs::act(call, queue).boxed(),
        (Item(queue), _) => jobs::delete(call, queue).boxed(),
        (Stacktrace(queue), _) => jobs::stacktrace(call, queue).boxed(),
        (Acquire, _) => external_jobs::acquire(call).boxed(),
        (UnacquireAll, _) => external_jobs::release_all(call).boxed(),
        (report @ (CompleteJob | FailJob | BpmnError | CmmnTerminate | Unacquire), _) => {
            external_jobs::report(call, report).boxed()
        }

        (Missing(what), method) => {
            std::future::ready(Err(not_implemented(format_args!("{method} {}", route.template()), what))).boxed()
        }
    }
}
