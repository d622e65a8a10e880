//! One request, with its parameters checked.

use std::borrow::Cow;
use std::str::FromStr;

use bytes::Bytes;
use flowshift_engine::flow::{FLOW_ID, NEXT_STEP};
use flowshift_engine::{Error as EngineError, Name};
use flowshift_runtime::flows::{Actor, Flow, Input};
use flowshift_runtime::{Error, Runtime, Trace};
use http::HeaderMap;
use http::request::Parts;

use super::Login;

const TENANT: &str = "tenant";
const LONGEST_TENANT: usize = 255;

pub struct Request<'a> {
    pub runtime: &'a Runtime,
    pub actor: &'a Actor,
    pub tenant: Name,
    pub body: Bytes,
    headers: &'a HeaderMap,
    parameters: Vec<(Cow<'a, str>, Cow<'a, str>)>,
}

impl<'a> Request<'a> {
    /// A misspelt or repeated parameter is refused, since ignoring it could move a flow the wrong way.
    pub fn new(login: &'a Login, head: &'a Parts, known: &[&str], body: Bytes) -> Result<Self, Error> {
        let mut parameters: Vec<(Cow<'a, str>, _)> = Vec::new();
        for (name, value) in form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()) {
            if name != TENANT && !known.contains(&&*name) {
                return bad(format!(
                    "There is no parameter '{name}', only: {}",
                    [known, &[TENANT]].concat().join(", ")
                ));
            }
            if parameters.iter().any(|(earlier, _)| *earlier == name) {
                return bad(format!("The parameter {name} is given twice"));
            }
            parameters.push((name, value));
        }
        let Login { runtime, actor } = login;
        let request = Self { runtime, actor, tenant: Name::default(), body, headers: &head.headers, parameters };
        let tenant = match (runtime.own_tenant(), request.text(TENANT)) {
            (Some(own), Some(asked)) if asked != *own => {
                return Err(
                    EngineError::Forbidden(format!("This login can work only within the tenant '{own}'")).into()
                );
            }
            (_, Some(asked)) if asked.len() > LONGEST_TENANT || asked.contains(char::is_control) => {
                return bad(format!("A tenant has at most {LONGEST_TENANT} bytes, and no control characters"));
            }
            (own, asked) => own.cloned().or(asked).unwrap_or_default(),
        };
        Ok(Self { tenant, ..request })
    }

    pub fn text(&self, wanted: &str) -> Option<Name> {
        self.parameters.iter().find(|(name, _)| name == wanted).map(|(_, value)| Name::from(&**value))
    }

    pub fn required(&self, name: &str) -> Result<Name, Error> {
        self.text(name).map_or_else(|| missing(name), Ok)
    }

    pub fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>, Error> {
        let parsed = self.text(name).map(|text| text.parse()).transpose();
        parsed.or_else(|_| bad(format!("{name} must be a whole number")))
    }

    pub fn percent(&self) -> Result<Option<u8>, Error> {
        match self.number("percent") {
            Ok(percent @ (None | Some(0..=100))) => Ok(percent),
            _ => bad("percent must be a whole number from 0 to 100"),
        }
    }

    pub fn require_service(&self) -> Result<(), Error> {
        match self.actor.is_service {
            true => Ok(()),
            false => Err(EngineError::Forbidden("Only a service login may change definitions".into()).into()),
        }
    }

    /// The body, with what the query and the headers add to it.
    pub fn input(&self) -> Result<Input, Error> {
        let mut input = Input::read(&self.body)?;
        for (name, slot) in [(FLOW_ID, &mut input.flow_id), (NEXT_STEP, &mut input.next_step)] {
            match (self.text(name), &slot) {
                (Some(in_query), Some(in_body)) if in_query != *in_body => {
                    return bad(format!("The query and the body disagree on {name}"));
                }
                (in_query, _) => *slot = in_query.or(slot.take()),
            }
        }
        let key = self.headers.get("idempotency-key").map(|key| key.to_str().ok().filter(|key| !key.is_empty()));
        if key == Some(None) {
            return bad("An Idempotency-Key must be ASCII text that is not empty");
        }
        input.idempotency_key = key.flatten().map(Name::from);
        Trace::of(self.headers).inspect(|trace| input.continue_trace(trace));
        Ok(input)
    }

    pub async fn running_flow(&self) -> Result<Flow, Error> {
        self.runtime.find_running_flow(&self.tenant, &self.required(FLOW_ID)?).await
    }

    pub async fn flow(&self) -> Result<Flow, Error> {
        self.runtime.find_flow(&self.tenant, &self.required(FLOW_ID)?).await
    }
}

pub fn missing<T>(parameter: &str) -> Result<T, Error> {
    bad(format!("The parameter {parameter} is missing"))
}

pub fn bad<T>(message: impl Into<String>) -> Result<T, Error> {
    Err(EngineError::IllegalArgument(message.into()).into())
}
