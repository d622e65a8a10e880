//! What `check` can tell from an expression's text.

use super::ast::{Binary, Node, Step, Unary};
use super::entity::{AS_A_VALUE, Member};
use super::functions::{DATE_FORMAT, Function};
use super::property::accessor;
use super::{Holder, methods};
use crate::value::{Decimal, JavaDouble, Value};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inspection {
    /// Each bean and method that needs a binding.
    pub beans: Vec<(String, String)>,
    /// What the engine cannot do, such as `the method matches`. Any of these keeps a definition on Flowable.
    pub unsupported: Vec<String>,
    /// Each variable that is compared with a fractional literal that no double holds exactly, and that literal.
    /// If the variable is a decimal, `100.10` then differs from `100.10`.
    pub fraction_comparisons: Vec<(String, String)>,
    /// The names that are taken for variables.
    pub names: Vec<(String, NameUse)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NameUse {
    Value,
    /// Before a member, with the method that this would be on a bean.
    Member(Option<String>),
    /// Where only a variable can be meant.
    Variable,
}

/// A bean and a variable look alike in `a.b` and `a.get(b)`. These endings mark a name as a bean's.
const BEAN_ENDINGS: [&str; 17] = [
    "Bean",
    "Component",
    "Configuration",
    "Dao",
    "Delegate",
    "Facade",
    "Factory",
    "Handler",
    "Helper",
    "Impl",
    "Mapper",
    "Properties",
    "Repository",
    "Resolver",
    "Service",
    "Util",
    "Utils",
];

/// Getters of Java's own classes whose results are not values here, and that are unlikely as keys of a map.
const JAVA_PROPERTIES: [&str; 2] = ["class", "dayOfWeek"];

pub(super) fn inspect(root: &Node, on_task: bool) -> Inspection {
    let mut inspector = Inspector { found: Inspection::default(), on_task };
    inspector.value(root);
    inspector.found
}

pub(crate) fn is_named_as_bean(name: &str) -> bool {
    name == "bean" || BEAN_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// The method to bind, if `name` followed by `step` is taken for a use of a bean.
pub(super) fn bean_method(name: &str, step: &Step) -> Option<String> {
    let is_execution = |node: &Node| matches!(node, Node::Identifier(name) if &**name == "execution");
    let is_call_to_bean = |method: &str, arguments: &[Node]| {
        arguments.iter().any(is_execution) || !methods::is_implemented(method, arguments.len())
    };
    method_of(step).filter(|method| {
        is_named_as_bean(name) || step.arguments.as_deref().is_some_and(|arguments| is_call_to_bean(method, arguments))
    })
}

/// The method that a step calls on a bean: `getLimit` for `.limit`.
pub(super) fn method_of(step: &Step) -> Option<String> {
    let member = step.name()?;
    if step.arguments.is_some() { Some(member.to_owned()) } else { accessor("get", member) }
}

struct Inspector {
    found: Inspection,
    on_task: bool,
}

impl Inspector {
    fn value(&mut self, node: &Node) {
        if self.operand(node).is_some() {
            self.unsupported(AS_A_VALUE.to_owned());
        }
    }

    fn values<'n>(&mut self, nodes: impl IntoIterator<Item = &'n Node>) {
        nodes.into_iter().for_each(|node| self.value(node));
    }

    /// Gives the entity that the node stands for, if it is one.
    fn operand(&mut self, node: &Node) -> Option<Holder> {
        match node {
            Node::Text(_) | Node::Literal(_) | Node::Unparsable(_) => {}
            Node::Identifier(name) => return self.identifier(name, NameUse::Value),
            Node::Nested(inner) => return self.operand(inner),
            Node::Path(root, steps) => return self.path(root, steps),
            Node::Composite(parts) => self.values(parts),
            Node::Unary(_, inner) => self.value(inner),
            Node::Choice(nodes) => self.values(&**nodes),
            Node::Binary(first, rest) => {
                if let Some((Binary::Equal | Binary::NotEqual | Binary::Order(_), second)) = rest.first() {
                    self.comparison(first, second);
                    self.comparison(second, first);
                }
                self.value(first);
                self.values(rest.iter().map(|(_, node)| node));
            }
            Node::Function(name, arguments) => self.function(name, arguments),
        }
        None
    }

    fn entity(&self, name: &str) -> Option<Holder> {
        match name {
            "task" | "variableContainer" if self.on_task => Some(Holder::Task),
            "execution" | "variableContainer" => Some(Holder::Execution),
            _ => None,
        }
    }

    fn identifier(&mut self, name: &str, name_use: NameUse) -> Option<Holder> {
        let entity = self.entity(name);
        if entity.is_none() && !["authenticatedUserId", "currentTenantId"].contains(&name) {
            self.found.names.push((name.to_owned(), name_use));
        }
        entity
    }

    fn path(&mut self, root: &Node, mut steps: &[Step]) -> Option<Holder> {
        let mut entity = match (root, steps) {
            (Node::Identifier(bean), [first, rest @ ..])
                if self.entity(bean).is_none()
                    && let Some(method) = bean_method(bean, first) =>
            {
                for argument in first.arguments.iter().flatten() {
                    if self.operand(argument) == Some(Holder::Instance) {
                        self.unsupported(AS_A_VALUE.to_owned());
                    }
                }
                push_new(&mut self.found.beans, (bean.to_string(), method));
                steps = rest;
                None
            }
            (Node::Identifier(name), [first, ..]) => self.identifier(name, NameUse::Member(method_of(first))),
            _ => self.operand(root),
        };
        for step in steps {
            self.value(&step.key);
            self.values(step.arguments.iter().flatten());
            match entity {
                Some(holder) => entity = self.entity_member(holder, step),
                None => self.member(step),
            }
        }
        entity
    }

    fn entity_member(&mut self, holder: Holder, step: &Step) -> Option<Holder> {
        let name = step.name().unwrap_or("[…]");
        let member = match &step.arguments {
            Some(arguments) => Member::find(holder, name, arguments.len()),
            None => accessor("get", name).and_then(|getter| Member::find(holder, &getter, 0)),
        };
        match member {
            Some(Member::Related(other)) => return Some(other),
            Some(Member::SetVariable(_))
                if let Some([Node::Literal(Value::String(variable)), ..]) = step.arguments.as_deref() =>
            {
                self.found.names.push((variable.to_string(), NameUse::Variable));
            }
            Some(_) => {}
            None => self.unsupported(format!("{}.{name}", if holder == Holder::Task { "task" } else { "execution" })),
        }
        None
    }

    fn member(&mut self, step: &Step) {
        match (step.name(), step.arguments.as_deref()) {
            (Some(name), None) if JAVA_PROPERTIES.contains(&name) => self.unsupported(format!("the property {name}")),
            (None, Some(_)) => self.unsupported("a computed method name".to_owned()),
            (Some(name), Some(arguments)) if !methods::is_implemented(name, arguments.len()) => {
                self.unsupported(format!("the method {name}"));
            }
            (Some("split"), Some([pattern])) if !is_plain_pattern(pattern) => {
                self.unsupported("split with a regular expression".to_owned());
            }
            _ => {}
        }
    }

    fn function(&mut self, name: &str, arguments: &[Node]) {
        match (Function::find(name, arguments.len()), arguments) {
            (Some(_), [Node::Identifier(variable), rest @ ..]) => {
                self.found.names.push((variable.to_string(), NameUse::Variable));
                return self.values(rest);
            }
            (Some(_), _) => {}
            (None, [_]) if name == DATE_FORMAT => {}
            (None, _) => self.unsupported(format!("the function {name}")),
        }
        self.values(arguments);
    }

    fn comparison(&mut self, variable: &Node, literal: &Node) {
        let literal = if let Node::Unary(Unary::Negate, inner) = literal { inner } else { literal };
        if let (Node::Identifier(name), Node::Literal(Value::Double(number))) = (variable, literal)
            && let text = JavaDouble(*number).to_string()
            && let (Ok(written), Ok(held)) = (text.parse::<Decimal>(), Decimal::from_f64_exact(*number))
            && written.compare(&held).is_ne()
        {
            push_new(&mut self.found.fraction_comparisons, (name.to_string(), text));
        }
    }

    fn unsupported(&mut self, what: String) {
        push_new(&mut self.found.unsupported, what);
    }
}

fn is_plain_pattern(node: &Node) -> bool {
    matches!(node, Node::Literal(Value::String(pattern)) if methods::literal_separator(pattern).is_some())
}

fn push_new<T: PartialEq>(items: &mut Vec<T>, item: T) {
    if !items.contains(&item) {
        items.push(item);
    }
}
