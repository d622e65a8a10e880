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
