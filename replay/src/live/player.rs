//! Sends one flow's requests to one engine, under the ids that this engine gives.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use bytes::Bytes;
use flowshift_engine::value::Json;
use flowshift_engine::{Dialect, Name};
use flowshift_flowable::upstream::escape;
use flowshift_flowable::{Intent, Request, Route, Service, UpstreamError};
use flowshift_shadow::{Exchange, Subject};
use http::Method;

use super::engine::{Engine, WORKER};
use super::script::{Kind, Place, Script};

/// How long a row may take to appear, and how often it is looked for. A job may have to run first.
const PATIENCE: Duration = Duration::from_secs(15);
const POLL: Duration = Duration::from_millis(50);

pub struct Player<'a> {
    engine: &'a Engine,
    script: &'a Script,
    /// This engine's id for each recorded one.
    ids: HashMap<Name, Name>,
}

impl<'a> Player<'a> {
    pub fn new(engine: &'a Engine, script: &'a Script) -> Self {
        Self { engine, script, ids: HashMap::new() }
    }

    /// How long the engine took to answer, or `None` if the flow cannot go on there as it was recorded.
    pub async fn play(&mut self, exchange: &Exchange, route: &Route) -> Result<Option<Duration>, UpstreamError> {
        let (subject, mut request) = (exchange.subject(route), exchange.request());
        match &subject {
            Subject::Start(_) => request.body = by_key(exchange, self.script),
            // A worker that was refused held no lock, which cannot be brought about again.
            Subject::Row(..) if exchange.external_jobs && !exchange.succeeded() => return Ok(None),
            Subject::Row(_, id) => {
                let Some(own) = self.find(id, exchange.succeeded() && exchange.is_write()).await? else {
                    return Ok(None);
                };
                if exchange.external_jobs && exchange.is_write() {
                    if !self.acquire(id, &own).await? {
                        return Ok(None);
                    }
                    request.body = with_fields(exchange, "workerId", [("workerId", WORKER.into())]);
                }
                let segment = |segment| if segment == id { &*own } else { segment };
                request.path = request.path.split('/').map(segment).collect::<Vec<_>>().join("/");
                request.query = self.own_query(&request.query, id, &own);
                if route.arguments.is_empty() {
                    request.body = String::from_utf8_lossy(&request.body)
                        .replace(&format!("\"{id}\""), &format!("\"{own}\""))
                        .into();
                }
                // A recorded id must never reach an engine, where it could be some other row's.
                if [&request.path, &request.query].iter().all(|part| !part.contains(&*own))
                    && !String::from_utf8_lossy(&request.body).contains(&*own)
                {
                    return Ok(None);
                }
            }
            Subject::Rows(ids) => {
                // Rows of other flows are left out.
                let mut own = Vec::new();
                for id in ids {
                    own.extend(self.find(id, exchange.succeeded()).await?.map(|own| own.to_string()));
                }
                let Ok(Intent::Bulk(bulk)) = route.intent(&request, Dialect::V8) else { return Ok(None) };
                match bulk.narrowed(&request, &own) {
                    Ok(narrowed) if !own.is_empty() => request = narrowed,
                    _ => return Ok(None),
                }
            }
            Subject::Broadcast => {}
            _ => return Ok(None),
        }
        let began = Instant::now();
        let response = self.engine.send(request).await?;
        let took = began.elapsed();
        if matches!(subject, Subject::Start(_)) {
            let id =
                Json::parse(response.body()).ok().and_then(|started| Some(Name::from(started.get("id")?.as_str()?)));
            self.ids.extend(id.map(|id| (self.script.instance.clone(), id)));
        }
        Ok((response.status().is_success() == exchange.succeeded()).then_some(took))
    }

    /// A query with this engine's ids: `own` for `addressed`, and those that are known.
    fn own_query(&self, query: &str, addressed: &str, own: &Name) -> String {
        let translate = |pair: &str| {
            let (name, id) = pair.split_once('=').filter(|(name, _)| *name == "id" || name.ends_with("Id"))?;
            Some(format!("{name}={}", if id == addressed { own } else { self.ids.get(id)? }))
        };
        query.split('&').map(|pair| translate(pair).unwrap_or_else(|| pair.to_owned())).collect::<Vec<_>>().join("&")
    }

