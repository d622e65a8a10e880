//! Lists of rows: filters, sorts and pages with the meaning that Flowable's SQL gives them.

mod column;

pub use column::Column;
