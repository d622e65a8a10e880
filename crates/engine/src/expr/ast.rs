//! The syntax tree. Runs of operators and of members are lists, so its depth is bounded by the parser's limit.

use super::SyntaxError;
use crate::Name;
use crate::value::Value;

#[derive(Clone, Debug)]
pub(super) enum Node {
    /// Text outside `${…}`.
    Text(Name),
    Composite(Vec<Node>),
    Literal(Value),
    Identifier(Name),
    /// Parentheses matter: `vars:get(a)` names the variable `a`, and `vars:get((a))` reads the name from it.
    Nested(Box<Node>),
    Unary(Unary, Box<Node>),
    /// Applied from left to right. Operators that bind tighter are inside the operands.
    Binary(Box<Node>, Vec<(Binary, Node)>),
    /// Condition, then, else.
    Choice(Box<[Node; 3]>),
    Path(Box<Node>, Vec<Step>),
    Function(Name, Vec<Node>),
    Unparsable(Box<SyntaxError>),
}

/// `.name`, `[key]`, or either with arguments.
#[derive(Clone, Debug)]
pub(super) struct Step {
    pub key: Node,
    pub arguments: Option<Vec<Node>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unary {
    Not,
    Negate,
    Empty,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Binary {
    Or,
    And,
    Equal,
    NotEqual,
    Order(Relation),
    Arithmetic(Arithmetic),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Relation {
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Step {
    /// The member's name, unless it is computed.
    pub fn name(&self) -> Option<&str> {
        if let Node::Literal(key) = &self.key { key.as_str() } else { None }
    }
}

impl Binary {
    pub fn precedence(self) -> u8 {
        match self {
            Self::Or => 1,
            Self::And => 2,
            Self::Equal | Self::NotEqual => 3,
            Self::Order(_) => 4,
            Self::Arithmetic(Arithmetic::Add | Arithmetic::Subtract) => 5,
            Self::Arithmetic(_) => 6,
        }
    }
}

impl Relation {
    pub fn holds(self, order: std::cmp::Ordering) -> bool {
        match self {
            Self::Less => order.is_lt(),
            Self::LessOrEqual => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::GreaterOrEqual => order.is_ge(),
        }
    }
}
