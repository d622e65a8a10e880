//! The SQL that SQLite, PostgreSQL and MySQL share. Every value is a 64-bit number or bytes, which all three compare alike.

use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::time::Duration;

use futures_util::TryStreamExt;
use sqlx::mysql::{MySqlConnectOptions, MySqlRow};
use sqlx::pool::PoolOptions;
use sqlx::postgres::{PgConnectOptions, PgRow};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteRow, SqliteSynchronous};
use sqlx::{AssertSqlSafe, ConnectOptions, Executor, MySql, Pool, Postgres, Row, Sqlite};
use url::Url;

use crate::Error;

const CONNECTIONS: u32 = 8;
const CONNECT_PATIENCE: Duration = Duration::from_secs(10);
/// Shorter than the time after which the server ends a silent session.
const IDLE_CONNECTION: Duration = Duration::from_secs(60);
const SQLITE_LOCK_PATIENCE: Duration = Duration::from_secs(60);
/// A process that has gone silent loses the archive's lock after five minutes.
const POSTGRES_SESSION: &str = "SET jit = off; SET synchronous_commit = on; SET lock_timeout = '60s'; \
                                SET idle_in_transaction_session_timeout = '300s'";
const MYSQL_SESSION: &str = "SET SESSION innodb_lock_wait_timeout = 60, wait_timeout = 300";

#[derive(Clone, Debug)]
pub enum Value {
    Number(Option<i64>),
    Bytes(Option<Vec<u8>>),
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::Number(Some(number))
    }
}

impl From<Vec<u8>> for Value {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Bytes(Some(bytes))
    }
}

/// A statement, or part of one. Its text comes from this crate alone, with a `?` for each value.
#[derive(Clone, Debug, Default)]
pub struct Sql {
    text: String,
    pub values: Vec<Value>,
}

impl Sql {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), values: Vec::new() }
    }

    pub fn then(mut self, text: &str) -> Self {
        self.text.push_str(text);
        self
    }

    pub fn value(mut self, value: impl Into<Value>) -> Self {
        self.values.push(value.into());
        self.then("?")
    }

    /// Values in parentheses. There must be at least one.
    pub fn list(mut self, values: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        let mut before = "(";
        for value in values {
            self = self.then(std::mem::replace(&mut before, ", ")).value(value);
        }
        self.then(")")
    }

    pub fn join(mut self, other: &Self) -> Self {
        self.values.extend_from_slice(&other.values);
        self.then(&other.text)
    }

    /// As PostgreSQL wants it.
    fn numbered(mut self) -> Self {
        let mut parts = self.text.split('?');
        let first = parts.next().unwrap_or_default().to_owned();
        self.text = parts.enumerate().fold(first, |text, (position, part)| text + &format!("${}", position + 1) + part);
        self
    }
}

/// A row of an answer.
pub trait Fields {
    fn number(&self, position: usize) -> Result<Option<i64>, Error>;
    fn bytes(&self, position: usize) -> Result<Option<Vec<u8>>, Error>;
}

macro_rules! fields_of {
    ($($row:ty),+) => {$(
        impl Fields for $row {
            fn number(&self, position: usize) -> Result<Option<i64>, Error> {
                Ok(self.try_get(position)?)
            }

            fn bytes(&self, position: usize) -> Result<Option<Vec<u8>>, Error> {
                Ok(self.try_get(position)?)
            }
        }
    )+};
}
fields_of!(SqliteRow, PgRow, MySqlRow);

pub type EachRow<'a> = &'a mut (dyn FnMut(&dyn Fields) -> Result<(), Error> + Send);

/// Statements differ in their lengths, so none is kept prepared.
macro_rules! run {
    ($executor:expr, $sql:expr, $each:expr) => {{
        let Sql { text, values } = $sql;
        let unbound = sqlx::query(AssertSqlSafe(text)).persistent(false);
        let query = values.into_iter().fold(unbound, |query, value| match value {
            Value::Number(number) => query.bind(number),
            Value::Bytes(bytes) => query.bind(bytes),
        });
        let mut rows = query.fetch($executor);
        while let Some(row) = rows.try_next().await? {
            $each(&row)?;
        }
        Ok(())
    }};
}

pub enum Database {
    Sqlite(Pool<Sqlite>),
    Postgres(Pool<Postgres>),
    MySql(Pool<MySql>),
}

