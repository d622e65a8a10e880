//! Brings a store of an older format up to date. The work can be cut off and repeated, and shared by several processes.

use std::collections::{HashMap, HashSet};
use std::ops::Bound::{Excluded, Included};

use flowshift_engine::TreeId;
use flowshift_engine::state::Past;
use futures_util::future::try_join_all;

use crate::index::{Selection, Term, row_of, whole_tree_members};
use crate::registry::Stage;
use crate::store::{Commit, FORMAT_VERSION, FrozenCopy, Member, Place, Range, Shard, Shelf, Space, Sweep, Transfer};
use crate::{Error, Owner, Runtime, codec, pack};

const BATCH: usize = 256;

/// Format 2 has other indexes. The instances (`i`) and stand-alone tasks (`t`) of format 1 lead to every tree, and
/// its index of assignees (`a`) is gone.
const TAGS_OF_FORMAT_1: [u8; 3] = *b"ita";

impl Runtime {
    pub(crate) async fn upgrade(&self) -> Result<(), Error> {
        let format = self.store().format().await?;
        if format == FORMAT_VERSION {
            return Ok(());
        }
        tracing::info!("upgrading the store from format {format} to {FORMAT_VERSION}");
        if format < 2 {
            self.refile_format_1().await?;
        }
        self.mark_all_returned().await?;
        Ok(self.store().mark_upgraded().await?)
    }

    async fn refile_format_1(&self) -> Result<(), Error> {
        for tenant in self.registry().tenants() {
            for partition in 0..self.store().partitions() {
                let shard = Shard { tenant: tenant.clone(), partition };
                for tag in TAGS_OF_FORMAT_1 {
                    self.refile_all(&shard, tag).await?;
                    self.frozen().refile_all(&shard, tag).await?;
                }
            }
        }
        Ok(())
    }

    /// Before format 3, an instance that a rollback had rebuilt was kept as one that has ended.
    async fn mark_all_returned(&self) -> Result<(), Error> {
        let mut handed_over = self.scan(&Selection::of(Term::HandedOver), usize::MAX);
        loop {
            let roots = handed_over.take(BATCH).await?;
            if roots.is_empty() {
                return Ok(());
            }
            try_join_all(roots.iter().map(|root| self.mark_returned(root.tree))).await?;
        }
    }

    async fn mark_returned(&self, id: TreeId) -> Result<(), Error> {
        let old = self.read(id).await?;
        let Owner::Returned { ids } = &old.owner else { return Ok(()) };
        let mut journal = self.journal(&old).await?;
        let renewed: HashSet<_> = ids.iter().filter_map(|(id, _)| old.serial_of(id)).collect();
        let mut marks = Vec::new();
        for past in &journal {
            match *past {
                Past::Instance { serial, .. } if renewed.contains(&serial) => marks.push(Past::Returned { serial }),
                Past::Returned { .. } => return Ok(()),
                _ => {}
            }
        }
        journal.extend(marks);
        self.announce(Stage::Returning).await?;
        // Only another upgrade can have come first.
        self.rewrite_journal(&old, journal).await.map(drop)
    }

    /// Files anew each tree that has a member under a tag.
    async fn refile_all(&self, shard: &Shard, tag: u8) -> Result<(), Error> {
        let space = self.space();
        let (from, to) = (Included(vec![space as u8, tag]), Excluded(vec![space as u8, tag + 1]));
        let mut range = Range { shard: shard.clone(), shelf: Shelf::History, from, to };
        while let Some(members) = range.take_front(self.store(), BATCH).await? {
            let mut trees = HashMap::<TreeId, Vec<Member>>::new();
            for member in members {
                trees.entry(row_of(&member).tree).or_default().push((Shelf::History, member));
            }
            let place = |tree| Place { shard: shard.clone(), space, tree };
            try_join_all(trees.into_iter().map(|(tree, old)| self.refile(place(tree), old))).await?;
        }
        Ok(())
    }

    /// Format 1 kept a frozen copy as a live tree is kept, and filed it in every order.
    async fn refreeze(&self, place: Place, mut unindex: Vec<Member>) -> Result<(), Error> {
        let mut old = codec::snapshot(place.tree, &self.store().rows(&place).await?)?;
        old.tree.past = codec::journal(&self.store().journal(&place, old.revision).await?)?;
        if !old.exists() {
            // It has been converted, and only the index of assignees may still list it.
            unindex.retain(|(_, member)| member[1] == b'a');
            return Ok(self.store().commit(&Commit::of_indexes(place, 0, unindex, Vec::new())).await.map(drop)?);
        }
        for (shelf, mut member) in whole_tree_members(&old, &old.past, Space::Live) {
            member[0] |= Space::Frozen as u8;
            unindex.push((shelf, member));
        }
        let index = whole_tree_members(&old, &old.past, Space::Frozen);
        let commit = Commit { sweep: Sweep::Everything, ..Commit::of_indexes(place, old.revision, unindex, index) };
        let frozen = FrozenCopy::Put(pack::freeze(&old, &pack::pack(&old)));
        // Only another upgrade can have come first.
        Ok(self.store().commit_all(&[Transfer { commit, frozen }]).await.map(drop)?)
    }

    async fn refile(&self, place: Place, old: Vec<Member>) -> Result<(), Error> {
        if place.space == Space::Frozen {
            return self.refreeze(place, old).await;
        }
        loop {
            let snapshot = self.load(&place).await?;
            let index = whole_tree_members(&snapshot, &self.journal(&snapshot).await?, place.space);
            if self.store().commit(&Commit::of_indexes(place.clone(), snapshot.revision, old.clone(), index)).await? {
                return Ok(());
            }
        }
    }
}
