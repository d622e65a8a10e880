//! Walks over all of a store's keys: to copy them to another Redis, of any shape or version, and to check them.

use futures_util::future::try_join_all;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use redis::{Cmd, cmd};
use serde::{Deserialize, Serialize};

use super::node::{Node, unavailable};
use super::servers::Servers;
use super::{Durability, MARKER, RedisStore, keys, read_marker};
use crate::store::{Place, StoreError};

/// Stands in the marker for the format's version until a restore has finished.
pub const BEING_RESTORED: u32 = 0;

const BATCH: usize = 1000;

/// Some of a key's contents. A key's pieces are in order.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Piece {
    key: String,
    kind: Kind,
    /// What follows the key in the command that adds them.
    words: Vec<Vec<u8>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Kind {
    Hash,
    List,
    SortedSet,
}

#[derive(Debug, thiserror::Error)]
pub enum BackupError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    File(#[from] std::io::Error),
    #[error("Redis was written to during the backup: stop the gateways, workers and imports, and try again")]
    Changed,
    #[error("this Redis already holds a store, and a restore overwrites nothing")]
    NotEmpty,
}

impl RedisStore {
    /// Every tree, at least once.
    pub fn places(&self) -> impl futures_util::Stream<Item = Result<Vec<Place>, StoreError>> {
        all_keys(&self.servers).map_ok(|keys| keys.iter().filter_map(|key| keys::place_of_rows(key)).collect())
    }

    /// Hands over the whole store but its marker. Claims and history streams are left out, being only passing news.
    pub async fn back_up(&self, mut keep: impl FnMut(&Piece) -> std::io::Result<()>) -> Result<(), BackupError> {
        let before = self.writes_so_far().await?;
        let mut batches = all_keys(&self.servers);
        while let Some(mut batch) = batches.try_next().await? {
            batch.retain(|key| *key != keys::shared(MARKER));
            let first_pieces = try_join_all(batch.iter().map(async |key| {
                let kind = match self.servers.read::<String>(cmd("TYPE").arg(key)).await?.as_str() {
                    "hash" => Kind::Hash,
                    "list" => Kind::List,
                    "zset" => Kind::SortedSet,
                    _ => return Ok(None),
                };
                self.piece(key, kind, 0).await.map(Some)
            }));
            for (mut piece, mut cursor) in first_pieces.await?.into_iter().flatten() {
                keep(&piece)?;
                while cursor != 0 {
                    (piece, cursor) = self.piece(&piece.key, piece.kind, cursor).await?;
                    keep(&piece)?;
                }
            }
        }
        if self.writes_so_far().await? == before { Ok(()) } else { Err(BackupError::Changed) }
    }

    /// Fills a Redis that holds no store, or only part of an earlier restore. Nothing opens it until all is there.
    pub async fn restore(
        url: &str,
        durability: Durability,
        (format, partitions): (u32, u16),
        pieces: impl Iterator<Item = std::io::Result<Piece>>,
    ) -> Result<(), BackupError> {
        let servers = Servers::connect(url, durability).await?;
        let marker = keys::shared(MARKER);
        let is_second_try = matches!(read_marker(&servers).await?, Some((BEING_RESTORED, _)));
        let mut leftovers = all_keys(&servers);
        while let Some(batch) = leftovers.try_next().await? {
            if !batch.is_empty() && !is_second_try {
                return Err(BackupError::NotEmpty);
            }
            write_all(&servers, batch.iter().filter(|key| **key != marker).map(|key| cmd("UNLINK").arg(key).clone()))
                .await?;
        }
        let mark =
            |format: u32| cmd("HSET").arg(&marker).arg("format").arg(format).arg("partitions").arg(partitions).clone();
        servers.write::<()>(&mark(BEING_RESTORED)).await?;

        let (mut batch, mut list_length) = (Vec::<Piece>::new(), (String::new(), 0));
        for piece in pieces {
            let piece = piece?;
            if batch.len() == BATCH || batch.last().is_some_and(|last| last.key == piece.key) {
                write_pieces(&servers, std::mem::take(&mut batch), &mut list_length).await?;
            }
            batch.extend(Some(piece).filter(|piece| !piece.words.is_empty()));
        }
        write_pieces(&servers, batch, &mut list_length).await?;
        Ok(servers.write(&mark(format)).await?)
    }

