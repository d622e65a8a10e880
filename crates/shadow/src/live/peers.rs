//! Tells the other replicas of the writes that belong to none of this one's flows, since they may belong to theirs.
//!
//! Each replica puts numbered bulletins in a hash of its own, and removes them after a few seconds. A bulletin says
//! up to what time it is complete, so a reader knows when it has heard all that could have preceded a probe.
//! A replica that is alone writes none.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::time::Duration;

use flowshift_runtime::Error;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::tracker::Tracker;
use super::{Shared, now};
use crate::evidence::Heartbeat;
use crate::step::{Exchange, Sighting, Subject, Tapped};

pub const PERIOD: Duration = Duration::from_millis(200);
const KEPT_BULLETINS: u64 = 50;
const BULLETINS_AT_ONCE: u64 = 8;
const MAX_OUTBOX_BYTES: usize = 8 << 20;
/// A lone replica keeps this much, for a peer that has started and that it has not noticed yet.
const KEPT_ALONE_MICROS: i64 = 3_000_000;

/// What one request showed.
#[derive(Default, Serialize, Deserialize)]
pub struct News {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sightings: Vec<Sighting>,
    pub exchange: Option<Exchange>,
    pub call: Option<Tapped>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Bulletin {
    /// Every write that began before this time has been told.
    complete_until: i64,
    /// Except that some up to this time were dropped.
    lost_until: i64,
    news: Vec<News>,
}

#[derive(Default)]
pub struct Peers {
    outbox: Mutex<Outbox>,
    others: Mutex<HashMap<String, Peer>>,
}

#[derive(Default)]
struct Outbox {
    news: VecDeque<(i64, News)>,
    bytes: usize,
    lost_until: i64,
    published: u64,
}

#[derive(Clone, Copy, Default)]
struct Peer {
    /// The number of the next bulletin to read, once one has been.
    next: Option<u64>,
    heard_until: i64,
    started_millis: i64,
}

impl News {
    /// Gives the news to the flows that it concerns, and returns what may concern another replica's.
    pub fn file(self, subject: &Subject, tracker: &mut Tracker) -> Self {
        let (ours, sightings): (Vec<_>, _) = self.sightings.into_iter().partition(|it| tracker.owns(&it.instance));
        ours.into_iter().for_each(|sighting| tracker.sight(sighting));
        let mut stray = |id: &String, exchange: Exchange| {
            let exchange = tracker.file(id, exchange).filter(Exchange::is_write)?;
            tracker.strays.add(id.as_str().into(), exchange.clone());
            Some(exchange)
        };
        let exchange = self.exchange.and_then(|exchange| match subject {
            Subject::Row(_, id) => stray(id, exchange),
            Subject::Rows(ids) => ids.iter().filter_map(|id| stray(id, exchange.clone())).last(),
            _ => Some(exchange),
        });
        if let Some(broadcast) = exchange.as_ref().filter(|_| *subject == Subject::Broadcast) {
            tracker.broadcast(broadcast.clone());
        }
        Self { sightings, exchange, call: None }
    }

    fn weight(&self) -> usize {
        self.sightings.len() * 200
            + self.exchange.as_ref().map_or(0, Exchange::weight)
            + self.call.as_ref().map_or(0, Tapped::weight)
    }
}

impl Peers {
    pub fn tell(&self, news: News) {
        if news.weight() == 0 {
            return;
        }
        let (mut outbox, now) = (self.outbox.lock(), now());
        outbox.bytes += news.weight();
        outbox.news.push_back((now, news));
        while outbox.bytes > MAX_OUTBOX_BYTES {
            outbox.forget_oldest();
        }
    }

    /// Up to when every peer's writes are known.
    pub fn heard_until(&self) -> i64 {
        self.others.lock().values().map(|peer| peer.heard_until).min().unwrap_or(i64::MAX)
    }

    /// When the oldest peer started, in milliseconds.
    pub fn eldest(&self) -> Option<i64> {
        self.others.lock().values().map(|peer| peer.started_millis).min()
    }

    /// Takes note of who is alive, and says whether one has gone whose last writes were never heard.
    pub fn meet(&self, run: &str, alive: &BTreeMap<String, Heartbeat>, dead: &[String]) -> bool {
        let mut others = self.others.lock();
        let has_crashed = dead.iter().any(|peer| others.contains_key(peer));
        others.retain(|peer, _| alive.contains_key(peer));
        for (peer, heartbeat) in alive.iter().filter(|(peer, _)| *peer != run) {
            others.entry(peer.clone()).or_default().started_millis = heartbeat.started.millis();
        }
        has_crashed
    }
}

impl Outbox {
    fn forget_oldest(&mut self) {
        if let Some((at, news)) = self.news.pop_front() {
            self.bytes -= news.weight();
            self.lost_until = at;
        }
    }
}

impl Shared {
    /// Publishes a bulletin and reads the peers'.
    pub(super) async fn gossip(&self) -> Result<(), Error> {
        let others: Vec<_> = self.peers.others.lock().iter().map(|(run, peer)| (run.clone(), peer.next)).collect();
        if others.is_empty() {
            let mut outbox = self.peers.outbox.lock();
            while outbox.news.front().is_some_and(|(at, _)| now() - at > KEPT_ALONE_MICROS) {
                outbox.forget_oldest();
            }
            return Ok(());
        }
        self.publish().await?;
        for (run, next) in others {
            self.read_bulletins(&run, next).await?;
        }
        Ok(())
    }

