//! Tells beans from variables, where the text of one expression does not.
//!
//! Flowable looks a name up among the variables, and then among the application's beans. Clients can send any variable,
//! so only the operator's list of beans settles every name. Without that list, each doubt is a warning.

use std::collections::BTreeSet;

use super::{Binding, Code, Compiler, Definition, NodeKind, Place};
use crate::expr::{Inspection, NameUse};
use crate::script::FreeName;

/// The names that a process's expressions and scripts use.
#[derive(Default)]
pub struct Names {
    uses: Vec<Use>,
    /// Those that the model itself treats as variables.
    pub variables: BTreeSet<String>,
}

struct Use {
    name: String,
    member: Member,
    line: u32,
    element: Option<String>,
}

enum Member {
    None,
    /// What would have to be bound.
    Method(String),
    /// A computed one, or one in JavaScript.
    Unbindable,
}

impl Names {
    pub fn note_expression(&mut self, place: Place<'_>, inspection: &Inspection) {
        for (name, name_use) in &inspection.names {
            match name_use {
                NameUse::Value => self.note(place, name, Member::None),
                NameUse::Member(method) => {
                    self.note(place, name, method.clone().map_or(Member::Unbindable, Member::Method));
                }
                NameUse::Variable => drop(self.variables.insert(name.clone())),
            }
        }
    }

    pub fn note_script(&mut self, place: Place<'_>, names: &[FreeName<'_>]) {
        for FreeName { name, has_member } in names {
            self.note(place, name, if *has_member { Member::Unbindable } else { Member::None });
        }
    }

    fn note(&mut self, place: Place<'_>, name: &str, member: Member) {
        self.uses.push(Use { name: name.into(), member, line: place.line, element: place.element.map(String::from) });
    }
}

/// Gives the names that are beans. Each of their members needs a binding, wherever it is used.
pub fn resolve(definition: &Definition, compiler: &mut Compiler<'_>) -> BTreeSet<String> {
    let Names { uses, mut variables } = std::mem::take(&mut compiler.names);
    variables.extend(response_variables(definition));
    let called = compiler.needs.bindings.iter().filter_map(|binding| match binding {
        Binding::Method { bean, .. } => Some(bean.clone()),
        Binding::Handler(_) => None,
    });
    let (mut beans, mut doubted): (BTreeSet<_>, BTreeSet<_>) = (called.collect(), BTreeSet::new());
    for Use { name, member, line, element } in &uses {
        let (place, listed) = (Place { line: *line, element: element.as_deref() }, compiler.bound.has_bean(name));
        let is_bean = listed == Some(true) || beans.contains(name) || compiler.bound.binds_methods_of(name);
        match member {
            Member::Method(method) if is_bean => {
                beans.insert(name.clone());
                compiler.need(place, Binding::Method { bean: name.clone(), method: method.clone() });
            }
            // A variable hides a bean of its name.
            _ if variables.contains(name) => {}
            Member::None if listed != Some(true) => {}
            _ if is_bean => {
                let message = format!("the bean {name} is supported only in an expression, before a named member");
                compiler.findings.add(Code::UnsupportedExpression, place, message);
            }
            _ if listed.is_none() && doubted.insert(name) => {
                let message = format!(
                    "{name} is taken for a variable, which the model never sets: if it is a bean, list it under `beans` \
                     in the bindings file"
                );
                compiler.findings.add(Code::BeanOrVariable, place, message);
            }
            _ => {}
        }
    }
    beans
}

fn response_variables(definition: &Definition) -> impl Iterator<Item = String> {
    definition.nodes().filter_map(|(_, node)| {
        let NodeKind::HttpTask(task) = &node.kind else { return None };
        let field = |name| task.field(name).map(|value| value.source());
        let by_prefix = || format!("{}ResponseBody", field("resultVariablePrefix").unwrap_or(&node.id));
        Some(field("responseVariableName").map_or_else(by_prefix, String::from))
    })
}
