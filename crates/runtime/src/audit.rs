//! Checks that a store agrees with itself, while it is in use or not.

use std::collections::BTreeSet;
use std::ops::Bound::{Excluded, Included, Unbounded};

use crate::index::{row_of, whole_tree_members};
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
            let found = self
                .store()
                .count(&members.iter().map(|member| exactly(&place.shard, member)).collect::<Vec<_>>())
                .await?;
            if found != members.len() as u64 {
                faults.push(format!(
                    "{}: {} of its index entries are missing",
                    place.tree,
                    members.len() as u64 - found
                ));
            }
            for (_, instance) in snapshot.instances.iter().filter(|_| place.space == Space::Live) {
                let id = &instance.definition;
                if self.registry().definition(id).is_none() && self.refresh().await?.definition(id).is_none() {
                    faults.push(format!("{}: its definition {id} is not deployed", place.tree));
                }
            }
            if faults.is_empty() || self.load(place).await?.revision == snapshot.revision {
                return Ok(faults);
            }
        }
    }

    /// Reports each entry of the open indexes that leads to no row.
    pub async fn audit_indexes(&self, mut report: impl FnMut(String)) -> Result<(), Error> {
        for tenant in self.refresh().await?.tenants() {
            for partition in 0..self.store().partitions() {
                let shard = Shard { tenant: tenant.clone(), partition };
                let mut range = Range { shard: shard.clone(), shelf: Shelf::Open, from: Unbounded, to: Unbounded };
                loop {
                    let members = self.store().members(std::slice::from_ref(&range), false, BATCH).await?.concat();
                    let Some(last) = members.last().cloned() else { break };
                    let checks = members.into_iter().map(|member| self.stray(&shard, (Shelf::Open, member)));
                    futures_util::future::try_join_all(checks).await?.into_iter().flatten().for_each(&mut report);
                    range.from = Excluded(last);
                }
            }
        }
        Ok(())
    }

    async fn stray(&self, shard: &Shard, member: Member) -> Result<Option<String>, Error> {
        let row = row_of(&member.1);
        let space = if member.1[0] & 1 == Space::Frozen as u8 { Space::Frozen } else { Space::Live };
        let place = Place { shard: shard.clone(), space, tree: row.tree };
        loop {
            let Ok(snapshot) = self.load(&place).await else { return Ok(None) };
            if whole_tree_members(&snapshot, &[], space).contains(&member)
                || self.store().count(&[exactly(shard, &member)]).await? == 0
            {
                return Ok(None);
            }
            if self.load(&place).await?.revision == snapshot.revision {
                return Ok(Some(format!("{}: an index lists {row}, which is not there", row.tree)));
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