    async fn publish(&self) -> Result<(), Error> {
        let (number, bulletin) = {
            let (tracker, mut outbox) = (self.tracker.lock(), self.peers.outbox.lock());
            let complete_until = tracker.in_flight_since(false).unwrap_or_else(now);
            let news = outbox.news.drain(..).map(|(_, news)| news).collect();
            (outbox.bytes, outbox.published) = (0, outbox.published + 1);
            (outbox.published, Bulletin { complete_until, lost_until: outbox.lost_until, news })
        };
        let (store, hash) = (self.runtime.store(), bulletins(&self.run));
        let bulletin = (field(number), serde_json::to_vec(&bulletin).unwrap_or_default());
        if let Err(error) = store.put(&hash, &[bulletin, (LATEST.into(), field(number))]).await {
            self.peers.outbox.lock().lost_until = now();
            return Err(error.into());
        }
        if number % KEPT_BULLETINS == 0 && number > KEPT_BULLETINS {
            self.clear_bulletins(&self.run, number - KEPT_BULLETINS).await?;
        }
        Ok(())
    }

    async fn read_bulletins(&self, run: &str, next: Option<u64>) -> Result<(), Error> {
        let (store, hash) = (self.runtime.store(), bulletins(run));
        let Some(latest) = store.get(&hash, &[LATEST.into()]).await?.pop().flatten().and_then(|it| number(&it)) else {
            return Ok(());
        };
        let first = next
            .unwrap_or(latest.saturating_sub(BULLETINS_AT_ONCE))
            .max(latest.saturating_sub(2 * KEPT_BULLETINS))
            .max(1);
        let fields: Vec<_> = (first..=latest).map(field).collect();
        if fields.is_empty() {
            return Ok(());
        }
        let mut heard_until = 0;
        for bulletin in store.get(&hash, &fields).await? {
            let bulletin = bulletin.and_then(|bytes| serde_json::from_slice(&bytes).ok());
            let Bulletin { complete_until, lost_until, news } =
                bulletin.unwrap_or(Bulletin { lost_until: now(), ..Bulletin::default() });
            for mut news in news {
                news.call.take().into_iter().for_each(|call| self.tap.add(call));
                let subject =
                    news.exchange.as_ref().and_then(|it| Some(it.subject(&it.route()?))).unwrap_or(Subject::Nothing);
                news.file(&subject, &mut self.tracker.lock());
            }
            let mut tracker = self.tracker.lock();
            tracker.strays.lost_until = tracker.strays.lost_until.max(lost_until);
            heard_until = complete_until.max(heard_until);
        }
        if let Some(peer) = self.peers.others.lock().get_mut(run) {
            (peer.next, peer.heard_until) = (Some(latest + 1), heard_until);
        }
        self.wake.notify_one();
        Ok(())
    }

    /// Removes a run's bulletins below a number.
    pub(super) async fn clear_bulletins(&self, run: &str, below: u64) -> Result<(), Error> {
        let (store, hash) = (self.runtime.store(), bulletins(run));
        let fields: Vec<_> = match below {
            u64::MAX => store.get_all(&hash).await?.into_iter().map(|(field, _)| field).collect(),
            _ => (below.saturating_sub(2 * KEPT_BULLETINS)..below).map(field).collect(),
        };
        if !fields.is_empty() {
            store.remove(&hash, &fields).await?;
        }
        Ok(())
    }

    /// Waits until no write that began before `time` can still be unknown, and says whether that came to pass.
    pub(super) async fn hear_of_writes_until(&self, time: i64, patience: Duration) -> bool {
        let has_heard = || {
            self.tracker.lock().in_flight_since(true).is_none_or(|since| since > time)
                && self.peers.heard_until() >= time
        };
        let waiting = async {
            while !has_heard() {
                tokio::time::sleep(PERIOD / 4).await;
            }
        };
        tokio::time::timeout(patience, waiting).await.is_ok()
    }
}

const LATEST: &str = "latest";

fn bulletins(run: &str) -> String {
    format!("shadow-bulletins:{run}")
}

fn field(number: u64) -> Vec<u8> {
    number.to_string().into_bytes()
}

fn number(field: &[u8]) -> Option<u64> {
    str::from_utf8(field).ok()?.parse().ok()
}
