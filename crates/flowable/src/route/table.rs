//! Every endpoint of Flowable's process and external-job APIs.

use flowshift_engine::Dialect;
use http::Method;

use self::Resource::*;
use super::Entity;
use crate::{List, Service};

#[derive(Debug)]
pub struct Endpoint {
    pub template: &'static str,
    /// One letter for each method: `G`ET, `P`OST, P`U`T, `D`ELETE.
    letters: &'static str,
    pub resource: Resource,
    pub since: Dialect,
}

/// What a path stands for. With the method it picks the handler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    /// A list, filtered by query parameters.
    Collection(List),
    /// The same list, filtered by a body.
    Query(List),
    /// One row of a list.
    Item(List),
    /// The bytes of a binary variable, by the id of its row.
    RowData(List),
    Stacktrace(List),
    Variables,
    Variable,
    VariablesAsync,
    VariableAsync,
    VariableData,
    HistoricVariableData,
    Links,
    Link,
    HistoricLinks,
    Comments,
    Comment,
    Events,
    Event,
    Attachments,
    Attachment,
    AttachmentContent,
    Subtasks,
    BulkDelete,
    BulkErase,
    ChangeState,
    Migrate,
    TaskForm(List),
    EvaluateConditions,
    ActiveActivities,
    Signals,
    FormData,
    Files,
    FileData,
    DefinitionFile,
    DefinitionImage,
    InstanceDiagram,
    Starters,
    Engine,
    Members,
    Member,
    Acquire,
    CompleteJob,
    FailJob,
    BpmnError,
    CmmnTerminate,
    Unacquire,
    UnacquireAll,
    /// A list that Flowable keeps only if it is told to, and so is empty, with its sort keys.
    Unkept(&'static [&'static str]),
    HistoryJob,
    /// Answered natively with 501. The text names what the engine lacks.
    Missing(&'static str),
}

/// The first segment of a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Area {
    /// `runtime`, `query`, `history` and `form`.
    Instances,
    Repository,
    Management,
    Identity,
    ExternalJobs,
}

impl Endpoint {
    pub fn methods(&self) -> impl Iterator<Item = Method> {
        self.letters.bytes().map(|letter| match letter {
            b'G' => Method::GET,
            b'P' => Method::POST,
            b'U' => Method::PUT,
            _ => Method::DELETE,
        })
    }

    pub fn area(&self) -> Area {
        match self.template.split('/').next() {
            Some("repository") => Area::Repository,
            Some("management") => Area::Management,
            Some("identity") => Area::Identity,
            Some("acquire" | "unacquire" | "jobs") => Area::ExternalJobs,
            _ => Area::Instances,
        }
    }

    pub fn service(&self) -> Service {
        if self.area() == Area::ExternalJobs { Service::ExternalJobs } else { Service::Process }
    }

    /// Whether Flowable answers it from its history tables.
    pub fn needs_history(&self) -> bool {
        self.template.starts_with("history/")
            || match self.resource {
                Resource::Query(list) => list.is_historic(),
                resource => matches!(resource, Resource::Comments | Resource::Events | Resource::Attachments),
            }
    }

    /// The kind of row that `{id}` names, if one of the two engines owns such rows.
    pub fn entity(&self) -> Option<Entity> {
        let (collection, _) = self.template.split_once("/{id}")?;
        Some(match collection.rsplit('/').next()? {
            "tasks" | "historic-task-instances" => Entity::Task,
            "process-instances" | "historic-process-instances" => Entity::Instance,
            "executions" => Entity::Execution,
            "variable-instances" | "historic-variable-instances" => Entity::Variable,
            "historic-detail" => Entity::Detail,
            "event-subscriptions" => Entity::Subscription,
            "jobs" | "timer-jobs" | "deadletter-jobs" | "suspended-jobs" => Entity::Job,
            _ => return None,
        })
    }

    const fn since(self, since: Dialect) -> Self {
        Self { since, ..self }
    }
}