/// Dropping it rolls it back.
pub enum Transaction {
    Sqlite(sqlx::Transaction<'static, Sqlite>),
    Postgres(sqlx::Transaction<'static, Postgres>),
    MySql(sqlx::Transaction<'static, MySql>),
}

impl Database {
    /// Connects when it is first used. No error shows the address, which may hold a password.
    pub fn at(address: &str) -> Result<Self, Error> {
        let address = address.trim();
        let refusal = || Error::Archive("its address must be sqlite:FILE, postgres://… or mysql://…".into());
        if let Some(rest) = address.strip_prefix("sqlite:") {
            let path = rest.strip_prefix("//").unwrap_or(rest);
            // Each of these could make a database that ends with the process.
            if path.is_empty() || path.starts_with(':') || path.starts_with("file:") || path.contains('?') {
                return Err(refusal());
            }
            let options = SqliteConnectOptions::new().filename(path).busy_timeout(SQLITE_LOCK_PATIENCE);
            let options = options.journal_mode(SqliteJournalMode::Wal).synchronous(SqliteSynchronous::Full);
            return Ok(Self::Sqlite(pool().connect_lazy_with(options.disable_statement_logging())));
        }
        let url = Url::parse(address.trim_start_matches("jdbc:")).map_err(|_| refusal())?;
        match url.scheme() {
            "postgres" | "postgresql" => {
                let pool = pool::<Postgres>().after_connect(|connection, _| {
                    Box::pin(async { connection.execute(POSTGRES_SESSION).await.map(drop) })
                });
                let options = PgConnectOptions::from_url(&url)?.disable_statement_logging();
                Ok(Self::Postgres(pool.connect_lazy_with(options)))
            }
            "mysql" | "mariadb" => {
                let pool = pool::<MySql>().after_connect(|connection, _| {
                    Box::pin(async { connection.execute(MYSQL_SESSION).await.map(drop) })
                });
                let options = MySqlConnectOptions::from_url(&url)?.disable_statement_logging();
                Ok(Self::MySql(pool.connect_lazy_with(options)))
            }
            _ => Err(refusal()),
        }
    }

    /// Makes SQLite's file, for its owner's eyes only.
    pub fn create_file(&self) -> Result<(), Error> {
        let Self::Sqlite(pool) = self else { return Ok(()) };
        let options = pool.connect_options();
        let path = options.get_filename();
        // Closing a file that SQLite has open would drop its locks.
        match OpenOptions::new().write(true).create_new(true).mode(0o600).open(path) {
            Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => {
                Err(Error::Archive(format!("{} cannot be created: {error}", path.display())))
            }
            _ => Ok(()),
        }
    }

    pub async fn fetch(&self, sql: Sql, each: EachRow<'_>) -> Result<(), Error> {
        match self {
            Self::Sqlite(pool) => run!(pool, sql, each),
            Self::Postgres(pool) => run!(pool, sql.numbered(), each),
            Self::MySql(pool) => run!(pool, sql, each),
        }
    }

    pub async fn all<T: Send>(&self, sql: Sql, read: fn(&dyn Fields) -> Result<T, Error>) -> Result<Vec<T>, Error> {
        let mut rows = Vec::new();
        self.fetch(sql, &mut |row| read(row).map(|row| rows.push(row))).await?;
        Ok(rows)
    }

    /// The sum of the first column.
    pub async fn sum(&self, sql: Sql) -> Result<u64, Error> {
        Ok(self.all(sql, |row| row.number(0)).await?.into_iter().flatten().sum::<i64>().max(0) as u64)
    }

    pub async fn execute(&self, sql: Sql) -> Result<(), Error> {
        self.fetch(sql, &mut |_| Ok(())).await
    }

    pub async fn begin(&self) -> Result<Transaction, Error> {
        Ok(match self {
            Self::Sqlite(pool) => Transaction::Sqlite(pool.begin().await?),
            Self::Postgres(pool) => Transaction::Postgres(pool.begin().await?),
            Self::MySql(pool) => Transaction::MySql(pool.begin().await?),
        })
    }
}

impl Transaction {
    async fn fetch(&mut self, sql: Sql, each: EachRow<'_>) -> Result<(), Error> {
        match self {
            Self::Sqlite(open) => run!(&mut **open, sql, each),
            Self::Postgres(open) => run!(&mut **open, sql.numbered(), each),
            Self::MySql(open) => run!(&mut **open, sql, each),
        }
    }

    pub async fn all<T: Send>(&mut self, sql: Sql, read: fn(&dyn Fields) -> Result<T, Error>) -> Result<Vec<T>, Error> {
        let mut rows = Vec::new();
        self.fetch(sql, &mut |row| read(row).map(|row| rows.push(row))).await?;
        Ok(rows)
    }

    pub async fn execute(&mut self, sql: Sql) -> Result<(), Error> {
        self.fetch(sql, &mut |_| Ok(())).await
    }

    pub async fn commit(self) -> Result<(), Error> {
        let committed = match self {
            Self::Sqlite(open) => open.commit().await,
            Self::Postgres(open) => open.commit().await,
            Self::MySql(open) => open.commit().await,
        };
        committed.map_err(|error| Error::ArchiveUnconfirmed(error.to_string()))
    }
}

fn pool<Product: sqlx::Database>() -> PoolOptions<Product> {
    PoolOptions::new().max_connections(CONNECTIONS).acquire_timeout(CONNECT_PATIENCE).idle_timeout(IDLE_CONNECTION)
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        Self::Archive(match error {
            sqlx::Error::PoolTimedOut => "its database gave no connection in time".into(),
            error => error.to_string(),
        })
    }
}
