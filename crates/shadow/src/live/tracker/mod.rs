//! Sorts the traffic into flows and says when each is quiet enough to be probed.
//!
//! It is called on the clients' path, under a lock, so nothing here parses, waits or scans.
//! Times are microseconds since 1970.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use bytes::Bytes;
use flowshift_engine::Name;

use super::follower::Follower;
use super::strays::Strays;
use crate::Reason;
use crate::step::{Exchange, Sighting, Snapshot};

/// How long a flow must have had no write before it is probed.
pub const QUIET_MICROS: i64 = 100_000;
const MAX_PENDING_BYTES: usize = 128 << 20;
const MAX_PENDING_EXCHANGES: usize = 5000;
/// A client that polls would otherwise fill a step with reads.
const MAX_PENDING_READS: usize = 32;
/// The id under which broadcasts wait among the strays.
const BROADCAST: &str = "";

#[derive(Default)]
pub struct Tracker {
    flows: HashMap<Name, Entry>,
    /// The root instance of each id that belongs to a flow.
    owners: HashMap<Name, Name>,
    /// When each flow is to be probed next.
    agenda: BTreeSet<(i64, Name)>,
    /// The flows that have writes to compare, by the time of the first.
    waiting: BTreeSet<(i64, Name)>,
    by_last_use: BTreeSet<(i64, Name)>,
    /// Flows that catch signals.
    listeners: HashSet<Name>,
    /// Writes in flight by time and number, with the id in their path.
    in_flight: BTreeMap<(i64, u64), Option<Name>>,
    writing: HashMap<Name, u32>,
    writes_begun: u64,
    pending_bytes: usize,
    pub strays: Strays,
}

struct Entry {
    /// `None` while a probe has it.
    follower: Option<Box<Follower>>,
    pending: Vec<Exchange>,
    reads: usize,
    sightings: Vec<Sighting>,
    /// The ids that the pending exchanges address.
    touched: HashSet<Name>,
    ids: Vec<Name>,
    wake: Option<i64>,
    waiting_since: Option<i64>,
    last_use: i64,
    /// Broadcasts up to this time have been compared.
    settled_at: i64,
    abandoned: Option<Reason>,
}

/// A flow whose turn has come.
pub struct Turn {
    pub follower: Box<Follower>,
    pub touched: HashSet<Name>,
    pub abandoned: Option<Reason>,
}

/// The traffic of one step.
#[derive(Default)]
pub struct Traffic {
    pub exchanges: Vec<Exchange>,
    pub sightings: Vec<Sighting>,
    /// Some of its writes may have been forgotten.
    pub may_be_incomplete: bool,
}

impl Tracker {
    pub fn len(&self) -> usize {
        self.flows.len()
    }

    pub fn roots(&self) -> Vec<Name> {
        self.flows.keys().cloned().collect()
    }

    pub fn owns(&self, id: &str) -> bool {
        self.owners.contains_key(id)
    }

    /// How many flows have writes to compare, and since when.
    pub fn backlog(&self) -> (usize, Option<i64>) {
        (self.waiting.len(), self.waiting.first().map(|(since, _)| *since))
    }

    pub fn next_wake(&self) -> Option<i64> {
        self.agenda.first().map(|(at, _)| *at)
    }

    pub fn begin_write(&mut self, id: Option<Name>, now: i64) -> (i64, u64) {
        self.writes_begun += 1;
        id.iter().for_each(|id| *self.writing.entry(id.clone()).or_default() += 1);
        self.in_flight.insert((now, self.writes_begun), id);
        (now, self.writes_begun)
    }

