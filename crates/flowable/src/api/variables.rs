//! The variables below a task, an instance or an execution (`TaskVariableBaseResource`, `BaseExecutionVariableResource`).

use flowshift_engine::value::Value;
use flowshift_engine::{Name, java};
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Method, StatusCode};

use super::call::{OCTETS, empty, json, no_content, ok};
use super::render::Shown;
use super::variable_scopes::Scopes;
use super::{Answer, Call};
use crate::List;
use crate::error::{Error, Label, Result, bad_request, internal};
use crate::wire::values::Scope::{self, Global, Local};
use crate::wire::values::{self, Sent};
use crate::wire::{Upload, Writer};

pub async fn list(call: &Call<'_>, holder: List) -> Answer {
    let found = call.stored(table(holder)).await?;
    let scopes: &[(Scope, Scope)] = match (holder, Scope::parse(call.params.text("scope"))?) {
        (List::Instances, Some(Global)) => &[],
        (List::Instances, _) => &[(Local, Local), (Global, Local)],
        (_, None) => &[(Local, Local), (Global, Global)],
        (_, Some(Local)) => &[(Local, Local)],
        (List::Tasks, Some(Global)) => &[(Global, Global)],
        (_, Some(Global)) => &[(Local, Global), (Global, Global)],
    };
    let variables = Scopes::of(found.view().tree, found.serial).visible(scopes);
    ok(|out| out.array(variables, |out, variable| show(call, out, holder, variable)))
}

pub async fn get(call: &Call<'_>, holder: List) -> Answer {
    let (name, value, scope) = read(call, holder).await?;
    ok(|out| show(call, out, holder, Shown { name: &name, value: &value, scope: single_scope(holder, scope) }))
}

pub async fn data(call: &Call<'_>, holder: List) -> Answer {
    let mut response = bytes_of(call, &read(call, holder).await?.1)?;
    // Flowable 6 declares this one endpoint as JSON.
    if holder == List::Tasks && !call.dialect.types_downloads() {
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    }
    Ok(response)
}

/// The answer of every `…/data` endpoint.
pub fn bytes_of(call: &Call<'_>, value: &Value) -> Answer {
    match (value, values::type_name(value, call.dialect)) {
        (Value::Bytes(bytes), _) => call.download(OCTETS, bytes.to_vec()),
        (_, Some(values::SERIALIZABLE)) => {
            let stream = java::write(value).map_err(|error| Label::NotImplemented.because(error.to_string()))?;
            call.download("application/x-java-serialized-object", stream)
        }
        _ => Err(Label::NotFound.because("The variable does not have a binary data stream.")),
    }
}

async fn read(call: &Call<'_>, holder: List) -> Result<(Name, Value, Scope)> {
    let found = call.stored(table(holder)).await?;
    let (scopes, name) = (Scopes::of(found.view().tree, found.serial), Name::from(call.leaf()));
    let asked = Scope::parse(call.params.text("scope"))?;
    let scope = asked.unwrap_or(if scopes.get(Local, &name).is_some() { Local } else { Global });
    match scopes.get(scope, &name) {
        Some(variable) => Ok((name, variable.value.clone(), scope)),
        // An execution gives null for a variable that it does not have, as long as the scope exists.
        None if holder != List::Tasks && (scope == Local || scopes.outer.is_some()) => Ok((name, Value::Null, scope)),
        None => Err(no_such_variable(call, holder, &name)),
    }
}

/// `POST` creates variables, and `PUT` also replaces them.
pub async fn write_many(call: &Call<'_>, holder: List) -> Answer {
    if call.request.is_multipart() {
        return write_one(call, holder, uploaded(call).await, StatusCode::CREATED).await;
    }
    let body = call.body()?;
    let (mut sent, mut scope) = (Vec::new(), Local);
    let written = call.change(table(holder), |row| {
        let scopes = Scopes::of(row.view.tree, row.serial);
        sent = body.objects()?.iter().map(|variable| call.converter().variable(variable)).collect::<Result<_>>()?;
        let first =
            sent.first().ok_or_else(|| bad_request("Request did not contain a list of variables to create."))?;
        scope = first.scope.unwrap_or(Local);
        for Sent { name, scope: own_scope, .. } in &sent {
            if own_scope.unwrap_or(Local) != scope {
                return Err(bad_request("Only allowed to update multiple variables in the same scope."));
            }
            if call.request.method == Method::POST && scopes.get(scope, name).is_some() {
                return Err(Label::Conflict.because(already_present(call, holder, name)));
            }
        }
        if scope == Global && scopes.outer.is_none() {
            let holder = format!("{} '{}'", noun(holder).to_lowercase(), call.id());
            return Err(bad_request(format!("Cannot set global variables on {holder}, task is not part of process.")));
        }
        Ok(scopes.set(scope, sent.iter().map(|sent| (sent.name.clone(), sent.value.clone())).collect()))
    });
    let (applied, serial) = written.await?;
    let scopes = Scopes::of(&applied.snapshot, serial);
    json(StatusCode::CREATED, |out| {
        out.array(&sent, |out, Sent { name, value, .. }| {
            let stored = scopes.get(scope, name).map_or(&Value::Null, |variable| &variable.value);
            let value = if call.dialect.echoes_written_variables() { value } else { stored };
            show(call, out, holder, Shown { name, value, scope: Some(scope) });
        });
    })
}

