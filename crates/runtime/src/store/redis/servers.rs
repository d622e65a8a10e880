//! Sends each command to the primary that holds its keys, and knows what a failure means for a write.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use redis::{Arg, Cmd, FromRedisValue, Pipeline, RedisError, RedisResult, cmd, pipe};
use tokio::time::sleep;

use super::cluster::{Cluster, hashed_part};
use super::continuity::{Continuity, count_reports};
use super::link::Lane;
use super::node::{Node, unavailable};
use super::settings::Durability;
use super::{address, append, keys};
use crate::store::StoreError;

/// The pauses before a write whose fate is unknown is sent again.
const RESEND_PAUSES: [Duration; 3] = [Duration::ZERO, Duration::from_millis(100), Duration::from_millis(500)];
/// While a slot moves, a script that names keys on both sides of the move is put off. This allows for half a minute.
const DETOURS: usize = 600;
const DETOUR_PAUSE: Duration = Duration::from_millis(50);

pub enum Servers {
    One(Arc<Node>),
    Cluster(Box<Cluster>),
}

/// Where a command goes next.
struct Target {
    node: Arc<Node>,
    /// The node takes the command only if it is told that the slot's owner sent it.
    is_asked: bool,
    detours: usize,
}

impl Servers {
    pub async fn connect(url: &str, durability: Durability) -> Result<Self, StoreError> {
        let continuity = Arc::<Continuity>::default();
        let node = |address| Node::new(address, durability, continuity.clone());
        let nodes: Vec<_> = address::parse(url)?.into_iter().map(node).collect();
        let mut reached = Err(StoreError::Unusable("the Redis URL names no host".into()));
        for node in &nodes {
            reached = node.link().await.map(|link| (node.clone(), link.is_clustered));
            if !matches!(reached, Err(StoreError::Unavailable(_))) {
                break;
            }
        }
        match reached? {
            (node, true) => Ok(Self::Cluster(Cluster::discover(node.address.resolve().await?, nodes).await?.into())),
            (node, false) if nodes.len() == 1 => Ok(Self::One(node)),
            _ => Err(StoreError::Unusable("the Redis URL names several hosts, but they are not a cluster".into())),
        }
    }

    pub fn primaries(&self) -> Vec<Arc<Node>> {
        match self {
            Self::One(node) => vec![node.clone()],
            Self::Cluster(cluster) => cluster.primaries(),
        }
    }

    pub fn continuity(&self) -> &Continuity {
        match self {
            Self::One(node) => &node.continuity,
            Self::Cluster(cluster) => cluster.continuity(),
        }
    }

    /// For each partition, how many processes have reported a loss. A node with a new report is left.
    pub async fn read_reports(&self, partitions: u16) -> Result<Vec<u64>, StoreError> {
        try_join_all((0..partitions).map(async |partition| {
            let count = count_reports(partition);
            let reports = self.read(&count).await?;
            if !self.continuity().accepts(partition, reports) {
                self.target(&count).node.hang_up();
            }
            Ok(reports)
        }))
        .await
    }

    /// Runs a command that changes nothing.
    pub async fn read<T: FromRedisValue>(&self, command: &Cmd) -> Result<T, StoreError> {
        let mut target = self.target(command);
        loop {
            let is_asked = target.is_asked;
            let attempt = target.node.repeatable(|link| async move { send(link.reader(), command, is_asked).await });
            let error = match attempt.await {
                Ok(Ok(answer)) => return Ok(answer),
                Ok(Err(error)) => Ok(error),
                Err(unreachable) => Err(unreachable),
            };
            if !Box::pin(self.detour(&mut target, command, error.as_ref().ok())).await {
                return Err(error.map_or_else(|unreachable| unreachable, unavailable));
            }
        }
    }

    /// Runs reads in one round trip to each node.
    pub async fn read_all<T: FromRedisValue>(&self, commands: &Pipeline) -> Result<Vec<T>, StoreError> {
        match self {
            _ if commands.is_empty() => Ok(Vec::new()),
            Self::One(node) => {
                let answers = node.repeatable(|link| async move { commands.query_async(&mut link.connection()).await });
                answers.await?.map_err(unavailable)
            }
            Self::Cluster(_) => try_join_all(commands.cmd_iter().map(|command| self.read(command))).await,
        }
    }

    /// Runs a write that does no harm if it runs twice, until its outcome is known or the resends are used up.
    pub async fn write<T: FromRedisValue>(&self, command: &Cmd) -> Result<T, StoreError> {
        Ok(self.write_in(None, command).await?.expect("only a write that names an era can come too late"))
    }

