//! Answers for the old ids of a tree that a rollback has rebuilt on Flowable, where it may since have been imported again.
//!
//! The request goes on with the new ids, and its answer comes back with the old. What had finished before the
//! rollback is answered natively, where its history stayed.

use std::collections::HashMap;

use bytes::Bytes;
use flowshift_engine::value::Json;
use flowshift_engine::{Command, Name, Serial};
use flowshift_flowable::route::Resource;
use flowshift_flowable::{Intent, List, Listing, Request, Route, UpstreamError};
use flowshift_import::LANDING_PREFIX;
use flowshift_runtime::{Owner, Runtime};
use futures_util::future::BoxFuture;
use http::header::{ACCEPT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE};
use http::{Method, Response, StatusCode};
use http_body_util::BodyExt;

use super::call::{Call, Payload};
use super::pages::{Pages, envelope, in_order};
use super::reply::{Engine, Handled, Refusal, Reply};
use super::{Front, Native};

/// The lists in which rows from before the rollback stand beside Flowable's.
const CONTINUED: [List; 5] =
    [List::HistoricInstances, List::HistoricTasks, List::HistoricActivities, List::HistoricVariables, List::Details];

pub struct Returned<'a> {
    pub native: &'a Native,
    /// Absent once Flowable is retired.
    pub front: Option<&'a Front>,
}

impl Returned<'_> {
    /// Answers any request. One that was given new ids comes here again, since those may have been replaced too.
    pub fn handle<'a>(&'a self, call: &'a mut Call<'_>) -> BoxFuture<'a, Handled> {
        match self.front {
            Some(front) => Box::pin(front.handle(call)),
            None => Box::pin(self.handle_alone(call)),
        }
    }

    async fn handle_alone(&self, call: &mut Call<'_>) -> Handled {
        let runtime = self.runtime_for(call).await?;
        if let Some(Intent::Entity(_, id) | Intent::List(Listing { pin: Some((_, id)), .. })) =
            self.native.intent(call).await?
            && let Some(tree) = runtime.locate(&id).await?
            && let Owner::Returned { ids } = &runtime.read(tree).await?.owner
        {
            return self.follow(call, &id, ids).await;
        }
        self.native.answer(call).await
    }

    /// `ids` are the pairs of old and new of the tree that `id` belongs to.
    pub async fn follow(&self, call: &mut Call<'_>, id: &str, ids: &[(Name, Name)]) -> Handled {
        let renewal = Renaming(ids.iter().map(|(old, new)| (&**old, &**new)).collect());
        if !renewal.0.contains_key(id) {
            return self.native.answer(call).await;
        }
        if let Some(Intent::List(listing)) = self.native.intent(call).await?
            && CONTINUED.contains(&listing.list)
        {
            return self.continue_history(call, &listing, &renewal).await;
        }
        let request = match call.route.as_ref().is_ok_and(Route::intent_needs_body) {
            true => call.whole(self.native.settings.largest_body).await?,
            false => call.with_body(Bytes::new()),
        };
        let (engine, answer) = self.ask_by_new_ids(call, &request, &renewal).await?;
        // The later part may have been deleted by its new id.
        if call.is_route(Method::DELETE, Resource::Item(List::HistoricInstances))
            && matches!(answer.status(), StatusCode::NO_CONTENT | StatusCode::NOT_FOUND)
        {
            self.erase_earlier_history(call, id).await?;
        }
        Ok(Reply::whole(engine, answer))
    }

    async fn erase_earlier_history(&self, call: &mut Call<'_>, id: &str) -> Result<(), Refusal> {
        let runtime = self.runtime_for(call).await?;
        let Some(tree) = runtime.locate(id).await? else { return Ok(()) };
        let earlier = runtime.load_for(List::HistoricInstances, tree).await?;
        let is_instance = |serial: &Serial| earlier.view().record(List::HistoricInstances, *serial).is_some();
        if let Some(serial) = earlier.snapshot.serial_of(id).filter(is_instance) {
            runtime.execute(tree, Command::Erase(serial), None).await?;
        }
        Ok(())
    }

    /// What the caller may see.
    async fn runtime_for(&self, call: &mut Call<'_>) -> Result<&Runtime, Refusal> {
        Ok(self.native.api_for(self.native.authenticate(call).await?.name()).runtime())
    }

    /// Both parts are read whole: they are one instance's, and the steps of its landing are left out.
    async fn continue_history(&self, call: &mut Call<'_>, listing: &Listing, renewal: &Renaming<'_>) -> Handled {
        let request = listing.repaged(&self.native.admit(call).await?, 0, usize::MAX)?;
        let pages = Pages { runtime: &self.native.runtime, upstream: self.front.map(|front| &front.upstream) };
        let earlier = self.native.api_for(request.user.as_deref()).handle(&request).await;
        let mut rows = pages.read(Engine::Light, listing, earlier).await?.rows;
        let (engine, answer) = self.ask_by_new_ids(call, &request, renewal).await?;
        let landing_step = format!(r#""activityId":"{LANDING_PREFIX}"#);
        let later = pages.read(engine, listing, answer).await?.rows;
        rows.extend(later.into_iter().filter(|row| !row.json.get().contains(&landing_step)));

        let total = rows.len();
        let page = in_order(rows, listing, call.registry.profile()).skip(listing.start).take(listing.size);
        let engine = if engine == Engine::Light { engine } else { Engine::Merged };
        Ok(Reply::whole(engine, envelope(listing, page.map(|row| row.json).collect(), total)))
    }

    async fn ask_by_new_ids(
        &self,
        call: &mut Call<'_>,
        request: &Request,
        renewal: &Renaming<'_>,
    ) -> Result<(Engine, Response<Bytes>), Refusal> {
        let path = renewal.path(&request.path);
        redirect(call, &Request { path, query: renewal.query(&request.query), ..request.clone() });
        if !request.body.is_empty() {
            call.body = Payload::Whole(renewal.body(request.body.clone()));
            call.head.headers.remove(CONTENT_LENGTH);
        }
        call.head.headers.remove(ACCEPT_ENCODING);

        let Reply { engine, response } = self.handle(call).await?;
        let (mut head, body) = response.into_parts();
        let mut body = body.collect().await.map_err(|error| UpstreamError::Interrupted(error.to_string()))?.to_bytes();
        // A stored file is served as it is, whatever it holds.
        let is_file = ["/data", "/content"].iter().any(|ending| request.path.ends_with(ending));
        if !is_file
            && head.headers.get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"application/json"))
        {
            body = renewal.reversed().body(body);
            head.headers.remove(CONTENT_LENGTH);
        }
        Ok((engine, Response::from_parts(head, body)))
    }
}

