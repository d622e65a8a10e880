//! The page and the order that a request asks for (`PaginateListUtil`).

use std::borrow::Cow;

use flowshift_engine::Dialect;
use flowshift_runtime::query::Column;
use http::Method;

use super::{List, sorts};
use crate::error::{Error, Result, bad_request};
use crate::wire::{Body, Object, Params};
use crate::{Entity, Request};

const DEFAULT_SIZE: usize = 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listing {
    pub list: List,
    pub start: usize,
    pub size: usize,
    /// The sort key's name, as the answer's envelope repeats it.
    pub sort: &'static str,
    pub descending: bool,
    pub key: SortKey,
    pub column: Column,
    /// A filter that confines the list to the call tree of one row.
    pub pin: Option<(Entity, String)>,
}

/// Where the rows of an answer show what they are sorted by. A text is a JSON pointer into a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SortKey {
    Text(&'static str),
    Time(&'static str),
    Number(&'static str),
    /// The key of the definition that `processDefinitionId` names.
    DefinitionKey,
    /// The rows do not show it.
    Hidden,
}

impl Listing {
    pub fn of(list: List, request: &Request, dialect: Dialect) -> Result<Self, Error> {
        let body = (request.method == Method::POST).then(|| Body::of(request)).transpose()?;
        Self::read(list, &Params::parse(&request.query), body.as_ref().map(Body::object).transpose()?.as_ref(), dialect)
    }

    /// Paging fields in a body win over those in the URL.
    pub(crate) fn read(list: List, params: &Params<'_>, body: Option<&Object<'_>>, dialect: Dialect) -> Result<Self> {
        let body_text = |name| body.map_or(Ok(None), |body| body.text(name));
        let by_url =
            dialect.pages_variable_queries_by_url() && matches!(list, List::Variables | List::HistoricVariables);
        let paging = body.filter(|_| !by_url);
        let text = |name| -> Result<_> {
            Ok(paging.map_or(Ok(None), |body| body.text(name))?.or(params.text(name).map(Cow::from)))
        };
        let count = |name, default| -> Result<usize> {
            let given = paging.map_or(Ok(None), |body| body.integer(name))?;
            // Spring binds the external jobs' parameters itself, and takes an empty one for absent.
            let is_blank = list == List::ExternalJobs && params.text(name) == Some("");
            let given = if given.is_some() || is_blank { given } else { params.integer(name)? };
            Ok(given.and_then(|count| count.try_into().ok()).unwrap_or(default))
        };
        let (start, size) = (count("start", 0)?, count("size", DEFAULT_SIZE)?);

        let sorts = sorts::of(list, dialect);
        let (sort, column, key) = sorts[sort_position(sorts.iter().map(|sort| sort.0), text("sort")?.as_deref())?];
        let descending = is_descending(text("order")?.as_deref())?;
        let mut pin = None;
        for &(name, entity) in pins(list, body.is_some(), dialect) {
            let id = if body.is_some() { body_text(name)? } else { params.text(name).map(Cow::from) };
            pin = pin.or(id.map(|id| (entity, id.into_owned())));
        }
        Ok(Self { list, start, size, sort, descending, key, column, pin })
    }

    /// The same request for another page. Either engine takes it.
    pub fn repaged(&self, request: &Request, start: usize, size: usize) -> Result<Request, Error> {
        let [start, size] = [start, size].map(|count| i32::try_from(count).unwrap_or(i32::MAX));
        let is_paging = |pair: &str| ["start", "size"].iter().any(|name| Params::parse(pair).text(name).is_some());
        let kept = request.query.split('&').filter(|pair| !pair.is_empty() && !is_paging(pair));
        let query = kept.fold(format!("start={start}&size={size}"), |query, pair| query + "&" + pair);
        let request = Request { query, ..request.clone() };
        if request.method == Method::POST {
            request.with_fields(&[("start", start), ("size", size)])
        } else {
            Ok(request)
        }
    }
}

/// The first of a list's sort keys is its default.
pub(crate) fn sort_position<'k>(mut keys: impl Iterator<Item = &'k str>, wanted: Option<&str>) -> Result<usize> {
    let Some(name) = wanted else { return Ok(0) };
    let invalid = || bad_request(format!("Value for param 'sort' is not valid, '{name}' is not a valid property"));
    keys.position(|key| key == name).ok_or_else(invalid)
}

pub(crate) fn is_descending(order: Option<&str>) -> Result<bool> {
    match order {
        None | Some("asc") => Ok(false),
        Some("desc") => Ok(true),
        Some(order) => {
            Err(bad_request(format!("Value for param 'order' is not valid : '{order}', must be 'asc' or 'desc'")))
        }
    }
}

fn pins(list: List, posted: bool, dialect: Dialect) -> &'static [(&'static str, Entity)] {
    const INSTANCE: (&str, Entity) = ("processInstanceId", Entity::Instance);
    const EXECUTION: (&str, Entity) = ("executionId", Entity::Execution);
    const TASK: (&str, Entity) = ("taskId", Entity::Task);
    const CALLER: (&str, Entity) = ("superProcessInstanceId", Entity::Instance);
    const CALLED: (&str, Entity) = ("subProcessInstanceId", Entity::Instance);
    match list {
        List::Tasks if dialect < Dialect::V7 => &[INSTANCE, EXECUTION],
        List::Tasks | List::HistoricTasks | List::Variables | List::HistoricVariables | List::Details => {
            &[INSTANCE, EXECUTION, TASK]
        }
        List::Instances if !posted => &[("id", Entity::Instance), CALLER, CALLED],
        List::Instances => &[INSTANCE, CALLER, CALLED],
        List::HistoricInstances => &[INSTANCE, CALLER],
        List::Executions => &[INSTANCE, ("id", Entity::Execution), ("parentId", Entity::Execution)],
        List::Deployments | List::Definitions | List::Users | List::Groups => &[],
        _ => &[INSTANCE, EXECUTION],
    }
}
