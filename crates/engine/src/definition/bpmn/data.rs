//! Data objects (`ValuedDataObjectXMLConverter`).

use super::process::Reader;
use super::tag::Tag;
use crate::definition::{Code, DataObject};
use crate::value::{JavaDouble, Json, Value, java_trim};

impl<'x> Reader<'x, '_> {
    pub fn data_objects(&mut self, scope: Tag<'x>) -> Vec<DataObject> {
        scope.children("dataObject").filter_map(|tag| self.data_object(tag)).collect()
    }

    fn data_object(&mut self, tag: Tag<'x>) -> Option<DataObject> {
        let kind = tag.attribute("itemSubjectRef").and_then(|text| text.value.split_once(':'));
        let kind = kind.map_or("string", |(_, kind)| kind);
        let text = tag.extensions("value").next().and_then(Tag::content).unwrap_or_default();
        let Some(name) = tag.attribute("name") else {
            return self.refuse(Code::BadDataObject, tag, "a data object needs a name");
        };
        let value = match (kind, java_trim(&text)) {
            ("string" | "int" | "long" | "double" | "boolean" | "datetime" | "json", "") => Some(Value::Null),
            ("string", text) => Some(Value::String(text.into())),
            ("int", text) => text.parse().ok().map(Value::Integer),
            ("long", text) => text.parse().ok().map(Value::Long),
            ("double", text) => JavaDouble::parse(text).map(Value::Double),
            ("boolean", text) => Some(Value::Boolean(text.eq_ignore_ascii_case("true"))),
            ("json", text) => Json::parse(text.as_bytes()).ok().map(Value::from),
            _ => {
                return self.refuse(
                    Code::UnsupportedValue,
                    tag,
                    format!("a data object of the type {kind} is not supported"),
                );
            }
        };
        let value =
            value.or_else(|| self.refuse(Code::BadDataObject, tag, format!("its value is not a valid {kind}")))?;
        Some(DataObject { name: self.variable(name), value })
    }
}
