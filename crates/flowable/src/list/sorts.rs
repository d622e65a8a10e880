//! What each list can be sorted by. The first key is the default.

use flowshift_engine::Dialect;
use flowshift_runtime::query::Column::{self, *};

use super::List;
use super::SortKey::{self, Number, Text, Time};

/// The name in a request, the column, and where an answer shows the column.
pub(super) type Sort = (&'static str, Column, SortKey);

const ID: Sort = ("id", Id, Text("/id"));
const NAME: Sort = ("name", Name, Text("/name"));
const TENANT: Sort = ("tenantId", Tenant, Text("/tenantId"));
const INSTANCE: Sort = ("processInstanceId", Instance, Text("/processInstanceId"));
const EXECUTION: Sort = ("executionId", Execution, Text("/executionId"));
const DEFINITION: Sort = ("processDefinitionId", Definition, Text("/processDefinitionId"));
const BUSINESS_KEY: Sort = ("businessKey", BusinessKey, Text("/businessKey"));
const DESCRIPTION: Sort = ("description", Description, Text("/description"));
const ASSIGNEE: Sort = ("assignee", Assignee, Text("/assignee"));
const OWNER: Sort = ("owner", Owner, Text("/owner"));
const PRIORITY: Sort = ("priority", Priority, Number("/priority"));
const DUE: Sort = ("dueDate", Due, Time("/dueDate"));
const CREATED: Sort = ("createTime", Created, Time("/createTime"));
const STARTED: Sort = ("startTime", Created, Time("/startTime"));
const ENDED: Sort = ("endTime", Ended, Time("/endTime"));
const DURATION: Sort = ("duration", Duration, Number("/durationInMillis"));
const DEFINITION_KEY: Sort = ("processDefinitionKey", DefinitionKey, SortKey::DefinitionKey);

pub(super) fn of(list: List, dialect: Dialect) -> &'static [Sort] {
    match list {
        List::Tasks => &[ID, NAME, DESCRIPTION, DUE, CREATED, PRIORITY, EXECUTION, INSTANCE, TENANT, ASSIGNEE, OWNER],
        List::Instances if dialect.sorts_instances_by_business_key() => {
            &[ID, DEFINITION, DEFINITION_KEY, STARTED, TENANT, BUSINESS_KEY]
        }
        List::Instances => &[ID, DEFINITION, DEFINITION_KEY, STARTED, TENANT],
        List::Executions => &[
            INSTANCE,
            TENANT,
            ("processDefinitionId", Definition, SortKey::Hidden),
            ("processDefinitionKey", DefinitionKey, SortKey::Hidden),
        ],
        List::Activities | List::HistoricActivities => &[
            STARTED,
            ENDED,
            DURATION,
            EXECUTION,
            DEFINITION,
            INSTANCE,
            TENANT,
            ("activityId", Element, Text("/activityId")),
            ("activityName", Name, Text("/activityName")),
            ("activityType", Type, Text("/activityType")),
            ("activityInstanceId", Id, Text("/id")),
        ],
        List::Variables | List::HistoricVariables => &[("variableName", Name, Text("/variable/name")), INSTANCE],
        List::Subscriptions => &[ID, ("created", Created, Time("/created")), EXECUTION, INSTANCE, DEFINITION, TENANT],
        List::HistoricInstances => {
            &[("processInstanceId", Id, Text("/id")), DEFINITION, BUSINESS_KEY, STARTED, ENDED, DURATION, TENANT]
        }
        List::HistoricTasks => &[
            ("taskInstanceId", Id, Text("/id")),
            ("deleteReason", DeleteReason, Text("/deleteReason")),
            ("start", Created, Time("/startTime")),
            ("taskDefinitionKey", Element, Text("/taskDefinitionKey")),
            DURATION,
            ENDED,
            EXECUTION,
            DEFINITION,
            INSTANCE,
            STARTED,
            ASSIGNEE,
            DESCRIPTION,
            DUE,
            NAME,
            OWNER,
            PRIORITY,
            TENANT,
        ],
        List::Details => &[
            INSTANCE,
            ("time", Created, Time("/time")),
            ("name", Name, Text("/variable/name")),
            ("revision", Revision, Number("/revision")),
            ("variableType", Type, SortKey::Hidden),
        ],
        List::Jobs | List::TimerJobs | List::DeadLetterJobs | List::SuspendedJobs | List::ExternalJobs => {
            &[ID, DUE, CREATED, EXECUTION, INSTANCE, TENANT, ("retries", Retries, Number("/retries"))]
        }
        List::Deployments => &[ID, NAME, TENANT, ("deployTime", Created, Time("/deploymentTime"))],
        List::Definitions => &[
            NAME,
            ID,
            TENANT,
            ("key", DefinitionKey, Text("/key")),
            ("category", Category, Text("/category")),
            ("version", DefinitionVersion, Number("/version")),
            ("deploymentId", Deployment, Text("/deploymentId")),
        ],
        List::Users => &[
            ID,
            ("firstName", FirstName, Text("/firstName")),
            ("lastName", LastName, Text("/lastName")),
            ("displayName", Name, Text("/displayName")),
            ("email", Email, Text("/email")),
        ],
        List::Groups => &[ID, NAME, ("type", Type, Text("/type"))],
    }
}
