//! Writes the JUEL scripts that Flowable runs before and after a migration, in its transaction.

use std::fmt::{self, Display, Write};

use serde_json::{Value as Json, json};

/// What a script calls the engine's configuration, and the instance that is being migrated.
pub const ENGINE: &str = "processEngineConfiguration";
pub const INSTANCE: &str = "execution";

/// Expressions, which are evaluated in order.
#[derive(Default)]
pub struct Script(String);

impl Script {
    pub fn run(&mut self, expression: impl Display) {
        _ = write!(self.0, "${{{expression}}}");
    }

    /// Keeps a value under a name, since JUEL has no assignment, and gives the expression that reads it.
    pub fn keep(&mut self, name: impl Display, value: impl Display) -> String {
        self.run(format_args!("{INSTANCE}.setTransientVariable('#{name}', {value})"));
        format!("{INSTANCE}.getTransientVariable('#{name}')")
    }

    /// Calls a setter for each property.
    pub fn set(&mut self, object: &str, properties: &[(&str, &dyn Display)]) {
        for (property, value) in properties {
            self.run(format_args!("{object}.set{property}({value})"));
        }
    }

    /// As a migration document has it.
    pub fn into_json(self) -> Json {
        json!({"language": "juel", "script": self.0})
    }
}

/// A string literal. Whatever it holds stays text.
pub struct Text<'t>(pub &'t str);

impl Display for Text<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "'{}'", self.0.replace('\\', r"\\").replace('\'', r"\'"))
    }
}
