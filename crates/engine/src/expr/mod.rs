//! The expression language (JUEL), as Flowable's `ProcessExpressionManager` sets it up.
//!
//! An evaluation has three outcomes: Flowable's value, a failure where Flowable fails too, or
//! [`Error::Unsupported`] where only a JVM knows the answer. [`Expression::inspect`] finds the last kind in advance,
//! as far as the text shows it.

mod assign;
mod ast;
mod coerce;
mod entity;
mod evaluate;
mod exact;
mod fault;
mod functions;
mod inspect;
mod methods;
mod operators;
mod overload;
mod parse;
mod place;
mod property;
mod scan;
mod scope;

use self::ast::Node;
use self::evaluate::Evaluator;
pub use self::inspect::{Inspection, NameUse};
pub use self::methods::implemented_methods;
pub use self::scan::SyntaxError;
pub use self::scope::{Access, Attribute, Holder, Scope, TaskEdit};
pub(crate) use self::{
    entity::{Member, Operand},
    fault::Fault,
    inspect::is_named_as_bean,
    methods::{invoke, is_implemented, is_method_name},
    overload::{Invocation, Origin},
    place::{Place, storable},
    property::{accessor, part, read as read_property},
    scan::{is_computed, opens},
};
use crate::value::{Fractions, Value, is_trimmed};
use crate::{Error, Limits, Name};

/// The ceiling of [`Limits::expression_bytes`].
pub const MAX_LENGTH: usize = 1 << 20;

/// Text with any number of `${…}` or `#{…}` parts. One part alone keeps its type; anything else gives a string.
#[derive(Clone, Debug)]
pub struct Expression {
    source: Name,
    root: Node,
    /// Whether a method in it may change its receiver. Only then does evaluation note where values came from.
    mutates: bool,
    /// It belongs to a JSON flow: see [`exact`].
    is_exact: bool,
}

impl Expression {
    pub fn parse(source: &str) -> Result<Self, SyntaxError> {
        Self::parse_within(source, Limits::CEILINGS)
    }

    pub(crate) fn parse_within(source: &str, limits: Limits) -> Result<Self, SyntaxError> {
        let (root, mutates) = parse::parse(source, Fractions::Double, limits)?;
        Ok(Self { source: source.into(), root, mutates, is_exact: false })
    }

    /// Flowable deploys text that does not parse, and fails when it comes to evaluate it. So does this.
    pub fn unparsable(source: &str, error: SyntaxError) -> Self {
        Self { source: source.into(), root: Node::Unparsable(Box::new(error)), mutates: false, is_exact: false }
    }

    /// Text that stands for itself, whatever it holds (`FixedValue`).
    pub fn literal(text: &str) -> Self {
        let source = Name::from(text);
        Self { root: Node::Text(source.clone()), source, mutates: false, is_exact: false }
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    /// The text, if there is nothing in it to evaluate.
    pub fn as_literal(&self) -> Option<&str> {
        if let Node::Text(text) = &self.root { Some(text) } else { None }
    }

    pub fn evaluate(&self, scope: &mut dyn Scope) -> Result<Value, Error> {
        if self.is_exact {
            return self.evaluate_exactly(scope);
        }
        let value = Evaluator::new(scope, self.mutates).value(&self.root);
        value.map(place::storable).map_err(|fault| fault.in_expression(&self.source))
    }

    /// As a script task in JUEL. Its text is not trimmed, so blanks around `${…}` make the result a string.
    pub fn evaluate_as_script(&self, scope: &mut dyn Scope) -> Result<Value, Error> {
        let (before, rest) = self.source.split_at(self.source.len() - self.source.trim_start_matches(is_trimmed).len());
        let after = &rest[rest.trim_end_matches(is_trimmed).len()..];
        let value = Evaluator::new(scope, self.mutates).for_script().value(&self.root).and_then(|value| {
            match before.is_empty() && after.is_empty() {
                true => Ok(place::storable(value)),
                false => Ok([before, &coerce::string(&value, scope.zone())?, after].concat().into()),
            }
        });
        value.map_err(|fault| fault.in_expression(&self.source))
    }

    /// Writes to what the expression names: an existing variable, or a member of a map, a list or JSON.
    pub fn assign(&self, scope: &mut dyn Scope, value: Value) -> Result<(), Error> {
        Evaluator::new(scope, true).assign(&self.root, value).map_err(|fault| fault.in_expression(&self.source))
    }

    /// What the text shows without running it. `on_task` says whether `task` means a task, as in a task listener.
    pub fn inspect(&self, on_task: bool) -> Inspection {
        inspect::inspect(&self.root, on_task)
    }
}
