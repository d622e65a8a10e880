//! The state of one call tree, in rows shaped like Flowable's runtime tables.
//!
//! Rows are stored as they are declared here: a change to a field or to the order of variants is a change of format.

mod execution;
mod job;
mod link;
mod past;
mod table;
mod task;
mod tree;
mod variable;

pub use execution::{Activity, Execution, ExecutionKey, Instance, Subscription, SubscriptionKey, SubscriptionKind};
pub use job::{Broadcast, Job, JobFailure, JobKey, JobKind, JobLock, JobQueue};
pub use link::{Link, LinkKey, Party};
pub use past::{Attachment, Comment, Detail, DetailKind, Ending, Past};
pub use table::{Change, Row, Table};
pub use task::{Delegation, Task, TaskKey};
pub use tree::{Alias, TableVisitor, TableVisitorMut, Tree};
pub use variable::{Variable, VariableKey};