    /// Gives `None`, and writes nothing, if `era` is over.
    pub async fn write_in<T: FromRedisValue>(&self, era: Option<u64>, command: &Cmd) -> Result<Option<T>, StoreError> {
        let mut target = self.target(command);
        let mut maybe_ran = false;
        let mut pauses = RESEND_PAUSES.iter();
        loop {
            let node = &target.node;
            let ready = node.link().await.and_then(|link| match node.durability {
                Durability::Strict => Ok((link, node.replicas.are_awaited()?)),
                Durability::Relaxed => Ok((link, false)),
            });
            let error = match ready {
                Err(unsent) => Err(unsent),
                Ok(_) if era.is_some_and(|era| era != node.continuity.era()) => {
                    let unknown = || StoreError::Unconfirmed("its primary restarted or was replaced".into());
                    return if maybe_ran { Err(unknown()) } else { Ok(None) };
                }
                Ok((link, awaits_replica)) => {
                    let booking = link.book(command);
                    let lane = booking.lane;
                    match send(lane, command, target.is_asked).await {
                        Ok(_) if awaits_replica && !is_replicated(lane, command, &target, maybe_ran).await => {
                            return Err(StoreError::Unconfirmed("no replica answered in time".into()));
                        }
                        Ok(answer) => return Ok(Some(answer)),
                        Err(error) => {
                            // An error with a code is the server's own refusal.
                            maybe_ran |= error.code().is_none();
                            node.failed(&link, &error);
                            Ok(error)
                        }
                    }
                }
            };
            if Box::pin(self.detour(&mut target, command, error.as_ref().ok())).await {
                continue;
            }
            let cause = error.map_or_else(|unsent| unsent, unavailable);
            match pauses.next() {
                _ if !maybe_ran => return Err(cause),
                Some(pause) => {
                    tracing::debug!(%cause, "sending a write again");
                    sleep(*pause).await;
                }
                None => return Err(StoreError::Unconfirmed(cause.to_string())),
            }
        }
    }

    fn target(&self, command: &Cmd) -> Target {
        let node = match self {
            Self::One(node) => node.clone(),
            Self::Cluster(cluster) => cluster.owner(first_key(command)),
        };
        Target { node, is_asked: false, detours: 0 }
    }

    /// Whether a cluster has somewhere else, or some later time, for a command that failed. No `error` is no connection.
    async fn detour(&self, target: &mut Target, command: &Cmd, error: Option<&RedisError>) -> bool {
        let Self::Cluster(cluster) = self else { return false };
        let redirected = error.and_then(RedisError::redirect_node).and_then(|(address, _)| address.rsplit_once(':'));
        let redirected = redirected.and_then(|(host, port)| Some(cluster.node(host, port.parse().ok()?)));
        let code = error.and_then(RedisError::code);
        match code {
            Some("TRYAGAIN") => sleep(DETOUR_PAUSE).await,
            None | Some("MOVED") => _ = cluster.remap().await,
            Some("ASK") => {}
            Some(_) => return false,
        }
        let node = redirected.unwrap_or_else(|| cluster.owner(first_key(command)));
        let has_a_chance = code.is_some() || !Arc::ptr_eq(&node, &target.node);
        *target = Target { node, is_asked: code == Some("ASK"), detours: target.detours + 1 };
        has_a_chance && target.detours < DETOURS
    }
}

async fn is_replicated(lane: &Lane, command: &Cmd, target: &Target, is_resend: bool) -> bool {
    // From Redis 7.2 on, `WAIT` covers only what its own connection has changed, and a resend may have changed nothing.
    if is_resend {
        let key = [keys::shared("resent:{").as_bytes(), hashed_part(first_key(command)), b"}"].concat();
        let change = cmd("SET").arg(key).arg("").arg("EX").arg(1).clone();
        if Box::pin(send::<()>(lane, &change, target.is_asked)).await.is_err() {
            return false;
        }
    }
    lane.is_replicated().await
}

async fn send<T: FromRedisValue>(lane: &Lane, command: &Cmd, is_asked: bool) -> RedisResult<T> {
    let once = async || match is_asked {
        false => lane.call(command).await,
        true => {
            let answers = pipe()
                .cmd("ASKING")
                .add_command(command.clone())
                .ignore_errors()
                .query_async(&mut lane.connection())
                .await;
            answers.and_then(|(_, answer): ((), RedisResult<T>)| answer)
        }
    };
    match once().await {
        Err(error) if error.code() == Some("NOSCRIPT") => {
            lane.call::<()>(cmd("SCRIPT").arg("LOAD").arg(append::SOURCE)).await?;
            once().await
        }
        answer => answer,
    }
}

fn first_key(command: &Cmd) -> &[u8] {
    let mut words = command.args_iter().map(|word| if let Arg::Simple(word) = word { word } else { &[] });
    let skipped = if words.next() == Some(b"EVALSHA") { 2 } else { 0 };
    words.nth(skipped).unwrap_or_default()
}
