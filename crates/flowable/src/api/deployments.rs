//! Deployments and their files (`DeploymentCollectionResource`, `DeploymentResource`).

use std::sync::Arc;

use flowshift_engine::command::InstanceCommand;
use flowshift_engine::{Command, Name};
use flowshift_runtime::index::Term;
use flowshift_runtime::is_model_file;
use flowshift_runtime::query::{Entry, Found};
use flowshift_runtime::registry::{Change, DefinitionRecord, Deployment};
use http::StatusCode;

use super::call::{OCTETS, json, missing, no_content, ok};
use super::definitions::{change_instances, has_instances};
use super::render::Style;
use super::{Answer, Call};
use crate::error::{Label, Result, bad_request, internal};
use crate::wire::{Upload, Writer};
use crate::{List, archive};

pub async fn deploy(call: &Call<'_>) -> Answer {
    if !call.request.is_multipart() {
        let content_type = call.request.content_type.as_deref().unwrap_or_default();
        return Err(internal(format!("Content-Type '{content_type}' is not supported")));
    }
    let upload = Upload::read(call.request).await?;
    let file = upload.file.as_ref().ok_or_else(|| bad_request("Multipart request with file content is required"))?;
    let is_model = |name: &str| name.ends_with(".bpmn20.xml") || name.ends_with(".bpmn");
    let is_archive = |name: &str| [".bar", ".zip"].iter().any(|suffix| name.to_lowercase().ends_with(suffix));
    let name = [&file.name, &file.field].into_iter().find(|name| is_model(name) || is_archive(name));
    let name = name.ok_or_else(|| bad_request("File must be of type .bpmn20.xml, .bpmn, .bar or .zip"))?;
    let files = if is_model(name) {
        vec![(name.as_str().into(), file.content.clone())]
    } else {
        archive::unpack(&file.content).map_err(|error| bad_request(format!("{name}: {error}")))?
    };

    let given = |name| call.params.text(name).filter(|text| !text.is_empty());
    let stem = name.split('.').next().filter(|stem| !stem.is_empty()).unwrap_or(name);
    let deployment = Deployment {
        name: Some(given("deploymentName").unwrap_or(stem).into()),
        key: given("deploymentKey").map(Name::from),
        tenant: upload.text("tenantId").unwrap_or_default().into(),
        ..Deployment::default()
    };
    let deployed = Found::Registered(Entry::Deployment(call.runtime.deploy(deployment, files).await?.into()));
    json(StatusCode::CREATED, |out| call.write_found(out, &deployed, &Style::of(List::Deployments)))
}

pub async fn delete(call: &Call<'_>) -> Answer {
    let cascades = call.params.switch("cascade")? == Some(true);
    let deployment = named(call, call.id()).await?;
    let registry = call.runtime.registry();
    let definitions: Vec<_> =
        registry.definitions().filter(|definition| definition.deployment == deployment.id).collect();
    let terms = |term: fn(Name) -> Term| -> Vec<Term> { definitions.iter().map(|it| term(it.id.clone())).collect() };
    if cascades {
        // Suspended first, so that no instance starts while the others are deleted.
        let suspended = |definition: &DefinitionRecord| {
            Change::Definition(DefinitionRecord { suspended: true, ..definition.clone() })
        };
        let suspension = call.runtime.amend(|registry| {
            Ok(registry.definitions().filter(|it| it.deployment == deployment.id).map(|it| suspended(it)).collect())
        });
        suspension.await?;
        let delete = InstanceCommand::Delete { reason: Some("deleted deployment".into()) };
        change_instances(call, terms(Term::Definition), &|serial| Command::Instance(serial, delete.clone())).await?;
        let historic = [terms(Term::HistoricDefinition), terms(Term::ReturnedDefinition)].concat();
        change_instances(call, historic, &Command::Erase).await?;
        let ids: Vec<Name> = definitions.iter().map(|definition| definition.id.clone()).collect();
        call.runtime.erase_archived(&ids, call.user.as_ref()).await?;
    } else if has_instances(call, terms(Term::Definition)).await? {
        return Err(internal(format!("The deployment '{}' still has running process instances", deployment.id)));
    }
    call.runtime.undeploy(&deployment).await?;
    no_content()
}

/// All files, or the one that the path names.
pub async fn files(call: &Call<'_>) -> Answer {
    let deployment = named(call, call.id()).await?;
    let show = |out: &mut Writer, name: &Name| {
        out.object(|out| {
            if call.dialect.puts_resource_ids_first() {
                out.key("id").text(name);
            }
            call.write_url(out.key("url"), List::Deployments, &call.id().into(), &["resources", name]);
            call.write_url(out.key("contentUrl"), List::Deployments, &call.id().into(), &["resourcedata", name]);
            out.key("mediaType").optional(media_type(call, name));
            out.key("type").text(if is_model_file(name) { "processDefinition" } else { "resource" });
            if !call.dialect.puts_resource_ids_first() {
                out.key("id").text(name);
            }
        });
    };
    let [id, wanted] = call.arguments else {
        let mut names: Vec<&Name> = deployment.resources.iter().collect();
        names.sort_by(|a, b| call.registry.profile().collation.compare(a, b));
        return ok(|out| out.array(names, show));
    };
    let name = deployment.resources.iter().find(|name| ***name == **wanted).ok_or_else(|| {
        Label::NotFound.because(format!("Could not find a resource with id '{wanted}' in deployment '{id}'."))
    })?;
    ok(|out| show(out, name))
}

pub async fn file_data(call: &Call<'_>) -> Answer {
    content(call, call.id(), call.leaf()).await
}

pub async fn content(call: &Call<'_>, deployment: &str, name: &str) -> Answer {
    named(call, deployment).await?;
    let content = call.runtime.resource(deployment, name).await?.ok_or_else(|| {
        Label::NotFound.because(format!("Could not find a resource with name '{name}' in deployment '{deployment}'."))
    })?;
    call.download(media_type(call, name).unwrap_or(OCTETS), content)
}

async fn named(call: &Call<'_>, id: &str) -> Result<Arc<Deployment>> {
    call.runtime.refresh().await?.deployment(id).cloned().ok_or_else(|| missing(List::Deployments, id))
}

/// `DefaultContentTypeResolver`.
fn media_type(call: &Call<'_>, name: &str) -> Option<&'static str> {
    match name.to_lowercase().rsplit_once('.').map(|(_, extension)| extension) {
        Some("png") => Some("image/png"),
        Some("xml" | "bpmn" | "dmn") => Some("text/xml"),
        Some("app" | "event" | "form" | "channel") => Some("application/json"),
        _ if !call.dialect.types_downloads() => None,
        Some("txt") => Some("text/plain"),
        Some("cmmn") => Some("text/xml"),
        _ => Some(OCTETS),
    }
}
