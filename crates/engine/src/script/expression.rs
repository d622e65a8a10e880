//! Translates operators, and with them Nashorn's choice between integer and double.
//!
//! QuickJS also holds a number as one or the other, and copying keeps that. So it is enough to convert each result
//! that Nashorn makes a double: that of all arithmetic which its compiler cannot do in advance.

use super::token::{Result, Token, Translator};
use crate::value::Quoted;

pub(super) struct Translated {
    pub code: String,
    pub kind: Kind,
}

/// What Nashorn's compiler knows of a value.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    IntegerConstant(i32),
    DoubleConstant(f64),
    /// A literal or folded string, Boolean or null.
    OtherConstant,
    Integer,
    Double,
    Boolean,
    Unknown,
}

const PRECEDENCE: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!=", "===", "!=="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

impl Kind {
    fn number(self) -> Option<f64> {
        match self {
            Self::IntegerConstant(number) => Some(number.into()),
            Self::DoubleConstant(number) => Some(number),
            _ => None,
        }
    }

    pub fn is_constant(self) -> bool {
        self.number().is_some() || self == Self::OtherConstant
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::IntegerConstant(_) | Self::Integer)
    }

    fn is_number(self) -> bool {
        self.is_integer() || matches!(self, Self::DoubleConstant(_) | Self::Double)
    }
}

impl Translated {
    pub fn new(kind: Kind, code: String) -> Self {
        Self { code, kind }
    }

    /// An integer if it may be one, and the number fits.
    pub fn constant(number: f64, may_be_integer: bool) -> Self {
        match number as i32 {
            whole if may_be_integer && f64::from(whole).to_bits() == number.to_bits() => {
                Self::new(Kind::IntegerConstant(whole), format!("({whole})"))
            }
            _ => Self::new(Kind::DoubleConstant(number), format!("$.double({number:?})").replace("inf", "Infinity")),
        }
    }

    fn double(code: String) -> Self {
        Self::new(Kind::Double, format!("$.double({code})"))
    }

    /// As a condition, in parentheses.
    pub fn test(&self) -> String {
        format!("($.truthy({}))", self.code)
    }

    /// With a Java object converted as arithmetic converts it.
    fn primitive(&self) -> String {
        self.converted("primitive")
    }

    fn converted(&self, by: &str) -> String {
        // Nashorn drops a unary plus before it converts to bits.
        let code = if by == "bits" {
            self.code.replace("+ (yield* $.primitive(", "+ (yield* $.bits(")
        } else {
            self.code.clone()
        };
        if self.kind == Kind::Unknown { format!("(yield* $.{by}({code}))") } else { code }
    }
}

