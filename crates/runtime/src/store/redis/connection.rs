//! One pipelined connection, and what its failures mean for a write.

use std::time::Duration;

use redis::aio::{ConnectionManager, ConnectionManagerConfig};
use redis::{Client, Cmd, ErrorKind, FromRedisValue, Pipeline, RedisError, RedisResult, ServerErrorKind};

use super::append;
use crate::store::StoreError;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(5);
/// The pauses before a script whose fate is unknown is sent again.
const RESEND_PAUSES: [Duration; 3] = [Duration::ZERO, Duration::from_millis(100), Duration::from_millis(500)];

pub struct Connection(ConnectionManager);

impl Connection {
    pub async fn open(url: &str) -> Result<Self, StoreError> {
        // The URL may hold a password, so no message repeats it.
        let client = Client::open(url)
            .map_err(|error| StoreError::Unusable(format!("the Redis URL is not like redis://HOST:PORT ({error})")))?;
        let address = client.get_connection_info().addr().to_string();
        // With no retries of its own, a call fails at once while Redis is down, and the next one reconnects.
        let config = ConnectionManagerConfig::new()
            .set_connection_timeout(Some(CONNECT_TIMEOUT))
            .set_response_timeout(Some(RESPONSE_TIMEOUT))
            .set_number_of_retries(0);
        let manager = ConnectionManager::new_with_config(client, config).await;
        manager.map(Self).map_err(|error| StoreError::Unavailable(format!("{address}: {error}")))
    }

    /// Runs a command that does no harm if it runs twice.
    pub async fn call<T: FromRedisValue>(&self, command: &Cmd) -> Result<T, StoreError> {
        once_more_if_dropped(|| async { command.query_async(&mut self.0.clone()).await }).await
    }

    pub async fn call_all<T: FromRedisValue>(&self, commands: &Pipeline) -> Result<T, StoreError> {
        once_more_if_dropped(|| async { commands.query_async(&mut self.0.clone()).await }).await
    }

    /// Runs the append script until its outcome is known, or the resends are used up.
    pub async fn append(&self, call: &Cmd) -> Result<bool, StoreError> {
        let mut maybe_ran = false;
        let mut pauses = RESEND_PAUSES.iter();
        loop {
            let error = match self.run_script(call).await {
                Ok(appended) => return Ok(appended),
                Err(error) => error,
            };
            maybe_ran |= error.code().is_none() && !error.is_connection_refusal();
            if !maybe_ran {
                return Err(StoreError::Unavailable(error.to_string()));
            }
            match pauses.next() {
                Some(pause) => tokio::time::sleep(*pause).await,
                None => return Err(StoreError::Unconfirmed(error.to_string())),
            }
        }
    }

    async fn run_script(&self, call: &Cmd) -> RedisResult<bool> {
        let mut connection = self.0.clone();
        match call.query_async(&mut connection).await {
            Err(error) if error.kind() == ErrorKind::Server(ServerErrorKind::NoScript) => {
                redis::cmd("SCRIPT").arg("LOAD").arg(append::SOURCE).exec_async(&mut connection).await?;
                call.query_async(&mut connection).await
            }
            result => result,
        }
    }
}

/// A connection that died while idle fails its first call, which also starts the reconnection.
async fn once_more_if_dropped<T, F>(call: impl Fn() -> F) -> Result<T, StoreError>
where
    F: Future<Output = RedisResult<T>>,
{
    let result = match call().await {
        Err(error) if error.is_io_error() && !error.is_timeout() => call().await,
        result => result,
    };
    result.map_err(|error: RedisError| StoreError::Unavailable(error.to_string()))
}
