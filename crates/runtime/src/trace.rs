//! W3C trace context, from the request that causes a call to the call itself.

use std::ops::Range;

use flowshift_engine::{Name, TreeId};
use http::header::{HeaderMap, HeaderName, HeaderValue};

static PARENT: HeaderName = HeaderName::from_static("traceparent");
static STATE: HeaderName = HeaderName::from_static("tracestate");
/// `00-TRACE-SPAN-FLAGS`
const PARENT_LENGTH: usize = 55;
const TRACE_ID: Range<usize> = 3..35;
const DASH_AND_FLAGS: Range<usize> = 52..PARENT_LENGTH;
const LONGEST_STATE: usize = 512;

tokio::task_local! {
    static CURRENT: Option<Trace>;
}

/// A valid `traceparent`, a space, and the `tracestate`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trace(Name);

impl Trace {
    /// One that is not valid is ignored, as the standard asks.
    pub fn of(headers: &HeaderMap) -> Option<Self> {
        let parent = headers.get(&PARENT)?.to_str().ok()?;
        let states: Vec<&str> = headers.get_all(&STATE).iter().filter_map(|state| state.to_str().ok()).collect();
        Self::new(parent, &states.join(","))
    }

    pub fn new(parent: &str, state: &str) -> Option<Self> {
        let state = if state.len() <= LONGEST_STATE { state } else { "" };
        is_traceparent(parent).then(|| Self(format!("{parent} {state}").into()))
    }

    /// The trace of a tree that no request has traced.
    pub(crate) fn of_tree(tree: TreeId) -> Self {
        Self(format!("00-{}-{:016x}-01 ", tree.to_string().replace('-', ""), 1).into())
    }

    pub(crate) fn from_stored(text: &str) -> Option<Self> {
        text.split_once(' ').and_then(|(parent, state)| Self::new(parent, state))
    }

    pub(crate) fn stored(&self) -> Name {
        self.0.clone()
    }

    pub fn id(&self) -> &str {
        &self.0[TRACE_ID]
    }

    /// That of the request which is being answered.
    pub fn current() -> Option<Self> {
        CURRENT.try_with(Clone::clone).ok().flatten()
    }

    /// Makes a trace [current](Self::current) while `work` runs.
    pub fn around<F: Future>(trace: Option<Self>, work: F) -> impl Future<Output = F::Output> {
        CURRENT.scope(trace, work)
    }

    pub(crate) fn around_blocking<T>(trace: Option<Self>, work: impl FnOnce() -> T) -> T {
        CURRENT.sync_scope(trace, work)
    }

    /// Makes a request a new span of this trace, unless it names a trace of its own.
    pub(crate) fn pass_on(&self, headers: &mut HeaderMap) {
        if headers.contains_key(&PARENT) {
            return;
        }
        let parent = format!("00-{}-{:016x}{}", self.id(), fastrand::u64(1..), &self.0[DASH_AND_FLAGS]);
        for (name, text) in [(&PARENT, &*parent), (&STATE, &self.0[PARENT_LENGTH + 1..])] {
            let value = HeaderValue::from_str(text).ok().filter(|value| !value.is_empty());
            headers.extend(value.map(|value| (name.clone(), value)));
        }
    }
}

fn is_traceparent(text: &str) -> bool {
    let is_hex = |part: &str| part.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    let is_id = |part: &str, length| part.len() == length && is_hex(part) && part.bytes().any(|byte| byte != b'0');
    matches!(text.split('-').collect::<Vec<_>>()[..], ["00", trace, span, flags]
        if is_id(trace, 32) && is_id(span, 16) && flags.len() == 2 && is_hex(flags))
}
