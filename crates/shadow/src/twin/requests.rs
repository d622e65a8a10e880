//! Puts a client's request to the twin, under the twin's ids.

use bytes::Bytes;
use flowshift_engine::command::JobCommand;
use flowshift_engine::value::Json;
use flowshift_engine::{Command, Name, RowId};
use flowshift_flowable::{Entity, Request, Route};
use http::Response;

use super::Twin;
use super::filters::names_rows;
use crate::compare::Difference;
use crate::compare::response::{self, Answer};
use crate::step::{Exchange, Sighting, SightingKind, Step, Subject};

impl Twin {
    /// The twin's counterpart of the row that a request addresses.
    pub(super) async fn counterpart(&mut self, entity: Entity, id: &str, step: &Step) -> Option<RowId> {
        if let Some(known) = self.ids.native(id) {
            return Some(known);
        }
        let rows = self.paired_rows(step.state.as_ref()).await?;
        if entity != Entity::Execution || self.ids.native(id).is_some() {
            return self.ids.native(id);
        }
        let execution = rows.execution(id, &self.ids, step.state.as_ref(), &self.sightings)?;
        self.guessed_a_row |= rows.has_double(execution.serial);
        Some(execution)
    }

    /// `row` is the counterpart of the subject's row.
    pub(super) async fn send(
        &self,
        exchange: &Exchange,
        route: &Route,
        subject: &Subject,
        row: Option<RowId>,
    ) -> Response<Bytes> {
        let mut request = exchange.request();
        // A token does not name its holder, and browsers export no login. The answer to a start does.
        if request.user.is_none() && matches!(subject, Subject::Start(_)) {
            request.user = exchange.answer().and_then(|started| Some(started.get("startUserId")?.as_str()?.to_owned()));
        }
        let mut route = route.clone();
        let native = |id: &str| match subject {
            Subject::Row(_, addressed) if addressed == id => row,
            _ => self.ids.native(id),
        };
        if let Some((argument, row)) = route.arguments.first_mut().zip(row) {
            *argument = row.to_string();
        } else if !matches!(subject, Subject::Start(_) | Subject::Broadcast) {
            translate_body(&mut request, exchange, native);
        }
        let translate = |pair: &str| match form_urlencoded::parse(pair.as_bytes()).next() {
            Some((name, id)) if names_rows(&name) => native(&id).map(|row| format!("{name}={row}")),
            _ => None,
        };
        let pairs = request.query.split('&').map(|pair| translate(pair).unwrap_or_else(|| pair.to_owned()));
        request.query = pairs.collect::<Vec<_>>().join("&");
        self.api.handle_routed(&route, &request).await
    }

    /// How the twin's answer differs from Flowable's.
    pub(super) fn difference(&self, exchange: &Exchange, answer: &Response<Bytes>) -> Option<Difference> {
        let answer =
            Answer { status: answer.status().as_u16(), body: answer.body(), knows_callers: !self.had_unnamed_caller };
        response::difference(exchange, &answer, &self.ids, self.catalog.ignored())
    }

    /// An acquire goes to no instance in particular, so the twin's job is locked just before it is reported on.
    pub(super) async fn lock_for_worker(&self, job: RowId, exchange: &Exchange) {
        let body = exchange.question().unwrap_or_default();
        let Some(worker) = body.get("workerId").and_then(Json::as_str) else { return };
        let until = self.runtime.now().plus_millis(1000);
        let acquire = Command::Job(job.serial, JobCommand::Acquire { worker: worker.into(), until });
        // If this fails so does the request, and that is the difference to report.
        _ = self.runtime.execute(job.tree, acquire, None).await;
    }

    /// The element of Flowable's at which a row stands.
    pub(super) fn element_of(&self, id: &str, step: &Step) -> Option<Name> {
        let instances = step.state.iter().flat_map(|state| &state.instances);
        let by_path = instances.flat_map(|instance| instance.visits()).rfind(|visit| visit.task.as_deref() == Some(id));
        let sighted = || self.sightings.iter().rfind(|sighting| *sighting.id == *id).map(|it| it.element.clone());
        by_path.map(|visit| visit.element.clone()).or_else(sighted)
    }

    /// A task that Flowable showed and the twin has no counterpart for.
    pub(super) fn unpaired_task(&self) -> Option<&Sighting> {
        let is_unpaired = |it: &&Sighting| {
            it.kind == SightingKind::Task
                && self.ids.native(&it.instance).is_some()
                && self.ids.native(&it.id).is_none()
        };
        self.sightings.iter().find(is_unpaired)
    }
}

/// Rows of other flows are left out of a bulk request.
fn translate_body(request: &mut Request, exchange: &Exchange, native: impl Fn(&str) -> Option<RowId>) {
    let Some(Json::Object(fields)) = exchange.question() else { return };
    let id = |json: &Json| {
        let flowable = json.as_str().map(str::to_owned).or_else(|| Some(json.as_number()?.as_str().to_owned()))?;
        Some(Json::String(native(&flowable)?.to_string().into()))
    };
    let translate = |key: &str, value: &Json| match value.as_array() {
        _ if !names_rows(key) => value.clone(),
        Some(ids) => ids.iter().filter_map(id).collect::<Vec<_>>().into(),
        None => id(value).unwrap_or_else(|| value.clone()),
    };
    let translated: Json = fields.iter().map(|(key, value)| (key.clone(), translate(key, value))).collect();
    request.body = translated.to_string().into();
}
