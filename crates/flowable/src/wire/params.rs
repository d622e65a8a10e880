//! Query parameters, as Tomcat reads them.

use std::borrow::Cow;

use crate::error::{Result, internal};

#[derive(Debug)]
pub(crate) struct Params<'a>(Vec<(Cow<'a, str>, Cow<'a, str>)>);

impl<'a> Params<'a> {
    /// A parameter with a broken escape is dropped.
    pub fn parse(query: &'a str) -> Self {
        let whole = |pair: &&str| {
            let is_escape = |rest: &str| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
            pair.split('%').skip(1).all(is_escape)
        };
        Self(query.split('&').filter(whole).flat_map(|pair| form_urlencoded::parse(pair.as_bytes())).collect())
    }

    /// Of a repeated parameter the first counts.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(key, _)| key == name).map(|(_, value)| &**value)
    }

    /// A `Boolean` argument of a Spring handler.
    pub fn switch(&self, name: &str) -> Result<Option<bool>> {
        match self.text(name).unwrap_or_default().trim().to_ascii_lowercase().as_str() {
            "" => Ok(None),
            "true" | "on" | "yes" | "1" => Ok(Some(true)),
            "false" | "off" | "no" | "0" => Ok(Some(false)),
            other => Err(internal(format!("Invalid boolean value '{other}' for the parameter '{name}'"))),
        }
    }

    /// A comma list, as `String.split` cuts it: nothing is trimmed, and empty items at the end are dropped.
    pub fn texts(&self, name: &str) -> Option<Vec<Cow<'_, str>>> {
        let text = self.text(name)?;
        let items = text.trim_end_matches(',');
        Some(items.split(',').filter(|_| text.is_empty() || !items.is_empty()).map(Cow::from).collect())
    }

    pub fn into_owned(self) -> Vec<(String, String)> {
        self.0.into_iter().map(|(name, value)| (name.into_owned(), value.into_owned())).collect()
    }

    /// `Integer.valueOf`, whose failure Flowable does not expect.
    pub fn integer(&self, name: &str) -> Result<Option<i32>> {
        self.text(name)
            .map(|text| text.parse().map_err(|_| internal(format!("For input string: \"{text}\""))))
            .transpose()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_as_tomcat_does() {
        let params = Params::parse("nameLike=%&name=a+b%2B&name=c&%73ize=3&flag&late=%2&late=%25");
        assert_eq!(params.text("nameLike"), None);
        assert_eq!(params.text("name"), Some("a b+"));
        assert_eq!(params.integer("size"), Ok(Some(3)));
        assert_eq!(params.text("flag"), Some(""));
        assert_eq!(params.text("late"), Some("%"));
    }
}
