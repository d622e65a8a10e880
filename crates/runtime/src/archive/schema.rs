//! The archive's tables. A tree is kept whole, and each of its rows in a history list is filed beside it with the columns
//! that lists are usually filtered and sorted by.

use flowshift_engine::{RowId, Serial, TreeId};

use super::sql::{Database, Fields, Value};
use crate::Error;
use crate::query::{Cell, Column, List};

/// One row: whose archive this is and how far it has got. Updating it is the archive's lock.
pub const STATE: &str = "flowshift_archive";
/// Each tree's bytes, in parts that `serial` numbers.
pub const TREES: &str = "flowshift_trees";
/// Hashes of what a row has many of: its users, candidates and the values of its variables.
pub const MARKS: &str = "flowshift_marks";
/// How many rows each list has, by tenant and definition.
pub const TALLIES: &str = "flowshift_tallies";

/// Longer text is kept as this many bytes and a hash of it all: it equals only itself, and sorts by its beginning.
pub const KEPT_BYTES: usize = 160;
const HASH_BYTES: usize = 16;

#[derive(Clone, Copy)]
pub struct Field {
    pub column: Column,
    pub name: &'static str,
    pub is_text: bool,
}

const fn text(column: Column, name: &'static str) -> Field {
    Field { column, name, is_text: true }
}

const fn number(column: Column, name: &'static str) -> Field {
    Field { column, name, is_text: false }
}

const ID: Field = text(Column::Id, "id");
const INSTANCE: Field = text(Column::Instance, "instance");
const EXECUTION: Field = text(Column::Execution, "execution");
const PARENT: Field = text(Column::Parent, "parent");
const TASK: Field = text(Column::Task, "task");
const NAME: Field = text(Column::Name, "name");
const ELEMENT: Field = text(Column::Element, "element");
const ASSIGNEE: Field = text(Column::Assignee, "assignee");
const BUSINESS_KEY: Field = text(Column::BusinessKey, "business_key");
const START_USER: Field = text(Column::StartUser, "start_user");
const DELETE_REASON: Field = text(Column::DeleteReason, "delete_reason");
const CREATED: Field = number(Column::Created, "created");
const DURATION: Field = number(Column::Duration, "duration");
const DEFINITION: Field = text(Column::Definition, "definition");
const TENANT: Field = text(Column::Tenant, "tenant");
const ENDED: Field = number(Column::Ended, "ended");

/// Every list has these, since it is tallied by them.
const SHARED: [Field; 3] = [DEFINITION, TENANT, ENDED];

/// The table of a list. Its rows begin with `tree`, `serial` and `home`, the number of the tree's tenant.
pub struct Table {
    pub list: List,
    pub name: &'static str,
    own: &'static [Field],
    /// The columns of each index. Those whose total is tallied lead to a page in its usual orders.
    indexed: &'static [&'static str],
}

pub static TABLES: [Table; 5] = [
    Table {
        list: List::HistoricInstances,
        name: "flowshift_instances",
        own: &[
            ID,
            PARENT,
            NAME,
            BUSINESS_KEY,
            START_USER,
            CREATED,
            DURATION,
            text(Column::BusinessStatus, "business_status"),
            text(Column::State, "state"),
        ],
        indexed: &[
            "id",
            "created",
            "ended",
            "business_key",
            "start_user",
            "definition, id",
            "definition, created",
            "definition, ended",
            "tenant, id",
            "tenant, created",
            "tenant, ended",
        ],
    },
    Table {
        list: List::HistoricTasks,
        name: "flowshift_tasks",
        own: &[
            ID,
            INSTANCE,
            EXECUTION,
            PARENT,
            NAME,
            ELEMENT,
            ASSIGNEE,
            BUSINESS_KEY,
            DELETE_REASON,
            CREATED,
            DURATION,
            text(Column::Owner, "owner"),
            text(Column::Category, "category"),
            number(Column::Priority, "priority"),
            number(Column::Due, "due"),
            number(Column::InstanceEnded, "instance_ended"),
        ],
        indexed: &[
            "id",
            "created",
            "ended",
            "business_key",
            "assignee",
            "element",
            "definition, id",
            "definition, ended",
        ],
    },
    Table {
        list: List::HistoricActivities,
        name: "flowshift_activities",
        own: &[ID, INSTANCE, EXECUTION, NAME, ELEMENT, ASSIGNEE, CREATED, DURATION, text(Column::Type, "kind")],
        indexed: &["created", "element", "definition, created"],
    },
    Table {
        list: List::HistoricVariables,
        name: "flowshift_variables",
        own: &[INSTANCE, TASK, NAME, number(Column::Local, "is_local")],
        indexed: &["name"],
    },
    Table {
        list: List::Details,
        name: "flowshift_details",
        own: &[INSTANCE, NAME, CREATED, number(Column::Revision, "revision"), text(Column::DetailType, "kind")],
        indexed: &["instance"],
    },
];

