//! The contract with a callback. `docs/bindings.md` describes it for those who write one.

use std::collections::BTreeMap;

use bytes::Bytes;
use flowshift_engine::command::Variables;
use flowshift_engine::outside::{Argument, Call, JavaAnswer, JavaCall, Target, TaskChanges};
use flowshift_engine::value::Json;
use flowshift_engine::{Error, Name};
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Method, Response};

use super::client::{Client, Outgoing};
use super::http_task::{IDEMPOTENCY_KEY, set_default};
use super::{Bindings, SettingError, typed};

const CONTRACT_VERSION: i64 = 1;
/// How much of a callback's own `message` is passed on.
const LONGEST_MESSAGE: usize = 500;

pub(super) struct Callbacks {
    bindings: Bindings,
    /// By the name of the environment variable.
    authorizations: BTreeMap<String, HeaderValue>,
}

impl Callbacks {
    pub fn new(bindings: Bindings, environment: impl Fn(&str) -> Option<String>) -> Result<Self, SettingError> {
        let names = bindings.endpoints().values().filter_map(|endpoint| endpoint.authorization_env.as_ref());
        let authorizations = names.map(|name| {
            let value = environment(name).and_then(|value| HeaderValue::from_str(value.trim()).ok());
            let mut value = value.filter(|value| !value.is_empty()).ok_or_else(|| {
                SettingError(format!(
                    "the bindings name the variable {name}, which does not hold an Authorization header"
                ))
            })?;
            value.set_sensitive(true);
            Ok((name.clone(), value))
        });
        Ok(Self { authorizations: authorizations.collect::<Result<_, _>>()?, bindings })
    }

    pub fn bindings(&self) -> &Bindings {
        &self.bindings
    }

    /// Sends once. Whether to try again is for the caller or the job's retries, as it would be with Java.
    pub async fn call(&self, client: &Client, call: &Call, java: &JavaCall) -> Result<JavaAnswer, Error> {
        let binding = java.target.binding();
        let name = binding.name();
        let endpoint = self.bindings.endpoints().get(&binding).ok_or_else(|| match java.target {
            // A definition whose beans are not all bound does not run here, so this one is a missing variable.
            Target::Method { .. } => Error::Failed(format!("Unknown property used in expression: {name} is not bound")),
            _ => Error::Unsupported(format!("{name} is not in the bindings file")),
        })?;
        let mut headers = HeaderMap::new();
        set_default(&mut headers, CONTENT_TYPE, "application/json");
        set_default(&mut headers, IDEMPOTENCY_KEY, &call.idempotency_key);
        headers
            .extend(endpoint.authorization_env.iter().map(|name| (AUTHORIZATION, self.authorizations[name].clone())));
        let body = request(call, java).to_string().into();
        let outgoing =
            Outgoing { method: Method::POST, url: endpoint.url.clone(), headers, body, patience: endpoint.timeout };
        let response = client.exchange(&outgoing).await.map_err(|failure| failure.to_string());
        response.and_then(answer).map_err(|cause| Error::Failed(format!("The callback for {name} failed: {cause}")))
    }
}

fn request(call: &Call, java: &JavaCall) -> Json {
    let text = |text: Option<&str>| text.map_or(Json::Null, Json::from);
    let named =
        |variables: &Variables| variables.iter().map(|(name, value)| (name.clone(), typed::write(value))).collect();
    let (kind, name, method, arguments) = match &java.target {
        Target::Class(name) => ("class", name, None, &[][..]),
        Target::Delegate(name) => ("delegate", name, None, &[][..]),
        Target::Script(name) => ("script", name, None, &[][..]),
        Target::Decision(name) => ("decision", name, None, &[][..]),
        Target::Method { bean, method, arguments } => ("bean", bean, Some(method.as_str()), &arguments[..]),
    };
    let arguments = arguments.iter().map(|argument| match argument {
        Argument::Value(value) => typed::write(value),
        Argument::Execution => {
            Json::from_iter([("type", "execution".into()), ("value", java.execution.as_str().into())])
        }
        Argument::Task => Json::from_iter([("type", "task".into()), ("value", text(java.task.as_deref()))]),
    });
    Json::from_iter([
        ("version", CONTRACT_VERSION.into()),
        ("idempotencyKey", call.idempotency_key.as_str().into()),
        ("kind", kind.into()),
        ("name", name.as_str().into()),
        ("method", text(method)),
        ("arguments", arguments.collect::<Vec<_>>().into()),
        ("event", text(java.event)),
        ("elementId", Json::String(call.element.clone())),
        ("processDefinitionId", Json::String(java.definition.clone())),
        ("processInstanceId", java.instance.as_str().into()),
        ("executionId", java.execution.as_str().into()),
        ("taskId", text(java.task.as_deref())),
        ("businessKey", text(java.business_key.as_deref())),
        ("tenantId", Json::String(java.tenant.clone())),
        ("fields", named(&java.fields)),
        ("variables", named(&java.variables)),
    ])
}

