//! Read-only connections to PostgreSQL, MySQL and MariaDB.

use std::time::Duration;

use futures_util::TryStreamExt;
use sqlx::{
    AssertSqlSafe, Column as _, ConnectOptions, Connection, Executor, MySql, MySqlPool, PgPool, Postgres, SqlSafeStr,
    SqlStr, Statement, Transaction,
    mysql::{MySqlArguments, MySqlConnectOptions, MySqlPoolOptions},
    postgres::{PgConnectOptions, PgPoolOptions},
    query::Query,
};
use url::Url;

use super::{
    Error,
    cells::{Decoder, DriverRow, Row},
};

const CONNECTIONS: u32 = 4;
/// MariaDB turns a list of 1,000 keys or more into a subquery, which may not use the index.
const MYSQL_LIST: usize = 512;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Product {
    Postgres,
    MySql,
}

impl Product {
    /// Jobs move between tables, so all tables of a batch are read as of one moment.
    pub fn begin_snapshot(self) -> &'static str {
        match self {
            Self::Postgres => "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
            Self::MySql => "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY",
        }
    }

    /// What each new connection is told first.
    pub fn prepare_session(self) -> &'static str {
        match self {
            // Compiling a plan takes longer than running any of these statements.
            Self::Postgres => "SET jit = off",
            Self::MySql => "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ",
        }
    }
}

pub enum Database {
    Postgres(PgPool),
    MySql(MySqlPool),
}

impl Database {
    pub async fn connect(address: &str) -> Result<Self, Error> {
        let url = Url::parse(address.trim().trim_start_matches("jdbc:")).map_err(Error::Address)?;
        match url.scheme() {
            "postgres" | "postgresql" => {
                let options = PgConnectOptions::from_url(&url).map_err(Error::Connect)?.disable_statement_logging();
                probe(&options).await?;
                let pool = PgPoolOptions::new().max_connections(CONNECTIONS).after_connect(|connection, _| {
                    Box::pin(async { connection.execute(Product::Postgres.prepare_session()).await.map(drop) })
                });
                Ok(Self::Postgres(pool.connect_lazy_with(options)))
            }
            "mysql" | "mariadb" => {
                let mut options = MySqlConnectOptions::from_url(&url).map_err(Error::Connect)?;
                // The server shifts a TIMESTAMP by the session's zone. Flowable's driver leaves that at the
                // server's default, where sqlx would set UTC.
                if !url.query_pairs().any(|(name, _)| name == "timezone" || name == "time-zone") {
                    options = options.timezone(None);
                }
                let options = options.disable_statement_logging();
                probe(&options).await?;
                let pool = MySqlPoolOptions::new().max_connections(CONNECTIONS).after_connect(|connection, _| {
                    Box::pin(async { connection.execute(Product::MySql.prepare_session()).await.map(drop) })
                });
                Ok(Self::MySql(pool.connect_lazy_with(options)))
            }
            other => Err(Error::Scheme(other.to_owned())),
        }
    }

    pub fn product(&self) -> Product {
        match self {
            Self::Postgres(_) => Product::Postgres,
            Self::MySql(_) => Product::MySql,
        }
    }

    /// The upper-case names of the columns that a statement returns.
    pub async fn columns(&self, statement: String) -> sqlx::Result<Vec<String>> {
        let sql = AssertSqlSafe(statement).into_sql_str();
        Ok(match self {
            Self::Postgres(pool) => {
                pool.prepare(sql).await?.columns().iter().map(|c| c.name().to_uppercase()).collect()
            }
            Self::MySql(pool) => pool.prepare(sql).await?.columns().iter().map(|c| c.name().to_uppercase()).collect(),
        })
    }

    pub async fn snapshot(&self) -> sqlx::Result<Snapshot> {
        let begin = self.product().begin_snapshot();
        Ok(match self {
            Self::Postgres(pool) => Snapshot::Postgres(pool.begin_with(begin).await?),
            Self::MySql(pool) => Snapshot::MySql(pool.begin_with(begin).await?),
        })
    }
}

/// A pool retries a refused connection until it times out, and then no longer says why.
async fn probe<O: ConnectOptions<Connection: Sized>>(options: &O) -> Result<(), Error> {
    let connection = tokio::time::timeout(CONNECT_TIMEOUT, options.connect())
        .await
        .map_err(|_| Error::Connect(sqlx::Error::Io(std::io::ErrorKind::TimedOut.into())))?;
    connection.map_err(Error::Connect)?.close().await.map_err(Error::Connect)
}

/// A read-only transaction. Dropping it ends it.
pub enum Snapshot {
    Postgres(Transaction<'static, Postgres>),
    MySql(Transaction<'static, MySql>),
}

/// What a statement takes as its parameter.
#[derive(Clone, Copy)]
pub enum Parameter<'a> {
    None,
    Key(&'a str),
    /// An array on PostgreSQL. On MySQL the statement's `(?)` is widened to a list.
    Keys(&'a [&'a str]),
}

impl Snapshot {
    /// Hands over each row as it arrives.
    pub async fn fetch<R: Row>(
        &mut self,
        (sql, selected): (&SqlStr, u64),
        parameter: Parameter<'_>,
        mut take: impl FnMut(R),
    ) -> sqlx::Result<()> {
        let mut decoder = Decoder::new(selected);
        match self {
            Self::Postgres(transaction) => {
                let query = match parameter {
                    Parameter::None => sqlx::query(sql.clone()),
                    Parameter::Key(key) => sqlx::query(sql.clone()).bind(key),
                    Parameter::Keys(keys) => sqlx::query(sql.clone()).bind(keys),
                };
                let mut rows = query.fetch(&mut **transaction);
                while let Some(row) = rows.try_next().await? {
                    take(decoder.decode(DriverRow::Postgres(&row))?);
                }
            }
            Self::MySql(transaction) => {
                let queries = match parameter {
                    Parameter::None => vec![sqlx::query(sql.clone())],
                    Parameter::Key(key) => vec![sqlx::query(sql.clone()).bind(key)],
                    Parameter::Keys(keys) => keys.chunks(MYSQL_LIST).map(|keys| mysql_list(sql, keys)).collect(),
                };
                for query in queries {
                    let mut rows = query.fetch(&mut **transaction);
                    while let Some(row) = rows.try_next().await? {
                        take(decoder.decode(DriverRow::MySql(&row))?);
                    }
                }
            }
        }
        Ok(())
    }
}

/// Repeats the keys up to a power of two, which keeps the number of prepared statements small.
fn mysql_list<'q>(sql: &SqlStr, keys: &[&str]) -> Query<'q, MySql, MySqlArguments> {
    let width = keys.len().next_power_of_two();
    let widened = sql.as_str().replace("(?)", &format!("({}?)", "?,".repeat(width - 1)));
    keys.iter().cycle().take(width).fold(sqlx::query(AssertSqlSafe(widened)), |query, key| query.bind(*key))
}
