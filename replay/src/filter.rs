//! Which flows a replay counts. A flow is taken or left as a whole.

use flowshift_shadow::{Catalog, Step};

/// A flow must meet every kind of condition that is given, and any one of each kind.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    /// Keys or ids.
    pub definitions: Vec<String>,
    pub instances: Vec<String>,
    pub traces: Vec<String>,
    /// Bounds on when the flow began: from `since`, and before `until`.
    pub since: Option<jiff::Timestamp>,
    pub until: Option<jiff::Timestamp>,
}

impl Filter {
    /// Judges a flow by its first step.
    pub(crate) fn admits(&self, first: &Step, catalog: &Catalog) -> bool {
        let is_among = |wanted: &[String], it: &str| wanted.is_empty() || wanted.iter().any(|wanted| wanted == it);
        let has_key =
            || catalog.get(&first.definition).is_some_and(|model| is_among(&self.definitions, &model.source.key));
        let began = first.at().unwrap_or_default();
        is_among(&self.instances, &first.instance)
            && (is_among(&self.definitions, &first.definition) || has_key())
            && self.since.is_none_or(|since| began >= since.as_microsecond())
            && self.until.is_none_or(|until| began < until.as_microsecond())
    }

    /// A flow also needs one step of which this holds.
    pub(crate) fn is_traced(&self, step: &Step) -> bool {
        let mut traces = step.exchanges.iter().filter_map(|exchange| exchange.trace.as_deref());
        self.traces.is_empty()
            || traces.any(|trace| self.traces.iter().any(|wanted| wanted.eq_ignore_ascii_case(trace)))
    }
}
