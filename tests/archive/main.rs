//! The SQL archive and retention, on real Redis, SQLite, PostgreSQL and MariaDB.

mod api;
mod crashes;
mod imported;
mod lists;
mod operator;
mod site;
