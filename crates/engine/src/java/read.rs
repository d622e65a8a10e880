//! The grammar of a stream, as `java.io.ObjectInputStream` reads it.

use std::rc::Rc;

use super::input::Input;
use super::object::{self, Field, Object};
use super::{Error, MAX_EXPANDED_BYTES, code};
use crate::value::{List, ListKind, MAX_DEPTH, Value};

/// More levels of inheritance than any class that can be read has.
const MAX_ANCESTORS: usize = 8;

/// The first object of a stream.
pub fn read(stream: &[u8]) -> Result<Value, Error> {
    let content = stream.strip_prefix(&code::HEADER).ok_or(Error::Malformed("the header is missing"))?;
    let limit = MAX_EXPANDED_BYTES.max(2 * stream.len());
    Reader { input: Input(content), handles: Vec::new(), repeated: 0, limit, depth: 0, deepest: 0 }.value()
}

struct Class {
    name: String,
    flags: u8,
    /// Each field's type code and name.
    fields: Vec<(u8, Rc<str>)>,
    parent: Option<Rc<Class>>,
    ancestors: usize,
}

/// What a back-reference can point at.
enum Handle {
    Unfinished,
    Class(Rc<Class>),
    /// With what repeating it adds to the size and the depth of the whole.
    Value {
        value: Value,
        size: usize,
        height: usize,
    },
}

struct Reader<'a> {
    input: Input<'a>,
    handles: Vec<Handle>,
    /// The bytes that back-references have stood for.
    repeated: usize,
    limit: usize,
    depth: usize,
    deepest: usize,
}

