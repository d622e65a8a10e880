//! Which groups a user is in, for `candidateUser` on the native side.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use flowshift_engine::Name;
use flowshift_flowable::upstream::escape;
use flowshift_flowable::{Error, Groups, Label, Upstream};
use flowshift_runtime::Runtime;
use futures_util::future::BoxFuture;
use quick_cache::sync::Cache;
use serde::Deserialize;

use crate::config::FileUser;

const GOOD_FOR: Duration = Duration::from_secs(5);
const CACHED_USERS: usize = 16_384;

pub struct UpstreamGroups {
    upstream: Upstream,
    known: Cache<String, (Instant, Vec<Name>)>,
}

impl UpstreamGroups {
    pub fn new(upstream: Upstream) -> Self {
        Self { upstream, known: Cache::new(CACHED_USERS) }
    }

    pub fn forget(&self) {
        self.known.clear();
    }
}

impl Groups for UpstreamGroups {
    fn of<'a>(&'a self, user: &'a str) -> BoxFuture<'a, Result<Vec<Name>, Error>> {
        #[derive(Deserialize)]
        struct Group {
            id: Name,
        }
        Box::pin(async move {
            if let Some((_, groups)) = self.known.get(user).filter(|(asked, _)| asked.elapsed() < GOOD_FOR) {
                return Ok(groups);
            }
            let asked = Instant::now();
            let groups = self.upstream.all::<Group>(&format!("/identity/groups?member={}&sort=id", escape(user))).await;
            let groups = groups.map_err(|error| {
                tracing::warn!(%error, "cannot read a user's groups");
                Label::Unavailable.because("The user's groups cannot be read from Flowable")
            })?;
            let groups: Vec<Name> = groups.into_iter().map(|group| group.id).collect();
            self.known.insert(user.to_owned(), (asked, groups.clone()));
            Ok(groups)
        })
    }
}

/// The groups of the configuration file, with those that were imported or made through REST.
pub struct LocalGroups {
    runtime: Runtime,
    configured: HashMap<String, Vec<Name>>,
}

impl LocalGroups {
    pub fn new(runtime: Runtime, users: &[FileUser]) -> Self {
        let groups = |user: &FileUser| user.groups.iter().map(|group| group.as_str().into()).collect();
        Self { runtime, configured: users.iter().map(|user| (user.name.clone(), groups(user))).collect() }
    }
}

impl Groups for LocalGroups {
    fn of<'a>(&'a self, user: &'a str) -> BoxFuture<'a, Result<Vec<Name>, Error>> {
        let registry = self.runtime.registry();
        let groups = registry.groups_of(user).chain(self.configured.get(user).into_iter().flatten()).cloned().collect();
        Box::pin(std::future::ready(Ok(groups)))
    }
}
