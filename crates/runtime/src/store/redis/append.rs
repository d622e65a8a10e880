//! The script of a commit: append to a list of the expected length, with other writes that stand or fall with it.

use std::sync::LazyLock;

use redis::{Cmd, Script};

use super::keys;
use crate::store::{Commit, Member, Publication, Shelf, Sweep};

pub const SOURCE: &str = include_str!("append.lua");

pub static SCRIPT: LazyLock<Script> = LazyLock::new(|| Script::new(SOURCE));

/// Lua unpacks at most 8,000 values at a time.
pub const ITEMS_PER_WRITE: usize = 1000;

/// How often a stream is trimmed while all of its entries are replaced. A trim costs as much as adding an entry.
const TRIMS_A_TURNOVER: u32 = 64;

const JOURNAL: usize = 1;
const ROWS: usize = 2;
const INDEXES: [(Shelf, usize); 2] = [(Shelf::Open, 3), (Shelf::History, 4)];
const STREAM: usize = 5;

pub fn to_log(key: &str, length: u64, entry: &[u8]) -> Cmd {
    let mut call = redis::cmd("EVALSHA");
    call.arg(SCRIPT.get_hash()).arg(1).arg(key).arg(1).arg(length).arg(entry);
    call
}

pub fn to_tree(commit: &Commit) -> Cmd {
    let place = &commit.place;
    let mut call = Cmd::with_capacity(64, 2048);
    call.arg("EVALSHA").arg(SCRIPT.get_hash()).arg(5).arg(keys::journal(place)).arg(keys::rows(place));
    for (shelf, _) in INDEXES {
        call.arg(keys::index(&place.shard, shelf));
    }
    call.arg(keys::stream(&place.shard));
    call.arg(1).arg(commit.expected_revision).arg(&commit.entry);

    write_rows(&mut call, commit, JOURNAL, ROWS);
    for (shelf, key) in INDEXES {
        write_members(&mut call, key, &on_shelf(&commit.unindex, shelf), &on_shelf(&commit.index, shelf));
    }
    if let Some(Publication { json, cap }) = &commit.published {
        call.arg("XADD").arg(STREAM).arg(3).arg("*").arg("json").arg(json);
        if fastrand::u32(..=cap / TRIMS_A_TURNOVER) == 0 {
            call.arg("XTRIM").arg(STREAM).arg(3).arg("MAXLEN").arg("~").arg(cap);
        }
    }
    call
}

/// `journal` and `rows` are the numbers of the tree's keys.
pub fn write_rows(call: &mut Cmd, commit: &Commit, journal: usize, rows: usize) {
    let swept: &[usize] = match commit.sweep {
        Sweep::Nothing => &[],
        Sweep::Rows => &[rows],
        Sweep::Past | Sweep::Everything => &[rows, journal],
    };
    for key in swept {
        call.arg("UNLINK").arg(key).arg(0);
    }
    if commit.sweep == Sweep::Past {
        let mut entries = vec![&[][..]; commit.expected_revision as usize];
        entries.push(&commit.entry[..]);
        for entries in entries.chunks(ITEMS_PER_WRITE) {
            call.arg("RPUSH").arg(journal).arg(entries.len()).arg(entries);
        }
    }
    for fields in commit.put.chunks(ITEMS_PER_WRITE) {
        call.arg("HSET").arg(rows).arg(fields.len() * 2).arg(fields);
    }
    for fields in commit.delete.chunks(ITEMS_PER_WRITE) {
        call.arg("HDEL").arg(rows).arg(fields.len()).arg(fields);
    }
}

pub fn write_members(call: &mut Cmd, key: usize, unindex: &[&[u8]], index: &[&[u8]]) {
    for members in unindex.chunks(ITEMS_PER_WRITE) {
        call.arg("ZREM").arg(key).arg(members.len()).arg(members);
    }
    for members in index.chunks(ITEMS_PER_WRITE) {
        call.arg("ZADD").arg(key).arg(members.len() * 2);
        for member in members {
            call.arg("0").arg(member);
        }
    }
}

fn on_shelf(members: &[Member], shelf: Shelf) -> Vec<&[u8]> {
    members.iter().filter(|(its_shelf, _)| *its_shelf == shelf).map(|(_, member)| member.as_slice()).collect()
}
