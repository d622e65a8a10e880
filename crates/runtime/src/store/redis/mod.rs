//! The store that owns instances. A tree is a hash of rows and a list of journal entries; the list's length is its revision.

mod address;
mod append;
mod append_all;
mod backup;
mod cluster;
mod continuity;
mod keys;
mod link;
mod node;
mod servers;
mod settings;

use std::ops::Bound;
use std::time::Duration;

use futures_util::future::try_join_all;
use redis::{cmd, pipe};

pub use self::backup::{BackupError, Piece};
pub use self::keys::MOST_PARTITIONS;
use self::servers::Servers;
pub use self::settings::Durability;
use super::{Commit, FORMAT_VERSION, Field, Place, Range, Store, StoreError, Stored, Sweep, Transfer};

const DEFAULT_PARTITIONS: u16 = 16;
/// The hash that says that this is a store, and of what kind.
const MARKER: &str = "store";

pub struct RedisStore {
    servers: Servers,
    partitions: u16,
}

impl RedisStore {
    /// Connects, and marks an empty database as a store. `partitions` must agree with a store that exists.
    pub async fn open(url: &str, durability: Durability, partitions: Option<u16>) -> Result<Self, StoreError> {
        let servers = Servers::connect(url, durability).await?;
        if read_marker(&servers).await?.is_none() {
            let wanted = partitions.unwrap_or(DEFAULT_PARTITIONS);
            for (field, value) in [("partitions", u32::from(wanted)), ("format", FORMAT_VERSION)] {
                servers.write::<()>(cmd("HSETNX").arg(keys::shared(MARKER)).arg(field).arg(value)).await?;
            }
        }
        let store = Self::marked(servers).await?;
        match partitions.filter(|wanted| *wanted != store.partitions) {
            Some(wanted) => {
                Err(StoreError::Unusable(format!("it was created with {} partitions, not {wanted}", store.partitions)))
            }
            None => Ok(store),
        }
    }

    /// Connects to a store that exists, and writes nothing.
    pub async fn existing(url: &str, durability: Durability) -> Result<Self, StoreError> {
        Self::marked(Servers::connect(url, durability).await?).await
    }

    async fn marked(servers: Servers) -> Result<Self, StoreError> {
        let unusable = |cause: String| Err(StoreError::Unusable(cause));
        match read_marker(&servers).await? {
            Some((1..=FORMAT_VERSION, partitions @ 1..=MOST_PARTITIONS)) => {
                servers.continuity().begin(servers.read_reports(partitions).await?);
                Ok(Self { servers, partitions })
            }
            Some((backup::BEING_RESTORED, _)) => unusable("a restore into it has not finished: run that again".into()),
            Some((format, _)) => unusable(format!(
                "its format is version {format}, and this flowshift reads up to {FORMAT_VERSION}: upgrade flowshift"
            )),
            None => unusable("this Redis holds no store".into()),
        }
    }
}

/// The format's version and the number of partitions.
async fn read_marker(servers: &Servers) -> Result<Option<(u32, u16)>, StoreError> {
    let mut read = cmd("HMGET");
    let (format, partitions): (Option<u32>, Option<u16>) =
        servers.read(read.arg(keys::shared(MARKER)).arg("format").arg("partitions")).await?;
    Ok(format.map(|format| (format, partitions.unwrap_or(0))))
}

/// A bound as `ZRANGEBYLEX` takes it.
fn lex(bound: &Bound<Vec<u8>>, unbounded: u8) -> Vec<u8> {
    match bound {
        Bound::Included(member) => [b"[", &member[..]].concat(),
        Bound::Excluded(member) => [b"(", &member[..]].concat(),
        Bound::Unbounded => vec![unbounded],
    }
}

impl Store for RedisStore {
    fn partitions(&self) -> u16 {
        self.partitions
    }

    fn era(&self) -> u64 {
        self.servers.continuity().era()
    }

    fn prefers_packs(&self) -> bool {
        true
    }

