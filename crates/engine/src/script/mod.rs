//! JavaScript tasks, with the results that Nashorn gives, on QuickJS.
//!
//! The engines differ where Java shows: Nashorn's compiler decides which numbers are integers and which are
//! doubles, and Java objects have methods and conversions of their own. So a script never runs as written. It is
//! translated, and only the part of ES5 whose outcome is known translates. In the translation every name, member
//! and call goes through `prelude.js`, so no global, clock or source of randomness can be reached.

mod expression;
mod host;
mod member;
mod sandbox;
mod statement;
mod token;

pub(crate) use self::token::FreeName;
pub use self::token::Untranslatable;
use crate::expr::Scope;
use crate::value::Value;
use crate::{Error, Limits};

/// Whether the script can run natively.
pub fn check(source: &str) -> Result<(), Untranslatable> {
    check_within(source, Limits::default()).map(drop)
}

/// Gives the names in the script that `var` does not declare.
pub(crate) fn check_within(source: &str, limits: Limits) -> Result<Vec<FreeName<'_>>, Untranslatable> {
    statement::translate(source, limits).map(|program| program.free_names)
}

/// Runs a script. Its result is the value of the last expression statement, or null unless `wants_result`.
pub fn run(source: &str, scope: &mut dyn Scope, wants_result: bool) -> Result<Value, Error> {
    let program =
        statement::translate(source, Limits::CEILINGS).map_err(|error| Error::Unsupported(error.to_string()))?;
    sandbox::run(&program.code, scope, wants_result).map_err(|fault| fault.in_script())
}
