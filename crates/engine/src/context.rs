//! What a transition may know of the world.

use std::sync::Arc;

use jiff::tz::TimeZone;

use crate::definition::Definition;
use crate::outside::Outside;
use crate::time::Timestamp;
use crate::{Dialect, Error, HistoryLevel, Limits, Name};

pub struct Context<'a> {
    pub now: Timestamp,
    /// The authenticated caller. Jobs have none.
    pub user: Option<&'a Name>,
    pub dialect: Dialect,
    /// The zone of Flowable's JVM.
    pub zone: &'a TimeZone,
    pub history: HistoryLevel,
    pub limits: Limits,
    pub definitions: &'a dyn Definitions,
    pub outside: &'a dyn Outside,
}

/// The deployed definitions. Either method may fail with [`crate::Need::Definition`].
pub trait Definitions {
    fn by_id(&self, id: &str) -> Result<Deployed, Error>;

    /// The latest version of a key for a tenant, or its version in one deployment.
    fn by_key(&self, key: &str, tenant: &str, deployment: Option<&str>) -> Result<Option<Deployed>, Error>;
}

/// One version of a process, under the id that Flowable gave it.
#[derive(Clone, Debug)]
pub struct Deployed {
    pub id: Name,
    pub key: Name,
    pub version: u32,
    pub tenant: Name,
    pub deployment: Name,
    pub suspended: bool,
    pub model: Arc<Definition>,
}
