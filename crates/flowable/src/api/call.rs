//! One request on its way through a handler.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use flowshift_engine::value::Fractions;
use flowshift_engine::{Command, Dialect, Name, Serial, TreeId};
use flowshift_runtime::query::{Cell, Column, Entry, Found, Loaded, Record, View};
use flowshift_runtime::registry::{Change, Registry};
use flowshift_runtime::{Applied, Runtime};
use futures_util::{StreamExt, TryStreamExt, stream};
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Response, StatusCode};

use super::{Answer, Api};
use crate::error::{Error, Label, Result};
use crate::wire::values::Converter;
use crate::wire::{Body, Params, Writer};
use crate::{List, Request, Service};

/// How many trees a bulk call works on at a time.
pub const AT_ONCE: usize = 32;

pub const OCTETS: &str = "application/octet-stream";

pub struct Call<'a> {
    pub api: &'a Api,
    pub runtime: &'a Runtime,
    pub request: &'a Request,
    /// The values of the path's placeholders.
    pub arguments: &'a [String],
    pub params: Params<'a>,
    pub registry: Arc<Registry>,
    pub dialect: Dialect,
    pub user: Option<Name>,
}

/// A row of a tree, with that tree.
pub struct Stored {
    pub loaded: Arc<Loaded>,
    pub serial: Serial,
}

impl Stored {
    pub fn view(&self) -> View<'_> {
        self.loaded.view()
    }

    pub fn tree(&self) -> TreeId {
        self.loaded.snapshot.id()
    }

    /// A column of the row, as `list` shows it.
    pub fn cell(&self, list: List, column: Column) -> Cell<'_> {
        self.view().record(list, self.serial).map(|record| record.cell(column)).unwrap_or_default()
    }
}

impl<'a> Call<'a> {
    pub fn new(api: &'a Api, request: &'a Request, arguments: &'a [String]) -> Self {
        let registry = api.runtime.registry();
        let (params, user) = (Params::parse(&request.query), request.user.as_deref().map(Name::from));
        Self {
            api,
            runtime: &api.runtime,
            request,
            arguments,
            params,
            dialect: registry.profile().dialect,
            registry,
            user,
        }
    }

