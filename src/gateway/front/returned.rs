//! Answers for the old ids of a tree that a rollback has rebuilt on Flowable.
//!
//! The request goes on with the new ids, and its answer comes back with the old. What had finished before the
//! rollback is answered natively, where its history stayed.

use std::collections::HashMap;

use bytes::Bytes;
use flowshift_engine::Name;
use flowshift_engine::value::Json;
use flowshift_flowable::route::Resource;
use flowshift_flowable::{Intent, List, Listing, Request, Route, UpstreamError};
use flowshift_import::LANDING_PREFIX;
use futures_util::future::BoxFuture;
use http::header::{ACCEPT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE};
use http::{Method, Response};
use http_body_util::BodyExt;

use super::merge::{envelope, in_order};
use super::{Front, Handled};
use crate::gateway::call::{Call, Payload};
use crate::gateway::reply::{Engine, Refusal, Reply};

/// The lists in which rows from before the rollback stand beside Flowable's.
const CONTINUED: [List; 5] =
    [List::HistoricInstances, List::HistoricTasks, List::HistoricActivities, List::HistoricVariables, List::Details];

impl Front {
    pub(super) async fn follow_returned(&self, call: &mut Call<'_>, id: &str, ids: &[(Name, Name)]) -> Handled {
        let renewal = Renaming(ids.iter().map(|(old, new)| (&**old, &**new)).collect());
        if !renewal.0.contains_key(id) {
            return self.natively(call).await;
        }
        if let Some(Intent::List(listing)) = self.intent(call).await?
            && CONTINUED.contains(&listing.list)
        {
            return self.continue_history(call, &listing, &renewal).await;
        }
        let request = match call.route.as_ref().is_ok_and(Route::intent_needs_body) {
            true => call.whole(self.native.settings.largest_body).await?,
            false => call.with_body(Bytes::new()),
        };
        let (engine, answer) = self.ask_by_new_ids(call, &request, &renewal).await?;
        Ok(Reply::whole(engine, answer))
    }

    /// Both parts are read whole: they are one instance's, and the steps of its landing are left out.
    async fn continue_history(&self, call: &mut Call<'_>, listing: &Listing, renewal: &Renaming<'_>) -> Handled {
        let request = listing.repaged(&self.native.admit(call).await?, 0, usize::MAX)?;
        let mut rows = self.read_native(&self.native.api, listing, &request).await?.rows;
        rows.retain(|row| !renewal.0.contains_key(row.id.as_str()));
        let (engine, answer) = self.ask_by_new_ids(call, &request, renewal).await?;
        let landing_step = format!(r#""activityId":"{LANDING_PREFIX}"#);
        let later = self.stream(engine, listing, answer).await?.rows;
        rows.extend(later.into_iter().filter(|row| !row.json.get().contains(&landing_step)));

        let total = rows.len();
        let page = in_order(rows, listing, call.registry.profile()).skip(listing.start).take(listing.size);
        Ok(Reply::whole(Engine::Merged, envelope(listing, page.map(|row| row.json).collect(), total)))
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

        let Reply { engine, response } = self.handle_again(call).await?;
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

    /// The new instance may have been imported since.
    fn handle_again<'a>(&'a self, call: &'a mut Call<'_>) -> BoxFuture<'a, Handled> {
        Box::pin(self.handle(call))
    }
}

/// Keeps the helper models of a rollback, which have a category of their own, out of the list of definitions.
pub(super) fn hide_landing_definitions(call: &mut Call<'_>) {
    let is_list = |route: &Route| {
        route.method == Method::GET && route.endpoint.resource == Resource::Collection(List::Definitions)
    };
    if call.registry.imports_begun() && call.route.as_ref().is_ok_and(is_list) {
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
