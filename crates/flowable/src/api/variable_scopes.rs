//! Which variables a task or an execution sees as local, and which as global.

use std::collections::BTreeSet;

use flowshift_engine::command::Variables;
use flowshift_engine::state::{Variable, VariableKey};
use flowshift_engine::{Command, Name, Serial, Tree};

use super::render::{Shown, in_hash_order};
use crate::wire::values::Scope;

#[derive(Clone, Copy)]
pub struct Scopes<'a> {
    tree: &'a Tree,
    own: Serial,
    /// Where the global variables begin: a task's execution, or an execution's parent.
    pub outer: Option<Serial>,
}

impl<'a> Scopes<'a> {
    pub fn of(tree: &'a Tree, own: Serial) -> Self {
        let outer = tree.tasks.get(own).map_or_else(|| tree.executions.get(own)?.parent, |task| task.execution);
        Self { tree, own, outer }
    }

    /// The holders of a scope's variables, nearest first.
    fn holders(self, scope: Scope) -> impl Iterator<Item = Serial> + use<'a> {
        let first = if scope == Scope::Local { Some(self.own) } else { self.outer };
        std::iter::successors(first, move |holder| {
            self.tree.executions.get(*holder).filter(|_| scope == Scope::Global)?.parent
        })
    }

    pub fn get(self, scope: Scope, name: &Name) -> Option<&'a Variable> {
        let named = |holder| self.tree.variables.find(VariableKey::Named(holder, name.clone())).next();
        self.holders(scope).find_map(named).map(|(_, variable)| variable)
    }

    /// The variables of some scopes, each shown under the scope that it is paired with. A nearer one hides a further.
    pub fn visible(self, scopes: &[(Scope, Scope)]) -> Vec<Shown<'a>> {
        let mut seen = BTreeSet::new();
        let all = scopes.iter().flat_map(|&(scope, shown_as)| {
            let rows =
                self.holders(scope).flat_map(move |holder| self.tree.variables.find(VariableKey::Holder(holder)));
            rows.map(move |(_, row)| Shown { name: &row.name, value: &row.value, scope: Some(shown_as) })
        });
        in_hash_order(all.filter(|variable| seen.insert(variable.name)))
    }

    fn holder(self, scope: Scope) -> Serial {
        self.holders(scope).next().unwrap_or(self.own)
    }

    pub fn set(self, scope: Scope, variables: Variables) -> Command {
        Command::SetVariables { holder: self.holder(scope), local: scope == Scope::Local, variables }
    }

    pub fn remove(self, scope: Scope, names: Vec<Name>) -> Command {
        Command::RemoveVariables { holder: self.holder(scope), local: scope == Scope::Local, names }
    }
}