pub async fn update(call: &Call<'_>, holder: List) -> Answer {
    let sent = if call.request.is_multipart() {
        uploaded(call).await
    } else {
        call.body()?.object().and_then(|variable| call.converter().variable(&variable))
    };
    let sent = sent.and_then(|sent| match *sent.name == *call.leaf() {
        true => Ok(sent),
        false => Err(bad_request("Variable name in the body should be equal to the name used in the requested URL.")),
    });
    write_one(call, holder, sent, StatusCode::OK).await
}

/// Flowable leaves the write to a job. Here that job has always run by the time of the answer.
pub async fn write_async(call: &Call<'_>, holder: List) -> Answer {
    if let [_, _name] = call.arguments {
        update(call, holder).await?;
        return no_content();
    }
    write_many(call, holder).await?;
    empty(if holder == List::Instances { StatusCode::CREATED } else { StatusCode::NO_CONTENT })
}

/// With the status 201 the variable must be new; otherwise it must exist. An unknown holder outranks a bad body.
async fn write_one(call: &Call<'_>, holder: List, sent: Result<Sent>, status: StatusCode) -> Answer {
    let written = call.change(table(holder), |row| {
        let Sent { name, value, scope } = sent.as_ref().map_err(Error::clone)?;
        let (scopes, scope) = (Scopes::of(row.view.tree, row.serial), scope.unwrap_or(Local));
        match (status == StatusCode::CREATED, scopes.get(scope, name)) {
            (true, Some(_)) => Err(internal(already_present(call, holder, name))),
            (false, None) => Err(no_such_variable(call, holder, name)),
            _ if scope == Global && scopes.outer.is_none() => Err(bad_request(format!(
                "Cannot set global variable '{name}' on '{}', which has no parent scope.",
                call.id()
            ))),
            _ => Ok(scopes.set(scope, vec![(name.clone(), value.clone())])),
        }
    });
    written.await?;
    let Sent { name, value, scope } = sent?;
    let scope = scope.unwrap_or(Local);
    let scope = if call.request.is_multipart() { Some(scope) } else { single_scope(holder, scope) };
    json(status, |out| show(call, out, holder, Shown { name: &name, value: &value, scope }))
}

async fn uploaded(call: &Call<'_>) -> Result<Sent> {
    let upload = Upload::read(call.request).await?;
    let content =
        &upload.file.as_ref().ok_or_else(|| bad_request("No file content was found in request body."))?.content;
    let name = upload.text("name").ok_or_else(|| bad_request("No variable name was found in request body."))?;
    let value = match upload.text("type").unwrap_or(values::BINARY) {
        values::BINARY => Value::Bytes(content[..].into()),
        values::SERIALIZABLE => match java::read(content) {
            Ok(value) => value,
            Err(error @ java::Error::Malformed(..)) => {
                return Err(bad_request(format!("Error getting binary variable: {error}")));
            }
            Err(_) => Value::Opaque(content[..].into()),
        },
        _ => return Err(bad_request("Only 'binary' and 'serializable' are supported as variable type.")),
    };
    Ok(Sent { name: name.into(), value, scope: Scope::parse(upload.text("scope"))? })
}

pub async fn delete(call: &Call<'_>, holder: List) -> Answer {
    let name = Name::from(call.leaf());
    let deleted = call.change(table(holder), |row| {
        let (scopes, scope) =
            (Scopes::of(row.view.tree, row.serial), Scope::parse(call.params.text("scope"))?.unwrap_or(Local));
        scopes.get(scope, &name).map(|_| scopes.remove(scope, vec![name.clone()])).ok_or_else(|| {
            let (noun, id, scope) = (noun(holder), call.id(), scope.name());
            Label::NotFound.because(format!("{noun} '{id}' does not have a variable '{name}' in scope {scope}"))
        })
    });
    deleted.await?;
    no_content()
}

pub async fn delete_all(call: &Call<'_>, holder: List) -> Answer {
    let deleted = call.change(table(holder), |row| {
        let names = row.view.variables_of(row.serial).map(|variable| variable.name.clone());
        Ok(Scopes::of(row.view.tree, row.serial).remove(Local, names.collect()))
    });
    deleted.await?;
    no_content()
}

/// Below an instance's path Flowable takes the id of any execution.
fn table(holder: List) -> List {
    if holder == List::Tasks { List::Tasks } else { List::Executions }
}

fn noun(holder: List) -> &'static str {
    if holder == List::Tasks { "Task" } else { "Execution" }
}

/// An instance shows a single variable with no scope.
fn single_scope(holder: List, scope: Scope) -> Option<Scope> {
    (holder != List::Instances).then_some(scope)
}

fn show(call: &Call<'_>, out: &mut Writer, holder: List, variable: Shown<'_>) {
    call.write_variable(out, variable, Some((holder, &call.id().into())));
}

fn no_such_variable(call: &Call<'_>, holder: List, name: &str) -> Error {
    Label::NotFound.because(format!("{} '{}' does not have a variable with name: '{name}'.", noun(holder), call.id()))
}

fn already_present(call: &Call<'_>, holder: List, name: &str) -> String {
    format!("Variable '{name}' is already present on {} '{}'.", noun(holder).to_lowercase(), call.id())
}
