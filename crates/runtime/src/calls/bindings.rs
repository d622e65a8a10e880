//! The bindings file: which HTTP callback stands in for each piece of the user's Java.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::time::Duration;

use flowshift_engine::definition::{Binding, Bound, JavaTarget};
use flowshift_engine::value::Quoted;
use serde::Deserialize;
use toml::Spanned;
use url::Url;

use super::client::has_login;
use super::{Host, SettingError};

const DEFAULT_TIMEOUT_SECONDS: u32 = 30;

type Table<T> = BTreeMap<String, T>;

#[derive(Clone, Debug, Default)]
pub struct Bindings {
    endpoints: BTreeMap<Binding, Endpoint>,
    /// All of the application's, if the file lists them.
    beans: Option<BTreeSet<String>>,
    /// By process key, then by call activity.
    callees: Table<Table<Vec<String>>>,
}

#[derive(Clone, Debug)]
pub(super) struct Endpoint {
    pub url: Url,
    pub timeout: Duration,
    /// The environment variable that holds the `Authorization` header.
    pub authorization_env: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    beans: Option<BTreeSet<String>>,
    class: Table<Entry>,
    delegate: Table<Entry>,
    script: Table<Entry>,
    decision: Table<Entry>,
    bean: Table<Table<Entry>>,
    callees: Table<Table<Vec<String>>>,
}

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    rename_all = "kebab-case",
    expecting = "a table with a url, such as [delegate.NAME] or [bean.NAME.METHOD]"
)]
struct Entry {
    url: Spanned<String>,
    timeout_seconds: Option<std::num::NonZeroU32>,
    authorization_env: Option<String>,
}

impl Bindings {
    /// An entry whose `url` is empty, as in a fresh skeleton, binds nothing.
    pub fn parse(text: &str) -> Result<Self, SettingError> {
        let line = |offset: usize| text[..offset].matches('\n').count() + 1;
        let file: File = toml::from_str(text).map_err(|error| {
            SettingError(format!("line {}: {}", line(error.span().map_or(0, |span| span.start)), explain(&error, text)))
        })?;
        let tables = [
            (file.class, JavaTarget::Class as fn(_) -> _),
            (file.delegate, JavaTarget::Delegate),
            (file.script, JavaTarget::Script),
            (file.decision, JavaTarget::Decision),
        ];
        let handlers = tables.into_iter().flat_map(|(table, target)| {
            table.into_iter().map(move |(name, entry)| (Binding::Handler(target(name)), entry))
        });
        let methods = file.bean.into_iter().flat_map(|(bean, methods)| {
            methods.into_iter().map(move |(method, entry)| (Binding::Method { bean: bean.clone(), method }, entry))
        });
        let (mut endpoints, mut problems) = (BTreeMap::new(), BTreeMap::new());
        for (binding, entry) in handlers.chain(methods).filter(|(_, entry)| !entry.url.get_ref().is_empty()) {
            let line = line(entry.url.span().start);
            match entry.into_endpoint() {
                Ok(endpoint) => drop(endpoints.insert(binding, endpoint)),
                Err(problem) => drop(problems.insert(line, format!("line {line}: {problem}"))),
            }
        }
        match problems.is_empty() {
            true => Ok(Self { endpoints, beans: file.beans, callees: file.callees }),
            false => Err(SettingError(problems.into_values().collect::<Vec<_>>().join("; "))),
        }
    }

    pub fn hosts(&self) -> impl Iterator<Item = Host> {
        self.endpoints.values().filter_map(|endpoint| Host::of(&endpoint.url))
    }

    pub(super) fn endpoints(&self) -> &BTreeMap<Binding, Endpoint> {
        &self.endpoints
    }
}

/// toml's own rendering quotes the line, and its messages a misplaced value, but a URL may hold a token.
fn explain(error: &toml::de::Error, text: &str) -> String {
    let message = error.message();
    match message.rsplit_once(", expected ") {
        Some((_, expected)) if message.starts_with("invalid type") => format!("expected {expected}"),
        _ if message.starts_with("unknown field") && text.contains("[class.") => {
            format!("{message} (a class goes in quotes: [class.\"com.example.Charge\"])")
        }
        _ => message.to_owned(),
    }
}

impl Entry {
    fn into_endpoint(self) -> Result<Endpoint, &'static str> {
        let url = Url::parse(self.url.get_ref()).ok().filter(|url| Host::of(url).is_some());
        let url = url.ok_or("the url must begin with http:// or https:// and a host")?;
        if has_login(&url) {
            return Err("the url may not hold a login: use authorization-env");
        }
        let seconds = self.timeout_seconds.map_or(DEFAULT_TIMEOUT_SECONDS, u32::from);
        Ok(Endpoint { url, timeout: Duration::from_secs(seconds.into()), authorization_env: self.authorization_env })
    }
}

impl Bound for Bindings {
    fn is_bound(&self, binding: &Binding) -> bool {
        self.endpoints.contains_key(binding)
    }

    fn has_bean(&self, name: &str) -> Option<bool> {
        self.beans.as_ref().map(|beans| beans.contains(name))
    }

    fn binds_methods_of(&self, name: &str) -> bool {
        let first = Binding::Method { bean: name.into(), method: String::new() };
        matches!(self.endpoints.range(first..).next(), Some((Binding::Method { bean, .. }, _)) if bean == name)
    }

    fn callees(&self, process: &str, call_activity: &str) -> Option<&[String]> {
        self.callees.get(process)?.get(call_activity).map(Vec::as_slice).filter(|keys| !keys.is_empty())
    }
}

/// A bindings file to fill in, for this Java and these pairs of a process key and a call activity's id.
pub fn skeleton<'a>(
    bindings: impl IntoIterator<Item = &'a Binding>,
    computed_calls: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> String {
    let mut sections: BTreeMap<String, Table<&str>> = BTreeMap::new();
    for binding in bindings {
        let header = match binding {
            Binding::Handler(target) => format!("{}.{}", target.kind(), key(target.name())),
            Binding::Method { bean, method } => format!("bean.{}.{}", key(bean), key(method)),
        };
        sections.entry(header).or_default().insert("url".to_owned(), "\"\"");
    }
    for (process, activity) in computed_calls {
        sections.entry(format!("callees.{}", key(process))).or_default().insert(key(activity), "[]");
    }
    let mut text = String::from(
        "# Give each piece of Java the URL of the callback that replaces it. An empty url binds nothing.\n\
         # Under [callees], list the process keys that each call activity may call.\n\
         # With the names of all the application's beans, `check` need not guess which names are variables:\n\
         # beans = [\"rates\", \"staff\"]\n",
    );
    for (header, lines) in sections {
        let lines: String = lines.iter().map(|(name, blank)| [name, " = ", blank, "\n"].concat()).collect();
        write!(text, "\n[{header}]\n{lines}").expect("a String takes any text");
    }
    text
}

/// JSON's escapes are TOML's too.
fn key(name: &str) -> String {
    let is_bare = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    if is_bare { name.to_owned() } else { Quoted(name).to_string().replace('\x7f', "\\u007F") }
}
