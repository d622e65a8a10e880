//! Which endpoint a request addresses, decided as Flowable's servlet would decide it.

mod intent;
mod table;

use std::borrow::Cow;
use std::sync::LazyLock;

use http::Method;
use percent_encoding::percent_decode_str;

pub use intent::{Bulk, Entity, Intent, Start, StartBy};
pub use table::{Area, ENDPOINTS, Endpoint, Resource};

use crate::{Request, Service};

#[derive(Clone, Debug)]
pub struct Route {
    pub endpoint: &'static Endpoint,
    /// `HEAD` is routed as `GET`.
    pub method: Method,
    /// The decoded values of the template's placeholders.
    pub arguments: Vec<String>,
    /// The path ends in a slash, which Flowable 6 ignores and later versions do not know.
    pub trailing_slash: bool,
}

/// Why a request reaches no endpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unrouted {
    UnknownPath,
    /// The path exists, for other methods.
    WrongMethod,
    /// A spelling that servers may resolve to another path: `//`, `;x`, a dot segment, an encoded slash.
    /// Spring Security refuses these. Never forward one, since its owner cannot be known.
    OddSpelling,
}

/// An endpoint with the segments of its template.
type Template = (Vec<&'static str>, &'static Endpoint);
type Group = ((Service, &'static str), Vec<Template>);

/// By service and first segment, which is never a placeholder.
static TEMPLATES: LazyLock<Vec<Group>> = LazyLock::new(|| {
    let mut groups: Vec<Group> = Vec::new();
    for endpoint in ENDPOINTS {
        let parts: Vec<&str> = endpoint.template.split('/').collect();
        let key = (endpoint.service(), parts[0]);
        match groups.iter_mut().find(|(known, _)| *known == key) {
            Some((_, group)) => group.push((parts, endpoint)),
            None => groups.push((key, vec![(parts, endpoint)])),
        }
    }
    groups
});

impl Route {
    /// `path` lies below the service's base and is still percent-encoded.
    pub fn parse(service: Service, method: &Method, path: &str) -> Result<Self, Unrouted> {
        let method = if method == Method::HEAD { &Method::GET } else { method };
        let segments = segments(path)?;
        let mut unrouted = Unrouted::UnknownPath;
        for (parts, endpoint) in templates_at(service, &segments) {
            if endpoint.methods().any(|allowed| allowed == *method) {
                let arguments = arguments(parts, segments.iter().map(|segment| &**segment));
                return Ok(Self { endpoint, method: method.clone(), arguments, trailing_slash: path.ends_with('/') });
            }
            unrouted = Unrouted::WrongMethod;
        }
        Err(unrouted)
    }

    pub fn of(request: &Request) -> Result<Self, Unrouted> {
        Self::parse(request.service, &request.method, &request.path)
    }

    /// The path with its placeholders, such as `runtime/tasks/{id}`: one of a fixed set, and so fit for metrics.
    pub fn template(&self) -> &'static str {
        self.endpoint.template
    }

    pub fn is_write(&self) -> bool {
        self.method != Method::GET && !matches!(self.endpoint.resource, Resource::Query(_))
    }
}

/// Whether Spring Security's `StrictHttpFirewall` refuses a path. It may be a whole path, base included.
pub fn is_oddly_spelled(path: &str) -> bool {
    const REFUSED_ESCAPES: [&[u8]; 8] = [b"2f", b"2e", b"3b", b"25", b"5c", b"00", b"0a", b"0d"];
    let path = path.as_bytes();
    path.iter().enumerate().any(|(at, byte)| match byte {
        b'/' => path.get(at + 1) == Some(&b'/'),
        b'.' if at == 0 || path[at - 1] == b'/' => {
            matches!(path[at + 1..], [] | [b'.'] | [b'/', ..] | [b'.', b'/', ..])
        }
        b'%' => {
            path.get(at + 1..at + 3).is_some_and(|hex| REFUSED_ESCAPES.iter().any(|it| it.eq_ignore_ascii_case(hex)))
        }
        b';' | b'\\' => true,
        byte => byte.is_ascii_control(),
    })
}

fn segments(path: &str) -> Result<Vec<Cow<'_, str>>, Unrouted> {
    if is_oddly_spelled(path) {
        return Err(Unrouted::OddSpelling);
    }
    let segments = path.trim_matches('/').split('/');
    if !path.contains('%') {
        return Ok(segments.map(Cow::Borrowed).collect());
    }
    segments.map(|segment| percent_decode_str(segment).decode_utf8().map_err(|_| Unrouted::OddSpelling)).collect()
}

