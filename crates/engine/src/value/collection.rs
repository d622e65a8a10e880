//! Java's collections, held in their iteration order.

use std::{collections::HashMap, ops::Deref, sync::Arc};

use serde::{Deserialize, Serialize};

use super::Value;
use super::equality::Alike;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct List {
    kind: ListKind,
    items: Arc<Vec<Value>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ListKind {
    /// An `ArrayList`.
    #[default]
    Growable,
    /// `List.of`, `Arrays.asList` and the like.
    Fixed,
    /// An `Object[]`, such as the result of `String.split`.
    Array,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Set {
    order: Order,
    items: Arc<Vec<Value>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Map {
    order: Order,
    entries: Arc<Vec<(Value, Value)>>,
}

/// What decides the iteration order of a set or map.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Order {
    /// A `LinkedHashMap` or `LinkedHashSet`.
    #[default]
    Inserted,
    /// A `HashMap` or `HashSet`, as it is after being read back from its stream.
    Hashed,
    /// Any other class: the given order holds, and expressions cannot change the content.
    Fixed,
}

impl List {
    pub fn new(kind: ListKind, items: Vec<Value>) -> Self {
        Self { kind, items: Arc::new(items) }
    }

    pub fn kind(&self) -> ListKind {
        self.kind
    }

    /// Whether both are the same Java object.
    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.items, &other.items)
    }
}

impl Set {
    pub fn new(order: Order, mut items: Vec<Value>) -> Self {
        merge_repeats(&mut items, |item| item, |_, _| {});
        if order == Order::Hashed {
            let buckets = ((items.len() as f32 * (1.0 / 0.75)) as usize).next_power_of_two();
            // A table that is filled past its load factor doubles.
            let buckets = if items.len() > buckets * 3 / 4 { buckets * 2 } else { buckets };
            items.sort_by_cached_key(|item| bucket(item, buckets));
        }
        Self { order, items: Arc::new(items) }
    }

    pub fn order(&self) -> Order {
        self.order
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.items, &other.items)
    }

    /// `Set.contains`.
    pub fn has(&self, wanted: &Value) -> bool {
        self.iter().any(|item| item.java_equals(wanted))
    }
}

impl Map {
    /// A repeated key keeps its first place and its last value.
    pub fn new(order: Order, mut entries: Vec<(Value, Value)>) -> Self {
        merge_repeats(&mut entries, |(key, _)| key, |first, later| first.1 = later.1);
        if order == Order::Hashed {
            let buckets = ((entries.len() as f32 / 0.75 + 1.0) as usize).max(16).next_power_of_two();
            entries.sort_by_cached_key(|(key, _)| bucket(key, buckets));
        }
        Self { order, entries: Arc::new(entries) }
    }

    pub fn order(&self) -> Order {
        self.order
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.entries, &other.entries)
    }

    pub fn get(&self, wanted: &Value) -> Option<&Value> {
        self.iter().find(|(key, _)| key.java_equals(wanted)).map(|(_, value)| value)
    }
}

/// Where `HashMap` puts a key, in a table whose size is a power of two.
fn bucket(key: &Value, buckets: usize) -> usize {
    let hash = key.java_hash().unwrap_or(0) as u32;
    (hash ^ hash >> 16) as usize & (buckets - 1)
}

fn merge_repeats<T>(items: &mut Vec<T>, key: impl Fn(&T) -> &Value, merge: impl Fn(&mut T, T)) {
    let mut firsts = HashMap::with_capacity(items.len());
    let place = |item| {
        let next = firsts.len();
        *firsts.entry(Alike(key(item))).or_insert(next)
    };
    let places: Vec<usize> = items.iter().map(place).collect();
    for (item, place) in std::mem::replace(items, Vec::with_capacity(items.len())).into_iter().zip(places) {
        match items.get_mut(place) {
            Some(first) => merge(first, item),
            None => items.push(item),
        }
    }
}

impl From<Vec<Value>> for List {
    fn from(items: Vec<Value>) -> Self {
        Self::new(ListKind::Growable, items)
    }
}

impl Deref for List {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.items
    }
}

impl Deref for Set {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.items
    }
}

impl Deref for Map {
    type Target = [(Value, Value)];

    fn deref(&self) -> &[(Value, Value)] {
        &self.entries
    }
}
