//! What a Redis URL names: one server, some nodes of a cluster, or the sentinels of a primary.

use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, ConnectionAddr, ConnectionInfo, IntoConnectionInfo, RedisResult, cmd};

use crate::store::StoreError;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(5);

/// Where a primary is found.
#[derive(Clone)]
pub enum Address {
    Fixed(ConnectionInfo),
    /// `primary` has the login and the database; the sentinels give its host.
    Watched {
        sentinels: Vec<ConnectionInfo>,
        name: String,
        primary: ConnectionInfo,
    },
}

/// Reads `redis[s][+sentinel]://[LOGIN@]HOST:PORT[,HOST:PORT…][/NAME][/DATABASE]`. Several fixed hosts are a cluster's.
pub fn parse(url: &str) -> Result<Vec<Address>, StoreError> {
    // The URL may hold a password, so no message repeats it.
    let bad = |cause: &str| StoreError::Unusable(format!("the Redis URL is not like redis://HOST:PORT ({cause})"));
    let info = |url: String| url.into_connection_info().map_err(|error| bad(&error.to_string()));
    let (scheme, rest) = url.split_once("://").ok_or_else(|| bad("it has no scheme"))?;
    let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    let (login, hosts) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
    let Some(scheme) = scheme.strip_suffix("+sentinel") else {
        return hosts
            .split(',')
            .map(|host| info(format!("{scheme}://{login}{host}{path}")).map(Address::Fixed))
            .collect();
    };
    let path = path.trim_start_matches('/');
    let (name, database) = path.split_once('/').unwrap_or((path, ""));
    if name.is_empty() {
        return Err(bad("the primary's name must follow the sentinels, as in redis+sentinel://HOST:26379/NAME"));
    }
    let sentinels = hosts.split(',').map(|host| info(format!("{scheme}://{login}{host}"))).collect::<Result<_, _>>()?;
    Ok(vec![Address::Watched {
        sentinels,
        name: name.to_owned(),
        primary: info(format!("{scheme}://{login}primary/{database}"))?,
    }])
}

impl Address {
    pub async fn resolve(&self) -> Result<ConnectionInfo, StoreError> {
        let (sentinels, name, primary) = match self {
            Self::Fixed(server) => return Ok(server.clone()),
            Self::Watched { sentinels, name, primary } => (sentinels, name, primary),
        };
        let mut failures = Vec::new();
        for sentinel in sentinels {
            match ask_sentinel(sentinel, name).await {
                Ok(Some((host, port))) => return Ok(at_host(primary, host, port)),
                Ok(None) => failures.push(format!("{} watches no primary called '{name}'", sentinel.addr())),
                Err(error) => failures.push(format!("{}: {error}", sentinel.addr())),
            }
        }
        Err(StoreError::Unavailable(failures.join("; ")))
    }
}

/// Sentinels often have no login, though their primary does.
async fn ask_sentinel(sentinel: &ConnectionInfo, name: &str) -> RedisResult<Option<(String, u16)>> {
    let mut question = cmd("SENTINEL");
    question.arg("GET-MASTER-ADDR-BY-NAME").arg(name);
    match question.query_async(&mut connect(sentinel.clone().set_redis_settings(Default::default())).await?).await {
        Err(error) if error.code() == Some("NOAUTH") => {
            question.query_async(&mut connect(sentinel.clone()).await?).await
        }
        answer => answer,
    }
}

/// Another server, reached in the same way and with the same login.
pub fn at_host(like: &ConnectionInfo, host: String, port: u16) -> ConnectionInfo {
    like.clone().set_addr(match like.addr().clone() {
        ConnectionAddr::TcpTls { insecure, tls_params, .. } => {
            ConnectionAddr::TcpTls { host, port, insecure, tls_params }
        }
        _ => ConnectionAddr::Tcp(host, port),
    })
}

pub async fn connect(server: ConnectionInfo) -> RedisResult<MultiplexedConnection> {
    let config = AsyncConnectionConfig::new().set_connection_timeout(Some(CONNECT_TIMEOUT));
    let config = config.set_response_timeout(Some(RESPONSE_TIMEOUT));
    Client::open(server)?.get_multiplexed_async_connection_with_config(&config).await
}
