//! Translates literals, names, members and calls. This is where Java interop and unknown methods are refused.

use super::expression::{Kind, Translated, read};
use super::token::{FreeName, Result, Token, Translator};
use crate::expr::{Holder, Member, accessor, is_implemented, is_named_as_bean};
use crate::value::Quoted;

const KEYWORDS: &str = "break case catch class const continue debugger default delete do else enum export extends false \
    finally for function if import in instanceof let new null return super switch this throw true try typeof var void \
    while with";

/// Nashorn's globals, which hide process variables, and the names that Flowable adds.
const GLOBALS: &str = "Array ArrayBuffer Boolean DataView Date Error EvalError Float32Array Float64Array Function \
    Infinity Int16Array Int32Array Int8Array JSAdapter JSON Java JavaImporter Math NaN Number Object Packages \
    RangeError ReferenceError RegExp String SyntaxError TypeError URIError Uint16Array Uint32Array Uint8Array \
    Uint8ClampedArray __DIR__ __FILE__ __LINE__ __noSuchProperty__ __proto__ arguments com constructor decodeURI \
    decodeURIComponent edu encodeURI encodeURIComponent engine escape eval execution exit hasOwnProperty isFinite isNaN \
    isPrototypeOf java javafx javax load loadWithNewGlobal org parseFloat parseInt print propertyIsEnumerable quit \
    toLocaleString toString undefined unescape valueOf";

/// The functions of `prelude.js`.
const FUNCTIONS: &str = "Boolean JSON.parse JSON.stringify Math.abs Math.ceil Math.floor Math.max Math.min Math.round \
    Math.sqrt Number String isNaN parseFloat parseInt print";

/// The methods of JavaScript's own strings, numbers and arrays that `prelude.js` lets through.
const METHODS: &str = "charAt indexOf join lastIndexOf push replace slice split substr substring toFixed";

fn lists(words: &str, word: &str) -> bool {
    words.split_ascii_whitespace().any(|listed| listed == word)
}

