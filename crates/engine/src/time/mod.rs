use serde::{Deserialize, Serialize};

/// Milliseconds since the epoch, as in `java.util.Date`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Timestamp(pub i64);