/// Keeps the helper models of a rollback, which have a category of their own, out of the list of definitions.
pub fn hide_landing_definitions(call: &mut Call<'_>) {
    if call.registry.imports_begun() && call.is_route(Method::GET, Resource::Collection(List::Definitions)) {
        let request = call.with_body(Bytes::new());
        redirect(call, &Request { query: format!("{}&categoryNotEquals={LANDING_PREFIX}", request.query), ..request });
    }
}

/// Gives a call the path and query of a variation of itself.
fn redirect(call: &mut Call<'_>, request: &Request) {
    let (service, length) = call.base.unwrap_or_default();
    if let Ok(uri) = [&call.head.uri.path()[..length], &request.target()].concat().parse() {
        call.head.uri = uri;
        call.route = Route::parse(service, &call.head.method, &request.path);
    }
}

/// Replaces ids where only an id can stand, since Flowable's may be plain numbers.
struct Renaming<'a>(HashMap<&'a str, &'a str>);

impl Renaming<'_> {
    fn reversed(&self) -> Self {
        Self(self.0.iter().map(|(from, to)| (*to, *from)).collect())
    }

    fn id<'t>(&'t self, id: &'t str) -> &'t str {
        self.0.get(id).unwrap_or(&id)
    }

    /// The first id of a path or URL is its owner's. What follows is a name.
    fn path(&self, path: &str) -> String {
        let mut segments: Vec<_> = path.split('/').collect();
        if let Some(segment) = segments.iter_mut().find(|segment| self.0.contains_key(**segment)) {
            *segment = self.id(segment);
        }
        segments.join("/")
    }

    fn query(&self, query: &str) -> String {
        let pairs = query.split('&').map(|pair| match pair.split_once('=') {
            Some((name, value)) if names_an_id(name) => format!("{name}={}", self.id(value)),
            _ => pair.to_owned(),
        });
        pairs.collect::<Vec<_>>().join("&")
    }

    fn body(&self, body: Bytes) -> Bytes {
        Json::parse(&body).map_or(body, |json| self.json("", &json).to_string().into())
    }

    fn json(&self, field: &str, json: &Json) -> Json {
        match json {
            _ if field == "value" => json.clone(),
            Json::String(id) if names_an_id(field) => self.id(id).into(),
            Json::String(url) if field == "url" || field.ends_with("Url") => self.path(url).as_str().into(),
            Json::Array(items) => items.iter().map(|item| self.json(field, item)).collect::<Vec<_>>().into(),
            Json::Object(members) => {
                members.iter().map(|(name, member)| (name.clone(), self.json(name, member))).collect()
            }
            _ => json.clone(),
        }
    }
}

fn names_an_id(field: &str) -> bool {
    field == "id" || field.ends_with("Id")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_ids_are_renamed() {
        let renaming = Renaming([("7", "2504")].into());
        assert_eq!(renaming.path("/runtime/tasks/7/variables/7"), "/runtime/tasks/2504/variables/7");
        assert_eq!(renaming.query("priority=7&taskId=7"), "priority=7&taskId=2504");
        let body = r#"[{"id":"7","url":"/tasks/7","name":"7","value":{"id":"7","sum":100.00}}]"#;
        assert_eq!(renaming.body(body.into()), body.replacen('7', "2504", 2));
    }
}