fn templates_at(service: Service, segments: &[Cow<'_, str>]) -> impl Iterator<Item = &'static Template> {
    let fits = move |template: &[&str]| {
        (template.len() == segments.len() || template.len() < segments.len() && template.last() == Some(&"**"))
            && template.iter().zip(segments).all(|(part, segment)| part == segment || part.starts_with(['{', '*']))
    };
    let group = TEMPLATES.iter().find(|(key, _)| *key == (service, &*segments[0]));
    group.into_iter().flat_map(|(_, group)| group).filter(move |(template, _)| fits(template))
}

fn arguments<'a>(parts: &[&str], mut segments: impl Iterator<Item = &'a str>) -> Vec<String> {
    (parts.iter())
        .filter_map(|part| match *part {
            "**" => Some(segments.by_ref().collect::<Vec<_>>().join("/")),
            _ => segments.next().filter(|_| part.starts_with('{')).map(str::to_owned),
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(method: Method, path: &str) -> Result<(&'static str, Vec<String>), Unrouted> {
        Route::parse(Service::Process, &method, path).map(|route| (route.template(), route.arguments))
    }

    #[test]
    fn every_endpoint_is_reached_by_its_own_template() {
        for endpoint in ENDPOINTS {
            for method in endpoint.methods() {
                let route = Route::parse(endpoint.service(), &method, &format!("/{}", endpoint.template)).unwrap();
                assert_eq!(route.template(), endpoint.template);
            }
        }
    }

    #[test]
    fn the_table_is_as_large_as_flowables() {
        use flowshift_engine::Dialect;
        let count = |service, dialect| -> usize {
            let present = ENDPOINTS.iter().filter(|e| e.service() == service && e.since <= dialect);
            present.map(|endpoint| endpoint.methods().count()).sum()
        };
        let versions = [Dialect::V6, Dialect::V7, Dialect::V8];
        assert_eq!(versions.map(|dialect| count(Service::Process, dialect)), [202, 208, 209]);
        assert_eq!(versions.map(|dialect| count(Service::ExternalJobs, dialect)), [7, 9, 9]);
    }

    #[test]
    fn escapes_are_decoded_before_routing() {
        let found = parse(Method::HEAD, "/runtime/%74asks/%37/variables/a+b%20c.d/");
        assert_eq!(found, Ok(("runtime/tasks/{id}/variables/{name}", vec!["7".into(), "a+b c.d".into()])));
        let found = parse(Method::GET, "/repository/deployments/1/resources/a/b.bpmn");
        assert_eq!(found.unwrap().1, ["1", "a/b.bpmn"]);
    }

    #[test]
    fn a_literal_segment_is_an_id_for_other_methods() {
        assert_eq!(parse(Method::GET, "/runtime/process-instances/delete").unwrap().1, ["delete"]);
        assert_eq!(parse(Method::PATCH, "/runtime/tasks"), Err(Unrouted::WrongMethod));
        assert_eq!(parse(Method::GET, "/runtime/Tasks"), Err(Unrouted::UnknownPath));
    }

    #[test]
    fn odd_spellings_are_named() {
        for id in ["/7", "7;x", "./7", "x/../7", "%2e/7", "7%3Bx", "%2537", "7%2Fvariables", "7\\", "7%00", "%ff"] {
            assert_eq!(parse(Method::POST, &format!("/runtime/tasks/{id}")), Err(Unrouted::OddSpelling), "{id}");
        }
    }
}
