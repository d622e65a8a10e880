//! The names of the keys. `flow:TENANT:` lets an ACL isolate a tenant, and `{pN}` keeps a shard in one cluster slot.

use std::fmt::Write;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::store::{Place, Shard, Shelf, Space};

/// Escapes whatever could end the tenant's segment, open a hash tag or act in a pattern.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// A key that belongs to no tenant. No tenant is written as `@`, which would be escaped.
pub fn shared(name: &str) -> String {
    format!("flow:@:{name}")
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
    _ = write!(key, "flow:{}:{{p{}}}:", utf8_percent_encode(&shard.tenant, ESCAPED), shard.partition);
    key
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tenant_cannot_reach_into_another_key() {
        let key = |tenant: &str| index(&Shard { tenant: tenant.into(), partition: 3 }, Shelf::Open);
        assert_eq!(key(""), "flow::{p3}:open");
        assert_eq!(key("acme-1"), "flow:acme-1:{p3}:open");
        assert_eq!(key("a:{b}*@"), "flow:a%3A%7Bb%7D%2A%40:{p3}:open");
    }
}