impl Translator<'_> {
    /// Expressions joined by commas.
    pub fn sequence(&mut self) -> Result<Translated> {
        let mut last = self.assignment()?;
        while self.eat(",") {
            self.deepen()?;
            let next = self.assignment()?;
            last = Translated::new(varying(next.kind), format!("({}, {})", last.code, next.code));
        }
        Ok(last)
    }

    /// Only names can be assigned to.
    pub fn assignment(&mut self) -> Result<Translated> {
        self.nested(|this| {
            let (Token::Word(_), Token::Mark(mark @ ("=" | "+=" | "-=" | "*=" | "/=" | "%="))) =
                (this.peek(0), this.peek(1))
            else {
                return this.choice();
            };
            let name = this.variable_name()?;
            this.advance();
            let mut value = this.assignment()?;
            if mark != "=" {
                value = this.operation(&mark[..1], read(name), value)?;
            }
            Ok(Translated::new(varying(value.kind), format!("$.write({}, {})", Quoted(name), value.code)))
        })
    }

    fn choice(&mut self) -> Result<Translated> {
        let condition = self.binary(0)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let then = self.assignment()?;
        self.expect(":")?;
        let otherwise = self.assignment()?;
        let code = format!("({} ? {} : {})", condition.test(), then.code, otherwise.code);
        match condition.kind.is_constant() {
            true => self.refuse("a constant condition"),
            false => self.either(&then, &otherwise, code),
        }
    }

    /// One of two values. Between an integer and a double, Nashorn makes both doubles, except beside some assignments.
    fn either(&self, a: &Translated, b: &Translated, code: String) -> Result<Translated> {
        let assigns = |side: &Translated| side.code.contains("$.write(");
        Ok(match (varying(a.kind), varying(b.kind)) {
            (a, b) if a == b => Translated::new(a, code),
            (a, b) if !a.is_number() || !b.is_number() => Translated::new(Kind::Unknown, code),
            _ if assigns(a) || assigns(b) => return self.refuse("an assignment in a choice between numbers"),
            _ => Translated::double(code),
        })
    }

    fn binary(&mut self, lowest: usize) -> Result<Translated> {
        let mut left = self.unary()?;
        while let Token::Mark(mark) = self.peek(0)
            && let Some(level) = (lowest..PRECEDENCE.len()).find(|&level| PRECEDENCE[level].contains(&mark))
        {
            self.advance();
            self.deepen()?;
            let right = self.nested(|this| this.binary(level + 1))?;
            left = self.operation(mark, left, right)?;
        }
        Ok(left)
    }

    fn operation(&self, mark: &str, left: Translated, right: Translated) -> Result<Translated> {
        let are_constant = left.kind.is_constant() && right.kind.is_constant();
        let plain = format!("({} {mark} {})", left.primitive(), right.primitive());
        let test = if are_constant { Kind::OtherConstant } else { Kind::Boolean };
        let is_text = |operand: &Translated| operand.code.starts_with(['"', '\'']);
        Ok(match (mark, left.kind.number().zip(right.kind.number())) {
            ("||" | "&&", _) => {
                let negation = if mark == "&&" { "!" } else { "" };
                let code = format!("({negation}$.truthy(tested = {}) ? tested : {})", left.code, right.code);
                self.either(&left, &right, code)?
            }
            ("==" | "!=" | "===" | "!==", _) => {
                let (negation, strict) = (if mark.starts_with('!') { "!" } else { "" }, mark.len() == 3);
                Translated::new(test, format!("({negation}(yield* $.equal({}, {}, {strict})))", left.code, right.code))
            }
            ("<" | ">" | "<=" | ">=", _) => Translated::new(test, plain),
            ("+" | "-" | "*" | "/" | "%", Some((a, b))) => {
                let operations = [("+", a + b), ("-", a - b), ("*", a * b), ("/", a / b)];
                let result =
                    operations.into_iter().find(|(known, _)| *known == mark).map_or(a % b, |(_, result)| result);
                Translated::constant(result, left.kind.is_integer() && right.kind.is_integer())
            }
            _ if are_constant && !(mark == "+" && (is_text(&left) || is_text(&right))) => {
                return self.refuse(format!("`{mark}` between these constants"));
            }
            ("+", _) if is_primitive(left.kind) && is_primitive(right.kind) => Translated::double(plain),
            ("+", _) => Translated::new(Kind::Unknown, format!("(yield* $.add({}, {}))", left.code, right.code)),
            ("-" | "*" | "/" | "%", _) => Translated::double(plain),
            _ => Translated::new(
                Kind::Integer,
                format!("({} {mark} {})", left.converted("bits"), right.converted("bits")),
            ),
        })
    }

    fn unary(&mut self) -> Result<Translated> {
        match [0, 1].map(|ahead| self.peek(ahead)) {
            [Token::Mark(mark @ ("++" | "--")), _] => {
                self.advance();
                let name = self.variable_name()?;
                match self.peek(0) {
                    Token::Mark("(" | "[" | ".") => self.unexpected(),
                    _ => Ok(Translated::new(Kind::Double, step(name, mark))),
                }
            }
            [Token::Word(_), Token::Mark(mark @ ("++" | "--"))] => {
                let name = self.variable_name()?;
                if self.starts_line() {
                    return self.refuse(format!("`{mark}` at the start of a line"));
                }
                self.advance();
                Ok(Translated::double(format!("[+{}, {}][0]", read(name).primitive(), step(name, mark))))
            }
            [Token::Word("typeof"), _] => {
                self.advance();
                // Of a missing name, `typeof` does not throw.
                let operand = self.nested(Self::unary)?.code;
                let is_name = operand.starts_with(READ) && operand.matches('(').count() == 2;
                let operand = if is_name { operand.replace("))", ", true))") } else { operand };
                Ok(Translated::new(Kind::Unknown, format!("(typeof {operand})")))
            }
            [Token::Mark(mark @ ("!" | "~" | "-" | "+")), _] => {
                self.advance();
                let operand = self.nested(Self::unary)?;
                self.prefixed(mark, operand)
            }
            _ => self.member(),
        }
    }

    fn prefixed(&self, mark: &str, operand: Translated) -> Result<Translated> {
        let kind = operand.kind;
        Ok(match (mark, kind.number()) {
            ("!", _) => Translated::new(
                if kind.is_constant() { Kind::OtherConstant } else { Kind::Boolean },
                format!("(!{})", operand.test()),
            ),
            ("-", Some(number)) => Translated::constant(-number, kind.is_integer()),
            ("+", _) if kind.is_number() => operand,
            ("+", _) if kind == Kind::Boolean => return self.refuse("`+` before a condition"),
            _ if kind.is_constant() => return self.refuse(format!("`{mark}` before this constant")),
            ("~", _) => Translated::new(Kind::Integer, format!("(~{})", operand.converted("bits"))),
            _ => Translated::double(format!("{mark} {}", operand.primitive())),
        })
    }
}

const READ: &str = "(yield* $.read(";

pub(super) fn read(name: &str) -> Translated {
    Translated::new(Kind::Unknown, format!("{READ}{}))", Quoted(name)))
}

/// `++name` or `--name`.
fn step(name: &str, mark: &str) -> String {
    format!("$.write({}, $.double(+{} {} 1))", Quoted(name), read(name).primitive(), &mark[..1])
}

/// The type without the value.
fn varying(kind: Kind) -> Kind {
    match kind {
        Kind::IntegerConstant(_) => Kind::Integer,
        Kind::DoubleConstant(_) => Kind::Double,
        Kind::OtherConstant => Kind::Unknown,
        _ => kind,
    }
}

fn is_primitive(kind: Kind) -> bool {
    kind.is_number() || kind == Kind::Boolean
}
