//! Form properties (`FormPropertyParser`, `FormTypes`).

use super::process::Reader;
use super::tag::Tag;
use crate::definition::{Code, FormProperty, FormType, FormValue};
use crate::time::DatePattern;

impl<'x> Reader<'x, '_> {
    pub fn form_properties(&mut self, owner: Tag<'x>) -> Vec<FormProperty> {
        owner.extensions("formProperty").filter_map(|tag| self.form_property(tag)).collect()
    }

    fn form_property(&mut self, tag: Tag<'x>) -> Option<FormProperty> {
        let Some(id) = tag.attribute("id") else {
            return self.refuse(Code::UnsupportedValue, tag, "a form property needs an id");
        };
        let switch = |name, default| tag.attribute(name).map_or(default, |text| text.is("true"));
        Some(FormProperty {
            id: self.variable(id),
            name: tag.raw_attribute("name").map(|text| text.value.into()),
            kind: self.form_type(tag),
            variable: tag.raw_attribute("variable").map(|text| self.variable(text)),
            expression: tag.attribute("expression").map(|text| self.expression(text)),
            default: tag.attribute("default").map(|text| self.expression(text)),
            readable: switch("readable", true),
            writable: switch("writable", true),
            required: switch("required", false),
        })
    }

    fn form_type(&mut self, tag: Tag<'x>) -> Option<FormType> {
        let pattern = tag.attribute("datePattern").map_or("dd/MM/yyyy", |text| text.value);
        let value = |tag: Tag| FormValue {
            id: tag.attribute("id").map_or("", |text| text.value).into(),
            name: tag.raw_attribute("name").map(|text| text.value.into()),
        };
        let values = tag.children("value").map(value).collect();
        Some(match tag.attribute("type")?.value {
            "string" => FormType::String,
            "long" => FormType::Long,
            "double" => FormType::Double,
            "boolean" => FormType::Boolean,
            "date" => match DatePattern::parse(pattern) {
                Ok(_) => FormType::Date(pattern.into()),
                Err(error) => return self.refuse(Code::UnsupportedValue, tag, error.to_string()),
            },
            "enum" => FormType::Enum(values),
            other => {
                return self.refuse(Code::UnsupportedValue, tag, format!("the form type '{other}' is not supported"));
            }
        })
    }
}
