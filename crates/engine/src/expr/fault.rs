//! Why an evaluation stopped, before it is known in which expression.

use std::fmt::Display;

use crate::Error;
use crate::value::{DecimalError, Unprintable};

pub(crate) type Result<T> = std::result::Result<T, Fault>;

#[derive(Debug)]
pub(crate) enum Fault {
    UnknownProperty(String),
    UnknownMethod(String),
    /// Any other exception that Java would throw.
    Failed(String),
    /// Names something that Java can do and the engine cannot.
    Unsupported(String),
    /// From the scope.
    Scope(Error),
}

impl Fault {
    pub fn failed(cause: impl Display) -> Self {
        Self::Failed(cause.to_string())
    }

    pub fn unsupported(what: impl Display) -> Self {
        Self::Unsupported(what.to_string())
    }

    pub fn too_large() -> Self {
        Self::unsupported("a result beyond 16 MiB or 512 levels")
    }

    /// The texts begin as those of `JuelExpression` do.
    pub fn in_expression(self, source: &str) -> Error {
        match self {
            Self::UnknownProperty(name) => {
                Error::Failed(format!("Unknown property used in expression: {source} ({name})"))
            }
            Self::UnknownMethod(name) => Error::Failed(format!("Unknown method used in expression: {source} ({name})")),
            Self::Failed(cause) | Self::Scope(Error::IllegalArgument(cause)) => {
                Error::Failed(format!("Error while evaluating expression: {source} ({cause})"))
            }
            Self::Unsupported(what) => Error::Unsupported(format!("{what} is not available natively, in {source}")),
            Self::Scope(error) => error,
        }
    }

    pub fn in_script(self) -> Error {
        match self {
            Self::UnknownProperty(cause) | Self::UnknownMethod(cause) | Self::Failed(cause) => {
                Error::Failed(format!("JavaScript script evaluation failed: {cause}"))
            }
            Self::Unsupported(what) => Error::Unsupported(format!("{what} is not available natively, in a script")),
            Self::Scope(error) => error,
        }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Scope(error)
    }
}

impl From<Unprintable> for Fault {
    fn from(error: Unprintable) -> Self {
        Self::unsupported(error)
    }
}

impl From<DecimalError> for Fault {
    fn from(error: DecimalError) -> Self {
        match error {
            DecimalError::TooLarge => Self::unsupported("a number of more than 100,000 digits"),
            _ => Self::failed(error),
        }
    }
}