impl Reader<'_> {
    fn value(&mut self) -> Result<Value, Error> {
        let tag = self.input.byte()?;
        self.tagged(tag)
    }

    fn tagged(&mut self, tag: u8) -> Result<Value, Error> {
        match tag {
            code::NULL => Ok(Value::Null),
            code::REFERENCE => self.repeat(),
            code::STRING => self.define(|reader| reader.input.short_text().map(Value::from)),
            code::LONG_STRING => self.define(|reader| {
                let length = usize::try_from(reader.input.long()?).unwrap_or(usize::MAX);
                reader.input.text(length).map(Value::from)
            }),
            code::OBJECT | code::ARRAY | code::ENUM => {
                let class = self.class(0)?.ok_or(Error::Malformed("an object has no class"))?;
                self.define(|reader| if tag == code::ARRAY { reader.array(&class) } else { reader.object(&class) })
            }
            code::CLASS => Err(Error::UnknownClass("java.lang.Class".to_owned())),
            _ => Err(Error::Malformed("a value has an unknown tag")),
        }
    }

    /// Reads a value that later ones may refer to.
    fn define(&mut self, read: impl FnOnce(&mut Self) -> Result<Value, Error>) -> Result<Value, Error> {
        let handle = self.reserve();
        let (remaining, repeated) = (self.input.0.len(), self.repeated);
        let deepest = std::mem::replace(&mut self.deepest, self.depth);
        self.reach(1)?;
        self.depth += 1;
        let value = read(self)?;
        self.depth -= 1;
        let size = remaining - self.input.0.len() + self.repeated - repeated;
        self.handles[handle] = Handle::Value { value: value.clone(), size, height: self.deepest - self.depth };
        self.deepest = self.deepest.max(deepest);
        Ok(value)
    }

    fn repeat(&mut self) -> Result<Value, Error> {
        let (value, size, height) = match self.handle()? {
            Handle::Value { value, size, height } => (value.clone(), *size, *height),
            Handle::Unfinished => return Err(Error::Inexact("an object that contains itself")),
            Handle::Class(_) => return Err(Error::Malformed("a class stands where a value should")),
        };
        self.reach(height)?;
        self.repeated += size;
        if self.repeated > self.limit { Err(Error::TooLarge) } else { Ok(value) }
    }

    /// A decimal at the deepest level allowed still holds a number, which holds an array.
    fn reach(&mut self, height: usize) -> Result<(), Error> {
        self.deepest = self.deepest.max(self.depth + height);
        if self.deepest > MAX_DEPTH + 3 { Err(Error::TooDeep) } else { Ok(()) }
    }

    fn reserve(&mut self) -> usize {
        self.handles.push(Handle::Unfinished);
        self.handles.len() - 1
    }

    fn handle(&mut self) -> Result<&Handle, Error> {
        let index = self.input.int()?.cast_unsigned().wrapping_sub(code::FIRST_HANDLE);
        self.handles.get(index as usize).ok_or(Error::Malformed("a reference points at nothing"))
    }

    fn class(&mut self, descendants: usize) -> Result<Option<Rc<Class>>, Error> {
        match self.input.byte()? {
            code::NULL => Ok(None),
            code::REFERENCE => match self.handle()? {
                Handle::Class(class) => Ok(Some(class.clone())),
                _ => Err(Error::Malformed("a value stands where a class should")),
            },
            code::CLASS_DESCRIPTION => self.description(descendants).map(Some),
            code::PROXY_DESCRIPTION => Err(Error::UnknownClass("java.lang.reflect.Proxy".to_owned())),
            _ => Err(Error::Malformed("a class has an unknown tag")),
        }
    }

    fn description(&mut self, descendants: usize) -> Result<Rc<Class>, Error> {
        let name = self.input.short_text()?;
        let _version = self.input.long()?;
        let handle = self.reserve();
        let flags = self.input.byte()?;
        let mut fields = Vec::new();
        for _ in 0..self.input.short_length()? {
            let (kind, field) = (self.input.byte()?, self.input.short_text()?);
            if matches!(kind, b'L' | b'[') {
                match self.input.byte()? {
                    tag @ (code::STRING | code::REFERENCE) => self.tagged(tag)?,
                    _ => return Err(Error::Malformed("a field has no type")),
                };
            }
            fields.push((kind, field.into()));
        }
        if self.input.byte()? != code::END_BLOCK || descendants > MAX_ANCESTORS {
            return Err(Error::UnknownClass(name));
        }
        let parent = self.class(descendants + 1)?;
        let ancestors = parent.as_ref().map_or(0, |parent| parent.ancestors + 1);
        if ancestors > MAX_ANCESTORS {
            return Err(Error::UnknownClass(name));
        }
        let class = Rc::new(Class { name, flags, fields, parent, ancestors });
        self.handles[handle] = Handle::Class(class.clone());
        Ok(class)
    }

    fn array(&mut self, class: &Class) -> Result<Value, Error> {
        let length = self.input.length()?;
        match class.name.as_str() {
            "[B" => Ok(Value::Bytes(self.input.take(length)?.into())),
            name if name.starts_with("[L") => {
                let items = (0..length).map(|_| self.value()).collect::<Result<_, _>>()?;
                Ok(Value::List(List::new(ListKind::Array, items)))
            }
            name => Err(Error::UnknownClass(name.to_owned())),
        }
    }

    fn object(&mut self, class: &Class) -> Result<Value, Error> {
        let convert = object::converter(&class.name).ok_or_else(|| Error::UnknownClass(class.name.clone()))?;
        let mut object = Object::default();
        if class.flags & code::EXTERNALIZABLE == 0 {
            self.class_data(class, &mut object)?;
        } else {
            self.custom_data(&mut object)?;
        }
        convert(object)
    }

    fn class_data(&mut self, class: &Class, object: &mut Object) -> Result<(), Error> {
        if let Some(parent) = &class.parent {
            self.class_data(parent, object)?;
        }
        for (kind, name) in &class.fields {
            let field = match kind {
                b'L' | b'[' => Field::Object(self.value()?),
                b'Z' | b'B' => Field::Bits(self.input.byte()?.into()),
                b'S' | b'C' => Field::Bits(i16::from_be_bytes(self.input.array()?).into()),
                b'I' | b'F' => Field::Bits(self.input.int()?.into()),
                b'J' | b'D' => Field::Bits(self.input.long()?),
                _ => return Err(Error::Malformed("a field has an unknown type")),
            };
            object.fields.push((name.clone(), field));
        }
        if class.flags & code::WRITE_METHOD == 0 { Ok(()) } else { self.custom_data(object) }
    }

    /// What a class's own `writeObject` or `writeExternal` added.
    fn custom_data(&mut self, object: &mut Object) -> Result<(), Error> {
        loop {
            let length = match self.input.byte()? {
                code::END_BLOCK => return Ok(()),
                code::BLOCK => self.input.byte()?.into(),
                code::LONG_BLOCK => self.input.length()?,
                tag => {
                    object.items.push(self.tagged(tag)?);
                    continue;
                }
            };
            object.block.extend_from_slice(self.input.take(length)?);
        }
    }
}
