//! One primary. Its link is made again when it breaks, wherever the primary is by then.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::{Mutex, RwLock};
use redis::{RedisError, cmd};

use super::address::Address;
use super::continuity::Continuity;
use super::link::{Link, Replicas};
use super::settings::{Durability, Info};
use crate::store::StoreError;

pub struct Node {
    pub address: Address,
    pub durability: Durability,
    pub replicas: Replicas,
    /// Shared by all nodes of a store.
    pub continuity: Arc<Continuity>,
    /// The run of the server that the last link led to.
    run: Mutex<String>,
    link: RwLock<Option<Arc<Link>>>,
    /// Held while dialling. It keeps the last failure, which answers everyone who was waiting for that attempt.
    dialling: tokio::sync::Mutex<Option<(Instant, StoreError)>>,
}

impl Node {
    pub fn new(address: Address, durability: Durability, continuity: Arc<Continuity>) -> Arc<Self> {
        let (replicas, run, link, dialling) = Default::default();
        Arc::new(Self { address, durability, replicas, continuity, run, link, dialling })
    }

    /// Another primary of the same store.
    pub fn sibling(&self, address: Address) -> Arc<Self> {
        Self::new(address, self.durability, self.continuity.clone())
    }

    pub async fn link(&self) -> Result<Arc<Link>, StoreError> {
        if let Some(link) = self.link.read().clone() {
            return Ok(link);
        }
        Box::pin(self.dial()).await
    }

    /// Runs a call that does no harm if it runs twice: a link that died while idle shows it only when it is used.
    pub async fn repeatable<T, F>(&self, call: impl Fn(Arc<Link>) -> F) -> Result<Result<T, RedisError>, StoreError>
    where
        F: Future<Output = Result<T, RedisError>>,
    {
        let mut is_repeat = false;
        loop {
            let link = self.link().await?;
            let answer = call(link.clone()).await.inspect_err(|error| self.failed(&link, error));
            let was_dropped = answer.as_ref().is_err_and(|error| error.is_io_error() && !error.is_timeout());
            if !was_dropped || std::mem::replace(&mut is_repeat, true) {
                return Ok(answer);
            }
        }
    }

    /// Also takes note of the replicas.
    pub async fn info(&self) -> Result<Info, StoreError> {
        let info =
            Info(self.repeatable(|link| async move { link.call(&cmd("INFO")).await }).await?.map_err(unavailable)?);
        self.replicas.note(&info);
        Ok(info)
    }

    /// Drops a link that is of no more use, so that the next call dials.
    pub fn failed(&self, link: &Arc<Link>, error: &RedisError) {
        if error.code().map_or(error.is_io_error() || error.is_unrecoverable_error(), |code| code == "READONLY") {
            self.link.write().take_if(|current| Arc::ptr_eq(current, link));
        }
    }

    /// Has the next call dial, and so check the server again.
    pub fn hang_up(&self) {
        self.link.write().take();
    }

    async fn dial(&self) -> Result<Arc<Link>, StoreError> {
        let arrived = Instant::now();
        let mut last_failure = self.dialling.lock().await;
        if let Some(link) = self.link.read().clone() {
            return Ok(link);
        }
        if let Some((_, failure)) = last_failure.as_ref().filter(|(at, _)| *at > arrived) {
            return Err(failure.clone());
        }
        match self.open().await {
            Ok(link) => Ok(self.link.write().insert(link.into()).clone()),
            Err(failure) => Err(last_failure.insert((Instant::now(), failure)).1.clone()),
        }
    }

    async fn open(&self) -> Result<Link, StoreError> {
        let (link, info) = Link::open(self.address.resolve().await?, self.durability).await?;
        self.continuity.check(link.reader()).await?;
        self.replicas.note(&info);
        let run = info.text("run_id").unwrap_or_default();
        if std::mem::replace(&mut *self.run.lock(), run.to_owned()) != run {
            self.continuity.end_era();
        }
        Ok(link)
    }
}

pub fn unavailable(error: RedisError) -> StoreError {
    StoreError::Unavailable(error.to_string())
}
