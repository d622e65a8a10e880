//! Finds the tree behind an id. Native ids spell it out; the ids that Flowable made are looked up.

use std::collections::BTreeMap;

use flowshift_engine::{RowId, TreeId};
use futures_util::future::try_join_all;

use crate::store::Field;
use crate::{Error, Runtime, codec};

impl Runtime {
    /// The tree that an id belongs or belonged to. Its [`crate::Owner`] says which engine answers for it.
    pub async fn locate(&self, id: &str) -> Result<Option<TreeId>, Error> {
        if let Some(row) = RowId::parse(id) {
            return Ok(Some(row.tree));
        }
        if !self.registry().imports_begun() {
            return Ok(None);
        }
        let found = self.store().get(&self.bucket(id), &[id.into()]).await?.pop().flatten();
        Ok(found.map(|bytes| codec::decode(&bytes, "a directory entry")).transpose()?)
    }

    /// Several ids in one round trip, in the order asked.
    pub async fn locate_all<'a>(&self, ids: impl IntoIterator<Item = &'a str>) -> Result<Vec<Option<TreeId>>, Error> {
        try_join_all(ids.into_iter().map(|id| self.locate(id))).await
    }

    /// Points ids of Flowable's at trees. This changes no owner: a tree that does not exist is Flowable's.
    pub async fn file_ids<'a>(&self, ids: impl IntoIterator<Item = (&'a str, TreeId)>) -> Result<(), Error> {
        let mut buckets: BTreeMap<String, Vec<Field>> = BTreeMap::new();
        for (id, tree) in ids {
            buckets.entry(self.bucket(id)).or_default().push((id.into(), codec::encode(&tree)));
        }
        try_join_all(buckets.iter().map(|(bucket, fields)| self.store().put(bucket, fields))).await?;
        Ok(())
    }

    fn bucket(&self, id: &str) -> String {
        format!("directory:{}", stable_hash(id) % u32::from(self.store().partitions()))
    }
}

/// The same on every machine and in every release.
pub fn stable_hash(text: &str) -> u32 {
    let [a, b, c, d, ..] = *blake3::hash(text.as_bytes()).as_bytes();
    u32::from_le_bytes([a, b, c, d])
}