    fn format(&self) -> Stored<'_, u32> {
        Box::pin(async { self.servers.read(cmd("HGET").arg(keys::shared(MARKER)).arg("format")).await })
    }

    fn mark_upgraded(&self) -> Stored<'_, ()> {
        Box::pin(async {
            self.servers.write(cmd("HSET").arg(keys::shared(MARKER)).arg("format").arg(FORMAT_VERSION)).await
        })
    }

    fn revision<'a>(&'a self, place: &'a Place) -> Stored<'a, u64> {
        Box::pin(async { self.servers.read(cmd("LLEN").arg(keys::journal(place))).await })
    }

    fn rows<'a>(&'a self, place: &'a Place) -> Stored<'a, Vec<Field>> {
        Box::pin(async { self.servers.read(cmd("HGETALL").arg(keys::rows(place))).await })
    }

    fn rows_of_each<'a>(&'a self, places: &'a [&'a Place]) -> Stored<'a, Vec<Vec<Field>>> {
        Box::pin(async move {
            let mut commands = pipe();
            places.iter().for_each(|place| _ = commands.hgetall(keys::rows(place)));
            self.servers.read_all(&commands).await
        })
    }

    fn journal<'a>(&'a self, place: &'a Place, revision: u64) -> Stored<'a, Vec<Vec<u8>>> {
        Box::pin(async move {
            let Some(last) = revision.checked_sub(1) else { return Ok(Vec::new()) };
            self.servers.read(cmd("LRANGE").arg(keys::journal(place)).arg(0).arg(last)).await
        })
    }

    fn commit<'a>(&'a self, commit: &'a Commit) -> Stored<'a, bool> {
        Box::pin(async {
            if commit.sweep == Sweep::Everything {
                Box::pin(self.servers.write::<()>(&continuity::announce_erasure(&commit.place))).await?;
            }
            let is_stored = self.servers.write_in(commit.era, &append::to_tree(commit)).await? == Some(true);
            if is_stored {
                self.servers.continuity().remember(commit);
            }
            Ok(is_stored)
        })
    }

    fn commit_all<'a>(&'a self, transfers: &'a [Transfer]) -> Stored<'a, bool> {
        Box::pin(async {
            let Some(last) = transfers.last() else { return Ok(true) };
            let era = transfers.iter().filter_map(|transfer| transfer.commit.era).min();
            let is_stored = self.servers.write_in(era, &append_all::to_trees(transfers)).await? == Some(true);
            if is_stored {
                self.servers.continuity().remember(&last.commit);
            }
            Ok(is_stored)
        })
    }

    fn frozen<'a>(&'a self, place: &'a Place) -> Stored<'a, Option<Vec<u8>>> {
        Box::pin(async {
            self.servers.read(cmd("HGET").arg(keys::frozen(&place.shard)).arg(place.tree.to_string())).await
        })
    }

    fn members<'a>(&'a self, ranges: &'a [Range], descending: bool, limit: usize) -> Stored<'a, Vec<Vec<Vec<u8>>>> {
        Box::pin(async move {
            let mut commands = pipe();
            for range in ranges {
                let (key, from, to) =
                    (keys::index(&range.shard, range.shelf), lex(&range.from, b'-'), lex(&range.to, b'+'));
                match descending {
                    true => commands.zrevrangebylex_limit(key, to, from, 0, limit as isize),
                    false => commands.zrangebylex_limit(key, from, to, 0, limit as isize),
                };
            }
            self.servers.read_all(&commands).await
        })
    }

    fn count<'a>(&'a self, ranges: &'a [Range]) -> Stored<'a, u64> {
        Box::pin(async move {
            let mut commands = pipe();
            for range in ranges {
                commands.zlexcount(
                    keys::index(&range.shard, range.shelf),
                    lex(&range.from, b'-'),
                    lex(&range.to, b'+'),
                );
            }
            Ok(self.servers.read_all::<u64>(&commands).await?.iter().sum())
        })
    }

    fn log(&self, from: u64) -> Stored<'_, (u64, Vec<Vec<u8>>)> {
        Box::pin(async move {
            let key = keys::shared("registry");
            let length: u64 = self.servers.read(cmd("LLEN").arg(&key)).await?;
            if length <= from {
                return Ok((length, Vec::new()));
            }
            Ok((length, self.servers.read(cmd("LRANGE").arg(&key).arg(from).arg(length - 1)).await?))
        })
    }

    fn append<'a>(&'a self, length: u64, entry: &'a [u8]) -> Stored<'a, bool> {
        Box::pin(async move { self.servers.write(&append::to_log(&keys::shared("registry"), length, entry)).await })
    }

    fn get<'a>(&'a self, hash: &'a str, fields: &'a [Vec<u8>]) -> Stored<'a, Vec<Option<Vec<u8>>>> {
        Box::pin(async move {
            if fields.is_empty() {
                return Ok(Vec::new());
            }
            self.servers.read(cmd("HMGET").arg(keys::shared(hash)).arg(fields)).await
        })
    }

    fn get_all<'a>(&'a self, hash: &'a str) -> Stored<'a, Vec<Field>> {
        Box::pin(async { self.servers.read(cmd("HGETALL").arg(keys::shared(hash))).await })
    }

    fn put<'a>(&'a self, hash: &'a str, fields: &'a [Field]) -> Stored<'a, ()> {
        Box::pin(async move {
            if fields.is_empty() {
                return Ok(());
            }
            self.servers.write(cmd("HSET").arg(keys::shared(hash)).arg(fields)).await
        })
    }

    fn remove<'a>(&'a self, hash: &'a str, fields: &'a [Vec<u8>]) -> Stored<'a, ()> {
        Box::pin(async move {
            if fields.is_empty() {
                return Ok(());
            }
            self.servers.write(cmd("HDEL").arg(keys::shared(hash)).arg(fields)).await
        })
    }

    fn claim<'a>(&'a self, name: &'a str, duration: Duration) -> Stored<'a, bool> {
        Box::pin(async move {
            let mut set = cmd("SET");
            set.arg(keys::shared(&format!("claim:{name}")))
                .arg("")
                .arg("NX")
                .arg("PX")
                .arg(duration.as_millis() as u64);
            self.servers.write(&set).await
        })
    }

    fn fullness(&self) -> Stored<'_, f64> {
        Box::pin(async {
            self.servers.read_reports(self.partitions).await?;
            let infos = try_join_all(self.servers.primaries().iter().map(|node| node.info())).await?;
            Ok(infos.iter().map(settings::Info::fullness).fold(0.0, f64::max))
        })
    }
}
