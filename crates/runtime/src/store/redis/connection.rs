//! One pipelined connection, made again when it breaks, and what its failures mean for a write.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::RwLock;
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, Cmd, ErrorKind, FromRedisValue, Pipeline, RedisError, ServerErrorKind};

use super::append;
use crate::store::StoreError;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(5);
/// The pauses before a script whose fate is unknown is sent again.
const RESEND_PAUSES: [Duration; 3] = [Duration::ZERO, Duration::from_millis(100), Duration::from_millis(500)];

pub struct Connection {
    client: Client,
    link: RwLock<Option<Link>>,
    /// Held while dialling. It keeps the last failure, which answers everyone who was waiting for that attempt.
    dialling: tokio::sync::Mutex<Option<(Instant, StoreError)>>,
}

type Link = Arc<MultiplexedConnection>;

impl Connection {
    pub fn new(url: &str) -> Result<Self, StoreError> {
        // The URL may hold a password, so no message repeats it.
        let client = Client::open(url)
            .map_err(|error| StoreError::Unusable(format!("the Redis URL is not like redis://HOST:PORT ({error})")))?;
        Ok(Self { client, link: RwLock::default(), dialling: Default::default() })
    }

    /// Runs a command that does no harm if it runs twice.
    pub async fn call<T: FromRedisValue>(&self, command: &Cmd) -> Result<T, StoreError> {
        self.repeatable(|mut link| async move { command.query_async(&mut link).await }).await
    }

    pub async fn call_all<T: FromRedisValue>(&self, commands: &Pipeline) -> Result<T, StoreError> {
        self.repeatable(|mut link| async move { commands.query_async(&mut link).await }).await
    }

    /// Runs the append script until its outcome is known, or the resends are used up.
    pub async fn append(&self, call: &Cmd) -> Result<bool, StoreError> {
        let mut maybe_ran = false;
        let mut pauses = RESEND_PAUSES.iter();
        loop {
            let cause = match self.link().await {
                Err(unsent) => unsent,
                Ok(link) => match run_script((*link).clone(), call).await {
                    Ok(appended) => return Ok(appended),
                    Err(error) => {
                        // An error with a code is the server's own refusal.
                        maybe_ran |= error.code().is_none();
                        self.failed(&link, &error)
                    }
                },
            };
            match pauses.next() {
                _ if !maybe_ran => return Err(cause),
                Some(pause) => tokio::time::sleep(*pause).await,
                None => return Err(StoreError::Unconfirmed(cause.to_string())),
            }
        }
    }

    /// A connection that died while idle shows it only at its next call, which is therefore made once more.
    async fn repeatable<T, F>(&self, call: impl Fn(MultiplexedConnection) -> F) -> Result<T, StoreError>
    where
        F: Future<Output = Result<T, RedisError>>,
    {
        let mut is_repeat = false;
        loop {
            let link = self.link().await?;
            let error = match call((*link).clone()).await {
                Ok(answer) => return Ok(answer),
                Err(error) => error,
            };
            let failure = self.failed(&link, &error);
            if std::mem::replace(&mut is_repeat, true) || !error.is_io_error() || error.is_timeout() {
                return Err(failure);
            }
        }
    }

    async fn link(&self) -> Result<Link, StoreError> {
        if let Some(link) = self.link.read().clone() {
            return Ok(link);
        }
        Box::pin(self.dial()).await
    }

    async fn dial(&self) -> Result<Link, StoreError> {
        let arrived = Instant::now();
        let mut last_failure = self.dialling.lock().await;
        if let Some(link) = self.link.read().clone() {
            return Ok(link);
        }
        if let Some((_, failure)) = last_failure.as_ref().filter(|(at, _)| *at > arrived) {
            return Err(failure.clone());
        }
        let config = AsyncConnectionConfig::new().set_connection_timeout(Some(CONNECT_TIMEOUT));
        let config = config.set_response_timeout(Some(RESPONSE_TIMEOUT));
        match self.client.get_multiplexed_async_connection_with_config(&config).await {
            Ok(connection) => Ok(self.link.write().insert(connection.into()).clone()),
            Err(error) => {
                let failure = StoreError::Unavailable(format!("{}: {error}", self.client.get_connection_info().addr()));
                Err(last_failure.insert((Instant::now(), failure)).1.clone())
            }
        }
    }

    /// Drops a link that is of no more use, so that the next call dials.
    fn failed(&self, link: &Link, error: &RedisError) -> StoreError {
        let is_demoted = error.kind() == ErrorKind::Server(ServerErrorKind::ReadOnly);
        if error.is_io_error() || error.is_unrecoverable_error() || is_demoted {
            self.link.write().take_if(|current| Arc::ptr_eq(current, link));
        }
        StoreError::Unavailable(error.to_string())
    }
}

async fn run_script(mut link: MultiplexedConnection, call: &Cmd) -> Result<bool, RedisError> {
    match call.query_async(&mut link).await {
        Err(error) if error.kind() == ErrorKind::Server(ServerErrorKind::NoScript) => {
            redis::cmd("SCRIPT").arg("LOAD").arg(append::SOURCE).exec_async(&mut link).await?;
            call.query_async(&mut link).await
        }
        result => result,
    }
}
