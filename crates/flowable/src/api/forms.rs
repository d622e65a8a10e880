//! Form properties (`FormDataResource`).

use flowshift_engine::Command;
use flowshift_engine::command::{FormProperties, Start, TaskCommand};
use flowshift_engine::definition::{FormProperty, FormType};
use flowshift_runtime::query::Column;
use http::StatusCode;

use super::call::{no_content, ok};
use super::{Answer, Call, definitions, instances};
use crate::List;
use crate::error::{Result, bad_request, internal, not_implemented};
use crate::wire::Writer;

/// `TaskResource.getTaskForm`.
pub async fn of_task(call: &Call<'_>, list: List) -> Answer {
    let task = call.stored(list).await?;
    let key = task.cell(list, Column::FormKey);
    Err(match key.as_text().filter(|key| !key.is_empty()) {
        Some(key) => not_implemented(format_args!("The form '{key}'"), "the form engine"),
        None => bad_request("Task has no form defined"),
    })
}

pub async fn get(call: &Call<'_>) -> Answer {
    let (task_id, definition_id) = (call.params.text("taskId"), call.params.text("processDefinitionId"));
    let (definition, task) = match (task_id, definition_id) {
        (None, None) => return Err(bad_request("The taskId or processDefinitionId parameter has to be provided")),
        (Some(_), Some(_)) => {
            return Err(bad_request("Not both a taskId and a processDefinitionId parameter can be provided"));
        }
        (None, Some(id)) => (definitions::named(call, id).await?, None),
        (Some(id), None) => {
            let task = call.stored_as(List::Tasks, id).await?;
            let definition = task.cell(List::Tasks, Column::Definition);
            let definition = definition
                .as_text()
                .ok_or_else(|| internal(format!("No taskFormHandler specified for task '{id}'")))?;
            (definitions::named(call, definition).await?, Some((task.loaded.snapshot.clone(), task.serial)))
        }
    };
    let form = call.runtime.form(&definition, task, call.user.clone()).await?;
    let form =
        form.ok_or_else(|| internal(format!("No form handler is defined in the process '{}'", definition.id)))?;
    ok(|out| {
        out.object(|out| {
            out.key("formKey").optional(form.key.as_deref());
            out.key("deploymentId").text(&definition.deployment);
            out.key("processDefinitionId").optional(definition_id);
            call.write_url(out.key("processDefinitionUrl"), List::Definitions, &definition_id.into(), &[]);
            out.key("taskId").optional(task_id);
            call.write_url(out.key("taskUrl"), List::Tasks, &task_id.into(), &[]);
            out.key("formProperties").array(form.properties(), |out, (property, value)| show(out, property, value));
        });
    })
}

fn show(out: &mut Writer, property: &FormProperty, value: Option<&str>) {
    let (kind, pattern, choices) = match &property.kind {
        None => (None, None, &[][..]),
        Some(FormType::String) => (Some("string"), None, &[][..]),
        Some(FormType::Long) => (Some("long"), None, &[][..]),
        Some(FormType::Double) => (Some("double"), None, &[][..]),
        Some(FormType::Boolean) => (Some("boolean"), None, &[][..]),
        Some(FormType::Date(pattern)) => (Some("date"), Some(pattern.as_str()), &[][..]),
        Some(FormType::Enum(choices)) => (Some("enum"), None, &choices[..]),
    };
    out.object(|out| {
        out.key("id").text(&property.id);
        out.key("name").optional(property.name.as_deref());
        out.key("type").optional(kind);
        out.key("value").optional(value);
        out.key("readable").flag(property.readable);
        out.key("writable").flag(property.writable);
        out.key("required").flag(property.required);
        out.key("datePattern").optional(pattern);
        out.key("enumValues").array(choices, |out, choice| {
            out.object(|out| {
                out.key("id").text(&choice.id);
                out.key("name").optional(choice.name.as_deref());
            });
        });
    });
}

pub async fn submit(call: &Call<'_>) -> Answer {
    let body = call.body()?;
    let body = body.object()?;
    let properties = body.objects("properties")?.into_iter().flatten().map(|property| {
        let id = property.name("id")?.ok_or_else(|| bad_request("A form property has no id"))?;
        Ok((id, property.text("value")?.map(String::from)))
    });
    let properties: FormProperties = properties.collect::<Result<_>>()?;
    match (body.text("taskId")?, body.text("processDefinitionId")?) {
        (Some(task), _) => {
            let submit = TaskCommand::SubmitForm(properties);
            call.change_as(List::Tasks, &task, |task| Ok(Command::Task(task.serial, submit.clone()))).await?;
            no_content()
        }
        (None, Some(id)) => {
            let definition = definitions::named(call, &id).await?;
            let start = Start {
                definition: definition.id.clone(),
                tenant: definition.tenant.clone(),
                business_key: body.name("businessKey")?,
                form: Some(properties),
                ..Start::default()
            };
            let applied = call.runtime.start(start, call.user.as_ref()).await?;
            instances::started(call, applied, StatusCode::OK, instances::LOOKED_UP)
        }
        (None, None) => Err(bad_request("The taskId or processDefinitionId property has to be provided")),
    }
}
