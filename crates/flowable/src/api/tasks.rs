//! Creating, changing and acting on tasks (`TaskCollectionResource`, `TaskResource`).

use flowshift_engine::command::{Completion, TaskCommand, TaskUpdate, Variables};
use flowshift_engine::state::{Delegation, Task, TaskKey};
use flowshift_engine::{Command, Name, Serial};
use flowshift_runtime::query::{Column, Record, Row, View};
use http::StatusCode;

use super::call::{empty, json, no_content, ok};
use super::render::Style;
use super::{Answer, Call};
use crate::List;
use crate::error::{Label, Result, bad_request, invalid_action, not_implemented};
use crate::wire::Object;
use crate::wire::values::Scope;

pub async fn act(call: &Call<'_>) -> Answer {
    let body = call.body()?;
    let body = body.object()?;
    call.change(List::Tasks, |task| Ok(Command::Task(task.serial, action(call, &body)?))).await?;
    empty(StatusCode::OK)
}

fn action(call: &Call<'_>, body: &Object<'_>) -> Result<TaskCommand> {
    Ok(match body.text("action")?.as_deref() {
        Some("claim") => TaskCommand::Claim { assignee: body.name("assignee")? },
        Some("resolve") => TaskCommand::Resolve,
        Some("delegate") => TaskCommand::Delegate {
            assignee: body
                .name("assignee")?
                .ok_or_else(|| bad_request("An assignee is required when delegating a task."))?,
        },
        Some("complete") => {
            let by_scope = |field| -> Result<(Variables, Variables)> {
                let (mut global, mut local) = (Vec::new(), Vec::new());
                for sent in call.action_converter().variables(body, field)?.into_iter().flatten() {
                    let scope = if sent.scope == Some(Scope::Local) { &mut local } else { &mut global };
                    scope.push((sent.name, sent.value));
                }
                Ok((global, local))
            };
            let ((variables, local), (transient, transient_local)) =
                (by_scope("variables")?, by_scope("transientVariables")?);
            if body.raw("formDefinitionId").is_some() {
                return Err(not_implemented("A completion with a formDefinitionId", "the form engine"));
            }
            TaskCommand::Complete(Completion { variables, local, transient, transient_local })
        }
        action => return Err(invalid_action(action)),
    })
}

pub async fn create(call: &Call<'_>) -> Answer {
    let body = call.body()?;
    let body = body.object()?;
    let fields = fields(&body)?;
    let tenant = fields.tenant.clone().unwrap_or_default();
    let applied = match body.text("parentTaskId")? {
        None => call.runtime.create(&tenant, Command::CreateTask { parent: None, fields }, call.user.as_ref()).await?,
        Some(parent) => {
            let created = call.change_as(List::Tasks, &parent, |parent| {
                if !tenant.is_empty() && parent.cell(Column::Tenant).as_text() != Some(&tenant) {
                    return Err(not_implemented("A sub-task in another tenant than its parent", ACROSS_TREES));
                }
                Ok(Command::CreateTask { parent: Some(parent.serial), fields: fields.clone() })
            });
            created.await?.0
        }
    };
    let (view, task) = (View::live(&applied.snapshot, &call.registry), applied.outcome.created.unwrap_or(Serial::ROOT));
    json(StatusCode::CREATED, |out| call.write_row(out, view, task, &Style::of(List::Tasks)))
}

pub async fn update(call: &Call<'_>) -> Answer {
    let body = call.body()?;
    let body = body.object()?;
    let (applied, task) = call.change(List::Tasks, |task| update_of(&task, &body)).await?;
    ok(|out| call.write_row(out, View::live(&applied.snapshot, &call.registry), task, &Style::of(List::Tasks)))
}

pub async fn update_many(call: &Call<'_>) -> Answer {
    let body = call.body()?;
    let body = body.object()?;
    let ids =
        body.texts("taskIds")?.ok_or_else(|| bad_request("taskIds can not be null for bulk update tasks requests"))?;
    let (tasks, unknown) = call.stored_all(List::Tasks, &ids).await?;
    if ids.is_empty() || !unknown.is_empty() {
        return Err(Label::NotFound.because(format!("Could not find task instance with id:{}", unknown.join(","))));
    }
    let mut commands = Vec::new();
    for task in tasks {
        if let Some(row) = task.view().record(List::Tasks, task.serial) {
            commands.push((task.tree(), update_of(&row, &body)?));
        }
    }
    call.execute_all(commands).await?;

    let (tasks, _) = call.stored_all(List::Tasks, &ids).await?;
    let style = Style::of(List::Tasks);
    ok(|out| {
        out.object(|out| {
            out.key("data").array(&tasks, |out, task| call.write_row(out, task.view(), task.serial, &style));
            out.raw(r#","total":0,"start":0,"sort":null,"order":null,"size":0"#);
        });
    })
}

pub async fn delete(call: &Call<'_>) -> Answer {
    let erase_history = call.params.switch("cascadeHistory")?;
    let reason = call.params.text("deleteReason").filter(|_| erase_history.is_none()).map(Name::from);
    let delete = TaskCommand::Delete { reason, erase_history: erase_history == Some(true) };
    let deleted = call.change(List::Tasks, |task| match task.row {
        Row::Task(Task { execution: None, .. }) => Ok(Command::Task(task.serial, delete.clone())),
        _ => Err(Label::Forbidden.because("Cannot delete a task that is part of a process instance.")),
    });
    deleted.await?;
    no_content()
}

pub async fn subtasks(call: &Call<'_>) -> Answer {
    let parent = call.stored(List::Tasks).await?;
    let (view, style) = (parent.view(), Style::of(List::Tasks));
    let subtasks = view.tree.tasks.find(TaskKey::Parent(parent.serial));
    ok(|out| out.array(subtasks, |out, (task, _)| call.write_row(out, view, task, &style)))
}

/// A task is stored with its parent, in its tenant's keys.
const ACROSS_TREES: &str = "moves between tenants or parents";

fn update_of(task: &Record<'_>, body: &Object<'_>) -> Result<Command> {
    let fields = fields(body)?;
    let moves_tenant = fields.tenant.as_ref().is_some_and(|tenant| task.cell(Column::Tenant).as_text() != Some(tenant));
    let parent = body.change("parentTaskId", Object::name)?;
    if moves_tenant || parent.is_some_and(|parent| task.cell(Column::Parent).as_text() != parent.as_deref()) {
        return Err(not_implemented("Changing a task's tenantId or parentTaskId", ACROSS_TREES));
    }
    Ok(Command::Task(task.serial, TaskCommand::Update(fields)))
}

/// `TaskRequest`.
fn fields(body: &Object<'_>) -> Result<TaskUpdate> {
    let text = |name| body.change(name, Object::name);
    let delegation = |body: &Object<'_>, name: &str| match body.text(name)?.as_deref() {
        None => Ok(None),
        Some("pending") => Ok(Some(Delegation::Pending)),
        Some("resolved") => Ok(Some(Delegation::Resolved)),
        Some(other) => Err(bad_request(format!("Illegal value for delegationState: {other}"))),
    };
    Ok(TaskUpdate {
        name: text("name")?,
        description: text("description")?,
        category: text("category")?,
        form_key: text("formKey")?,
        assignee: text("assignee")?,
        owner: text("owner")?,
        due: body.change("dueDate", Object::date)?,
        priority: body.change("priority", Object::integer)?.map(Option::unwrap_or_default),
        tenant: text("tenantId")?.map(Option::unwrap_or_default),
        delegation: body.change("delegationState", delegation)?,
    })
}
