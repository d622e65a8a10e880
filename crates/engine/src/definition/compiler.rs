//! What every source of definitions shares: compiling expressions and scripts, and judging the finished graph.

use std::sync::Arc;

use super::beans::{self, Names};
use super::{
    Binding, Bound, Code, Definition, Field, Findings, JavaHandler, JavaTarget, Needs, Place, Process, Script, Verdict,
    lint, needs, rules, support,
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
    pub names: Names,
    /// Whether expressions are now compiled for a task listener, where `task` is the task and not a variable.
    pub is_on_task: bool,
}

impl<'c> Compiler<'c> {
    pub fn new(dialect: Dialect, bound: &'c dyn Bound, limits: Limits) -> Self {
        let (findings, needs, names) = Default::default();
        Self { dialect, bound, limits, findings, needs, names, is_on_task: false }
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
        self.names.note_expression(place, &inspection);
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

    pub fn script(&mut self, place: Place<'_>, language: &str, source: &str, result: Option<&str>) -> Option<Script> {
        if language == "juel" {
            // `JuelScriptEngine` has a context of its own, without Flowable's functions.
            if ["var:", "vars:", "variables:", "date:format"].iter().any(|prefix| source.contains(prefix)) {
                self.findings.add(Code::UnsupportedScript, place, "a function in a JUEL script is not supported");
            }
            return Some(Script::Juel(self.expression(place, source, Parsed::WhenRun)));
        }
        if !JAVASCRIPT.contains(&language) {
            return self.bound_script(place, language, source, result);
        }
        if self.is_on_task {
            self.findings.add(Code::UnsupportedScript, place, "JavaScript in a task listener is not supported");
        }
        match crate::script::check_within(source, self.limits) {
            Ok(names) => self.names.note_script(place, &names),
            Err(reason) => self.findings.add(Code::UnsupportedScript, place, reason.to_string()),
        }
        Some(Script::JavaScript(source.into()))
    }

    /// The binding's name holds a digest of the script, so a version that changes the script needs a new binding.
    fn bound_script(&mut self, place: Place<'_>, language: &str, source: &str, result: Option<&str>) -> Option<Script> {
        let is_misspelt =
            JAVASCRIPT.iter().chain(&["juel", ""]).any(|known| known.eq_ignore_ascii_case(language.trim()));
        if is_misspelt || language.contains('{') {
            self.findings.add(Code::UnsupportedScript, place, format!("a script in '{language}' is not supported"));
            return None;
        }
        let source = source.trim();
        let target = JavaTarget::Script(format!("{}@{:08x}", place.element.unwrap_or_default(), digest(source)));
        self.need_for(place, Binding::Handler(target.clone()), &format!(", because it is in '{language}'"));
        let fields = [("language", language), ("script", source)].into_iter();
        let fields = fields.chain(result.map(|name| ("resultVariable", name)));
        let fields = fields.map(|(name, text)| Field { name: name.into(), value: Expression::literal(text) });
        Some(Script::Bound(JavaHandler { target, fields: fields.collect() }))
    }

    pub fn need(&mut self, place: Place<'_>, binding: Binding) {
        self.need_for(place, binding, "");
    }

    fn need_for(&mut self, place: Place<'_>, binding: Binding, reason: &str) {
        if !self.bound.is_bound(&binding) {
            self.findings.add(Code::UnboundJava, place, format!("the {binding} needs a binding{reason}"));
        }
        self.needs.bindings.insert(binding);
    }

    pub fn finish(mut self, mut definition: Definition) -> Process {
        definition.beans = beans::resolve(&definition, &mut self);
        rules::check(&definition, &mut self.findings);
        support::check(&definition, &mut self.findings);
        lint::check(&definition, &mut self.findings);
        needs::collect(&definition, &mut self);
        let findings = self.findings.into_sorted();
        let verdict = Verdict::of(&findings);
        Process { definition: Arc::new(definition), verdict, findings, outer_cause: None, needs: self.needs }
    }
}

/// FNV-1a. Users' bindings files hold its values, so it can never change.
fn digest(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// Enough of an expression, on one line, to recognise it.
fn excerpt(source: &str) -> String {
    let line = source.split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(80) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}