    /// The first placeholder of the path.
    pub fn id(&self) -> &'a str {
        self.arguments.first().map_or("", String::as_str)
    }

    /// The last placeholder of the path.
    pub fn leaf(&self) -> &'a str {
        self.arguments.last().map_or("", String::as_str)
    }

    pub fn body(&self) -> Result<Body<'a>> {
        Body::of(self.request)
    }

    /// For the variable endpoints and external jobs.
    pub fn converter(&self) -> Converter<'_> {
        let has_uuid = self.request.service == Service::Process;
        Converter { dialect: self.dialect, zone: self.registry.zone(), fractions: Fractions::Double, has_uuid }
    }

    /// For the variables that come with a start, an action or a query.
    pub fn action_converter(&self) -> Converter<'_> {
        let fractions = if self.dialect.binds_fractions_as_decimals() { Fractions::Decimal } else { Fractions::Double };
        Converter { fractions, ..self.converter() }
    }

    pub async fn find(&self, list: List, id: &str) -> Result<Found> {
        self.runtime.find(list, id).await?.ok_or_else(|| missing(list, id))
    }

    /// The subscription or timer of a start event that the path names.
    pub async fn start_event(&self, list: List) -> Result<Option<Entry>> {
        let entries =
            if self.api.start_events && !list.is_registered() { self.runtime.entries(list).await? } else { Vec::new() };
        Ok(entries.into_iter().find(|entry| entry.cell(Column::Id, &self.registry).as_text() == Some(self.id())))
    }

    /// The row that the path names.
    pub async fn stored(&self, list: List) -> Result<Stored> {
        self.stored_as(list, self.id()).await
    }

    pub async fn stored_as(&self, list: List, id: &str) -> Result<Stored> {
        match self.find(list, id).await? {
            Found::Stored(loaded, serial) => Ok(Stored { loaded, serial }),
            Found::Registered(_) => Err(missing(list, id)),
        }
    }

    /// The open task that the path names, with its comments and attachments at any history level.
    pub async fn open_task_with_past(&self) -> Result<Stored> {
        let task = self.stored(List::Tasks).await?;
        Ok(Stored { loaded: self.runtime.load_for(List::HistoricTasks, task.tree()).await?, ..task })
    }

    pub async fn execute(&self, tree: TreeId, command: Command) -> Result<Applied> {
        Ok(self.runtime.execute(tree, command, self.user.as_ref()).await?)
    }

    /// Changes the live row that the path names. What `decide` sees is the revision that its command is applied to.
    pub async fn change(
        &self,
        list: List,
        decide: impl FnMut(Record<'_>) -> Result<Command>,
    ) -> Result<(Applied, Serial)> {
        self.change_as(list, self.id(), decide).await
    }

    pub async fn change_as(
        &self,
        list: List,
        id: &str,
        mut decide: impl FnMut(Record<'_>) -> Result<Command>,
    ) -> Result<(Applied, Serial)> {
        let tree = self.runtime.locate(id).await?.ok_or_else(|| missing(list, id))?;
        let mut changed = Serial::ROOT;
        let applied = self.runtime.execute_with(tree, self.user.as_ref(), |snapshot| {
            let record =
                snapshot.serial_of(id).and_then(|serial| View::live(snapshot, &self.registry).record(list, serial));
            let record = record.ok_or_else(|| missing(list, id))?;
            changed = record.serial;
            Ok(decide(record)?)
        });
        let applied = applied.await?;
        Ok((applied, changed))
    }

    /// Bytes, which Flowable 6 sends as `application/octet-stream` whatever they are.
    pub fn download(&self, content_type: &str, content: impl Into<Bytes>) -> Answer {
        file(if self.dialect.types_downloads() { content_type } else { OCTETS }, content)
    }

    /// Makes one change to the registry. `decide` sees its latest state.
    pub async fn amend(&self, decide: impl Fn(&Registry) -> Result<Change>) -> Result<Arc<Registry>> {
        Ok(self.runtime.amend(|registry| Ok(vec![decide(registry).map_err(flowshift_engine::Error::from)?])).await?)
    }

    /// The rows behind the ids of a bulk call, each once, and the ids that name none.
    pub async fn stored_all<'i>(&self, list: List, ids: &'i [impl AsRef<str>]) -> Result<(Vec<Stored>, Vec<&'i str>)> {
        let mut ids: Vec<&str> = ids.iter().map(AsRef::as_ref).collect();
        ids.sort_unstable();
        ids.dedup();
        let (mut rows, mut unknown) = (Vec::new(), Vec::new());
        for ids in ids.chunks(AT_ONCE) {
            let found = futures_util::future::try_join_all(ids.iter().map(|id| self.runtime.find(list, id))).await?;
            for (id, found) in ids.iter().zip(found) {
                match found {
                    Some(Found::Stored(loaded, serial)) => rows.push(Stored { loaded, serial }),
                    _ => unknown.push(*id),
                }
            }
        }
        Ok((rows, unknown))
    }

    /// Applies commands to several trees: one commit for each tree.
    pub async fn execute_all(&self, commands: Vec<(TreeId, Command)>) -> Result<()> {
        let mut by_tree: BTreeMap<TreeId, Vec<Command>> = BTreeMap::new();
        for (tree, command) in commands {
            by_tree.entry(tree).or_default().push(command);
        }
        let commits = stream::iter(by_tree).map(|(tree, commands)| self.execute(tree, Command::All(commands)));
        // Every commit is waited for, since dropping one would leave its outcome unknown.
        let results: Vec<Result<()>> = commits.buffer_unordered(AT_ONCE).map_ok(drop).collect().await;
        results.into_iter().collect()
    }
}

pub fn missing(list: List, id: &str) -> Error {
    let what = match list {
        List::Tasks => "a task",
        List::HistoricTasks => "a task instance",
        List::Instances | List::HistoricInstances => "a process instance",
        List::Executions => "an execution",
        List::Activities | List::HistoricActivities => "an activity instance",
        List::Variables | List::HistoricVariables => "a variable instance",
        List::Details => "a historic detail",
        List::Subscriptions => "a event subscription",
        List::Jobs | List::TimerJobs | List::DeadLetterJobs | List::SuspendedJobs => "a job",
        List::ExternalJobs => "external worker job",
        List::Deployments => "a deployment",
        List::Definitions => {
            return Label::NotFound.because(format!("no deployed process definition found with id '{id}'"));
        }
        List::Users => "a user",
        List::Groups => "a group",
    };
    Label::NotFound.because(format!("Could not find {what} with id '{id}'."))
}

pub fn empty(status: StatusCode) -> Answer {
    let mut response = Response::new(Bytes::new());
    *response.status_mut() = status;
    Ok(response)
}

pub fn no_content() -> Answer {
    empty(StatusCode::NO_CONTENT)
}

pub fn json(status: StatusCode, write: impl FnOnce(&mut Writer)) -> Answer {
    let mut out = Writer::default();
    write(&mut out);
    Ok(out.finish(status))
}

pub fn ok(write: impl FnOnce(&mut Writer)) -> Answer {
    json(StatusCode::OK, write)
}

/// A content type that cannot be a header becomes `application/octet-stream`.
pub fn file(content_type: &str, content: impl Into<Bytes>) -> Answer {
    let mut response = Response::new(content.into());
    let content_type = HeaderValue::from_str(content_type).unwrap_or(HeaderValue::from_static(OCTETS));
    response.headers_mut().insert(CONTENT_TYPE, content_type);
    Ok(response)
}
