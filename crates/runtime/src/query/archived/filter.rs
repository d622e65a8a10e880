//! Hands a query's conditions to SQL, as far as SQL means exactly the same by them. The rest only narrow the search.

use flowshift_engine::state::Party;

use crate::archive::Mark;
use crate::archive::schema::{Field, KEPT_BYTES, MARKS, Table, kept_text};
use crate::archive::sql::Sql;
use crate::query::record::of_definition;
use crate::query::{Cell, Column, Comparison, Condition, List, Test, VariableScope, VariableTest};
use crate::registry::{DefinitionRecord, Registry};

/// Well within what each database binds to one statement.
const MOST_VALUES: usize = 20_000;

pub struct Filter<'a> {
    table: &'static Table,
    /// Conditions, each after an `AND`, that every match meets.
    pub clause: Sql,
    /// What is left to test on the columns of the rows that meet them.
    pub tests: Vec<(Field, &'a Test)>,
    /// Whether some condition can only be tested on a row's tree.
    pub needs_trees: bool,
    /// If the tallies hold the total: the part of the clause that selects them, and what to add up.
    pub tally: Option<(Sql, &'static str)>,
}

impl<'a> Filter<'a> {
    /// `own_rows` is the clause that the others are added to.
    pub fn new(table: &'static Table, own_rows: Sql, conditions: &'a [Condition], registry: &Registry) -> Self {
        let tally = Some((own_rows.clone(), "total"));
        let mut filter = Self { table, clause: own_rows, tests: Vec::new(), needs_trees: false, tally };
        for condition in conditions {
            match condition {
                Condition::Column(column, test) => filter.add_test(*column, test, registry),
                // Only instances and tasks are marked with their users.
                Condition::Involved(user) if matches!(table.list, List::HistoricInstances | List::HistoricTasks) => {
                    filter.require(marked("(tree, serial)", "tree, serial", [Mark::User(user)]));
                }
                _ => filter.narrow(around(condition)),
            }
        }
        filter
    }

    fn add_test(&mut self, column: Column, test: &'a Test, registry: &Registry) {
        if let Some(field) = self.table.field(column) {
            return match exactly(field, test).filter(|sql| self.has_room(sql)) {
                Some(sql) => self.require_of(column, test, sql),
                None => {
                    beginning(field, test).into_iter().for_each(|sql| self.require(sql));
                    self.tests.push((field, test));
                    self.tally = None;
                }
            };
        }
        let exact = match column {
            Column::Foreign => Some(Sql::new(if test.passes(&Cell::Null) { "1 = 1" } else { "1 = 0" })),
            _ => by_definition(column, test, registry),
        };
        match exact.filter(|sql| self.has_room(sql)) {
            Some(sql) => self.require_of(Column::Definition, test, sql),
            None => self.narrow(None),
        }
    }

    fn has_room(&self, sql: &Sql) -> bool {
        self.clause.values.len() + sql.values.len() <= MOST_VALUES
    }

    /// Adds what is exactly a test of one column.
    fn require_of(&mut self, column: Column, test: &Test, sql: Sql) {
        let tally = match (self.tally.take(), column, test) {
            (Some((of, sum)), Column::Definition | Column::Tenant, _) => Some((of.then(" AND ").join(&sql), sum)),
            (Some((of, "total")), Column::Ended, Test::Null(true)) => Some((of, "total - finished")),
            (Some((of, "total")), Column::Ended, Test::Null(false)) => Some((of, "finished")),
            _ => None,
        };
        self.require(sql);
        self.tally = tally;
    }

    fn require(&mut self, sql: Sql) {
        self.clause = std::mem::take(&mut self.clause).then(" AND ").join(&sql);
        self.tally = None;
    }

    fn narrow(&mut self, sql: Option<Sql>) {
        if let Some(sql) = sql.filter(|sql| self.has_room(sql)) {
            self.require(sql);
        }
        (self.needs_trees, self.tally) = (true, None);
    }
}

fn exactly(field: Field, test: &Test) -> Option<Sql> {
    let name = field.name;
    Some(match test {
        Test::Null(true) => Sql::new(format!("{name} IS NULL")),
        // Most rows pass these two, so they are spelled to keep SQLite from preferring their index to that of the order.
        Test::Null(false) => Sql::new(format!("NOT ({name} IS NULL)")),
        Test::Blank if field.is_text => Sql::new(format!("COALESCE(LENGTH({name}), 0) = 0")),
        Test::Compare(how, wanted) if !field.is_text => {
            let operator = match how {
                Comparison::Equal => "=",
                Comparison::NotEqual => "<>",
                Comparison::Less => "<",
                Comparison::AtMost => "<=",
                Comparison::Greater => ">",
                Comparison::AtLeast => ">=",
            };
            Sql::new(format!("{name} {operator} ")).value(field.value(wanted))
        }
        _ if field.is_text => one_of(name, test.listed()?),
        _ => return None,
    })
}

fn one_of(name: &str, texts: Vec<&str>) -> Sql {
    match texts[..] {
        [] => Sql::new("1 = 0"),
        _ => Sql::new(format!("{name} IN ")).list(texts.into_iter().map(kept_text)),
    }
}

/// The range of the texts that begin as a pattern does.
fn beginning(field: Field, test: &Test) -> Option<Sql> {
    let Test::Like(pattern) = test else { return None };
    let mut from = pattern.beginning().into_bytes();
    from.truncate(KEPT_BYTES - 1);
    // UTF-8 never holds this byte.
    let to = [&from[..], &[0xff]].concat();
    let range = Sql::new(format!("{} >= ", field.name)).value(from.clone()).then(&format!(" AND {} < ", field.name));
    (field.is_text && !from.is_empty()).then(|| range.value(to))
}

/// A definition's key, name, version and so on are settled in the registry. They are null where it has no definition.
fn by_definition(column: Column, test: &Test, registry: &Registry) -> Option<Sql> {
    of_definition(&DefinitionRecord::default(), column).filter(|_| !test.passes(&Cell::Null))?;
    let passing = registry.definitions().filter(|it| test.passes(&of_definition(it, column).unwrap_or_default()));
    Some(one_of("definition", passing.map(|definition| &*definition.id).collect()))
}

/// Selects at least the trees that have a row which meets the condition.
fn around(condition: &Condition) -> Option<Sql> {
    let in_tree = |marks: Vec<Mark<'_>>| marked("tree", "tree", marks);
    match condition {
        Condition::ActiveAt(_) => Some(in_tree(vec![Mark::Active])),
        Condition::Candidate(candidacy) => {
            let parties = candidacy.parties.iter().map(|party| match party {
                Party::User(user) => Some(Mark::User(user)),
                Party::Group(group) => Some(Mark::Group(group)),
                Party::Nobody => None,
            });
            let assignee = candidacy.or_assigned_to.as_deref().map(|user| Some(Mark::User(user)));
            parties.chain(assignee).collect::<Option<Vec<_>>>().filter(|marks| !marks.is_empty()).map(in_tree)
        }
        Condition::Variable(_, test) if let Some((name, value)) = test.name().zip(test.only_value()) => {
            Some(in_tree(vec![Mark::Value(name, &value)]))
        }
        Condition::Variable(scope, test) => having_variable(*scope, test),
        _ => None,
    }
}

fn having_variable(scope: VariableScope, test: &VariableTest) -> Option<Sql> {
    let named = one_of("name", vec![test.name()?]);
    let select = format!("tree IN (SELECT tree FROM {} WHERE ", Table::of(List::HistoricVariables)?.name);
    Some(if scope == VariableScope::Itself { named } else { Sql::new(select).join(&named).then(")") })
}

fn marked<'m>(outer: &str, inner: &str, marks: impl IntoIterator<Item = Mark<'m>>) -> Sql {
    let select = Sql::new(format!("{outer} IN (SELECT {inner} FROM {MARKS} WHERE mark IN "));
    select.list(marks.into_iter().map(|mark| mark.key())).then(")")
}
