//! Which tables and columns the source has, and the statements that follow from them.

use std::collections::HashMap;

use super::Error;
use super::cells::{Column, Row};
use super::database::Database;

/// The releases whose tables are understood, by the start of their `schema.version`.
const KNOWN_VERSIONS: [&str; 5] = ["6.8.", "7.0.", "7.1.", "7.2.", "8.0."];

macro_rules! tables {
    ($($variant:ident = $name:literal,)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub enum Table {
            $($variant,)*
        }

        impl Table {
            const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

tables! {
    Properties = "ACT_GE_PROPERTY",
    ByteArrays = "ACT_GE_BYTEARRAY",
    Definitions = "ACT_RE_PROCDEF",
    Overrides = "ACT_PROCDEF_INFO",
    Executions = "ACT_RU_EXECUTION",
    Activities = "ACT_RU_ACTINST",
    Tasks = "ACT_RU_TASK",
    Variables = "ACT_RU_VARIABLE",
    Links = "ACT_RU_IDENTITYLINK",
    Subscriptions = "ACT_RU_EVENT_SUBSCR",
    Jobs = "ACT_RU_JOB",
    TimerJobs = "ACT_RU_TIMER_JOB",
    SuspendedJobs = "ACT_RU_SUSPENDED_JOB",
    DeadLetterJobs = "ACT_RU_DEADLETTER_JOB",
    ExternalJobs = "ACT_RU_EXTERNAL_JOB",
    PastInstances = "ACT_HI_PROCINST",
    PastActivities = "ACT_HI_ACTINST",
    PastTasks = "ACT_HI_TASKINST",
    PastVariables = "ACT_HI_VARINST",
    PastLinks = "ACT_HI_IDENTITYLINK",
    Details = "ACT_HI_DETAIL",
    Comments = "ACT_HI_COMMENT",
    Attachments = "ACT_HI_ATTACHMENT",
}

pub struct Schema {
    prefix: String,
    columns: HashMap<Table, Vec<String>>,
}

impl Schema {
    /// `prefix` is Flowable's `databaseTablePrefix`, which may name a schema, as in `flowable.`.
    pub async fn probe(database: &Database, prefix: &str) -> Result<Self, Error> {
        if !prefix.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '$')) {
            return Err(Error::Prefix(prefix.to_owned()));
        }
        let mut schema = Self { prefix: prefix.to_owned(), columns: HashMap::new() };
        schema.add(database, &[Table::Properties]).await?;
        Ok(schema)
    }

    /// Accepts a `schema.version`, and learns the columns that it has.
    pub async fn complete(&mut self, database: &Database, version: &str) -> Result<(), Error> {
        if !KNOWN_VERSIONS.iter().any(|known| version.starts_with(known)) {
            return Err(Error::Version(version.to_owned()));
        }
        self.add(database, Table::ALL).await
    }

    async fn add(&mut self, database: &Database, tables: &[Table]) -> Result<(), Error> {
        for &table in tables {
            let name = self.qualified(table);
            let columns = database.columns(format!("SELECT * FROM {name}")).await;
            self.columns.insert(table, columns.map_err(|cause| Error::Table { name, cause })?);
        }
        Ok(())
    }

    /// Upper case and unquoted: PostgreSQL folds it, and MySQL on Linux needs it so.
    pub fn qualified(&self, table: Table) -> String {
        format!("{}{}", self.prefix, table.name())
    }

    /// A statement, and from the lowest bit up whether it selects each of the row's columns.
    pub fn select<R: Row>(&self, table: Table, condition: &str) -> (String, u64) {
        let columns: Vec<_> = R::COLUMNS.iter().map(|column| self.expression(table, column)).collect();
        let selected = columns.iter().rev().fold(0, |bits, column| bits << 1 | u64::from(column.is_some()));
        let columns: Vec<_> = columns.into_iter().flatten().collect();
        (format!("SELECT {} FROM {} t WHERE {condition}", columns.join(", "), self.qualified(table)), selected)
    }

    fn expression(&self, table: Table, column: &Column) -> Option<String> {
        let present = self.columns.get(&table)?;
        let name = column.names.iter().find(|name| present.iter().any(|found| found == *name))?;
        if !column.indirect {
            return Some((*name).to_owned());
        }
        let arrays = self.qualified(Table::ByteArrays);
        Some(format!("CASE WHEN {name} IS NOT NULL THEN (SELECT BYTES_ FROM {arrays} b WHERE b.ID_ = t.{name}) END"))
    }
}
