//! What is kept beside a tree's owner, so that anyone can finish or undo a move.

use flowshift_engine::Name;
use flowshift_runtime::Snapshot;
use flowshift_runtime::store::StoreError;
use serde::{Deserialize, Serialize};

use crate::source::Root;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Note {
    /// The original on Flowable. A tree that was born natively has none, nor has one that was finalized.
    pub original: Option<Root>,
    /// The instances that the import suspended, and that were not suspended before.
    pub fenced: Vec<Name>,
    /// The tree's revision when it became native. While it still has it, the original is as good as the copy.
    pub imported_at: u64,
    /// The instance that a rollback is building on Flowable.
    pub landing: Option<String>,
}

/// A later form of the note is a new variant.
#[derive(Serialize, Deserialize)]
enum Stored<N> {
    First(N),
}

impl Note {
    pub fn of(snapshot: &Snapshot) -> Result<Self, StoreError> {
        if snapshot.note.is_empty() {
            return Ok(Self::default());
        }
        let damaged =
            |error| StoreError::Unusable(format!("the owner record of {} is damaged: {error}", snapshot.id()));
        postcard::from_bytes(&snapshot.note).map(|Stored::First(note)| note).map_err(damaged)
    }

    pub fn encode(&self) -> Vec<u8> {
        postcard::to_stdvec(&Stored::First(self)).expect("a note has no unsized sequences")
    }
}
