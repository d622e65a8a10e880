//! Hands over many trees of a shard in one call of the script. Their index members go in together and by term, which
//! takes Redis half the time.

use redis::Cmd;

use super::append::{ITEMS_PER_WRITE, SCRIPT, write_members, write_rows};
use super::keys;
use crate::store::{FrozenCopy, Member, Shelf, Transfer};

/// `transfers` is not empty.
pub fn to_trees(transfers: &[Transfer]) -> Cmd {
    let (count, shard) = (transfers.len(), &transfers[0].commit.place.shard);
    let commits = || transfers.iter().map(|transfer| &transfer.commit);
    let mut call = Cmd::with_capacity(count * 80, count * 6144);
    call.arg("EVALSHA").arg(SCRIPT.get_hash()).arg(2 * count + 3);
    for key in [keys::journal, keys::rows] {
        commits().for_each(|commit| _ = call.arg(key(&commit.place)));
    }
    call.arg(keys::index(shard, Shelf::Open)).arg(keys::index(shard, Shelf::History)).arg(keys::frozen(shard));
    let [open, history, frozen] = [1, 2, 3].map(|nth| 2 * count + nth);

    call.arg(count);
    commits().for_each(|commit| _ = call.arg(commit.expected_revision).arg(&commit.entry));
    for (commit, journal) in commits().zip(1..) {
        write_rows(&mut call, commit, journal, count + journal);
    }
    let mut copies = Vec::new();
    for Transfer { commit, frozen: copy } in transfers {
        match copy {
            FrozenCopy::Keep => {}
            FrozenCopy::Put(copy) => copies.push((commit.place.tree.to_string(), copy)),
            FrozenCopy::Remove => _ = call.arg("HDEL").arg(frozen).arg(1).arg(commit.place.tree.to_string()),
        }
    }
    for copies in copies.chunks(ITEMS_PER_WRITE) {
        call.arg("HSET").arg(frozen).arg(copies.len() * 2).arg(copies);
    }
    for (shelf, key) in [(Shelf::Open, open), (Shelf::History, history)] {
        let unindex = by_term(commits().flat_map(|commit| &commit.unindex), shelf);
        write_members(&mut call, key, &unindex, &by_term(commits().flat_map(|commit| &commit.index), shelf));
    }
    call
}

fn by_term<'m>(members: impl Iterator<Item = &'m Member>, shelf: Shelf) -> Vec<&'m [u8]> {
    let mut members: Vec<_> = members.filter(|member| member.0 == shelf).map(|member| &*member.1).collect();
    members.sort_by_cached_key(|member| member.first_chunk::<2>().copied());
    members
}
