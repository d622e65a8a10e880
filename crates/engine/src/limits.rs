//! The limits that an operator can set, and how far.

use crate::definition::MAX_MODEL_BYTES;
use crate::expr::MAX_LENGTH;
use crate::value::MAX_DEPTH;

/// Past a limit, a model is refused, or a transition fails and changes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Elements entered in one transition.
    pub steps: usize,
    /// Instances of one multi-instance activity.
    pub iterations: usize,
    pub model_bytes: usize,
    /// Levels of XML, of an expression or script, and of a variable's value.
    pub nesting: usize,
    /// The text of one expression or script.
    pub expression_bytes: usize,
}

impl Limits {
    /// The most that can be set. What is stored is read under these, so that lowering a limit strands nothing.
    pub const CEILINGS: Self = Self {
        steps: usize::MAX,
        iterations: usize::MAX,
        model_bytes: MAX_MODEL_BYTES,
        nesting: MAX_DEPTH,
        expression_bytes: MAX_LENGTH,
    };

    /// A reader lets in nothing that it could not read again once stored.
    pub(crate) fn capped(self) -> Self {
        Self {
            model_bytes: self.model_bytes.min(MAX_MODEL_BYTES),
            nesting: self.nesting.min(MAX_DEPTH),
            expression_bytes: self.expression_bytes.min(MAX_LENGTH),
            ..self
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { steps: 100_000, iterations: 10_000, model_bytes: 16 << 20, nesting: 128, expression_bytes: 64 << 10 }
    }
}
