//! The names of the keys. `flow:TENANT:` lets an ACL isolate a tenant, and a hash tag keeps a shard in one cluster slot.

use std::fmt::Write;
use std::sync::OnceLock;

use flowshift_engine::RowId;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::cluster::{SLOTS, slot};
use crate::store::{Place, Shard, Shelf, Space};

pub const MOST_PARTITIONS: u16 = 4096;

/// Escapes whatever could end the tenant's segment, open a hash tag or act in a pattern.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// A key that belongs to no tenant. No tenant is written as `@`, which would be escaped.
pub fn shared(name: &str) -> String {
    format!("flow:@:{name}")
}

/// A key of no tenant, in a partition's slot.
pub fn of_partition(partition: u16, name: &str) -> String {
    shared(&format!("{{{}}}:{name}", tag(partition)))
}

pub fn rows(place: &Place) -> String {
    of_tree(place, "rows")
}

pub fn journal(place: &Place) -> String {
    of_tree(place, "journal")
}

pub fn index(shard: &Shard, shelf: Shelf) -> String {
    prefix(shard)
        + match shelf {
            Shelf::Open => "open",
            Shelf::History => "history",
        }
}

pub fn stream(shard: &Shard) -> String {
    prefix(shard) + "stream"
}

/// The hash of a shard's frozen copies. Format 1 gave each the two keys of a tree.
pub fn frozen(shard: &Shard) -> String {
    prefix(shard) + "frozen"
}

fn of_tree(place: &Place, part: &str) -> String {
    let space = match place.space {
        Space::Live => "",
        Space::Frozen => "frozen:",
    };
    let mut key = prefix(&place.shard);
    _ = write!(key, "{space}{part}:{}", place.tree);
    key
}

fn prefix(shard: &Shard) -> String {
    let mut key = String::with_capacity(80);
    key.push_str("flow:");
    key.extend(utf8_percent_encode(&shard.tenant, ESCAPED));
    key.extend([":{", tag(shard.partition), "}:"]);
    key
}

/// `pN.SALT`. The salt is the first that puts each new partition's slot in the middle of the widest gap between
/// those before it, so that partitions lie evenly over any number of nodes: exactly so if they are a power of two.
fn tag(partition: u16) -> &'static str {
    static TAGS: [OnceLock<String>; MOST_PARTITIONS as usize] = [const { OnceLock::new() }; _];
    TAGS[usize::from(partition)].get_or_init(|| {
        let band = partition.reverse_bits() >> (u16::BITS - MOST_PARTITIONS.ilog2());
        let mut tags = (0u32..).map(|salt| format!("p{partition}.{salt}"));
        tags.find(|tag| slot(tag.as_bytes()) / (SLOTS / MOST_PARTITIONS) == band).expect("salts do not run out")
    })
}

/// The tree that a key holds the rows of.
pub fn place_of_rows(key: &str) -> Option<Place> {
    let (tenant, rest) = key.strip_prefix("flow:")?.split_once(":{p")?;
    let (partition, rest) = (rest.split_once('.')?.0.parse().ok()?, rest.split_once("}:")?.1);
    let (space, rest) = rest.strip_prefix("frozen:").map_or((Space::Live, rest), |rest| (Space::Frozen, rest));
    let shard = Shard { tenant: percent_decode_str(tenant).decode_utf8().ok()?.into(), partition };
    Some(Place { shard, space, tree: RowId::parse(rest.strip_prefix("rows:")?)?.tree })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tenant_cannot_reach_into_another_key() {
        let key = |tenant: &str| index(&Shard { tenant: tenant.into(), partition: 3 }, Shelf::Open);
        assert_eq!(key(""), "flow::{p3.12343}:open");
        assert_eq!(key("acme-1"), "flow:acme-1:{p3.12343}:open");
        assert_eq!(key("a:{b}*@"), "flow:a%3A%7Bb%7D%2A%40:{p3.12343}:open");
    }

    #[test]
    fn partitions_lie_evenly_over_nodes() {
        for (partitions, nodes) in [(16, 3), (16, 4), (64, 5), (128, 7)] {
            let node_of = |partition| u32::from(slot(tag(partition).as_bytes())) * nodes / u32::from(SLOTS);
            let shares = (0..nodes).map(|node| (0..partitions).filter(|partition| node_of(*partition) == node).count());
            assert!(shares.clone().max().unwrap() - shares.min().unwrap() <= 1, "{partitions} over {nodes}");
        }
    }
}
