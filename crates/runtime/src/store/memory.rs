//! The store for everything that Flowable still holds the truth of: checks, twins and replays.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::future::ready;
use std::ops::Bound;
use std::time::{Duration, Instant};

use flowshift_engine::TreeId;
use parking_lot::Mutex;

use super::{Commit, Field, FrozenCopy, Place, Range, Shard, Shelf, Store, Stored, Sweep, Transfer};

#[derive(Default)]
pub struct MemoryStore(Mutex<Contents>);

type Hash = BTreeMap<Vec<u8>, Vec<u8>>;

#[derive(Default)]
struct Contents {
    trees: HashMap<Place, StoredTree>,
    indexes: HashMap<(Shard, Shelf), BTreeSet<Vec<u8>>>,
    frozen: HashMap<TreeId, Vec<u8>>,
    log: Vec<Vec<u8>>,
    hashes: HashMap<String, Hash>,
    claims: HashMap<String, Instant>,
}

#[derive(Default)]
struct StoredTree {
    rows: Hash,
    journal: Vec<Vec<u8>>,
}

impl MemoryStore {
    fn with<T: Send + 'static>(&self, work: impl FnOnce(&mut Contents) -> T) -> Stored<'_, T> {
        Box::pin(ready(Ok(work(&mut self.0.lock()))))
    }
}

impl Contents {
    fn journal(&self, place: &Place) -> &[Vec<u8>] {
        self.trees.get(place).map_or(&[], |tree| &tree.journal)
    }

    fn commit(&mut self, commit: &Commit) -> bool {
        if let Some(answer) = already_decided(self.journal(&commit.place), commit.expected_revision, &commit.entry) {
            return answer;
        }
        if commit.sweep == Sweep::Everything {
            self.trees.remove(&commit.place);
        } else {
            let tree = self.trees.entry(commit.place.clone()).or_default();
            if commit.sweep != Sweep::Nothing {
                tree.rows.clear();
            }
            if commit.sweep == Sweep::Past {
                tree.journal.fill(Vec::new());
            }
            tree.journal.extend(Some(commit.entry.clone()).filter(|entry| !entry.is_empty()));
            tree.rows.extend(commit.put.iter().cloned());
            for field in &commit.delete {
                tree.rows.remove(field);
            }
        }
        for (shelf, member) in &commit.unindex {
            self.indexes.entry((commit.place.shard.clone(), *shelf)).or_default().remove(member);
        }
        for (shelf, member) in &commit.index {
            self.indexes.entry((commit.place.shard.clone(), *shelf)).or_default().insert(member.clone());
        }
        true
    }

    fn commit_all(&mut self, transfers: &[Transfer]) -> bool {
        let decided = |Transfer { commit, .. }: &Transfer| {
            already_decided(self.journal(&commit.place), commit.expected_revision, &commit.entry)
        };
        if let Some(answer) = transfers.iter().find_map(decided) {
            return answer;
        }
        for Transfer { commit, frozen } in transfers {
            self.commit(commit);
            match frozen {
                FrozenCopy::Keep => {}
                FrozenCopy::Put(copy) => _ = self.frozen.insert(commit.place.tree, copy.clone()),
                FrozenCopy::Remove => _ = self.frozen.remove(&commit.place.tree),
            }
        }
        true
    }

    fn members<'a>(&'a self, range: &'a Range) -> impl DoubleEndedIterator<Item = &'a Vec<u8>> {
        let is_empty = match (&range.from, &range.to) {
            (Bound::Included(from), Bound::Included(to)) => from > to,
            (Bound::Included(from) | Bound::Excluded(from), Bound::Included(to) | Bound::Excluded(to)) => from >= to,
            _ => false,
        };
        let index = self.indexes.get(&(range.shard.clone(), range.shelf)).filter(|_| !is_empty);
        index.into_iter().flat_map(|index| index.range::<Vec<u8>, _>((range.from.as_ref(), range.to.as_ref())))
    }
}

