//! Tokens to a tree, as JUEL's `Parser`.

use super::ast::{Arithmetic, Binary, Node, Step, Unary};
use super::methods;
use super::scan::{SyntaxError, Token, is_computed, scan};
use crate::Limits;
use crate::value::Fractions;

type Result<T> = std::result::Result<T, SyntaxError>;

/// The tree, and whether it calls a method that may change its receiver.
pub(super) fn parse(source: &str, numbers: Fractions, limits: Limits) -> Result<(Node, bool)> {
    let Limits { expression_bytes: longest, nesting: deepest, .. } = limits;
    if source.len() > longest && is_computed(source) {
        let problem = format!("the limit of {longest} bytes (--max-expression-bytes) is passed");
        return Err(SyntaxError::at(source, source.floor_char_boundary(longest), problem).beyond_engine());
    }
    let mut parser = Parser { source, tokens: scan(source, numbers)?, at: 0, depth: 0, deepest, mutates: false };
    Ok((parser.composite()?, parser.mutates))
}

struct Parser<'a> {
    source: &'a str,
    tokens: Vec<(Token<'a>, usize)>,
    at: usize,
    depth: usize,
    deepest: usize,
    mutates: bool,
}

impl<'a> Parser<'a> {
    fn composite(&mut self) -> Result<Node> {
        let mut parts = Vec::new();
        let mut style = None;
        loop {
            match self.peek(0) {
                Token::Text(text) => {
                    parts.push(Node::Text(text.as_str().into()));
                    self.at += 1;
                }
                Token::Open(sign) if style.get_or_insert(*sign) == sign => {
                    self.at += 1;
                    parts.push(self.choice()?);
                    self.expect('}')?;
                }
                Token::Open(_) => return Err(self.error("${…} and #{…} are mixed")),
                _ => break,
            }
        }
        Ok(if parts.len() > 1 { Node::Composite(parts) } else { parts.pop().unwrap_or_else(|| Node::Text("".into())) })
    }

    fn choice(&mut self) -> Result<Node> {
        let condition = self.binary(0)?;
        if !self.eat('?') {
            return Ok(condition);
        }
        let then = self.nested(Self::choice)?;
        self.expect(':')?;
        Ok(Node::Choice(Box::new([condition, then, self.nested(Self::choice)?])))
    }

    /// A run of the operators that bind tighter than `above`.
    fn binary(&mut self, above: u8) -> Result<Node> {
        let first = self.unary()?;
        let mut rest = Vec::new();
        while let Token::Operator(operator) = *self.peek(0)
            && operator.precedence() > above
        {
            self.at += 1;
            rest.push((operator, self.nested(|parser| parser.binary(operator.precedence()))?));
        }
        Ok(if rest.is_empty() { first } else { Node::Binary(Box::new(first), rest) })
    }

    fn unary(&mut self) -> Result<Node> {
        let operator = match self.peek(0) {
            Token::Not => Unary::Not,
            Token::Empty => Unary::Empty,
            Token::Operator(Binary::Arithmetic(Arithmetic::Subtract)) => Unary::Negate,
            _ => return self.path(),
        };
        self.at += 1;
        Ok(Node::Unary(operator, Box::new(self.nested(Self::unary)?)))
    }

    fn path(&mut self) -> Result<Node> {
        let root = self.primary()?;
        let mut steps = Vec::new();
        while let Some(key) = self.key()? {
            let step = Step { key, arguments: self.arguments()? };
            self.mutates |= step.arguments.is_some() && step.name().is_none_or(methods::may_mutate);
            steps.push(step);
        }
        Ok(if steps.is_empty() { root } else { Node::Path(Box::new(root), steps) })
    }

    fn key(&mut self) -> Result<Option<Node>> {
        if self.eat('[') {
            let key = self.nested(Self::choice)?;
            self.expect(']')?;
            return Ok(Some(key));
        }
        if !self.eat('.') {
            return Ok(None);
        }
        let Token::Identifier(name) = *self.peek(0) else { return Err(self.error("a name is expected")) };
        self.at += 1;
        Ok(Some(Node::Literal(name.into())))
    }

    fn primary(&mut self) -> Result<Node> {
        if self.eat('(') {
            let inner = self.nested(Self::choice)?;
            self.expect(')')?;
            return Ok(Node::Nested(Box::new(inner)));
        }
        // As in JUEL, `a ? b : c(d)` reads as a call of the function `b:c`.
        let (name, length) = match [0, 1, 2, 3].map(|ahead| self.peek(ahead)) {
            [Token::Literal(value), ..] => {
                let literal = Node::Literal(value.clone());
                self.at += 1;
                return Ok(literal);
            }
            [Token::Identifier(prefix), Token::Mark(':'), Token::Identifier(name), Token::Mark('(')] => {
                (format!("{prefix}:{name}").into(), 3)
            }
            [Token::Identifier(name), ..] => ((*name).into(), 1),
            _ => return Err(self.error("a value is expected")),
        };
        self.at += length;
        Ok(match self.arguments()? {
            Some(arguments) => Node::Function(name, arguments),
            None => Node::Identifier(name),
        })
    }

    fn arguments(&mut self) -> Result<Option<Vec<Node>>> {
        if !self.eat('(') {
            return Ok(None);
        }
        let mut arguments = Vec::new();
        while !self.eat(')') {
            if !arguments.is_empty() && !self.eat(',') {
                return Err(self.error("',' or ')' is expected"));
            }
            arguments.push(self.nested(Self::choice)?);
        }
        Ok(Some(arguments))
    }

    fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Result<Node>) -> Result<Node> {
        if self.depth == self.deepest {
            let problem = format!("nesting is deeper than {} levels (--max-nesting)", self.deepest);
            return Err(self.error(problem).beyond_engine());
        }
        self.depth += 1;
        let node = parse(self);
        self.depth -= 1;
        node
    }

    fn peek(&self, ahead: usize) -> &Token<'a> {
        &self.tokens[(self.at + ahead).min(self.tokens.len() - 1)].0
    }

    fn eat(&mut self, mark: char) -> bool {
        let found = *self.peek(0) == Token::Mark(mark);
        self.at += usize::from(found);
        found
    }

    fn expect(&mut self, mark: char) -> Result<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.error(format!("'{mark}' is expected"))) }
    }

    fn error(&self, problem: impl Into<String>) -> SyntaxError {
        SyntaxError::at(self.source, self.tokens[self.at].1, problem)
    }
}