const fn at(template: &'static str, letters: &'static str, resource: Resource) -> Endpoint {
    Endpoint { template, letters, resource, since: Dialect::V6 }
}

const BATCHES: &str = "batches";
const DECISIONS: &str = "decision tables";
const FORM_ENGINE: &str = "the form engine";
const MODELER: &str = "the modeler's drafts";
const TABLES: &str = "SQL tables";
const USER_PROFILES: &str = "user info and pictures";

/// The first row that fits a path and a method wins.
pub static ENDPOINTS: &[Endpoint] = &[
    at("runtime/tasks", "GPU", Collection(List::Tasks)),
    at("runtime/tasks/{id}", "GPUD", Item(List::Tasks)),
    at("runtime/tasks/{id}/variables", "GPD", Variables),
    at("runtime/tasks/{id}/variables/{name}", "GUD", Variable),
    at("runtime/tasks/{id}/variables/{name}/data", "G", VariableData),
    at("runtime/tasks/{id}/identitylinks", "GP", Links),
    at("runtime/tasks/{id}/identitylinks/{family}", "G", Links),
    at("runtime/tasks/{id}/identitylinks/{family}/{who}/{type}", "GD", Link),
    at("runtime/tasks/{id}/comments", "GP", Comments),
    at("runtime/tasks/{id}/comments/{comment}", "GD", Comment),
    at("runtime/tasks/{id}/events", "G", Events),
    at("runtime/tasks/{id}/events/{event}", "GD", Event),
    at("runtime/tasks/{id}/attachments", "GP", Attachments),
    at("runtime/tasks/{id}/attachments/{attachment}", "GD", Attachment),
    at("runtime/tasks/{id}/attachments/{attachment}/content", "G", AttachmentContent),
    at("runtime/tasks/{id}/form", "G", TaskForm(List::Tasks)),
    at("runtime/tasks/{id}/subtasks", "G", Subtasks),
    at("runtime/process-instances", "GP", Collection(List::Instances)),
    at("runtime/process-instances/delete", "P", BulkDelete),
    at("runtime/process-instances/{id}", "GUD", Item(List::Instances)),
    at("runtime/process-instances/{id}/variables", "GPUD", Variables),
    at("runtime/process-instances/{id}/variables/{name}", "GUD", Variable),
    at("runtime/process-instances/{id}/variables/{name}/data", "G", VariableData),
    at("runtime/process-instances/{id}/variables-async", "PU", VariablesAsync).since(Dialect::V7),
    at("runtime/process-instances/{id}/variables-async/{name}", "U", VariableAsync).since(Dialect::V7),
    at("runtime/process-instances/{id}/change-state", "P", ChangeState),
    at("runtime/process-instances/{id}/diagram", "G", InstanceDiagram),
    at("runtime/process-instances/{id}/evaluate-conditions", "P", EvaluateConditions),
    at("runtime/process-instances/{id}/inject", "P", Missing("changes to a running model")),
    at("runtime/process-instances/{id}/migrate", "P", Migrate),
    at("runtime/process-instances/{id}/validate-migration", "P", Missing("a dry run of migration")).since(Dialect::V8),
    at("runtime/process-instances/{id}/identitylinks", "GP", Links),
    at("runtime/process-instances/{id}/identitylinks/users/{who}/{type}", "GD", Link),
    at("runtime/executions", "GU", Collection(List::Executions)),
    at("runtime/executions/{id}", "GU", Item(List::Executions)),
    at("runtime/executions/{id}/variables", "GPUD", Variables),
    at("runtime/executions/{id}/variables/{name}", "GUD", Variable),
    at("runtime/executions/{id}/variables/{name}/data", "G", VariableData),
    at("runtime/executions/{id}/variables-async", "PU", VariablesAsync).since(Dialect::V7),
    at("runtime/executions/{id}/variables-async/{name}", "U", VariableAsync).since(Dialect::V7),
    at("runtime/executions/{id}/activities", "G", ActiveActivities),
    at("runtime/executions/{id}/change-state", "P", ChangeState),
    at("runtime/signals", "P", Signals),
    at("runtime/activity-instances", "G", Collection(List::Activities)),
    at("runtime/event-subscriptions", "G", Collection(List::Subscriptions)),
    at("runtime/event-subscriptions/{id}", "G", Item(List::Subscriptions)),
    at("runtime/variable-instances", "G", Collection(List::Variables)),
    at("runtime/variable-instances/{id}/data", "G", RowData(List::Variables)),
    at("query/tasks", "P", Query(List::Tasks)),
    at("query/process-instances", "P", Query(List::Instances)),
    at("query/executions", "P", Query(List::Executions)),
    at("query/activity-instances", "P", Query(List::Activities)),
    at("query/variable-instances", "P", Query(List::Variables)),
    at("query/historic-detail", "P", Query(List::Details)),
    at("query/historic-process-instances", "P", Query(List::HistoricInstances)),
    at("query/historic-task-instances", "P", Query(List::HistoricTasks)),
    at("query/historic-activity-instances", "P", Query(List::HistoricActivities)),
    at("query/historic-variable-instances", "P", Query(List::HistoricVariables)),
    at("history/historic-process-instances", "G", Collection(List::HistoricInstances)),
    at("history/historic-process-instances/delete", "P", BulkErase),
    at("history/historic-process-instances/{id}", "GD", Item(List::HistoricInstances)),
    at("history/historic-process-instances/{id}/comments", "GP", Comments),
    at("history/historic-process-instances/{id}/comments/{comment}", "GD", Comment),
    at("history/historic-process-instances/{id}/identitylinks", "G", HistoricLinks),
    at("history/historic-process-instances/{id}/variables/{name}/data", "G", HistoricVariableData),
    at("history/historic-task-instances", "G", Collection(List::HistoricTasks)),
    at("history/historic-task-instances/{id}", "GD", Item(List::HistoricTasks)),
    at("history/historic-task-instances/{id}/form", "G", TaskForm(List::HistoricTasks)),
    at("history/historic-task-instances/{id}/identitylinks", "G", HistoricLinks),
    at("history/historic-task-instances/{id}/variables/{name}/data", "G", HistoricVariableData),
    at("history/historic-activity-instances", "G", Collection(List::HistoricActivities)),
    at("history/historic-task-log-entries", "G", Unkept(&["logNumber", "timeStamp"])),
    at("history/historic-variable-instances", "G", Collection(List::HistoricVariables)),
    at("history/historic-variable-instances/{id}/data", "G", RowData(List::HistoricVariables)),
    at("history/historic-detail", "G", Collection(List::Details)),
    at("history/historic-detail/{id}/data", "G", RowData(List::Details)),
    at("form/form-data", "GP", FormData),
    at("repository/deployments", "GP", Collection(List::Deployments)),
    at("repository/deployments/{id}", "GD", Item(List::Deployments)),
    at("repository/deployments/{id}/resources", "G", Files),
    at("repository/deployments/{id}/resources/**", "G", Files),
    at("repository/deployments/{id}/resourcedata/{name}", "G", FileData),
    at("repository/process-definitions", "G", Collection(List::Definitions)),
    at("repository/process-definitions/{id}", "GU", Item(List::Definitions)),
    at("repository/process-definitions/{id}/resourcedata", "G", DefinitionFile),
    at("repository/process-definitions/{id}/model", "G", Missing("Flowable's Java object model")),
    at("repository/process-definitions/{id}/image", "G", DefinitionImage),
    at("repository/process-definitions/{id}/start-form", "G", Missing(FORM_ENGINE)),
    at("repository/process-definitions/{id}/form-definitions", "G", Missing(FORM_ENGINE)),
    at("repository/process-definitions/{id}/decisions", "G", Missing(DECISIONS)),
    at("repository/process-definitions/{id}/decision-tables", "G", Missing(DECISIONS)),
    at("repository/process-definitions/{id}/migrate", "P", Migrate),
    at("repository/process-definitions/{id}/batch-migrate", "P", Missing(BATCHES)),
    at("repository/process-definitions/{id}/identitylinks", "GP", Starters),
    at("repository/process-definitions/{id}/identitylinks/{family}/{who}", "GD", Starters),
    at("repository/models", "GP", Missing(MODELER)),
    at("repository/models/{id}", "GUD", Missing(MODELER)),
    at("repository/models/{id}/source", "GU", Missing(MODELER)),
    at("repository/models/{id}/source-extra", "GU", Missing(MODELER)),
    at("management/jobs", "G", Collection(List::Jobs)),
    at("management/jobs/{id}", "GPD", Item(List::Jobs)),
    at("management/jobs/{id}/exception-stacktrace", "G", Stacktrace(List::Jobs)),
    at("management/timer-jobs", "G", Collection(List::TimerJobs)),
    at("management/timer-jobs/{id}", "GPD", Item(List::TimerJobs)),
    at("management/timer-jobs/{id}/exception-stacktrace", "G", Stacktrace(List::TimerJobs)),
    at("management/deadletter-jobs", "GP", Collection(List::DeadLetterJobs)),
    at("management/deadletter-jobs/{id}", "GPD", Item(List::DeadLetterJobs)),
    at("management/deadletter-jobs/{id}/exception-stacktrace", "G", Stacktrace(List::DeadLetterJobs)),
    at("management/suspended-jobs", "G", Collection(List::SuspendedJobs)),
    at("management/suspended-jobs/{id}", "GD", Item(List::SuspendedJobs)),
    at("management/suspended-jobs/{id}/exception-stacktrace", "G", Stacktrace(List::SuspendedJobs)),
    at("management/engine", "G", Engine),
    at("management/history-jobs", "G", Unkept(&["id", "retries", "tenantId"])),
    at("management/history-jobs/{id}", "GPD", HistoryJob),
    at("management/batches", "G", Missing(BATCHES)),
    at("management/batches/{id}", "GD", Missing(BATCHES)),
    at("management/batches/{id}/batch-document", "G", Missing(BATCHES)),
    at("management/batches/{id}/batch-parts", "G", Missing(BATCHES)),
    at("management/batch-parts/{id}", "G", Missing(BATCHES)),
    at("management/batch-parts/{id}/batch-part-document", "G", Missing(BATCHES)),
    at("management/tables", "G", Missing(TABLES)),
    at("management/tables/{table}", "G", Missing(TABLES)),
    at("management/tables/{table}/columns", "G", Missing(TABLES)),
    at("management/tables/{table}/data", "G", Missing(TABLES)),
    at("management/properties", "G", Missing(TABLES)),
    at("management/engine-properties", "GP", Missing(TABLES)),
    at("management/engine-properties/{name}", "UD", Missing(TABLES)),
    at("identity/users", "GP", Collection(List::Users)),
    at("identity/users/{id}", "GUD", Item(List::Users)),
    at("identity/users/{id}/info", "GP", Missing(USER_PROFILES)),
    at("identity/users/{id}/info/{key}", "GUD", Missing(USER_PROFILES)),
    at("identity/users/{id}/picture", "GU", Missing(USER_PROFILES)),
    at("identity/groups", "GP", Collection(List::Groups)),
    at("identity/groups/{id}", "GUD", Item(List::Groups)),
    at("identity/groups/{id}/members", "P", Members),
    at("identity/groups/{id}/members/{user}", "D", Member),
    at("acquire/jobs", "P", Acquire),
    at("acquire/jobs/{id}/complete", "P", CompleteJob),
    at("acquire/jobs/{id}/fail", "P", FailJob),
    at("acquire/jobs/{id}/bpmnError", "P", BpmnError),
    at("acquire/jobs/{id}/cmmnTerminate", "P", CmmnTerminate),
    at("jobs", "G", Collection(List::ExternalJobs)),
    at("jobs/{id}", "G", Item(List::ExternalJobs)),
    at("unacquire/jobs", "P", UnacquireAll).since(Dialect::V7),
    at("unacquire/jobs/{id}", "P", Unacquire).since(Dialect::V7),
];