/// The answer to an append that comes too late or a second time.
fn already_decided(log: &[Vec<u8>], length: u64, entry: &[u8]) -> Option<bool> {
    (log.len() as u64 != length).then(|| log.get(length as usize).is_some_and(|stored| stored == entry))
}

fn fields(hash: Option<&Hash>) -> Vec<Field> {
    hash.into_iter().flatten().map(|(field, value)| (field.clone(), value.clone())).collect()
}

impl Store for MemoryStore {
    fn partitions(&self) -> u16 {
        1
    }

    fn revision<'a>(&'a self, place: &'a Place) -> Stored<'a, u64> {
        self.with(|all| all.journal(place).len() as u64)
    }

    fn rows<'a>(&'a self, place: &'a Place) -> Stored<'a, Vec<Field>> {
        self.with(|all| fields(all.trees.get(place).map(|tree| &tree.rows)))
    }

    fn journal<'a>(&'a self, place: &'a Place, revision: u64) -> Stored<'a, Vec<Vec<u8>>> {
        self.with(|all| all.journal(place).iter().take(revision as usize).cloned().collect())
    }

    fn commit<'a>(&'a self, commit: &'a Commit) -> Stored<'a, bool> {
        self.with(|all| all.commit(commit))
    }

    fn commit_all<'a>(&'a self, transfers: &'a [Transfer]) -> Stored<'a, bool> {
        self.with(|all| all.commit_all(transfers))
    }

    fn frozen<'a>(&'a self, place: &'a Place) -> Stored<'a, Option<Vec<u8>>> {
        self.with(|all| all.frozen.get(&place.tree).cloned())
    }

    fn members<'a>(&'a self, ranges: &'a [Range], descending: bool, limit: usize) -> Stored<'a, Vec<Vec<Vec<u8>>>> {
        self.with(|all| {
            let read = |range| match descending {
                true => all.members(range).rev().take(limit).cloned().collect(),
                false => all.members(range).take(limit).cloned().collect(),
            };
            ranges.iter().map(read).collect()
        })
    }

    fn count<'a>(&'a self, ranges: &'a [Range]) -> Stored<'a, u64> {
        self.with(|all| ranges.iter().map(|range| all.members(range).count() as u64).sum())
    }

    fn log(&self, from: u64) -> Stored<'_, (u64, Vec<Vec<u8>>)> {
        self.with(|all| (all.log.len() as u64, all.log.iter().skip(from as usize).cloned().collect()))
    }

    fn append<'a>(&'a self, length: u64, entry: &'a [u8]) -> Stored<'a, bool> {
        self.with(|all| {
            already_decided(&all.log, length, entry).unwrap_or_else(|| {
                all.log.push(entry.to_vec());
                true
            })
        })
    }

    fn get<'a>(&'a self, hash: &'a str, fields: &'a [Vec<u8>]) -> Stored<'a, Vec<Option<Vec<u8>>>> {
        self.with(|all| fields.iter().map(|field| all.hashes.get(hash)?.get(field).cloned()).collect())
    }

    fn get_all<'a>(&'a self, hash: &'a str) -> Stored<'a, Vec<Field>> {
        self.with(|all| fields(all.hashes.get(hash)))
    }

    fn put<'a>(&'a self, hash: &'a str, fields: &'a [Field]) -> Stored<'a, ()> {
        self.with(|all| all.hashes.entry(hash.to_owned()).or_default().extend(fields.iter().cloned()))
    }

    fn remove<'a>(&'a self, hash: &'a str, fields: &'a [Vec<u8>]) -> Stored<'a, ()> {
        self.with(|all| {
            if let Some(hash) = all.hashes.get_mut(hash) {
                for field in fields {
                    hash.remove(field);
                }
            }
        })
    }

    fn claim<'a>(&'a self, name: &'a str, duration: Duration) -> Stored<'a, bool> {
        self.with(|all| {
            let now = Instant::now();
            all.claims.retain(|_, until| *until > now);
            !all.claims.contains_key(name) && all.claims.insert(name.to_owned(), now + duration).is_none()
        })
    }

    fn fullness(&self) -> Stored<'_, f64> {
        self.with(|_| 0.0)
    }
}
