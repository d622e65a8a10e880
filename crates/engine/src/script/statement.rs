//! Translates statements. Functions, `try`, `with`, labels and `for … in` have no translation.

use std::collections::HashSet;

use super::expression::Translated;
use super::token::{FreeName, Result, Token, Translator};
use crate::Limits;
use crate::value::Quoted;

/// Which jumps have somewhere to go.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Inside {
    Script,
    Switch,
    Loop,
}

pub(super) struct Program<'a> {
    /// A generator function that takes the prelude, yields each question to the host, and returns the result.
    pub code: String,
    pub free_names: Vec<FreeName<'a>>,
}

pub(super) fn translate(source: &str, limits: Limits) -> Result<Program<'_>> {
    let mut translator = Translator::new(source, limits)?;
    let body = translator.statements(Inside::Script)?;
    if translator.peek(0) != Token::End {
        return translator.unexpected();
    }
    let declarations: String = translator.declared.iter().map(|name| format!("$.write({});", Quoted(name))).collect();
    let code = format!("(function* ($) {{ var result, tested; {declarations}\n{body} return result; }})");
    let Translator { declared, names: mut free_names, .. } = translator;
    let declared = HashSet::<&str>::from_iter(declared);
    free_names.retain(|used| !declared.contains(used.name));
    Ok(Program { code, free_names })
}

impl Translator<'_> {
    fn statements(&mut self, inside: Inside) -> Result<String> {
        let mut code = String::new();
        while !matches!(self.peek(0), Token::End | Token::Mark("}") | Token::Word("case" | "default")) {
            code += &self.statement(inside)?;
            code.push('\n');
        }
        Ok(code)
    }

    fn statement(&mut self, inside: Inside) -> Result<String> {
        self.nested(|this| match this.peek(0) {
            Token::Mark(";") => this.expect(";").map(|()| ";".to_owned()),
            Token::Mark("{") => {
                this.advance();
                let block = this.statements(inside)?;
                this.expect("}").map(|()| format!("{{ {block} }}"))
            }
            Token::Word("if") => this.branch(inside),
            Token::Word("while") => {
                Ok(format!("while {} {{ {} }}", this.head()?.test(), this.statement(Inside::Loop)?))
            }
            Token::Word("for") => this.counted_loop(),
            Token::Word("switch") => this.switch(inside),
            _ => {
                let code = this.simple_statement(inside)?;
                let may_omit_semicolon = this.starts_line() || matches!(this.peek(0), Token::End | Token::Mark("}"));
                if this.eat(";") || may_omit_semicolon { Ok(code + ";") } else { this.unexpected() }
            }
        })
    }

    fn simple_statement(&mut self, inside: Inside) -> Result<String> {
        if self.eat("var") {
            self.declarations()
        } else if inside >= Inside::Switch && self.eat("break") {
            Ok("break".to_owned())
        } else if inside == Inside::Loop && self.eat("continue") {
            Ok("continue".to_owned())
        } else if self.eat("throw") {
            if self.peek(0) == Token::Word("new") && self.peek(1) == Token::Word("Error") {
                self.advance();
                self.advance();
            }
            Ok(format!("throw yield* $.text({})", self.sequence()?.code))
        } else {
            Ok(format!("result = {}", self.sequence()?.code))
        }
    }

    fn declarations(&mut self) -> Result<String> {
        let mut code = String::from("0");
        loop {
            let name = self.variable_name()?;
            self.declared.push(name);
            if self.eat("=") {
                code += &format!(", $.write({}, {})", Quoted(name), self.assignment()?.code);
            }
            if !self.eat(",") {
                return Ok(code);
            }
        }
    }

    /// A keyword and its parenthesis.
    fn head(&mut self) -> Result<Translated> {
        self.advance();
        self.expect("(")?;
        let condition = self.sequence()?;
        self.expect(")").map(|()| condition)
    }

    fn branch(&mut self, inside: Inside) -> Result<String> {
        let (condition, then) = (self.head()?.test(), self.statement(inside)?);
        let otherwise = if self.eat("else") { self.statement(inside)? } else { String::new() };
        Ok(format!("if {condition} {{ {then} }} else {{ {otherwise} }}"))
    }

    fn counted_loop(&mut self) -> Result<String> {
        self.advance();
        self.expect("(")?;
        let mut clauses = Vec::new();
        for end in [";", ";", ")"] {
            clauses.push(match self.peek(0) {
                Token::Mark(mark) if mark == end => String::new(),
                _ if clauses.is_empty() && self.eat("var") => self.declarations()?,
                _ if clauses.len() == 1 => self.sequence()?.test(),
                _ => self.sequence()?.code,
            });
            self.expect(end)?;
        }
        Ok(format!("for ({}) {{ {} }}", clauses.join("; "), self.statement(Inside::Loop)?))
    }

    /// Only over strings: a switch over integers also matches Java's other numbers, unless it is sparse.
    fn switch(&mut self, inside: Inside) -> Result<String> {
        let mut code = format!("switch ({}) {{", self.head()?.code);
        self.expect("{")?;
        let mut has_default = false;
        while !self.eat("}") {
            if !has_default && self.eat("default") {
                has_default = true;
                code += "default";
            } else if let (Token::Word("case"), Token::Text(text)) = (self.advance(), self.advance()) {
                code += &format!("case {text}");
            } else {
                return self.refuse("a case that is not a string");
            }
            self.expect(":")?;
            code += &format!(": {}", self.statements(if inside == Inside::Loop { inside } else { Inside::Switch })?);
        }
        Ok(code + "}")
    }
}
