//! A process instance that is nothing but its variables.

use std::collections::BTreeMap;

use flowshift_engine::expr::{Access, Attribute, Holder, Scope, TaskEdit};
use flowshift_engine::outside::Argument;
use flowshift_engine::time::TimeZone;
use flowshift_engine::value::Value;
use flowshift_engine::{Dialect, Error, Name};

pub type Variables = BTreeMap<String, Value>;

pub struct Instance {
    pub dialect: Dialect,
    pub zone: TimeZone,
    pub variables: Variables,
}

impl Instance {
    /// On Flowable 7 in UTC.
    pub fn with<const N: usize>(variables: [(&str, Value); N]) -> Self {
        let variables = variables.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        Self { dialect: Dialect::V7, zone: TimeZone::UTC, variables }
    }

    /// Stores a script's result, as the oracle's script task does.
    pub fn keep(&mut self, result: Result<Value, Error>) -> Result<Value, Error> {
        self.variables.insert("result".to_owned(), result?);
        Ok(Value::Null)
    }
}

impl Scope for Instance {
    fn dialect(&self) -> Dialect {
        self.dialect
    }

    fn zone(&self) -> &TimeZone {
        &self.zone
    }

    fn user(&self) -> Option<Name> {
        Some("rest-admin".into())
    }

    fn holder(&self) -> Option<Holder> {
        Some(Holder::Execution)
    }

    fn variable(&self, _: Holder, access: Access, name: &str) -> Option<Value> {
        self.variables.get(name).filter(|_| matches!(access, Access::Nearest | Access::Local)).cloned()
    }

    fn set_variable(&mut self, _: Holder, _: Access, name: &str, value: Value) -> Result<(), Error> {
        self.variables.insert(name.to_owned(), value);
        Ok(())
    }

    fn remove_variable(&mut self, _: Holder, _: Access, name: &str) -> Result<(), Error> {
        self.variables.remove(name);
        Ok(())
    }

    fn attribute(&self, _: Holder, attribute: Attribute) -> Value {
        if attribute == Attribute::TenantId { "".into() } else { Value::Null }
    }

    fn edit_task(&mut self, _: TaskEdit) -> Result<(), Error> {
        unreachable!("an execution has no task")
    }

    fn call_bean(&mut self, bean: &str, _: &str, _: Vec<Argument>) -> Result<Value, Error> {
        Err(Error::Failed(format!("Unknown property used in expression: {bean} is not bound")))
    }
}