    /// The counterpart of a recorded row. One that `must_exist` is waited for.
    async fn find(&mut self, id: &str, must_exist: bool) -> Result<Option<Name>, UpstreamError> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            if let Some(own) = self.look_for(id).await? {
                return Ok(Some(own));
            }
            let may_yet_appear = self.script.places.contains_key(id) && self.script.model.moves_by_itself;
            if !must_exist || !may_yet_appear || Instant::now() > deadline {
                return Ok(None);
            }
            self.fire_timers().await?;
            tokio::time::sleep(POLL).await;
        }
    }

    /// Says whether the counterpart of a recorded job is now locked for [`WORKER`].
    async fn acquire(&self, recorded: &str, own: &str) -> Result<bool, UpstreamError> {
        let Some(topic) = self.script.topics.get(recorded) else { return Ok(false) };
        let deadline = Instant::now() + PATIENCE;
        // An acquire that loses a race comes back empty.
        while Instant::now() < deadline {
            if self.engine.lock(own, topic).await? {
                return Ok(true);
            }
            tokio::time::sleep(POLL).await;
        }
        Ok(false)
    }

    async fn look_for(&mut self, id: &str) -> Result<Option<Name>, UpstreamError> {
        if let Some(known) = self.ids.get(id) {
            return Ok(Some(known.clone()));
        }
        for place in self.script.places.get(id).into_iter().flatten().filter(|place| *place.instance != *id) {
            let Some(instance) = Box::pin(self.look_for(&place.instance)).await? else { continue };
            let (list, field) = match place.kind {
                Kind::Called => (
                    format!(
                        "/runtime/process-instances?processDefinitionKey={}&superProcessInstanceId",
                        escape(&place.element)
                    ),
                    None,
                ),
                Kind::Task => {
                    ("/runtime/tasks?sort=createTime&processInstanceId".to_owned(), Some("taskDefinitionKey"))
                }
                Kind::Execution => ("/runtime/executions?processInstanceId".to_owned(), Some("activityId")),
                Kind::Timer => ("/management/timer-jobs?processInstanceId".to_owned(), Some("elementId")),
                Kind::ExternalJob => ("/jobs?processInstanceId".to_owned(), Some("elementId")),
            };
            let service = if place.kind == Kind::ExternalJob { Service::ExternalJobs } else { Service::Process };
            let rows = self.engine.rows(service, &format!("{list}={}&size=1000", escape(&instance))).await?;
            if let Some(own) = self.choose(&rows, field, place) {
                // An execution moves on, and may be another's counterpart by then.
                self.ids.extend((place.kind != Kind::Execution).then(|| (id.into(), own.clone())));
                return Ok(Some(own));
            }
        }
        Ok(None)
    }

    fn choose(&self, rows: &[Json], field: Option<&str>, place: &Place) -> Option<Name> {
        let text = |row: &Json, field: &str| row.get(field).and_then(Json::as_str).map(Name::from);
        let is_free = |row: &&Json| text(row, "id").is_some_and(|id| self.ids.values().all(|taken| *taken != id));
        let mut there = rows
            .iter()
            .filter(|row| field.is_none_or(|field| text(row, field).as_ref() == Some(&place.element)))
            .filter(is_free);
        let alike =
            there.clone().find(|row| text(row, "assignee").is_some_and(|assignee| place.assignees.contains(&assignee)));
        text(alike.or_else(|| there.next())?, "id")
    }

    /// Fires the root's timers that fired in the recording, instead of waiting for them.
    async fn fire_timers(&self) -> Result<(), UpstreamError> {
        let Some(root) = self.ids.get(&self.script.instance) else { return Ok(()) };
        let model = &self.script.model.deployed;
        let timers = format!("/management/timer-jobs?processInstanceId={}", escape(root));
        for timer in self.engine.rows(Service::Process, &timers).await? {
            let node = timer.get("elementId").and_then(Json::as_str).and_then(|element| model.find_node(element));
            let has_fired = node.is_some_and(|node| {
                model[node].outgoing.iter().any(|&flow| self.script.passed.contains(&model[flow].id))
            });
            if let Some(id) = timer.get("id").and_then(Json::as_str).filter(|_| has_fired) {
                let request = Request::new(Method::POST, &format!("/management/timer-jobs/{}", escape(id)));
                self.engine.send(request.with_json(r#"{"action":"move"}"#)).await?;
            }
        }
        Ok(())
    }
}

/// A definition's id means nothing to another Flowable.
fn by_key(start: &Exchange, script: &Script) -> Bytes {
    if start.question().is_none_or(|body| body.get("processDefinitionId").is_none_or(Json::is_null)) {
        return start.body.clone();
    }
    let source = &script.model.source;
    with_fields(
        start,
        "processDefinitionId",
        [("processDefinitionKey", source.key.clone()), ("tenantId", source.tenant.clone())],
    )
}

/// A request's body, with some fields in place of one.
fn with_fields<const N: usize>(exchange: &Exchange, old: &str, new: [(&str, Name); N]) -> Bytes {
    let Some(Json::Object(fields)) = exchange.question() else { return exchange.body.clone() };
    let others = fields.iter().filter(|(name, _)| **name != *old).cloned();
    others.chain(new.map(|(name, text)| (name.into(), Json::String(text)))).collect::<Json>().to_string().into()
}
