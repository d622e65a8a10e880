//! Form properties (`FormDataResource`).

use flowshift_engine::command::{FormProperties, Start, TaskCommand};
use flowshift_engine::{Command, Serial};
use http::StatusCode;

use super::call::no_content;
use super::{Answer, Call, definitions, instances};
use crate::List;
use crate::error::{Result, bad_request, not_implemented};

pub async fn get(_call: &Call<'_>) -> Answer {
    Err(not_implemented("GET form/form-data", "forms"))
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
            let is_running = applied.snapshot.instances.get(Serial::ROOT).is_some();
            instances::started(call, applied, StatusCode::OK, is_running, instances::LOOKED_UP)
        }
        (None, None) => Err(bad_request("The taskId or processDefinitionId property has to be provided")),
    }
}
