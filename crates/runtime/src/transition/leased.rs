//! Transitions that call outside. They hold a lease on their tree, so that a conflict never repeats a call.
//!
//! Taking, renewing and ending the lease are commits, so the revision check alone proves that it was held throughout.

use std::sync::Arc;
use std::time::Duration;

use flowshift_engine::time::Timestamp;
use flowshift_engine::{Error as EngineError, Serial};
use tokio::runtime::Handle;
use tokio::task::{JoinError, spawn_blocking};
use tokio::time::timeout;

use super::Applied;
use super::attempt::Attempt;
use crate::codec::{self, Head};
use crate::store::{Commit, Place, Sweep};
use crate::turns::Turn;
use crate::{Error, Runtime, Snapshot, Trace};

/// How long a crashed holder keeps others waiting.
const LEASE: Duration = Duration::from_secs(15);
const RENEWAL: Duration = Duration::from_secs(5);

struct Lease<'a> {
    runtime: &'a Runtime,
    place: &'a Place,
    revision: u64,
    loaded_in: Option<u64>,
    next_serial: Serial,
}

impl Lease<'_> {
    async fn extend(&mut self) -> Result<bool, Error> {
        self.write(Some(self.runtime.now().plus_millis(LEASE.as_millis() as i64))).await
    }

    async fn write(&mut self, leased_until: Option<Timestamp>) -> Result<bool, Error> {
        let head = Head { revision: self.revision + 1, next_serial: self.next_serial, leased_until };
        let commit = codec::head_commit(self.place.clone(), &head, &[], Sweep::Nothing);
        let written = self.runtime.store().commit(&Commit { era: self.loaded_in.take(), ..commit }).await?;
        self.revision += u64::from(written);
        Ok(written)
    }
}

impl Runtime {
    /// A new tree has no `turn` and needs no lease, since nobody else knows its id.
    pub(super) async fn run_leased(
        &self,
        turn: Option<Arc<Turn>>,
        place: Place,
        snapshot: Arc<Snapshot>,
        attempt: Attempt,
    ) -> Result<Option<Applied>, Error> {
        // A task of its own, so that a client who hangs up cannot leave calls made and not stored.
        let runtime = self.clone();
        let work = async move { runtime.call_and_commit(turn.as_deref(), &place, snapshot, attempt).await };
        tokio::spawn(Trace::around(Trace::current(), work)).await.map_err(interrupted)?
    }

    async fn call_and_commit(
        &self,
        turn: Option<&Turn>,
        place: &Place,
        snapshot: Arc<Snapshot>,
        mut attempt: Attempt,
    ) -> Result<Option<Applied>, Error> {
        let Some(outside) = self.shared().surroundings.outside.clone() else {
            return Err(
                EngineError::Unsupported("The model calls outside, and no such call can be made here".into()).into()
            );
        };
        let mut snapshot = Arc::unwrap_or_clone(snapshot);
        let (revision, loaded_in) = (snapshot.revision, snapshot.loaded_in.take());
        let mut lease = Lease { runtime: self, place, revision, loaded_in, next_serial: snapshot.next_serial() };
        if let Some(turn) = turn {
            if !lease.extend().await? {
                return Ok(None);
            }
            turn.wrote();
        }

        let user = attempt.user.clone();
        attempt.blocking = Some(Handle::current());
        let (trace, apply) = (Trace::current(), move || (attempt.apply(&mut snapshot.tree, &*outside), snapshot));
        let mut calling = spawn_blocking(move || Trace::around_blocking(trace, apply));
        let (result, mut snapshot) = loop {
            match timeout(RENEWAL, &mut calling).await {
                Ok(done) => break done.map_err(interrupted)?,
                // A lost lease shows at the commit.
                Err(_) if turn.is_some() => _ = lease.extend().await,
                Err(_) => {}
            }
        };
        snapshot.revision = lease.revision;

        match result {
            Ok(verdict) => match self.commit(turn, place, Arc::new(snapshot), verdict, user.as_ref()).await {
                Ok(None) => Err(Error::CalledInVain("the lease on the instance was lost".into())),
                Err(Error::Store(cause)) => Err(Error::CalledInVain(cause.to_string())),
                committed => committed,
            },
            Err(failure) => {
                // If this fails too, the lease runs out by itself.
                if turn.is_some() {
                    _ = lease.write(None).await;
                }
                // Callers take `Unsupported` to mean that nothing happened, and may ask Flowable instead.
                Err(match failure {
                    EngineError::Unsupported(cause) => EngineError::Failed(cause).into(),
                    failure => failure.into(),
                })
            }
        }
    }
}

fn interrupted(error: JoinError) -> Error {
    Error::CalledInVain(error.to_string())
}
