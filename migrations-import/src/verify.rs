//! Compares a tree with what Flowable's REST API shows of it, and with another tree.

use std::collections::HashMap;

use flowshift_engine::state::{Delegation, Instance, JobQueue, Row, Table, Task, VariableKey};
use flowshift_engine::time::Timestamp;
use flowshift_engine::value::Value;
use flowshift_engine::{Dialect, Serial, Tree};
use flowshift_flowable::upstream::{Page, escape};
use flowshift_flowable::{Request, UpstreamError, rest_value};
use http::Method;
use serde_json::{Value as Json, json};

use crate::zone::instant;
use crate::{Engines, Error};

/// The kinds of rows in which two trees differ. Their journals are not compared.
pub fn differences(a: &Tree, b: &Tree) -> Vec<&'static str> {
    fn same<R: Row>(a: &Table<R>, b: &Table<R>) -> bool {
        a.iter().eq(b.iter())
    }
    let tables = [
        ("instances", same(&a.instances, &b.instances)),
        ("executions", same(&a.executions, &b.executions)),
        ("activities", same(&a.activities, &b.activities)),
        ("tasks", same(&a.tasks, &b.tasks)),
        ("variables", same(&a.variables, &b.variables)),
        ("identity links", same(&a.links, &b.links)),
        ("jobs", same(&a.jobs, &b.jobs)),
        ("subscriptions", same(&a.subscriptions, &b.subscriptions)),
        ("ids", same(&a.aliases, &b.aliases)),
    ];
    tables.into_iter().filter_map(|(name, same)| (!same).then_some(name)).collect()
}

/// Flowable's instances with their variables, by id, asked for ahead in one request.
#[derive(Default)]
pub struct Instances(HashMap<String, Json>);

impl Instances {
    /// Whatever Flowable leaves out or refuses is asked for singly later.
    pub async fn of(engines: Engines<'_>, ids: &[&str]) -> Result<Self, Error> {
        if ids.len() < 2 {
            return Ok(Self::default());
        }
        let query = json!({"processInstanceIds": ids, "includeProcessVariables": true, "size": ids.len()});
        let request = Request::new(Method::POST, "/query/process-instances").with_json(query.to_string());
        let rows = match engines.upstream.call(&request).await {
            Err(UpstreamError::Status { .. }) => Vec::new(),
            answer => serde_json::from_slice::<Page<Json>>(&answer?).map_or(Vec::new(), |page| page.data),
        };
        Ok(Self(rows.into_iter().map(|row| (text_of(&row["id"]), row)).collect()))
    }
}

/// The first way in which Flowable's instances, tasks, variables or suspended jobs differ from a tree's.
pub async fn against_rest(engines: Engines<'_>, tree: &Tree, known: &Instances) -> Result<Option<String>, Error> {
    let check = Check { engines, tree, known, dialect: engines.runtime.registry().profile().dialect };
    match check.run().await {
        Ok(()) => Ok(None),
        Err(Failure::Differs(difference)) => Ok(Some(difference)),
        // Flowable fails this way on a variable that it cannot read itself.
        Err(Failure::Upstream(error @ UpstreamError::Status { status, .. })) if status == 500 => {
            Ok(Some(error.to_string()))
        }
        Err(Failure::Upstream(error)) => Err(error.into()),
    }
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("{0}")]
    Differs(String),
    #[error(transparent)]
    Upstream(#[from] UpstreamError),
}

struct Check<'a> {
    engines: Engines<'a>,
    tree: &'a Tree,
    known: &'a Instances,
    dialect: Dialect,
}

