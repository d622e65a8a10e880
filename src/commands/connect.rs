//! The flags that several commands share, for reaching Flowable and Redis.

use std::sync::Arc;

use anyhow::Context;
use flowshift_flowable::Upstream;
use flowshift_runtime::store::{Durability, MOST_PARTITIONS, RedisStore};
use flowshift_runtime::{Runtime, Surroundings};

/// Goes with a command's own `--upstream`.
#[derive(clap::Args)]
pub struct UpstreamArgs {
    /// The gateway's own account on Flowable. Prefer the variable: other users can see a command line
    #[arg(long, value_name = "USER:PASSWORD")]
    upstream_auth: Option<String>,

    /// The base path of Flowable's external job API [default: external-job-api, beside the process API]
    #[arg(long, value_name = "PATH")]
    external_job_path: Option<String>,
}

impl UpstreamArgs {
    pub fn user(&self) -> Option<String> {
        Some(self.upstream_auth.as_ref()?.split_once(':')?.0.to_owned())
    }

    pub fn connect(&self, url: &str) -> anyhow::Result<Upstream> {
        let upstream = Upstream::new(url, self.upstream_auth.as_deref())?;
        Ok(match &self.external_job_path {
            Some(path) => upstream.with_external_job_path(path),
            None => upstream,
        })
    }
}

/// Goes with a command's own `--redis`.
#[derive(clap::Args)]
pub struct RedisArgs {
    /// `strict` needs a Redis that syncs each write; `relaxed` accepts weaker or unreadable settings, as on managed Redis
    #[arg(long, value_name = "LEVEL", default_value = "strict")]
    pub durability: Durability,

    /// How many partitions a new store gets. It never changes afterwards [default: 16]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u16).range(1..=i64::from(MOST_PARTITIONS)))]
    pub partitions: Option<u16>,
}

impl RedisArgs {
    /// A runtime that may own instances.
    pub async fn open(&self, url: &str, surroundings: Surroundings) -> anyhow::Result<Runtime> {
        let store = RedisStore::open(url, self.durability, self.partitions)
            .await
            .context("cannot own instances on this Redis")?;
        Ok(Runtime::open(Arc::new(store), surroundings).await?)
    }
}

/// Checks an IANA zone name such as `Europe/Berlin`, and gives its usual spelling.
pub fn zone_name(text: &str) -> Result<String, String> {
    let zone = jiff::tz::TimeZone::get(text).ok();
    let name = zone.as_ref().and_then(jiff::tz::TimeZone::iana_name);
    name.map(str::to_owned).ok_or_else(|| "expected an IANA zone such as UTC or Europe/Berlin".into())
}
