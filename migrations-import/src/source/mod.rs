//! Flowable's database. Every statement is a `SELECT` in a read-only transaction.

mod batch;
mod cells;
mod database;
pub mod rows;
mod schema;
mod tree;

use std::sync::{Mutex, PoisonError};

use futures_util::{Stream, stream};
use sqlx::{AssertSqlSafe, SqlSafeStr, SqlStr};

pub use self::cells::{ByteArray, Row, WallTime};
use self::database::{Database, Parameter, Product, Snapshot};
use self::schema::Schema;
pub use self::schema::Table;
pub use self::tree::{Root, TreeRows};

/// Rows in one page of a table scan.
const PAGE: usize = 2000;
/// Flowable has no index for these look-ups, so without one each batch scans the table while clients wait.
const UNINDEXED: [(Table, &str); 6] = [
    (Table::Comments, "TASK_ID_"),
    (Table::Comments, "PROC_INST_ID_"),
    (Table::Attachments, "TASK_ID_"),
    (Table::Attachments, "PROC_INST_ID_"),
    (Table::ExternalJobs, "PROCESS_INSTANCE_ID_"),
    (Table::PastTasks, "PARENT_TASK_ID_"),
];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the database address is not a URL such as postgres://user:password@host/flowable: {0}")]
    Address(url::ParseError),
    #[error("the database address must begin with postgres://, mysql:// or mariadb://, not {0}:")]
    Scheme(String),
    #[error("cannot connect to the database: {0}")]
    Connect(sqlx::Error),
    #[error("the table prefix {0:?} may hold only letters, digits, '_', '$' and '.'")]
    Prefix(String),
    #[error("cannot read {name}; check the database, the account's rights and --table-prefix: {cause}")]
    Table { name: String, cause: sqlx::Error },
    #[error("the database has Flowable schema version {0}; the versions that can be read are 6.8 to 8.0")]
    Version(String),
    #[error("cannot begin a transaction: {0}")]
    Begin(sqlx::Error),
}

pub struct Source {
    database: Database,
    schema: Schema,
    version: String,
    /// Every statement so far, in order of first use.
    statements: Mutex<Vec<SqlStr>>,
}

impl Source {
    pub async fn connect(address: &str, table_prefix: &str) -> Result<Self, Error> {
        let database = Database::connect(address).await?;
        let schema = Schema::probe(&database, table_prefix).await?;
        let mut source = Self { database, schema, version: String::new(), statements: Mutex::default() };

        let found: Vec<rows::Property> =
            source.reader().await?.by(Table::Properties, "NAME_", &["schema.version"]).await?;
        source.version = found.into_iter().find_map(|row| row.value).as_deref().unwrap_or("(none)").to_owned();
        source.schema.complete(&source.database, &source.version).await?;
        Ok(source)
    }

    /// Flowable's `schema.version`.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// The statements that were run, or would have been had there been rows to ask for.
    pub fn statements(&self) -> Vec<String> {
        let product = self.database.product();
        let statements = self.statements.lock().unwrap_or_else(PoisonError::into_inner);
        let session = [product.prepare_session(), product.begin_snapshot()];
        session.into_iter().chain(statements.iter().map(SqlStr::as_str)).map(str::to_owned).collect()
    }

    pub fn suggested_indexes(&self) -> Vec<String> {
        let index = |(table, column): (Table, &str)| {
            format!("CREATE INDEX IMPORT_{}_{column} ON {} ({column})", table.name(), self.schema.qualified(table))
        };
        UNINDEXED.map(index).into()
    }

