//! Checks that a store agrees with itself, while it is in use or not.

use std::collections::{BTreeSet, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::ops::Bound::{Included, Unbounded};

use flowshift_engine::Serial;
use futures_util::future::{join_all, try_join_all};

use crate::index::{handed_over_member, row_of, whole_tree_members};
use crate::store::{Member, Place, Range, Shard, Shelf, Space, StoreError};
use crate::{Error, Runtime, Snapshot};

const BATCH: usize = 512;

impl Runtime {
    /// What is wrong with one tree: rows that cannot be read, a lost definition, a row that an index lacks.
    pub async fn audit_tree(&self, place: &Place) -> Result<Vec<String>, Error> {
        let mut faults = self.audit_copy(place).await?;
        if self.registry().imports_begun() {
            faults.extend(self.audit_copy(&Place { space: Space::Frozen, ..place.clone() }).await?);
        }
        Ok(faults)
    }

    async fn audit_copy(&self, place: &Place) -> Result<Vec<String>, Error> {
        loop {
            let (snapshot, members) = match self.members_due(place).await {
                Err(Error::Store(StoreError::Unusable(damage))) => {
                    return Ok(vec![format!("{}: {damage}", place.tree)]);
                }
                due => due?,
            };
            let mut faults = Vec::new();
            let ranges: Vec<Range> = members.iter().map(|member| exactly(&place.shard, member)).collect();
            let missing = ranges.len() as u64 - self.store().count(&ranges).await?;
            if missing > 0 {
                faults.push(format!("{}: {missing} of its index entries are missing", place.tree));
            }
            for (_, instance) in snapshot.instances.iter().filter(|_| place.space == Space::Live) {
                let id = &instance.definition;
                if self.registry_with(id).await?.definition(id).is_none() {
                    faults.push(format!("{}: its definition {id} is not deployed", place.tree));
                }
            }
            if faults.is_empty() || self.load(place).await?.revision == snapshot.revision {
                return Ok(faults);
            }
        }
    }

    /// Reports each index entry that leads to no row.
    pub async fn audit_indexes(&self, mut report: impl FnMut(String)) -> Result<(), Error> {
        for tenant in self.refresh().await?.tenants() {
            for partition in 0..self.store().partitions() {
                self.audit_shard(&Shard { tenant: tenant.clone(), partition }, &mut report).await?;
            }
        }
        Ok(())
    }

    /// A tree's entries lie all over the indexes. So that it is read once, the hashes of all of them are kept.
    async fn audit_shard(&self, shard: &Shard, report: &mut impl FnMut(String)) -> Result<(), Error> {
        let (hasher, mut due) = (RandomState::new(), HashSet::new());
        for shelf in [Shelf::Open, Shelf::History] {
            let mut range = Range { shard: shard.clone(), shelf, from: Unbounded, to: Unbounded };
            while let Some(members) = range.take_front(self.store(), BATCH).await? {
                let mut unknown: Vec<Member> = members.into_iter().map(|member| (shelf, member)).collect();
                unknown.retain(|member| !due.contains(&hasher.hash_one(member)));
                let places: HashSet<_> = unknown.iter().map(|member| place_of(shard, member)).collect();
                for (_, members) in join_all(places.iter().map(|place| self.members_due(place))).await.iter().flatten()
                {
                    due.extend(members.iter().map(|member| hasher.hash_one(member)));
                }
                unknown.retain(|member| !due.contains(&hasher.hash_one(member)));
                let strays = try_join_all(unknown.iter().map(|member| self.stray(shard, member))).await?;
                strays.into_iter().flatten().for_each(&mut *report);
            }
        }
        Ok(())
    }

    async fn stray(&self, shard: &Shard, member: &Member) -> Result<Option<String>, Error> {
        let place = place_of(shard, member);
        loop {
            let (snapshot, due) = match self.members_due(&place).await {
                // The tree's own audit reports its damage.
                Err(Error::Store(StoreError::Unusable(_))) => return Ok(None),
                due => due?,
            };
            // It stands for the owner record, which outlasts the rows.
            let is_owner = snapshot.exists() && *member == handed_over_member(place.tree.row(Serial::ROOT));
            if is_owner || due.contains(member) || self.store().count(&[exactly(shard, member)]).await? == 0 {
                return Ok(None);
            }
            if self.load(&place).await?.revision == snapshot.revision {
                return Ok(Some(format!("{}: an index lists {}, which is not there", place.tree, row_of(&member.1))));
            }
        }
    }

    async fn members_due(&self, place: &Place) -> Result<(Snapshot, BTreeSet<Member>), Error> {
        let view = if place.space == Space::Frozen { self.frozen() } else { self.clone() };
        let snapshot = view.load(place).await?;
        let journal = view.journal(&snapshot).await?;
        let members = whole_tree_members(&snapshot, &journal, place.space);
        Ok((snapshot, members.into_iter().collect()))
    }
}

fn exactly(shard: &Shard, (shelf, member): &Member) -> Range {
    Range { shard: shard.clone(), shelf: *shelf, from: Included(member.clone()), to: Included(member.clone()) }
}

fn place_of(shard: &Shard, (_, member): &Member) -> Place {
    let space = if member[0] & 1 == Space::Frozen as u8 { Space::Frozen } else { Space::Live };
    Place { shard: shard.clone(), space, tree: row_of(member).tree }
}
