//! Between a typed context and the variables that the engine stores.

use flowshift_engine::Name;
use flowshift_engine::command::Variables;
use flowshift_engine::flow::{FAILURE, Plain, PlainMembers};
use flowshift_engine::value::Json;
use serde_json::{Map, Value};

use super::{Context, Error, Failure};
use crate::flows::variables_of;

/// A context's fields, as serde shows them.
pub(super) struct Fields(Map<String, Value>);

#[derive(Default)]
pub(super) struct Changes {
    pub written: Variables,
    pub removed: Vec<Name>,
}

impl Fields {
    pub fn of(context: &impl Context) -> Result<Self, Error> {
        match serde_json::to_value(context).map_err(unfit)? {
            Value::Object(fields) if fields.contains_key(FAILURE) => {
                Err(unfit(format!("{FAILURE} is a reserved name")))
            }
            Value::Object(fields) => Ok(Self(fields)),
            Value::Null => Ok(Self(Map::new())),
            _ => Err(unfit("it must be a struct with named fields, or a map")),
        }
    }

    pub fn into_variables(self) -> Result<Variables, Error> {
        variables_of(&Json::parse(&serde_json::to_vec(&self.0).map_err(unfit)?).map_err(unfit)?).map_err(unfit)
    }

    /// Only what has changed is written, so that parallel branches keep each other's work.
    pub fn changes_since(mut self, before: &Self) -> Result<Changes, Error> {
        let removed =
            before.0.keys().filter(|name| !self.0.contains_key(*name)).map(|name| name.as_str().into()).collect();
        self.0.retain(|name, value| before.0.get(name) != Some(value));
        Ok(Changes { written: self.into_variables()?, removed })
    }
}

/// The context, and the failure that the flow is handling or has ended with.
pub(super) fn read<C: Context>(mut variables: Variables) -> (Result<C, Error>, Option<Failure>) {
    let failure = variables.extract_if(.., |(name, _)| **name == *FAILURE).last();
    let failure = failure.and_then(|(_, failure)| serde_json::from_str(&Plain(&failure).to_string()).ok());
    let context = serde_json::from_str(&PlainMembers(&variables).to_string());
    // A unit has no fields, and serde does not read it from an empty object.
    let context = context.or_else(|error| if variables.is_empty() { serde_json::from_str("null") } else { Err(error) });
    (context.map_err(unfit), failure)
}

fn unfit(cause: impl ToString) -> Error {
    Error::Context(cause.to_string())
}
