//! Flowable's database. Every statement is a `SELECT` in a read-only transaction.

mod batch;
mod cells;
mod database;
pub mod rows;
mod schema;
mod tree;

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use futures_util::{Stream, stream};
use sqlx::{AssertSqlSafe, SqlSafeStr, SqlStr};

pub(crate) use self::batch::Notes;
pub use self::cells::{ByteArray, Row, WallTime};
use self::database::{Database, Parameter, Product, Snapshot};
use self::schema::Schema;
pub use self::schema::Table;
pub use self::tree::{Root, TreeRows};

/// Rows in one page of a table scan.
const PAGE: usize = 2000;
/// A scan for sub-tasks that takes longer is repeated only after so many times as long.
const QUICK_SCAN: Duration = Duration::from_millis(10);
const SCAN_SHARE: u32 = 30;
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
    past_sub_tasks: Mutex<SubTasks>,
    /// Every statement so far, in order of first use.
    statements: Mutex<Vec<SqlStr>>,
}

/// `ACT_HI_TASKINST` has no index to find sub-tasks by, so they are all read ahead.
#[derive(Default)]
struct SubTasks {
    by_parent: HashMap<String, Vec<String>>,
    fresh_until: Option<Instant>,
}

impl Source {
    pub async fn connect(address: &str, table_prefix: &str) -> Result<Self, Error> {
        let database = Database::connect(address).await?;
        let schema = Schema::probe(&database, table_prefix).await?;
        let mut source = Self {
            database,
            schema,
            version: String::new(),
            past_sub_tasks: Mutex::default(),
            statements: Mutex::default(),
        };

        let found: Vec<rows::Property> =
            source.reader().await?.by(Table::Properties, "NAME_", &["schema.version"]).await?;
        source.version = found.into_iter().find_map(|row| row.value).unwrap_or_else(|| "(none)".to_owned());
        source.schema.complete(&source.database, &source.version).await?;
        source.refresh_sub_tasks().await?;
        Ok(source)
    }

    /// Finds the sub-tasks that were made since, unless that would take more than its share of the time.
    pub async fn refresh_sub_tasks(&self) -> Result<(), Error> {
        let began = Instant::now();
        if self.sub_tasks().fresh_until.is_some_and(|until| until > began) {
            return Ok(());
        }
        let mut by_parent = HashMap::<_, Vec<_>>::new();
        for task in self.all::<rows::TaskHead>(Table::PastTasks, "PARENT_TASK_ID_ IS NOT NULL").await? {
            by_parent.entry(task.parent.unwrap_or_default()).or_default().push(task.id);
        }
        let taken = began.elapsed();
        *self.sub_tasks() =
            SubTasks { by_parent, fresh_until: (taken > QUICK_SCAN).then(|| began + taken * SCAN_SHARE) };
        Ok(())
    }

    fn sub_tasks(&self) -> MutexGuard<'_, SubTasks> {
        self.past_sub_tasks.lock().unwrap_or_else(PoisonError::into_inner)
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

    pub async fn by_ids<R: Row>(&self, table: Table, ids: &[String]) -> Result<Vec<R>, Error> {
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
        let condition = match self.source.database.product() {
            // A scan would compare each row with every key of an array. A join hashes them.
            Product::Postgres if UNINDEXED.contains(&(table, column)) => format!("{column} IN (SELECT unnest($1))"),
            Product::Postgres => format!("{column} = ANY($1)"),
            Product::MySql => format!("{column} IN (?)"),
        };
        self.each(table, &condition, Parameter::Keys(keys), take).await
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
