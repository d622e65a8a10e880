//! Migration documents (`ProcessInstanceMigrationDocumentConverter`).

use std::collections::BTreeSet;
use std::sync::Arc;

use flowshift_engine::command::{ActivityMapping, InstanceCommand, Migration, Variables};
use flowshift_engine::value::{Fractions, Json, Value};
use flowshift_engine::{Command, Name};
use flowshift_runtime::index::Term;
use flowshift_runtime::registry::DefinitionRecord;
use http::StatusCode;

use super::call::empty;
use super::{Answer, Call, definitions};
use crate::List;
use crate::error::{Label, Result, bad_request, internal};

/// Fields that run the user's code, or that move tokens in ways that the engine does not.
const REFUSED: &str = "preUpgradeScript preUpgradeJavaDelegate preUpgradeJavaDelegateExpression postUpgradeScript \
    postUpgradeJavaDelegate postUpgradeJavaDelegateExpression enableActivityMappings localVariables \
    inParentProcessOfCallActivityId inSubProcessOfCallActivityId";

pub async fn of_instance(call: &Call<'_>) -> Answer {
    require_body(call)?;
    call.stored(List::Instances).await.map_err(|error| match error.label {
        Label::NotFound if !call.dialect.finds_instance_before_migrating() => internal(error.exception),
        _ => error,
    })?;
    let migrate = read(call).await?;
    call.change(List::Instances, |instance| Ok(Command::Instance(instance.serial, migrate.clone()))).await?;
    empty(StatusCode::OK)
}

pub async fn of_definition(call: &Call<'_>) -> Answer {
    require_body(call)?;
    let instances = vec![Term::Definition(definitions::named(call, call.id()).await?.id.clone())];
    let migrate = read(call).await?;
    definitions::change_instances(call, instances, &|serial| Command::Instance(serial, migrate.clone())).await?;
    empty(StatusCode::OK)
}

fn require_body(call: &Call<'_>) -> Result<()> {
    if call.request.body.is_empty() { Err(bad_request("Required request body is missing")) } else { Ok(()) }
}

/// Flowable takes the body as text, whatever its type, and so answers every mistake in it with a 500.
async fn read(call: &Call<'_>) -> Result<InstanceCommand> {
    let document = Json::parse_prefix(&call.request.body)
        .map_err(|error| internal(format!("Error parsing Process Instance Migration Document: {error}")))?;
    refuse_fields(&document)?;
    let mappings = document.get("activityMappings").and_then(Json::as_array).unwrap_or_default();
    let mappings = mappings.iter().map(mapping).collect::<Result<Vec<_>>>()?;
    let mut mapped = BTreeSet::new();
    if let Some(id) = mappings.iter().flat_map(|mapping| &mapping.from).find(|id| !mapped.insert(*id)) {
        return Err(internal(format!("From activity '{id}' is mapped more than once")));
    }
    let target = target(call, &document).await?;
    if let Some(blocker) = call.runtime.blockers(&target).await?.first() {
        return Err(Label::NotImplemented.because(format!("A native instance cannot move to {}: {blocker}", target.id)));
    }
    let migration = Migration { definition: target.id.clone(), mappings, variables: variables(&document)? };
    Ok(InstanceCommand::Migrate(Box::new(migration)))
}

async fn target(call: &Call<'_>, document: &Json) -> Result<Arc<DefinitionRecord>> {
    let registry = call.runtime.refresh().await?;
    let text = |field| document.get(field).and_then(Json::as_str);
    let tenant = text("toProcessDefinitionTenantId").unwrap_or_default();
    let version = document.get("toProcessDefinitionVersion").and_then(|it| it.to_string().parse::<i32>().ok());
    let is_alone = call.api.start_events;
    let found = match (text("toProcessDefinitionId"), text("toProcessDefinitionKey")) {
        (Some(id), _) => registry.definition(id),
        (None, None) => return Err(internal("Process definition key cannot be null")),
        (None, Some(_)) if version.map_or(!call.dialect.migrates_to_latest_version(), i32::is_negative) => {
            return Err(internal("Process definition version must be a positive number"));
        }
        (None, Some(key)) => {
            let named = registry.versions(key, tenant).find(|it| Some(i64::from(it.version)) == version.map(i64::from));
            // Flowable falls back to the latest version. Beside it, the registry may be a version behind.
            let latest = named.or_else(|| registry.latest(key, tenant).filter(|_| is_alone));
            if latest.is_none() && is_alone {
                return Err(Label::NotFound.because(format!("no processes deployed with key '{key}'")));
            }
            latest
        }
    };
    found.cloned().ok_or_else(|| match is_alone {
        true => internal("Cannot find the process definition to migrate to"),
        false => Label::NotImplemented.because(
            "Beside Flowable, a native instance migrates only to a definition that the gateway has seen, \
             named by its id or by its key and version",
        ),
    })
}

fn mapping(json: &Json) -> Result<ActivityMapping> {
    refuse_fields(json)?;
    let one = |field| json.get(field).and_then(Json::as_str).map(|id| vec![Name::from(id)]);
    let many = |field| json.get(field)?.as_array()?.iter().map(|id| id.as_str().map(Name::from)).collect();
    let assignee = json.get("newAssignee").and_then(Json::as_str).map(Name::from);
    match (one("fromActivityId"), many("fromActivityIds"), one("toActivityId"), many("toActivityIds")) {
        (_, Some(from), Some(to), _) => Ok(ActivityMapping { from, to, merges: true, assignee }),
        (Some(from), _, _, Some(to)) => Ok(ActivityMapping { from, to, merges: false, assignee: None }),
        (Some(from), _, Some(to), _) => Ok(ActivityMapping { from, to, merges: false, assignee }),
        _ => Err(internal("A mapping needs one activity on one of its sides, and one or more on the other")),
    }
}

fn variables(document: &Json) -> Result<Variables> {
    let bind = |(name, json): &(Name, Json)| -> Result<(Name, Value)> {
        Ok((name.clone(), json.to_untyped(Fractions::Double).map_err(|error| internal(error.to_string()))?))
    };
    match document.get("processInstanceVariables") {
        None => Ok(Vec::new()),
        Some(Json::Object(variables)) => variables.iter().map(bind).collect(),
        Some(_) => Err(internal("processInstanceVariables must be an object")),
    }
}

fn refuse_fields(object: &Json) -> Result<()> {
    let is_given = |field: &&str| match object.get(field) {
        None | Some(Json::Null) => false,
        Some(value) => !["[]", "{}"].contains(&&*value.to_string()),
    };
    match REFUSED.split(' ').find(is_given) {
        Some(field) => Err(Label::NotImplemented.because(format!("The native engine does not migrate with {field}"))),
        None => Ok(()),
    }
}
