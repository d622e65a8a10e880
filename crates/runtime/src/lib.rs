//! Loads, applies and commits transitions on Redis or in memory.

pub mod query;