    /// A piece, and the cursor of the next. Zero begins and ends.
    async fn piece(&self, key: &str, kind: Kind, cursor: u64) -> Result<(Piece, u64), StoreError> {
        let scan = |name| cmd(name).arg(key).arg(cursor).arg("COUNT").arg(BATCH).clone();
        let (cursor, mut words): (u64, Vec<Vec<u8>>) = match kind {
            Kind::Hash => self.servers.read(&scan("HSCAN")).await?,
            Kind::SortedSet => self.servers.read(&scan("ZSCAN")).await?,
            Kind::List => {
                let next = cursor + BATCH as u64;
                let words: Vec<Vec<u8>> = self.servers.read(cmd("LRANGE").arg(key).arg(cursor).arg(next - 1)).await?;
                (if words.len() == BATCH { next } else { 0 }, words)
            }
        };
        if kind == Kind::SortedSet {
            // A scan gives the member first, and `ZADD` takes the score first.
            words.chunks_exact_mut(2).for_each(<[_]>::reverse);
        }
        Ok((Piece { key: key.to_owned(), kind, words }, cursor))
    }

    /// Differs from an earlier answer if anything has been written since.
    async fn writes_so_far(&self) -> Result<Vec<[Option<u64>; 2]>, StoreError> {
        let infos = try_join_all(self.servers.primaries().iter().map(|node| node.info())).await?;
        Ok(infos
            .iter()
            .map(|info| ["rdb_last_save_time", "rdb_changes_since_last_save"].map(|name| info.number(name)))
            .collect())
    }
}

/// `last_list` is the list that was written last, with its length.
async fn write_pieces(
    servers: &Servers,
    pieces: Vec<Piece>,
    last_list: &mut (String, usize),
) -> Result<(), StoreError> {
    let mut lengths = Vec::new();
    let commands = pieces.iter().map(|Piece { key, kind, words }| {
        if *kind == Kind::List {
            *last_list = (key.clone(), words.len() + if last_list.0 == *key { last_list.1 } else { 0 });
        }
        lengths.push((*kind == Kind::List).then_some(last_list.1));
        let name = match kind {
            Kind::Hash => "HSET",
            Kind::List => "RPUSH",
            Kind::SortedSet => "ZADD",
        };
        cmd(name).arg(key).arg(words).clone()
    });
    let answers = write_all(servers, commands).await?;
    // Unlike the others, a push that was sent again would count twice.
    match answers.iter().zip(lengths).all(|(answer, length)| length.is_none_or(|length| length == *answer)) {
        true => Ok(()),
        false => Err(StoreError::Unconfirmed("a list was written twice: run the restore again".into())),
    }
}

async fn write_all(servers: &Servers, commands: impl Iterator<Item = Cmd>) -> Result<Vec<usize>, StoreError> {
    try_join_all(commands.map(async |command| servers.write(&command).await)).await
}

fn all_keys(servers: &Servers) -> BoxStream<'static, Result<Vec<String>, StoreError>> {
    let of_node = |node: std::sync::Arc<Node>| {
        stream::try_unfold(Some(0u64), move |cursor| {
            let node = node.clone();
            async move {
                let Some(cursor) = cursor else { return Ok(None) };
                let scan = &cmd("SCAN").arg(cursor).arg("MATCH").arg("flow:*").arg("COUNT").arg(BATCH).clone();
                let scanned = node.repeatable(|link| async move { link.call::<(u64, Vec<String>)>(scan).await });
                let (next, keys) = scanned.await?.map_err(unavailable)?;
                Ok(Some((keys, Some(next).filter(|next| *next != 0))))
            }
        })
    };
    stream::iter(servers.primaries()).flat_map(of_node).boxed()
}
