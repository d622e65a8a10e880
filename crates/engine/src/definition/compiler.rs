//! What every source of definitions shares: compiling expressions and scripts, and judging the finished graph.

use std::sync::Arc;

use super::{
    Binding, Bound, Code, Definition, Findings, Needs, Place, Process, Script, Verdict, lint, needs, rules, support,
};
use crate::expr::Expression;
use crate::{Dialect, Limits};

/// The names under which Nashorn, Flowable's JavaScript engine, is registered.
const JAVASCRIPT: [&str; 8] =
    ["javascript", "JavaScript", "js", "JS", "ecmascript", "ECMAScript", "nashorn", "Nashorn"];

/// When Flowable parses an expression, and so when a syntax error shows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Parsed {
    WhenDeployed,
    WhenRun,
}

/// Gathers the findings and needs of one process while it is compiled.
pub struct Compiler<'c> {
    pub dialect: Dialect,
    pub bound: &'c dyn Bound,
    limits: Limits,
    pub findings: Findings,
    pub needs: Needs,
    /// Whether expressions are now compiled for a task listener, where `task` is the task and not a variable.
    pub is_on_task: bool,
}

impl<'c> Compiler<'c> {
    pub fn new(dialect: Dialect, bound: &'c dyn Bound, limits: Limits) -> Self {
        Self { dialect, bound, limits, findings: Findings::default(), needs: Needs::default(), is_on_task: false }
    }

    pub fn expression(&mut self, place: Place<'_>, source: &str, parsed: Parsed) -> Expression {
        let expression = match Expression::parse_within(source, self.limits) {
            Ok(expression) => expression,
            Err(error) => {
                let code = match parsed {
                    _ if error.is_beyond_engine => Code::UnsupportedExpression,
                    Parsed::WhenDeployed => Code::BadExpression,
                    Parsed::WhenRun => Code::ExpressionSyntax,
                };
                self.findings.add(code, place, format!("{} does not parse: {error}", excerpt(source)));
                return Expression::unparsable(source, error);
            }
        };
        let inspection = expression.inspect(self.is_on_task);
        for (bean, method) in inspection.beans {
            self.need(place, Binding::Method { bean, method });
        }
        for reason in inspection.unsupported {
            self.findings.add(
                Code::UnsupportedExpression,
                place,
                format!("{reason} is not supported, in {}", excerpt(source)),
            );
        }
        for (variable, literal) in inspection.fraction_comparisons {
            let message = format!(
                "if {variable} is a decimal, {literal} meets it as an inexact binary fraction: write '{literal}' in quotes"
            );
            self.findings.add(Code::FractionalLiteral, place, message);
        }
        expression
    }

    pub fn script(&mut self, place: Place<'_>, language: &str, source: &str) -> Option<Script> {
        if language == "juel" {
            // `JuelScriptEngine` has a context of its own, without Flowable's functions.
            if ["var:", "vars:", "variables:", "date:format"].iter().any(|prefix| source.contains(prefix)) {
                self.findings.add(Code::UnsupportedScript, place, "a function in a JUEL script is not supported");
            }
            return Some(Script::Juel(self.expression(place, source, Parsed::WhenRun)));
        }
        if !JAVASCRIPT.contains(&language) {
            self.findings.add(Code::UnsupportedScript, place, format!("a script in '{language}' is not supported"));
            return None;
        }
        if let Err(reason) = crate::script::check_within(source, self.limits) {
            self.findings.add(Code::UnsupportedScript, place, reason.to_string());
        }
        Some(Script::JavaScript(source.into()))
    }

    pub fn need(&mut self, place: Place<'_>, binding: Binding) {
        if !self.bound.is_bound(&binding) {
            self.findings.add(Code::UnboundJava, place, format!("the {binding} needs a binding"));
        }
        self.needs.bindings.insert(binding);
    }

    pub fn finish(mut self, definition: Definition) -> Process {
        rules::check(&definition, &mut self.findings);
        support::check(&definition, &mut self.findings);
        lint::check(&definition, &mut self.findings);
        needs::collect(&definition, &mut self);
        let findings = self.findings.into_sorted();
        let verdict = Verdict::of(&findings);
        Process { definition: Arc::new(definition), verdict, findings, outer_cause: None, needs: self.needs }
    }
}

/// Enough of an expression, on one line, to recognise it.
fn excerpt(source: &str) -> String {
    let line = source.split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(80) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}
