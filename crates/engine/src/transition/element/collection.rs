//! What a multi-instance activity loops over. Flowable reads it again for every iteration.

use crate::Serial;
use crate::definition::MultiInstance;
use crate::expr::Expression;
use crate::transition::{Result, Transition, failed, illegal, unsupported};
use crate::value::{Json, Value};

/// A Java collection or a JSON node, which Java can iterate too.
pub struct Collection(Value);

impl Collection {
    fn of(value: Value) -> Result<Option<Self>> {
        if matches!(value, Value::Opaque(_)) {
            return unsupported("A multi-instance activity cannot loop over a Java object of an unknown class");
        }
        Ok((value.as_collection().is_some() || matches!(value, Value::Json(_))).then_some(Self(value)))
    }

    fn len(&self) -> usize {
        match &self.0 {
            Value::Json(Json::Array(items)) => items.len(),
            Value::Json(Json::Object(members)) => members.len(),
            other => other.as_collection().map_or(0, <[_]>::len),
        }
    }

    pub fn get(&self, index: i32) -> Result<Value> {
        let element = usize::try_from(index).ok().and_then(|index| match &self.0 {
            Value::Json(Json::Array(items)) => items.get(index).cloned().map(Value::Json),
            Value::Json(Json::Object(members)) => members[..].get(index).map(|(_, member)| member.clone().into()),
            other => other.as_collection()?.get(index).cloned(),
        });
        element.map_or_else(|| failed(format!("The collection has no element number {index}")), Ok)
    }
}

impl Transition<'_> {
    pub fn iteration_total(&mut self, execution: Serial, settings: &MultiInstance) -> Result<i32> {
        match (&settings.cardinality, &settings.collection) {
            (Some(cardinality), _) => match self.evaluate(execution, cardinality)? {
                Value::String(text) => text.parse().or_else(|_| failed(format!("For input string: \"{text}\""))),
                value => value
                    .int_value()
                    .map_or_else(|| illegal(format!("loopCardinality '{}' is not a number", cardinality.source())), Ok),
            },
            (None, Some(collection)) => {
                Ok(self.collection(execution, collection)?.len().try_into().unwrap_or(i32::MAX))
            }
            (None, None) => illegal("Couldn't resolve collection expression nor variable reference"),
        }
    }

    pub fn collection(&mut self, execution: Serial, expression: &Expression) -> Result<Collection> {
        let value = match self.evaluate(execution, expression)? {
            Value::String(name) => match self.variable(execution, &name) {
                None | Some(Value::Null) => return illegal(format!("Variable '{name}' was not found")),
                Some(value) => value.clone(),
            },
            value => value,
        };
        Collection::of(value)?.map_or_else(|| illegal(format!("'{}' is not a Collection", expression.source())), Ok)
    }
}