impl Table {
    pub fn of(list: List) -> Option<&'static Self> {
        TABLES.iter().find(|table| table.list == list)
    }

    pub fn fields(&self) -> impl Iterator<Item = Field> + use<> {
        SHARED.into_iter().chain(self.own.iter().copied())
    }

    pub fn field(&self, column: Column) -> Option<Field> {
        self.fields().find(|field| field.column == column)
    }
}

impl Field {
    pub fn value(self, cell: &Cell<'_>) -> Value {
        if self.is_text { Value::Bytes(cell.as_text().map(kept_text)) } else { Value::Number(cell.as_number()) }
    }

    /// `None` if the text was too long to be kept whole.
    pub fn read(self, row: &dyn Fields, position: usize) -> Result<Option<Cell<'static>>, Error> {
        if !self.is_text {
            return Ok(Some(row.number(position)?.into()));
        }
        Ok(match row.bytes(position)? {
            Some(bytes) if bytes.len() > KEPT_BYTES => None,
            Some(bytes) => String::from_utf8(bytes).ok().map(Cell::from),
            None => Some(Cell::Null),
        })
    }
}

pub fn kept_text(text: &str) -> Vec<u8> {
    let bytes = text.as_bytes();
    if bytes.len() > KEPT_BYTES { [&bytes[..KEPT_BYTES], &hash(&[bytes])].concat() } else { bytes.to_vec() }
}

pub fn hash(parts: &[&[u8]]) -> Vec<u8> {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
    }
    hasher.finalize().as_bytes()[..HASH_BYTES].to_vec()
}

/// Sorts as the id does.
pub fn tree_key(tree: TreeId) -> Vec<u8> {
    tree.row(Serial::ROOT).bits().to_be_bytes().to_vec()
}

/// Reads the first column, `tree`.
pub fn tree_in(row: &dyn Fields) -> Result<TreeId, Error> {
    let key = row.bytes(0)?.and_then(|key| key.try_into().ok());
    let key = key.ok_or_else(|| Error::Archive("the id of a call tree is damaged".into()))?;
    Ok(RowId::from_bits(u128::from_be_bytes(key)).tree)
}

/// Reads the first two columns, `tree` and `serial`.
pub fn row_in(row: &dyn Fields) -> Result<RowId, Error> {
    Ok(tree_in(row)?.row(Serial(row.number(1)?.unwrap_or_default() as u32)))
}

/// Creates whatever is missing.
pub fn statements(database: &Database) -> Vec<String> {
    let (key, bytes) = match database {
        Database::Sqlite(_) => ("BLOB".into(), "BLOB"),
        Database::Postgres(_) => ("BYTEA".into(), "BYTEA"),
        Database::MySql(_) => (format!("VARBINARY({})", KEPT_BYTES + HASH_BYTES), "MEDIUMBLOB"),
    };
    let create = |table: &str, columns: String, primary: &str, indexed: &[&str]| -> Vec<String> {
        let create = format!("CREATE TABLE IF NOT EXISTS {table} ({columns}, PRIMARY KEY ({primary})");
        let indexes = indexed
            .iter()
            .map(|name| (format!("{table}_by_{}", name.replace(", ", "_")), format!("({name}, tree, serial)")));
        if matches!(database, Database::MySql(_)) {
            let indexes: String = indexes.map(|(name, columns)| format!(", INDEX {name} {columns}")).collect();
            return vec![format!("{create}{indexes}) ENGINE = InnoDB")];
        }
        let indexes = indexes.map(|(name, columns)| format!("CREATE INDEX IF NOT EXISTS {name} ON {table} {columns}"));
        [create + ")"].into_iter().chain(indexes).collect()
    };
    let (row, place) = (format!("tree {key} NOT NULL, serial BIGINT NOT NULL"), "tree, serial");
    let lists = TABLES.iter().flat_map(|table| {
        let column = |field: Field| format!(", {} {}", field.name, if field.is_text { key.as_str() } else { "BIGINT" });
        let columns = format!("{row}, home BIGINT{}", table.fields().map(column).collect::<String>());
        create(table.name, columns, place, table.indexed)
    });
    let tally = format!("home BIGINT, definition {key}, tenant {key}, total BIGINT, finished BIGINT");
    let others = [
        create(TREES, format!("{row}, ended BIGINT, batch BIGINT, body {bytes}"), place, &["ended", "batch"]),
        create(MARKS, format!("{row}, mark {key} NOT NULL"), "tree, serial, mark", &["mark"]),
        create(TALLIES, format!("id {key} NOT NULL, of_table {key}, {tally}"), "id", &[]),
        create(STATE, format!("format BIGINT NOT NULL, id {key}, copied BIGINT, settled BIGINT"), "format", &[]),
    ];
    lists.chain(others.into_iter().flatten()).collect()
}
