//! Flowable's paged lists, declared as data: their filters, their sort keys and the fields of their rows.

pub(crate) mod criteria;
pub mod filters;
pub(crate) mod paging;
pub(crate) mod shapes;
mod sorts;
mod variable_filter;

pub use flowshift_runtime::query::List;
pub use paging::{Listing, SortKey};

/// The names that a list can be sorted by, the default first.
pub fn sort_names(list: List, dialect: flowshift_engine::Dialect) -> impl Iterator<Item = &'static str> {
    sorts::of(list, dialect).iter().map(|sort| sort.0)
}
