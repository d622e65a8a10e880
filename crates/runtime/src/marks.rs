//! Keeps writes on their way to Flowable apart from imports, so that a tree never has two owners.
//!
//! The gateway marks a write as under way and then reads the owner. The importer writes the owner and then waits for
//! the marks to clear. Whichever comes second sees the other, so no write reaches Flowable behind an import's back.

use std::collections::HashSet;
use std::time::Duration;

use flowshift_engine::time::Timestamp;
use tokio::time::{Instant, sleep};

use crate::{Error, Runtime, codec};

const WRITES_UNDER_WAY: &str = "writes";
/// How long the mark of a gateway that crashed is respected.
const MARK_LIFETIME_MILLIS: i64 = 120_000;
const DRAIN_POLL: Duration = Duration::from_millis(5);

/// Keeps imports away from an id while a write to it is on its way to Flowable.
#[must_use]
pub struct WriteMark(Vec<u8>);

impl Runtime {
    /// Waits until no gateway is writing to any of some ids on Flowable. Gives those that were still busy in the end.
    pub async fn drain(&self, ids: &HashSet<&str>, patience: Duration) -> Result<HashSet<String>, Error> {
        let deadline = Instant::now() + patience;
        loop {
            let (mut busy, mut lapsed) = (HashSet::new(), Vec::new());
            for (field, _) in self.store().get_all(WRITES_UNDER_WAY).await? {
                let (id, until, _): Mark = codec::decode(&field, "the mark of a write")?;
                if until < self.now() {
                    lapsed.push(field);
                } else if ids.contains(id.as_str()) {
                    busy.insert(id);
                }
            }
            self.store().remove(WRITES_UNDER_WAY, &lapsed).await?;
            if busy.is_empty() || Instant::now() >= deadline {
                return Ok(busy);
            }
            sleep(DRAIN_POLL).await;
        }
    }

    /// To be called before the owner of `id` is read.
    pub async fn mark_write(&self, id: &str) -> Result<WriteMark, Error> {
        let mark: Mark = (id.to_owned(), self.now().plus_millis(MARK_LIFETIME_MILLIS), fastrand::u64(..));
        let field = codec::encode(&mark);
        self.store().put(WRITES_UNDER_WAY, &[(field.clone(), Vec::new())]).await?;
        Ok(WriteMark(field))
    }

    pub async fn clear_mark(&self, mark: WriteMark) -> Result<(), Error> {
        Ok(self.store().remove(WRITES_UNDER_WAY, &[mark.0]).await?)
    }
}

/// The id, when the mark lapses, and what tells it from other marks.
type Mark = (String, Timestamp, u64);