impl<'a> Translator<'a> {
    pub fn variable_name(&mut self) -> Result<&'a str> {
        match self.peek(0) {
            Token::Word(name) if !lists(KEYWORDS, name) && !lists(GLOBALS, name) && !is_named_as_bean(name) => {
                self.advance();
                self.names.push(FreeName { name, has_member: matches!(self.peek(0), Token::Mark("." | "[")) });
                Ok(name)
            }
            _ => self.unexpected(),
        }
    }

    pub fn member(&mut self) -> Result<Translated> {
        self.nested(|this| {
            let mut base = this.primary()?;
            while let Token::Mark(mark @ ("." | "[")) = this.peek(0) {
                this.advance();
                this.deepen()?;
                let code = if mark == "." { this.named_member(&base.code)? } else { this.indexed_member(&base.code)? };
                base = Translated::new(Kind::Unknown, code);
            }
            // On a new line it would go on as a call, which no statement is taken for.
            if this.peek(0) == Token::Mark("(") { this.unexpected() } else { Ok(base) }
        })
    }

    fn named_member(&mut self, base: &str) -> Result<String> {
        let name = self.member_name()?;
        match self.arguments()? {
            Some(arguments) if lists(METHODS, name) || is_implemented(name, arguments.len()) => {
                Ok(format!("(yield* $.call({base}, {}, {}))", Quoted(name), array(&arguments)))
            }
            Some(_) => self.refuse(format!("the method {name}")),
            None if matches!(name, "class" | "constructor" | "prototype" | "__proto__") => {
                self.refuse(format!("the property {name}"))
            }
            None => Ok(format!("(yield* $.get({base}, {}))", Quoted(name))),
        }
    }

    fn indexed_member(&mut self, base: &str) -> Result<String> {
        let key = self.sequence()?;
        self.expect("]").map(|()| format!("(yield* $.get({base}, {}))", key.code))
    }

    fn member_name(&mut self) -> Result<&'a str> {
        let Token::Word(name) = self.peek(0) else { return self.unexpected() };
        self.advance();
        Ok(name)
    }

    fn primary(&mut self) -> Result<Translated> {
        let literal = match [0, 1, 2].map(|ahead| self.peek(ahead)) {
            [Token::Number(text), ..] => Translated::constant(text.parse().unwrap_or(f64::NAN), !text.contains('.')),
            [Token::Text(text) | Token::Word(text @ ("true" | "false" | "null")), ..] => {
                Translated::new(Kind::OtherConstant, text.to_owned())
            }
            [Token::Word(text @ ("undefined" | "NaN" | "Infinity")), ..] => {
                Translated::new(Kind::Unknown, text.to_owned())
            }
            [Token::Word("execution"), Token::Mark("."), _] => return self.execution(),
            [Token::Word(owner @ ("Math" | "JSON")), Token::Mark("."), Token::Word(name)] => {
                self.advance();
                self.advance();
                return self.function(&format!("{owner}.{name}"));
            }
            [Token::Word(name), Token::Mark("("), _] if !lists(KEYWORDS, name) => return self.function(name),
            [Token::Mark("(" | "[" | "{"), ..] => return self.bracketed(),
            _ => return self.variable_name().map(read),
        };
        self.advance();
        Ok(literal)
    }

    fn bracketed(&mut self) -> Result<Translated> {
        let code = match self.advance() {
            Token::Mark("[") => array(&self.list("]", Self::assignment)?),
            Token::Mark("{") => format!("({{ {} }})", self.list("}", Self::property)?.join(", ")),
            _ => {
                let inner = self.sequence()?;
                return self.expect(")").map(|()| inner);
            }
        };
        Ok(Translated::new(Kind::Unknown, code))
    }

    fn property(&mut self) -> Result<String> {
        let key = match self.advance() {
            Token::Word(name) if name != "__proto__" => Quoted(name).to_string(),
            Token::Text(text) if !text.contains("__proto__") => text.to_owned(),
            _ => return self.refuse("this key of an object"),
        };
        self.expect(":")?;
        Ok(format!("[{key}]: {}", self.assignment()?.code))
    }

    fn execution(&mut self) -> Result<Translated> {
        self.advance();
        self.advance();
        let name = self.member_name()?;
        let (method, arguments) = match self.arguments()? {
            Some(arguments) => (name.to_owned(), arguments),
            None => (accessor("get", name).unwrap_or_default(), Vec::new()),
        };
        match Member::find(Holder::Execution, &method, arguments.len()) {
            None | Some(Member::Related(_)) => self.refuse(format!("execution.{name}")),
            // What a void method gives depends on the operator.
            Some(Member::SetVariable(_) | Member::RemoveVariable(_))
                if matches!(self.peek(0), Token::Mark("-" | "*" | "/" | "%")) =>
            {
                self.unexpected()
            }
            Some(_) => {
                let code = format!("(yield ['execution', {}, {}])", Quoted(&method), array(&arguments));
                Ok(Translated::new(Kind::Unknown, code))
            }
        }
    }

    fn function(&mut self, name: &str) -> Result<Translated> {
        self.advance();
        match self.arguments()?.filter(|_| lists(FUNCTIONS, name)) {
            // Nashorn has special versions for these, some of which give integers.
            Some(arguments)
                if (name.starts_with("Math.") || name == "parseInt")
                    && !arguments.iter().any(|argument| matches!(argument.kind, Kind::Unknown | Kind::Double)) =>
            {
                self.refuse(format!("{name} of a constant or an integer"))
            }
            Some(arguments) => Ok(Translated::new(
                Kind::Unknown,
                format!("(yield* $.invoke({}, {}))", Quoted(name), array(&arguments)),
            )),
            None => self.refuse(format!("the function {name}")),
        }
    }

    fn arguments(&mut self) -> Result<Option<Vec<Translated>>> {
        self.eat("(").then(|| self.list(")", Self::assignment)).transpose()
    }

    fn list<T>(&mut self, close: &str, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() {
                self.expect(",")?;
                if close != ")" && self.eat(close) {
                    break;
                }
            }
            items.push(item(self)?);
        }
        Ok(items)
    }
}

fn array(items: &[Translated]) -> String {
    format!("[{}]", items.iter().map(|item| item.code.as_str()).collect::<Vec<_>>().join(", "))
}
