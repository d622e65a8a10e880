//! Which node of a Redis Cluster holds which keys.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::{Mutex, RwLock};
use redis::{ConnectionInfo, Value, cmd, from_redis_value_ref};

use super::address::{Address, at_host};
use super::continuity::Continuity;
use super::node::{Node, unavailable};
use crate::store::StoreError;

pub const SLOTS: u16 = 16_384;

pub struct Cluster {
    /// How any node is reached.
    like: ConnectionInfo,
    seeds: Vec<Arc<Node>>,
    known: Mutex<HashMap<(String, u16), Arc<Node>>>,
    /// By the last slot of each run of slots.
    owners: RwLock<BTreeMap<u16, Arc<Node>>>,
    /// When the map was last asked for. Locked meanwhile.
    mapped: tokio::sync::Mutex<Option<Instant>>,
}

/// As the cluster specification defines it: the CRC-16 of the hash tag, or else of the key.
pub fn slot(key: &[u8]) -> u16 {
    crc16::State::<crc16::XMODEM>::calculate(hashed_part(key)) % SLOTS
}

pub fn hashed_part(key: &[u8]) -> &[u8] {
    let after_brace = key.splitn(2, |byte| *byte == b'{').nth(1).unwrap_or_default();
    let tag = after_brace.iter().position(|byte| *byte == b'}').filter(|end| *end > 0).map(|end| &after_brace[..end]);
    tag.unwrap_or(key)
}

impl Cluster {
    pub async fn discover(like: ConnectionInfo, seeds: Vec<Arc<Node>>) -> Result<Self, StoreError> {
        let (known, owners, mapped) = Default::default();
        let cluster = Self { like, seeds, known, owners, mapped };
        cluster.remap().await?;
        Ok(cluster)
    }

    pub fn continuity(&self) -> &Continuity {
        &self.seeds[0].continuity
    }

    /// A guess where a slot has no owner: that node's refusal will say so.
    pub fn owner(&self, key: &[u8]) -> Arc<Node> {
        self.owners.read().range(slot(key)..).next().map_or(&self.seeds[0], |(_, node)| node).clone()
    }

    pub fn primaries(&self) -> Vec<Arc<Node>> {
        let mut primaries: Vec<_> = self.owners.read().values().cloned().collect();
        primaries.sort_by_key(Arc::as_ptr);
        primaries.dedup_by(|a, b| Arc::ptr_eq(a, b));
        primaries
    }

    pub fn node(&self, host: &str, port: u16) -> Arc<Node> {
        let reach = || self.seeds[0].sibling(Address::Fixed(at_host(&self.like, host.to_owned(), port)));
        self.known.lock().entry((host.to_owned(), port)).or_insert_with(reach).clone()
    }

    /// Asks the nodes in turn who owns what, unless someone else has done so meanwhile.
    pub async fn remap(&self) -> Result<(), StoreError> {
        let arrived = Instant::now();
        let mut mapped = self.mapped.lock().await;
        if mapped.is_some_and(|at| at > arrived) {
            return Ok(());
        }
        *mapped = Some(Instant::now());
        let mut nodes = [self.primaries(), self.seeds.clone()].concat();
        fastrand::shuffle(&mut nodes);
        let mut result = Ok(());
        for node in nodes {
            result = self.ask(&node).await.map(|owners| *self.owners.write() = owners);
            if result.is_ok() {
                break;
            }
        }
        result
    }

    async fn ask(&self, node: &Node) -> Result<BTreeMap<u16, Arc<Node>>, StoreError> {
        let runs =
            node.repeatable(|link| async move { link.call::<Vec<Vec<Value>>>(cmd("CLUSTER").arg("SLOTS")).await });
        let owner = |run: &Vec<Value>| {
            let [_, last, Value::Array(primary), ..] = &run[..] else { return None };
            let host: String = from_redis_value_ref(primary.first()?).ok()?;
            Some((from_redis_value_ref(last).ok()?, self.node(&host, from_redis_value_ref(primary.get(1)?).ok()?)))
        };
        let owners: BTreeMap<_, _> = runs.await?.map_err(unavailable)?.iter().filter_map(owner).collect();
        if owners.is_empty() {
            Err(StoreError::Unavailable("the cluster's slots are not assigned".into()))
        } else {
            Ok(owners)
        }
    }
}
