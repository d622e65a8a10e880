//! The stable codes of findings. A name is never changed or reused: users' scripts match on them.

use std::fmt;

use serde::{Serialize, Serializer};

use super::FindingKind;

macro_rules! codes {
    ($($kind:ident { $($code:ident = $name:literal,)* })*) => {
        /// What a finding is about. `docs/check.md` explains each one.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Code {
            $($($code,)*)*
        }

        impl Code {
            pub const ALL: &[Self] = &[$($(Self::$code,)*)*];

            pub fn name(self) -> &'static str {
                match self {
                    $($(Self::$code => $name,)*)*
                }
            }

            pub fn kind(self) -> FindingKind {
                match self {
                    $($(Self::$code)|* => FindingKind::$kind,)*
                }
            }
        }
    };
}

codes! {
    Rejected {
        MalformedXml = "malformed-xml",
        ByteOrderMark = "byte-order-mark",
        Schema = "schema",
        NotExecutable = "not-executable",
        TooLong = "too-long",
        BadReference = "bad-reference",
        BadStart = "bad-start",
        BadEvent = "bad-event",
        BadGateway = "bad-gateway",
        BadTask = "bad-task",
        BadListener = "bad-listener",
        BadLoop = "bad-loop",
        BadDataObject = "bad-data-object",
        BadExpression = "bad-expression",
        BadFlow = "bad-flow",
    }
    Blocker {
        OverLimit = "over-limit",
        NotUtf8 = "not-utf-8",
        Doctype = "doctype",
        UnsupportedElement = "unsupported-element",
        UnsupportedAttribute = "unsupported-attribute",
        UnsupportedValue = "unsupported-value",
        UnsupportedCombination = "unsupported-combination",
        UnsupportedExpression = "unsupported-expression",
        UnsupportedScript = "unsupported-script",
        BlockedCallee = "blocked-callee",
    }
    Unbound {
        UnboundJava = "unbound-java",
        UndeclaredCallees = "undeclared-callees",
        UnboundCallee = "unbound-callee",
    }
    Warning {
        NoStart = "no-start",
        NoEnd = "no-end",
        Unreachable = "unreachable",
        DeadEnd = "dead-end",
        NoWayOut = "no-way-out",
        NobodyAssigned = "nobody-assigned",
        ExpressionSyntax = "expression-syntax",
        BadTimer = "bad-timer",
        ThrowsNothing = "throws-nothing",
        FractionalLiteral = "fractional-literal",
        BeanOrVariable = "bean-or-variable",
        ComputedHost = "computed-host",
        UnknownCallee = "unknown-callee",
        Removed = "removed",
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Serialize for Code {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
