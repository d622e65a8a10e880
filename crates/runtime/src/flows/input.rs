//! What a caller sends with a start or a completion.

use flowshift_engine::command::Variables;
use flowshift_engine::flow::{FLOW_ID, NEXT_STEP, PRIVATE_PREFIX, PlainMembers, VARIABLES};
use flowshift_engine::value::{Fractions, Json};
use flowshift_engine::{Error as EngineError, Name};

use crate::Trace;

/// The variable with the trace of the latest request that had one.
pub const TRACE: &str = "_flow.trace";

#[derive(Clone, Debug, Default)]
pub struct Input {
    pub variables: Variables,
    pub flow_id: Option<Name>,
    pub next_step: Option<Name>,
    pub idempotency_key: Option<Name>,
}

impl Input {
    /// The members of a JSON object are variables, as are those of its member `variables`. Nothing is no variables.
    pub fn read(body: &[u8]) -> Result<Self, EngineError> {
        let mut input = Self::default();
        if body.trim_ascii().is_empty() {
            return Ok(input);
        }
        let json = Json::parse(body).map_err(|error| EngineError::IllegalArgument(format!("The body is {error}")))?;
        input.take(&json).map_err(EngineError::IllegalArgument)?;
        Ok(input)
    }

    fn take(&mut self, json: &Json) -> Result<(), String> {
        for (name, member) in json.as_object().ok_or("The body must be a JSON object")?.iter() {
            let text = || match member {
                Json::Null => Ok(None),
                Json::String(text) => Ok(Some(text.clone())),
                _ => Err(format!("{name} must be text")),
            };
            match &**name {
                FLOW_ID => self.flow_id = text()?,
                NEXT_STEP => self.next_step = text()?,
                VARIABLES => self.variables.extend(variables_of(member)?),
                _ => self.variables.push(variable(name, member)?),
            }
        }
        Ok(())
    }

    /// Callbacks continue this trace.
    pub fn continue_trace(&mut self, trace: &Trace) {
        self.variables.push((TRACE.into(), trace.stored().into()));
    }

    /// Equal for two requests that ask the same, whatever their traces and the order of their variables.
    pub(super) fn digest(&self, subject: &str) -> Name {
        let mut sorted = self.variables.clone();
        sorted.sort_by(|(a, _), (b, _)| a.cmp(b));
        super::digest_text(&[
            subject,
            &PlainMembers(&sorted).to_string(),
            self.next_step.as_deref().unwrap_or_default(),
        ])
    }
}

/// The members of an object, with exact numbers.
pub fn variables_of(json: &Json) -> Result<Variables, String> {
    match json {
        Json::Null => Ok(Vec::new()),
        Json::Object(object) => object.iter().map(|(name, member)| variable(name, member)).collect(),
        _ => Err(format!("{VARIABLES} must be a JSON object")),
    }
}

fn variable(name: &Name, json: &Json) -> Result<(Name, flowshift_engine::value::Value), String> {
    if name.is_empty() || [PRIVATE_PREFIX, "${", "#{"].iter().any(|prefix| name.starts_with(prefix)) {
        return Err(format!("'{name}' cannot be the name of a variable"));
    }
    let value = json.to_untyped(Fractions::Decimal).map_err(|error| format!("{name} cannot be stored: {error}"))?;
    Ok((name.clone(), value))
}
