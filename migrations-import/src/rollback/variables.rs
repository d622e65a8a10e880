//! Gives the executions and tasks of a landing their variables, each with its type and exact value.

use std::collections::BTreeMap;

use flowshift_engine::state::VariableKey;
use flowshift_engine::value::{Json, Quoted, Value};
use flowshift_engine::{Name, Serial, java};
use flowshift_flowable::rest_value;
use flowshift_flowable::upstream::escape;
use http::Method;

use super::landing::{Landing, differs};
use super::rest::text;
use crate::error::Stop;
use crate::verify::shows;
use crate::{Obstacle, ValueProblem};

type Variables<'t> = BTreeMap<&'t str, &'t Value>;

impl<'a> Landing<'a, '_> {
    /// Gives an instance its own variables, and for now those of its scopes too: mapping a token evaluates its
    /// task's name or its event's before those scopes can have any.
    pub(super) async fn lend_variables(&self, instance: Serial) -> Result<(), Stop> {
        let of_scopes =
            self.tree.variables.iter().filter(|(_, row)| row.instance == Some(instance) && row.task.is_none());
        let mut variables: Variables = of_scopes.map(|(_, row)| (&*row.name, &row.value)).collect();
        variables.extend(self.own_variables(instance));
        self.set_variables(instance, variables).await
    }

    pub(super) async fn restore_variables(&self, holder: Serial) -> Result<(), Stop> {
        self.set_variables(holder, self.own_variables(holder)).await?;
        match self.variable_differences(holder, self.own_variables(holder)).await?.first() {
            Some((name, _)) => Err(differs(format!("the variable '{name}' reads back differently"))),
            None => Ok(()),
        }
    }

    fn own_variables(&self, holder: Serial) -> Variables<'a> {
        self.tree.variables.find(VariableKey::Holder(holder)).map(|(_, row)| (&*row.name, &row.value)).collect()
    }

    /// Only what differs is written, which leaves Flowable's computed multi-instance counters alone.
    async fn set_variables(&self, holder: Serial, wanted: Variables<'a>) -> Result<(), Stop> {
        let path = self.variables_path(holder);
        let mut differences = self.variable_differences(holder, wanted.clone()).await?;
        // The counters are computed from the total.
        if let Some(total) = differences.iter().position(|(name, _)| &**name == "nrOfInstances") {
            self.write_variables(&path, &wanted, vec![differences.swap_remove(total)]).await?;
            differences = self.variable_differences(holder, wanted.clone()).await?;
        }
        self.write_variables(&path, &wanted, differences).await
    }

    async fn write_variables(&self, path: &str, wanted: &Variables<'a>, names: Vec<(Name, bool)>) -> Result<(), Stop> {
        let mut created = Vec::new();
        for (name, exists) in names {
            let own_path = format!("{path}/{}", escape(&name));
            let Some(value) = wanted.get(&*name) else {
                self.rest.delete(&format!("{own_path}?scope=local")).await?;
                continue;
            };
            match self.as_json(&name, value) {
                Some(json) if exists => drop(self.rest.put(&own_path, json).await?),
                Some(json) => created.push(json),
                None => {
                    let (kind, content) = as_upload(&name, value)?;
                    let target = if exists { (Method::PUT, own_path.as_str()) } else { (Method::POST, path) };
                    let fields = [("name", &*name), ("type", kind), ("scope", "local")];
                    self.rest.upload(target, &fields, ("value", &content)).await?;
                }
            }
        }
        if !created.is_empty() {
            self.rest.post(path, format!("[{}]", created.join(","))).await?;
        }
        Ok(())
    }

    /// The names that Flowable does not have as wanted, and whether it has them at all.
    async fn variable_differences(&self, holder: Serial, mut wanted: Variables<'a>) -> Result<Vec<(Name, bool)>, Stop> {
        let path = self.variables_path(holder);
        let mut differences = Vec::new();
        for row in self.rest.array(&format!("{path}?scope=local")).await? {
            let name = text(&row, "name");
            let is_same = match wanted.remove(name) {
                Some(value) if row["valueUrl"].is_string() => {
                    let data = self.rest.0.bytes(&format!("{path}/{}/data?scope=local", escape(name))).await?;
                    let (_, sent) = as_upload(name, value)?;
                    data == sent || java::read(&data).is_ok_and(|read| Ok(read) == java::read(&sent))
                }
                Some(value) => shows(&row, value, self.dialect),
                None => false,
            };
            differences.extend((!is_same).then(|| (name.into(), true)));
        }
        differences.extend(wanted.into_keys().map(|name| (name.into(), false)));
        Ok(differences)
    }

    fn variables_path(&self, holder: Serial) -> String {
        let list = if self.tree.tasks.get(holder).is_some() { "tasks" } else { "executions" };
        format!("/runtime/{list}/{}/variables", escape(&self.ids[&holder]))
    }

    /// `None` if JSON would not carry the value exactly.
    fn as_json(&self, name: &str, value: &Value) -> Option<String> {
        let (kind, json) = match (value, rest_value(value, self.dialect)) {
            (_, (Some("binary" | "serializable"), _)) => return None,
            (Value::Double(number), _) if !number.is_finite() => return None,
            // REST reads any other JSON value as the plain string or number.
            (Value::Json(json), _) if !matches!(json, Json::Array(_) | Json::Object(_)) => return None,
            // REST prints a date without its milliseconds, but reads them.
            (Value::Date(time), (kind, _)) => (kind, format!("\"{time}\"")),
            (_, shown) => shown,
        };
        let kind = kind.map_or("null".to_owned(), |kind| Quoted(kind).to_string());
        Some(format!(r#"{{"name":{},"type":{kind},"value":{json},"scope":"local"}}"#, Quoted(name)))
    }
}

/// Flowable deserializes an uploaded stream, and stores the object by its class.
fn as_upload(name: &str, value: &Value) -> Result<(&'static str, Vec<u8>), Obstacle> {
    match value {
        Value::Bytes(bytes) => Ok(("binary", bytes.to_vec())),
        _ => match java::write(value) {
            Ok(stream) => Ok(("serializable", stream)),
            Err(error) => Err(Obstacle::Variable { name: name.to_owned(), problem: ValueProblem::Stream(error) }),
        },
    }
}
