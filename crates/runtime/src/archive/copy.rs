//! A finished tree as the archive holds it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};

use flowshift_engine::state::{Party, Past};
use flowshift_engine::time::Timestamp;
use flowshift_engine::{Serial, TreeId};

use super::body;
use super::schema::{MARKS, TABLES, TREES, hash, tree_in, tree_key};
use super::sql::{Fields, Sql, Value};
use crate::query::{Column, List, Loaded, View, stored_value};
use crate::registry::Registry;
use crate::{Error, Snapshot};

/// Far below the packet that a stock MySQL takes.
const PART_BYTES: usize = 512 << 10;

/// A tree with its whole past.
#[derive(Clone)]
pub struct Copy {
    pub snapshot: Arc<Snapshot>,
    pub journal: Vec<Past>,
}

/// The rows to insert, by table.
pub type Filed = BTreeMap<&'static str, Vec<Vec<Value>>>;

/// Something that a row has, which a filter can ask for.
pub enum Mark<'a> {
    /// As `Condition::Involved` means it.
    User(&'a str),
    /// A group with a link to it.
    Group(&'a str),
    /// A variable's name, with its value as filters compare it.
    Value(&'a str, &'a str),
    /// An activity has not ended.
    Active,
}

impl Mark<'_> {
    pub fn key(&self) -> Vec<u8> {
        match self {
            Self::User(user) => hash(&[b"user", user.as_bytes()]),
            Self::Group(group) => hash(&[b"group", group.as_bytes()]),
            Self::Value(name, value) => hash(&[b"value", name.as_bytes(), value.as_bytes()]),
            Self::Active => hash(&[b"active"]),
        }
    }
}

impl Copy {
    /// Whether Redis has no history of the tree: nothing at all, or only who owns it.
    pub fn is_hollow(&self) -> bool {
        self.snapshot.is_finished() && self.journal.is_empty()
    }

    /// When the last of its instances and tasks ended.
    pub fn ended(&self) -> Option<Timestamp> {
        let endings = self.journal.iter().filter_map(|past| match past {
            Past::Instance { ending, .. } | Past::Task { ending, .. } => Some(ending.at),
            _ => None,
        });
        endings.max()
    }

    pub fn loaded(self, registry: Arc<Registry>) -> Arc<Loaded> {
        Arc::new(Loaded::new(self.snapshot, self.journal, registry))
    }

    /// Adds its rows. `batch` numbers the move that brings it.
    pub(super) fn file(&self, batch: i64, filed: &mut Filed) {
        // Every row is filed whatever the history level is today, and no stored column comes from the registry.
        static KEEPS_ALL: LazyLock<Arc<Registry>> = LazyLock::new(Arc::default);
        let id = self.snapshot.id();
        let mut add = |table, serial: i64, rest: Vec<Value>| {
            filed
                .entry(table)
                .or_default()
                .push([tree_key(id).into(), serial.into()].into_iter().chain(rest).collect());
        };
        let ended = self.ended().map(Timestamp::millis);
        for (number, part) in (0..).zip(body::encode(self).chunks(PART_BYTES)) {
            add(TREES, number, vec![Value::Number(ended), batch.into(), part.to_vec().into()]);
        }
        let loaded = self.clone().loaded(KEEPS_ALL.clone());
        for table in &TABLES {
            for record in loaded.view().records(table.list) {
                let cells = table.fields().map(|field| field.value(&record.cell(field.column)));
                add(
                    table.name,
                    record.serial.0.into(),
                    [i64::from(id.tenant).into()].into_iter().chain(cells).collect(),
                );
            }
        }
        for (serial, mark) in marks(loaded.view()) {
            add(MARKS, serial.0.into(), vec![mark.into()]);
        }
    }
}

fn marks(view: View<'_>) -> BTreeSet<(Serial, Vec<u8>)> {
    let mut marks = BTreeSet::new();
    let mut mark = |serial, mark: Mark<'_>| _ = marks.insert((serial, mark.key()));
    for record in view.records(List::HistoricInstances).chain(view.records(List::HistoricTasks)) {
        for cell in [Column::Assignee, Column::Owner].map(|column| record.cell(column)) {
            cell.as_text().inspect(|user| mark(record.serial, Mark::User(user)));
        }
        for (_, link) in view.links_of(record.serial) {
            match &link.party {
                Party::User(user) => mark(record.serial, Mark::User(user)),
                Party::Group(group) => mark(record.serial, Mark::Group(group)),
                Party::Nobody => {}
            }
        }
    }
    for (name, value) in view.records(List::HistoricVariables).filter_map(|record| record.variable()) {
        stored_value(value).inspect(|value| mark(Serial::ROOT, Mark::Value(name, value)));
    }
    if !view.tree.activities.is_empty() {
        mark(Serial::ROOT, Mark::Active);
    }
    marks
}

/// Selects parts for [`part_in`]. The condition follows.
pub(super) fn parts_where() -> Sql {
    Sql::new(format!("SELECT tree, serial, body FROM {TREES} WHERE "))
}

pub(super) fn parts_of(trees: &[TreeId]) -> Sql {
    parts_where().then("tree IN ").list(trees.iter().copied().map(tree_key))
}

pub(super) type Part = (TreeId, Option<i64>, Vec<u8>);

pub(super) fn part_in(row: &dyn Fields) -> Result<Part, Error> {
    Ok((tree_in(row)?, row.number(1)?, row.bytes(2)?.unwrap_or_default()))
}

/// The trees that some parts make up, by id.
pub(super) fn assemble(mut parts: Vec<Part>) -> Result<Vec<Copy>, Error> {
    parts.sort_by_key(|(tree, number, _)| (*tree, *number));
    let copies = parts.chunk_by(|a, b| a.0 == b.0).map(|parts| {
        let (tree, bytes) = (parts[0].0, parts.iter().map(|(.., part)| &part[..]).collect::<Vec<_>>().concat());
        body::decode(tree, &bytes).map_err(|_| Error::Archive(format!("its copy of {tree} is damaged")))
    });
    copies.collect()
}