    pub fn end_write(&mut self, key: (i64, u64)) {
        let Some(id) = self.in_flight.remove(&key).flatten() else { return };
        match self.writing.get_mut(&id) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(self.writing.remove(&id)),
        }
    }

    /// When the oldest write in flight began. With `anonymous`, only of those whose row is named in their body.
    pub fn in_flight_since(&self, anonymous: bool) -> Option<i64> {
        self.in_flight.iter().find(|(_, id)| !anonymous || id.is_none()).map(|((at, _), _)| *at)
    }

    /// Begins to follow a flow. Past `limit` flows, the one that has been idle longest is dropped.
    pub fn admit(&mut self, follower: Box<Follower>, now: i64, limit: usize) {
        let root = follower.instance.clone();
        if self.flows.contains_key(&root) {
            return;
        }
        if self.by_last_use.len() >= limit
            && let Some((_, idlest)) = self.by_last_use.first().cloned()
        {
            self.abandon(&idlest, Reason::Dropped, now);
        }
        let entry = Entry {
            follower: Some(follower),
            pending: Vec::new(),
            reads: 0,
            sightings: Vec::new(),
            touched: HashSet::new(),
            ids: Vec::new(),
            wake: None,
            waiting_since: None,
            last_use: now,
            settled_at: now,
            abandoned: None,
        };
        self.flows.insert(root.clone(), entry);
        self.own(&root, &root);
        self.stir(&root, now);
    }

    /// Files an exchange under the flow that owns `id`, or gives it back if none does.
    pub fn file(&mut self, id: &str, exchange: Exchange) -> Option<Exchange> {
        let Some((id, root)) = self.owners.get_key_value(id).map(|(id, root)| (id.clone(), root.clone())) else {
            return Some(exchange);
        };
        let entry = self.flows.get_mut(&root)?;
        let (is_write, now) = (exchange.is_write(), exchange.ended_at());
        // A bulk request comes once for each of its rows.
        if !is_write && entry.reads >= MAX_PENDING_READS || entry.pending.last() == Some(&exchange) {
            return None;
        }
        entry.reads += usize::from(!is_write);
        entry.touched.insert(id);
        self.pending_bytes += exchange.weight();
        entry.pending.push(exchange);
        if entry.pending.len() > MAX_PENDING_EXCHANGES || self.pending_bytes > MAX_PENDING_BYTES {
            self.abandon(&root, Reason::Dropped, now);
        } else if is_write {
            self.stir(&root, now);
        }
        None
    }

    pub fn broadcast(&mut self, exchange: Exchange) {
        let now = exchange.ended_at();
        self.strays.add(BROADCAST.into(), exchange);
        for root in std::mem::take(&mut self.listeners) {
            self.stir(&root, now);
        }
    }

    pub fn sight(&mut self, sighting: Sighting) {
        let Some(root) = self.owners.get(&sighting.instance).cloned() else { return };
        self.own(&root, &sighting.id);
        if let Some(entry) = self.flows.get_mut(&root).filter(|it| it.sightings.len() < MAX_PENDING_EXCHANGES) {
            // Clients poll, and so show the same rows again and again.
            if !entry.sightings.iter().rev().take(MAX_PENDING_READS).any(|known| *known == sighting) {
                entry.sightings.push(sighting);
            }
        }
    }

    /// Stops following the flow that owns `id`. Its last turn counts what it leaves unverified.
    pub fn abandon(&mut self, id: &str, reason: Reason, now: i64) {
        let Some(root) = self.owners.get(id).cloned() else { return };
        let Some(entry) = self.flows.get_mut(&root) else { return };
        entry.abandoned = Some(reason);
        for exchange in &mut entry.pending {
            self.pending_bytes -= exchange.body.len() + exchange.response.len();
            (exchange.body, exchange.response) = (Bytes::new(), Bytes::new());
        }
        self.by_last_use.remove(&(entry.last_use, root.clone()));
        self.listeners.remove(&root);
        entry.ids.drain(..).for_each(|id| drop(self.owners.remove(&id)));
        if entry.waiting_since.is_none() {
            entry.waiting_since = Some(now);
            self.waiting.insert((now, root.clone()));
        }
        self.schedule(&root, Some(now.min(self.next_wake().unwrap_or(now))));
    }

    pub fn abandon_all(&mut self, reason: Reason, now: i64) {
        self.roots().iter().for_each(|root| self.abandon(root, reason, now));
    }

    /// Whether the next turn needs no probe.
    pub fn next_is_abandoned(&self) -> bool {
        self.agenda.first().and_then(|(_, root)| self.flows.get(root)).is_some_and(|entry| entry.abandoned.is_some())
    }

    pub fn next_turn(&mut self, now: i64) -> Option<Turn> {
        while self.next_wake()? <= now {
            let (_, root) = self.agenda.pop_first()?;
            let entry = self.flows.get_mut(&root)?;
            entry.wake = None;
            if entry.ids.iter().any(|id| self.writing.contains_key(id)) {
                self.schedule(&root, Some(now + QUIET_MICROS));
            } else if let Some(follower) = entry.follower.take() {
                return Some(Turn { follower, touched: entry.touched.clone(), abandoned: entry.abandoned });
            }
        }
        None
    }

    /// Takes the traffic that led to a state, unless a write overlapped the probe, which then proves nothing.
    pub fn settle(&mut self, root: &Name, state: &Snapshot, probed_from: i64, listens: bool) -> Option<Traffic> {
        self.flows.get(root).filter(|entry| entry.abandoned.is_none())?;
        state.ids().for_each(|id| self.own(root, id));
        let entry = self.flows.get_mut(root).filter(|entry| entry.abandoned.is_none())?;
        let broadcasts = self.strays.peek(BROADCAST).filter(|it| listens && it.ended_at() > entry.settled_at);
        let overlaps = |exchange: &Exchange| exchange.is_write() && exchange.ended_at() > probed_from;
        let broadcasts: Vec<_> = broadcasts.cloned().collect();
        if entry.ids.iter().any(|id| self.writing.contains_key(id))
            || entry.pending.iter().chain(&broadcasts).any(overlaps)
        {
            return None;
        }
        let may_be_incomplete = entry.waiting_since.unwrap_or(entry.settled_at) <= self.strays.lost_until;
        entry.settled_at = probed_from;
        let mut traffic = Traffic { may_be_incomplete, ..self.take_traffic(root) };
        traffic.exchanges.extend(broadcasts);
        traffic.exchanges.sort_by_key(|exchange| exchange.at);
        Some(traffic)
    }

    pub fn take_traffic(&mut self, root: &Name) -> Traffic {
        let Some(entry) = self.flows.get_mut(root) else { return Traffic::default() };
        let (exchanges, sightings) = (std::mem::take(&mut entry.pending), std::mem::take(&mut entry.sightings));
        (entry.reads, entry.touched) = Default::default();
        self.pending_bytes -= exchanges.iter().map(Exchange::weight).sum::<usize>();
        Traffic { exchanges, sightings, may_be_incomplete: false }
    }

    /// Ends a turn that compared nothing. The flow's next comes at `retry`.
    pub fn put_off(&mut self, follower: Box<Follower>, retry: i64, now: i64) {
        let root = follower.instance.clone();
        let Some(entry) = self.flows.get_mut(&root) else { return };
        entry.follower = Some(follower);
        let wake = if entry.abandoned.is_some() { now } else { retry };
        self.schedule(&root, Some(wake));
    }

    /// Ends a turn that made a step. The flow's next comes at `wake`, or sooner if it has had writes since.
    pub fn hand_back(&mut self, follower: Box<Follower>, wake: Option<i64>, now: i64) {
        let (root, listens) = (follower.instance.clone(), follower.listens);
        let Some(entry) = self.flows.get_mut(&root) else { return };
        entry.follower = Some(follower);
        if let Some(since) = entry.waiting_since.take() {
            self.waiting.remove(&(since, root.clone()));
        }
        let wake = if entry.abandoned.is_some() { Some(now) } else { wake };
        let writes = entry.pending.iter().filter(|exchange| exchange.is_write()).map(Exchange::ended_at);
        let broadcasts =
            self.strays.peek(BROADCAST).map(Exchange::ended_at).filter(|at| listens && *at > entry.settled_at);
        let stirred = writes.chain(broadcasts).min();
        if listens && entry.abandoned.is_none() {
            self.listeners.insert(root.clone());
        }
        self.schedule(&root, wake);
        stirred.into_iter().for_each(|at| self.stir(&root, at));
    }

    pub fn remove(&mut self, root: &Name) {
        self.abandon(root, Reason::Stopped, 0);
        self.take_traffic(root);
        self.schedule(root, None);
        if let Some(since) = self.flows.remove(root).and_then(|entry| entry.waiting_since) {
            self.waiting.remove(&(since, root.clone()));
        }
    }

    /// Notes that `id` belongs to a flow, which thereby gets the writes that went to it.
    fn own(&mut self, root: &Name, id: &Name) {
        if let Some(entry) =
            self.flows.get_mut(root).filter(|it| it.abandoned.is_none() && !self.owners.contains_key(id))
        {
            entry.ids.push(id.clone());
            self.owners.insert(id.clone(), root.clone());
            self.strays.take(id).into_iter().for_each(|exchange| drop(self.file(id, exchange)));
        }
    }

    /// Notes a write, and puts the probe off until the flow has been quiet.
    fn stir(&mut self, root: &Name, at: i64) {
        let Some(entry) = self.flows.get_mut(root).filter(|entry| entry.abandoned.is_none()) else { return };
        self.by_last_use.remove(&(entry.last_use, root.clone()));
        entry.last_use = entry.last_use.max(at);
        self.by_last_use.insert((entry.last_use, root.clone()));
        if entry.waiting_since.is_none() {
            entry.waiting_since = Some(at);
            self.waiting.insert((at, root.clone()));
        }
        let wake = entry.last_use + QUIET_MICROS;
        self.schedule(root, Some(wake));
    }

    fn schedule(&mut self, root: &Name, wake: Option<i64>) {
        let Some(entry) = self.flows.get_mut(root) else { return };
        if let Some(old) = std::mem::replace(&mut entry.wake, wake) {
            self.agenda.remove(&(old, root.clone()));
        }
        self.agenda.extend(wake.map(|wake| (wake, root.clone())));
    }
}

#[cfg(test)]
mod tests;