impl Check<'_> {
    async fn run(&self) -> Result<(), Failure> {
        let tree = self.tree;
        for (serial, instance) in tree.instances.iter() {
            let id = tree.public_id(serial);
            let ahead = Shown::of("instance", id.as_str(), self.known.0.get(id.as_str()).cloned());
            let id = escape(id.as_str()).to_string();
            // Flowable cuts a long answer's variables short without saying so.
            if ahead.and_then(|shown| self.instance(&shown, serial, instance)).is_err() {
                let list = format!("/runtime/process-instances?id={id}&includeProcessVariables=true");
                for (_, shown) in self.list(&list, "instance", [(serial, instance)].into_iter()).await? {
                    self.instance(&shown, serial, instance)?;
                }
            }

            let tasks = tree.tasks.iter().filter(|(_, task)| task.instance == Some(serial));
            self.tasks(&format!("/runtime/tasks?processInstanceId={id}&includeTaskLocalVariables=true"), tasks).await?;

            let jobs = tree.jobs.iter().filter(|(_, job)| job.instance == serial && job.queue == JobQueue::Suspended);
            let mut jobs = jobs.peekable();
            if jobs.peek().is_some() {
                let list = format!("/management/suspended-jobs?processInstanceId={id}");
                for ((_, job), shown) in self.list(&list, "job", jobs).await? {
                    shown.field("dueDate", time(job.due))?;
                    shown.field("retries", job.retries.into())?;
                }
            }
        }
        for (serial, task) in tree.tasks.iter().filter(|(_, task)| task.instance.is_none()) {
            let id = tree.public_id(serial);
            let row = self.engines.upstream.find(&format!("/runtime/tasks/{}", escape(id.as_str()))).await?;
            Shown::of("task", id.as_str(), row)?.task(task)?;
        }
        Ok(())
    }

    fn instance(&self, shown: &Shown, serial: Serial, instance: &Instance) -> Result<(), Failure> {
        shown.field("processDefinitionId", json!(instance.definition))?;
        shown.field("name", json!(instance.name))?;
        shown.field("businessKey", json!(instance.business_key))?;
        shown.field("suspended", instance.suspended.into())?;
        shown.field("startTime", time(Some(instance.started)))?;
        self.variables(shown, serial)
    }

    async fn tasks(&self, list: &str, tasks: impl Iterator<Item = (Serial, &Task)>) -> Result<(), Failure> {
        for ((serial, task), shown) in self.list(list, "task", tasks).await? {
            shown.task(task)?;
            self.variables(&shown, serial)?;
        }
        Ok(())
    }

    /// Pairs each row with Flowable's, which must have no others.
    async fn list<'t, R: 't>(
        &self,
        list: &str,
        kind: &str,
        rows: impl Iterator<Item = (Serial, &'t R)>,
    ) -> Result<Vec<((Serial, &'t R), Shown)>, Failure> {
        let listed: Vec<Json> = self.engines.upstream.all(list).await?;
        let mut listed: HashMap<String, Json> = listed.into_iter().map(|row| (text_of(&row["id"]), row)).collect();
        let pairs = rows.map(|(serial, row)| {
            let id = self.tree.public_id(serial);
            Ok(((serial, row), Shown::of(kind, id.as_str(), listed.remove(id.as_str()))?))
        });
        let pairs = pairs.collect::<Result<_, Failure>>()?;
        match listed.keys().next() {
            Some(other) => Err(Failure::Differs(format!("REST also shows the {kind} {other}"))),
            None => Ok(pairs),
        }
    }

    fn variables(&self, shown: &Shown, holder: Serial) -> Result<(), Failure> {
        let listed = shown.row["variables"].as_array().into_iter().flatten();
        let mut listed: HashMap<&str, &Json> = listed.filter_map(|row| Some((row["name"].as_str()?, row))).collect();
        let differs = |name: &str| Failure::Differs(format!("the variable '{name}' of {}", shown.label));
        for (_, variable) in self.tree.variables.find(VariableKey::Holder(holder)) {
            if !listed.remove(&*variable.name).is_some_and(|row| shows(row, &variable.value, self.dialect)) {
                return Err(differs(&variable.name));
            }
        }
        listed.keys().next().map_or(Ok(()), |other| Err(differs(other)))
    }
}

/// Whether one of REST's variables is a value, as far as REST shows it.
pub fn shows(row: &Json, value: &Value, dialect: Dialect) -> bool {
    let (kind, text) = rest_value(value, dialect);
    match row["type"].as_str() {
        // 7.0 and 7.1 speak 7.2's dialect, but have no REST type for these.
        Some("serializable") if matches!(value, Value::Decimal(_) | Value::BigInteger(_) | Value::Uuid(_)) => true,
        shown => shown == kind && serde_json::from_str(&text).is_ok_and(|ours: Json| ours == row["value"]),
    }
}

/// One row of an answer.
struct Shown {
    label: String,
    row: Json,
}

impl Shown {
    fn of(kind: &str, id: &str, row: Option<Json>) -> Result<Self, Failure> {
        let label = format!("the {kind} {id}");
        let row = row.ok_or_else(|| Failure::Differs(format!("REST does not show {label}")))?;
        Ok(Self { label, row })
    }

    fn task(&self, task: &Task) -> Result<(), Failure> {
        self.field("taskDefinitionKey", json!(task.element))?;
        self.field("createTime", time(Some(task.created)))?;
        self.field("claimTime", time(task.claimed))?;
        settable_fields(task).into_iter().try_for_each(|(field, ours)| self.field(field, ours))
    }

    fn field(&self, field: &str, ours: Json) -> Result<(), Failure> {
        if shows_field(&self.row, field, &ours) {
            return Ok(());
        }
        let shown = &self.row[field];
        Err(Failure::Differs(format!("the {field} of {} was read as {ours}, and REST shows {shown}", self.label)))
    }
}

/// The fields of a task that a PUT sets, by their names in REST.
pub fn settable_fields(task: &Task) -> [(&'static str, Json); 9] {
    let delegation = task.delegation.map(|state| if state == Delegation::Pending { "pending" } else { "resolved" });
    [
        ("name", json!(task.name)),
        ("description", json!(task.description)),
        ("category", json!(task.category)),
        ("formKey", json!(task.form_key)),
        ("assignee", json!(task.assignee)),
        ("owner", json!(task.owner)),
        ("delegationState", json!(delegation)),
        ("priority", json!(task.priority)),
        ("dueDate", time(task.due)),
    ]
}

/// Times are compared as instants, since 6.8 prints them with its JVM's offset.
pub fn shows_field(row: &Json, field: &str, ours: &Json) -> bool {
    let is_time = field.ends_with("Time") || field.ends_with("Date");
    row[field] == *ours || (is_time && instant(ours).is_some_and(|ours| instant(&row[field]) == Some(ours)))
}

fn time(time: Option<Timestamp>) -> Json {
    time.map(|time| time.to_string()).into()
}

fn text_of(field: &Json) -> String {
    field.as_str().unwrap_or_default().to_owned()
}
