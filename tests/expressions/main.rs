//! Expressions, scripts and calendars, each compared with a real Flowable on seeded random cases.
//!
//! `TEST_CASES` sets how many cases each test puts to each version, and `TEST_SEED` picks other ones.

mod calendars;
mod comparison;
mod entities;
mod grammar;
mod inspection;
mod javascript;
mod juel;
mod limits;
mod oracle;
mod scope;
mod values;
mod variables;
