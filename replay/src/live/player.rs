//! Sends one flow's requests to one engine, under the ids that this engine gives.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use bytes::Bytes;
use flowshift_engine::Name;
use flowshift_engine::value::Json;
use flowshift_flowable::upstream::escape;
use flowshift_flowable::{Api, Request, Route, Upstream, UpstreamError};
use flowshift_shadow::{Exchange, Shadow, Subject};
use http::{HeaderMap, Method, Response};

use super::script::{Kind, Place, Script};

/// How long a row may take to appear, and how often it is looked for. A job may have to run first.
const PATIENCE: Duration = Duration::from_secs(15);
const POLL: Duration = Duration::from_millis(50);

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
    async fn send(&self, mut request: Request) -> Result<Response<Bytes>, UpstreamError> {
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

    async fn rows(&self, target: &str) -> Result<Vec<Json>, UpstreamError> {
        let page = self.send(Request::new(Method::GET, target)).await?;
        Ok(Json::parse(page.body())
            .ok()
            .and_then(|page| Some(page.get("data")?.as_array()?.to_vec()))
            .unwrap_or_default())
    }
}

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
            Subject::Row(_, id) => {
                let Some(own) = self.find(id, exchange.succeeded() && exchange.is_write()).await? else {
                    return Ok(None);
                };
                let replace = |text: &str, separator: &str| {
                    let part = |part: &str| {
                        part.strip_suffix(id)
                            .filter(|it| it.is_empty() || it.ends_with("Id="))
                            .map_or_else(|| part.to_owned(), |it| format!("{it}{own}"))
                    };
                    text.split(separator).map(part).collect::<Vec<_>>().join(separator)
                };
                (request.path, request.query) = (replace(&request.path, "/"), replace(&request.query, "&"));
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
            };
            let rows = self.engine.rows(&format!("{list}={}&size=1000", escape(&instance))).await?;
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
        for timer in self.engine.rows(&format!("/management/timer-jobs?processInstanceId={}", escape(root))).await? {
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
    let body = start.question().filter(|body| body.get("processDefinitionId").is_some_and(|id| !id.is_null()));
    let Some(Json::Object(fields)) = body else { return start.body.clone() };
    let source = &script.model.source;
    let others = fields.iter().filter(|(name, _)| &**name != "processDefinitionId").cloned();
    let named = [
        ("processDefinitionKey".into(), Json::String(source.key.clone())),
        ("tenantId".into(), Json::String(source.tenant.clone())),
    ];
    others.chain(named).collect::<Json>().to_string().into()
}
