//! Writes rows in the shapes that [`crate::list::shapes`] declares.

use flowshift_engine::value::Value;
use flowshift_engine::{Name, Serial};
use flowshift_runtime::query::{Cell, Column, Entry, Found, Record, View};

use super::Call;
use crate::List;
use crate::list::criteria::Include;
use crate::list::shapes::{self, Content};
use crate::wire::Writer;
use crate::wire::dates::Printed;
use crate::wire::values::{self, Scope};

/// How the rows of one answer are shown.
pub struct Style {
    pub list: List,
    pub include: Include,
    /// Columns that this endpoint leaves null.
    pub omit: &'static [Column],
}

impl Style {
    pub fn of(list: List) -> Self {
        Self { list, include: Include::default(), omit: &[] }
    }
}

/// A variable in an answer.
#[derive(Clone, Copy)]
pub struct Shown<'a> {
    pub name: &'a Name,
    pub value: &'a Value,
    pub scope: Option<Scope>,
}

impl Call<'_> {
    pub fn write_found(&self, out: &mut Writer, found: &Found, style: &Style) {
        match found {
            Found::Stored(loaded, serial) => self.write_row(out, loaded.view(), *serial, style),
            Found::Registered(entry) => out.object(|out| self.write_entry_fields(out, entry, style)),
        }
    }

    pub fn write_entry_fields(&self, out: &mut Writer, entry: &Entry, style: &Style) {
        let registry = self.runtime.registry();
        self.write_fields(out, &|column| entry.cell(column, &registry), None, style);
    }

    pub fn write_row(&self, out: &mut Writer, view: View<'_>, serial: Serial, style: &Style) {
        out.object(|out| self.write_row_fields(out, view, serial, style));
    }

    pub fn write_row_fields(&self, out: &mut Writer, view: View<'_>, serial: Serial, style: &Style) {
        // An instance that ends as it starts is shown in the shape of a running one.
        let list = if style.list == List::Instances { List::HistoricInstances } else { style.list };
        if let Some(record) = view.record(list, serial) {
            self.write_fields(out, &|column| record.cell(column), Some(&record), style);
        }
    }

    fn write_fields<'c>(
        &self,
        out: &mut Writer,
        cell: &dyn Fn(Column) -> Cell<'c>,
        record: Option<&Record<'_>>,
        style: &Style,
    ) {
        let instances = if style.list.is_historic() { List::HistoricInstances } else { List::Instances };
        for field in shapes::of(style.list).iter().filter(|field| field.since <= self.dialect) {
            if matches!(field.content, Content::UnlessNull(column) if cell(column) == Cell::Null) {
                continue;
            }
            let out = out.key(field.name);
            match (field.content, record) {
                (Content::Value(column), _) if style.omit.contains(&column) => out.raw("null"),
                (Content::Value(column) | Content::UnlessNull(column), _) => self.write_cell(out, &cell(column)),
                (Content::Url(list, column), _) => self.write_url(out, list, &cell(column), &[]),
                (Content::SiblingUrl(column), _) => self.write_url(out, style.list, &cell(column), &[]),
                (Content::JobCreated, _) => match cell(Column::Created) {
                    Cell::Time(time) if self.dialect.prints_job_creation_by_default() => {
                        out.quoted(Printed::Jackson(time))
                    }
                    created => self.write_cell(out, &created),
                },
                (Content::InstanceUrl, _) => self.write_url(out, instances, &cell(Column::Instance), &[]),
                (Content::FileUrl(column), _) => match cell(column).as_text() {
                    Some(name) => {
                        self.write_url(out, List::Deployments, &cell(Column::Deployment), &["resources", name])
                    }
                    None => out.raw("null"),
                },
                (Content::Variables, Some(record)) => self.write_included(out, record, style),
                (Content::Variable, Some(record)) => self.write_own_variable(out, record, style.list),
                (Content::Variables | Content::Variable, None) => out.raw("null"),
            }
        }
    }

    pub fn write_cell(&self, out: &mut Writer, cell: &Cell<'_>) {
        match cell {
            Cell::Number(number) => out.number(*number),
            Cell::Time(time) => out.quoted(Printed::field(*time, self.registry.zone(), self.dialect)),
            Cell::Flag(flag) => out.flag(*flag),
            Cell::Null | Cell::Text(_) | Cell::Id(_) => out.optional(cell.as_text()),
        }
    }

    /// The URL of a row, or of something below it; null if there is no id. Flowable encodes none of its parts.
    pub fn write_url(&self, out: &mut Writer, list: List, id: &Cell<'_>, below: &[&str]) {
        match id.as_text() {
            Some(id) => {
                let below = below.iter().flat_map(|segment| ["/", segment]);
                out.joined([&self.request.base_url, shapes::path(list), id].into_iter().chain(below));
            }
            None => out.raw("null"),
        }
    }

    fn write_included(&self, out: &mut Writer, record: &Record<'_>, style: &Style) {
        let Include { instance, task, names } = &style.include;
        let is_task = matches!(style.list, List::Tasks | List::HistoricTasks);
        let of = |holder: Option<Serial>, scope| {
            let rows = holder.into_iter().flat_map(|holder| record.view.variables_of(holder));
            let rows = rows.filter(|row| names.as_ref().is_none_or(|names| names.contains(&*row.name)));
            in_hash_order(rows.map(|row| Shown { name: &row.name, value: &row.value, scope: Some(scope) }))
        };
        let of_instance =
            of(record.instance().filter(|_| *instance), if is_task { Scope::Global } else { Scope::Local });
        let of_task = of(Some(record.serial).filter(|_| *task), Scope::Local);
        out.array(of_instance.into_iter().chain(of_task), |out, variable| {
            self.write_variable(out, variable, Some((style.list, &record.cell(Column::Id))));
        });
    }

    fn write_own_variable(&self, out: &mut Writer, record: &Record<'_>, list: List) {
        let Some((name, value)) = record.variable() else { return out.raw("null") };
        let scope = match record.cell(Column::Local) {
            Cell::Flag(local) => Some(if local { Scope::Local } else { Scope::Global }),
            _ => None,
        };
        self.write_variable(out, Shown { name, value, scope }, Some((list, &record.cell(Column::Id))));
    }

    /// `holder` is the row below which the variable's bytes are served. The external job API has none, and no scopes.
    pub fn write_variable(&self, out: &mut Writer, variable: Shown<'_>, holder: Option<(List, &Cell<'_>)>) {
        let kind = values::type_name(variable.value, self.dialect);
        out.object(|out| {
            out.key("name").text(variable.name);
            kind.inspect(|kind| out.key("type").text(kind));
            out.key("value").value(variable.value, self.dialect);
            let Some((list, id)) = holder else { return };
            if matches!(kind, Some(values::BINARY | values::SERIALIZABLE)) {
                let is_the_row = matches!(list, List::Variables | List::HistoricVariables | List::Details);
                let below: &[&str] = if is_the_row { &["data"] } else { &["variables", variable.name, "data"] };
                self.write_url(out.key("valueUrl"), list, id, below);
            }
            out.key("scope").optional(variable.scope.map(Scope::name));
        });
    }
}

/// The order of a `java.util.HashMap` with these names, which clients may have come to rely on.
pub fn in_hash_order<'a>(variables: impl Iterator<Item = Shown<'a>>) -> Vec<Shown<'a>> {
    let mut variables: Vec<Shown<'_>> = variables.collect();
    let buckets = (variables.len() * 4).div_ceil(3).next_power_of_two().max(16);
    variables.sort_by_cached_key(|variable| {
        let hash =
            variable.name.encode_utf16().fold(0u32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
        (hash ^ hash >> 16) as usize % buckets
    });
    variables
}
