//! The one seam through which a transition reaches the world: live it is HTTP, in shadow and replay a recorded answer.

use crate::value::Value;
use crate::{Error, Name, Need};

pub trait Outside {
    fn call(&self, call: &Call) -> Result<Answer, Error>;
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    /// The same for every attempt at this call.
    pub idempotency_key: String,
    pub element: Name,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Value(Value),
}

/// Stops a transition at its first outside call, so that it can be run again under a lease.
pub struct Sealed;

impl Outside for Sealed {
    fn call(&self, _: &Call) -> Result<Answer, Error> {
        Err(Need::Outside.into())
    }
}
