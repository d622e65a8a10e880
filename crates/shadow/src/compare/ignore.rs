//! The operator's rules for differences that do not count.

use std::fmt;
use std::str::FromStr;

const NAMED_FIELDS: &str = "variable.NAME, response.FIELD, call.PART";
const FIELDS: [&str; 12] = [
    "name",
    "description",
    "category",
    "formKey",
    "assignee",
    "owner",
    "priority",
    "dueDate",
    "candidateUsers",
    "candidateGroups",
    "businessKey",
    "instanceName",
];

/// `FIELD` or `ELEMENT:FIELD`. Either part may end in `*`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IgnoreRule {
    element: Option<String>,
    field: String,
}

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a field that can be ignored; use {NAMED_FIELDS}, {fields}", fields = FIELDS.join(", "))]
pub struct UnknownField(String);

impl IgnoreRule {
    /// `element` is `None` where it is not known, as in the body of a response. Then only the field counts.
    pub(crate) fn covers(&self, element: Option<&str>, field: &str) -> bool {
        let fits = |pattern: &str, text: &str| {
            pattern.strip_suffix('*').map_or(pattern == text, |stem| text.starts_with(stem))
        };
        fits(&self.field, field)
            && self.element.as_deref().zip(element).is_none_or(|(pattern, text)| fits(pattern, text))
    }
}

impl FromStr for IgnoreRule {
    type Err = UnknownField;

    fn from_str(text: &str) -> Result<Self, UnknownField> {
        let is_field = |field: &str| {
            let is_named = |prefix| field.strip_prefix(prefix).is_some_and(|name: &str| !name.is_empty());
            FIELDS.contains(&field) || is_named("variable.") || is_named("response.") || is_named("call.")
        };
        match text.split_once(':') {
            _ if is_field(text) => Ok(Self { element: None, field: text.to_owned() }),
            Some((element, field)) if is_field(field) => {
                Ok(Self { element: Some(element.to_owned()), field: field.to_owned() })
            }
            _ => Err(UnknownField(text.to_owned())),
        }
    }
}

impl fmt::Display for IgnoreRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.element {
            Some(element) => write!(f, "{element}:{}", self.field),
            None => f.write_str(&self.field),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_covers_its_field_at_its_elements() {
        let rule: IgnoreRule = "review*:variable.trace*".parse().unwrap();
        assert!(rule.covers(Some("review2"), "variable.traceId"));
        assert!(!rule.covers(Some("approve"), "variable.traceId"));
        assert!(!rule.covers(Some("review"), "variable.amount"));
    }

    #[test]
    fn the_path_cannot_be_ignored() {
        for rule in ["path", "*", "gateway:path", "variable.", "asignee"] {
            assert!(rule.parse::<IgnoreRule>().is_err(), "{rule}");
        }
    }
}