fn answer(response: Response<Bytes>) -> Result<JavaAnswer, String> {
    let json = Json::parse(response.body());
    if !response.status().is_success() {
        let message =
            json.ok().and_then(|json| Some(json.get("message")?.as_str()?.chars().take(LONGEST_MESSAGE).collect()));
        let message = message.map(|message: String| format!(": {message}")).unwrap_or_default();
        return Err(format!("it answered {}{message}", response.status()));
    }
    let mut answer = JavaAnswer::default();
    if response.body().trim_ascii().is_empty() {
        return Ok(answer);
    }
    each_member(&json.map_err(|error| error.to_string())?, |name, member| {
        match name {
            "value" => answer.value = Some(typed::read(member)?),
            "variables" => answer.variables = variables(member)?,
            "localVariables" => answer.local_variables = variables(member)?,
            "transientVariables" => answer.transient_variables = variables(member)?,
            "task" => answer.task = task_changes(member)?,
            "errorCode" => answer.error_code = optional_text(member)?,
            _ => return Err(UNKNOWN_MEMBER.to_owned()),
        }
        Ok(())
    })?;
    Ok(answer)
}

/// A misspelt member must not pass for success.
const UNKNOWN_MEMBER: &str = "not part of the contract";

fn variables(json: &Json) -> Result<Variables, String> {
    let mut variables = Vec::new();
    each_member(json, |name, member| typed::read(member).map(|value| variables.push((name.into(), value))))?;
    Ok(variables)
}

fn task_changes(json: &Json) -> Result<TaskChanges, String> {
    let mut changes = TaskChanges::default();
    each_member(json, |name, member| {
        match name {
            "assignee" => changes.assignee = Some(optional_text(member)?),
            "owner" => changes.owner = Some(optional_text(member)?),
            "candidateUsers" => changes.candidate_users = texts(member)?,
            "candidateGroups" => changes.candidate_groups = texts(member)?,
            _ => return Err(UNKNOWN_MEMBER.to_owned()),
        }
        Ok(())
    })?;
    Ok(changes)
}

/// Null counts as an empty object. An error is prefixed with the member's name.
fn each_member(json: &Json, mut read: impl FnMut(&str, &Json) -> Result<(), String>) -> Result<(), String> {
    match json {
        Json::Null => Ok(()),
        Json::Object(object) => {
            object.iter().try_for_each(|(name, member)| read(name, member).map_err(|cause| format!("{name}: {cause}")))
        }
        _ => Err("expected a JSON object".to_owned()),
    }
}

fn optional_text(json: &Json) -> Result<Option<Name>, String> {
    match json {
        Json::Null => Ok(None),
        Json::String(text) if !text.is_empty() => Ok(Some(text.clone())),
        _ => Err("expected null or a string that is not empty".to_owned()),
    }
}

fn texts(json: &Json) -> Result<Vec<Name>, String> {
    let items = if json.is_null() { Some(&[][..]) } else { json.as_array() };
    let texts = items.and_then(|items| items.iter().map(|item| item.as_str().map(Name::from)).collect());
    texts.ok_or_else(|| "expected an array of strings".to_owned())
}