    pub async fn by_ids<R: Row>(&self, table: Table, ids: &[impl AsRef<str>]) -> Result<Vec<R>, Error> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        self.reader().await?.by(table, "ID_", &batch::keys(ids)).await
    }

    /// Every row that meets a condition, which few do.
    pub async fn all<R: Row>(&self, table: Table, condition: &str) -> Result<Vec<R>, Error> {
        self.reader().await?.fetch(table, condition, Parameter::None).await
    }

    /// A whole table, page by page in the order of its ids, with no transaction left open in between.
    pub fn scan<R: Row>(&self, table: Table, id: fn(&R) -> &str) -> impl Stream<Item = Result<Vec<R>, Error>> {
        let marker = if self.database.product() == Product::Postgres { "$1" } else { "?" };
        stream::try_unfold(Some(String::new()), move |after| async move {
            let Some(after) = after else { return Ok(None) };
            let condition = format!("ID_ > {marker} ORDER BY ID_ LIMIT {PAGE}");
            let page: Vec<R> = self.reader().await?.fetch(table, &condition, Parameter::Key(&after)).await?;
            let next = page.get(PAGE - 1).map(|last| id(last).to_owned());
            Ok(Some((page, next)))
        })
    }

    async fn reader(&self) -> Result<Reader<'_>, Error> {
        Ok(Reader { source: self, snapshot: self.database.snapshot().await.map_err(Error::Begin)? })
    }

    fn statement(&self, text: String) -> SqlStr {
        let mut statements = self.statements.lock().unwrap_or_else(PoisonError::into_inner);
        statements.iter().find(|known| known.as_str() == text).cloned().unwrap_or_else(|| {
            // Names come from this crate and from the checked prefix; values are always bound.
            let statement = AssertSqlSafe(text).into_sql_str();
            statements.push(statement.clone());
            statement
        })
    }
}

/// Reads from one snapshot.
struct Reader<'s> {
    source: &'s Source,
    snapshot: Snapshot,
}

impl Reader<'_> {
    /// The rows whose `column` holds one of `keys`.
    async fn by<R: Row>(&mut self, table: Table, column: &str, keys: &[&str]) -> Result<Vec<R>, Error> {
        let mut rows = Vec::new();
        self.each_by(table, column, keys, |row| rows.push(row)).await.map(|()| rows)
    }

    async fn each_by<R: Row>(
        &mut self,
        table: Table,
        column: &str,
        keys: &[&str],
        take: impl FnMut(R),
    ) -> Result<(), Error> {
        self.each(table, &self.holds_a_key(table, column), Parameter::Keys(keys), take).await
    }

    /// The history of the sub-tasks that belong to no instance. Asking for just those lets an index skip the others.
    async fn past_sub_tasks(&mut self, parents: &[&str]) -> Result<Vec<rows::Task>, Error> {
        let condition = format!("PROC_INST_ID_ IS NULL AND {}", self.holds_a_key(Table::PastTasks, "PARENT_TASK_ID_"));
        self.fetch(Table::PastTasks, &condition, Parameter::Keys(parents)).await
    }

    fn holds_a_key(&self, table: Table, column: &str) -> String {
        match self.source.database.product() {
            // A scan would compare each row with every key of an array. A join hashes them.
            Product::Postgres if UNINDEXED.contains(&(table, column)) => format!("{column} IN (SELECT unnest($1))"),
            Product::Postgres => format!("{column} = ANY($1)"),
            Product::MySql => format!("{column} IN (?)"),
        }
    }

    async fn fetch<R: Row>(
        &mut self,
        table: Table,
        condition: &str,
        parameter: Parameter<'_>,
    ) -> Result<Vec<R>, Error> {
        let mut rows = Vec::new();
        self.each(table, condition, parameter, |row| rows.push(row)).await.map(|()| rows)
    }

    async fn each<R: Row>(
        &mut self,
        table: Table,
        condition: &str,
        parameter: Parameter<'_>,
        take: impl FnMut(R),
    ) -> Result<(), Error> {
        let schema = &self.source.schema;
        let (text, selected) = schema.select::<R>(table, condition);
        let statement = self.source.statement(text);
        if matches!(parameter, Parameter::Keys([])) {
            return Ok(());
        }
        let fetched = self.snapshot.fetch((&statement, selected), parameter, take).await;
        fetched.map_err(|cause| Error::Table { name: schema.qualified(table), cause })
    }
}
