//! Finds the tree behind an id. Native ids spell it out; the ids that Flowable made are looked up.

use flowshift_engine::{RowId, Tree, TreeId};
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
        let found = self.store().get(&name_of(self.bucket(id)), &[id.into()]).await?.pop().flatten();
        Ok(found.map(|bytes| codec::decode(&bytes, "a directory entry")).transpose()?)
    }

    /// Several ids in one round trip, in the order asked.
    pub async fn locate_all<'a>(&self, ids: impl IntoIterator<Item = &'a str>) -> Result<Vec<Option<TreeId>>, Error> {
        try_join_all(ids.into_iter().map(|id| self.locate(id))).await
    }

    /// Points ids of Flowable's at trees. This changes no owner: a tree that does not exist is Flowable's.
    pub async fn file_ids<'a>(&self, ids: impl IntoIterator<Item = (&'a str, TreeId)>) -> Result<(), Error> {
        let mut buckets = vec![Vec::<Field>::new(); self.store().partitions().into()];
        for (id, tree) in ids {
            buckets[self.bucket(id)].push((id.into(), codec::encode(&tree)));
        }
        let buckets = buckets.iter().enumerate().filter(|(_, fields)| !fields.is_empty());
        try_join_all(buckets.map(async |(bucket, fields)| self.store().put(&name_of(bucket), fields).await)).await?;
        Ok(())
    }

    /// A variable's id only serves to fetch its data, so an import leaves out those that have none. Any transition
    /// may give them some.
    pub(crate) async fn file_variables(&self, tree: &Tree) -> Result<(), Error> {
        let serials = tree.variables.iter().map(|(serial, _)| serial);
        let serials = serials.chain(tree.variables.changes().map(|change| change.serial));
        let ids: Vec<_> = serials.filter_map(|serial| Some((&*tree.aliases.get(serial)?.0, tree.id()))).collect();
        self.file_ids(ids).await
    }

    fn bucket(&self, id: &str) -> usize {
        (stable_hash(id) % u32::from(self.store().partitions())) as usize
    }
}

fn name_of(bucket: usize) -> String {
    format!("directory:{bucket}")
}

/// The same on every machine and in every release.
pub fn stable_hash(text: &str) -> u32 {
    let [a, b, c, d, ..] = *blake3::hash(text.as_bytes()).as_bytes();
    u32::from_le_bytes([a, b, c, d])
}
