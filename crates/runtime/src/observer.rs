//! What a runtime tells its host, for metrics and logs.

use std::time::Duration;

use flowshift_engine::{Error as EngineError, Name, Tree};

use crate::calls::Host;

pub trait Observer: Send + Sync {
    /// A transition was stored. The tree still shows what changed.
    fn committed(&self, tree: &Tree);

    /// A request's transition failed and was undone. `element` is where its task or execution stands.
    fn failed(&self, tree: &Tree, element: Option<&Name>, failure: &EngineError);

    /// One attempt at a flow's callback, or at the alert of a dead letter, has ended.
    fn called_back(&self, is_alert: bool, succeeded: bool, took: Duration);

    /// The breaker of a callback host has been set up, or has opened or closed.
    fn breaker_moved(&self, host: &Host, is_open: bool);
}
