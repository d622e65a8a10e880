//! The importer inside `serve`, which moves an instance when a request first names it.

use std::cell::Cell;
use std::time::Duration;

use anyhow::Context;
use flowshift_flowable::Upstream;
use flowshift_import::source::Source;
use flowshift_import::{Engines, Observer, Report, Scope, Settings, Toucher, Touches};
use flowshift_runtime::Runtime;
use jiff::tz::TimeZone;
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use super::default_backup;

const RETRY_PAUSE: Duration = Duration::from_secs(5);

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Lazy import")]
pub struct LazyArgs {
    /// Imports an instance of this process when a request first names it. May be repeated; `*` is every process
    #[arg(long, value_name = "KEY")]
    lazy_import: Vec<String>,

    /// Also does so for definitions that the shadow has not found ready
    #[arg(long)]
    lazy_force: bool,

    /// Flowable's database, for --lazy-import. It is only read
    #[arg(long, value_name = "SQL_URL")]
    from: Option<String>,

    /// Flowable's `databaseTablePrefix`. End it with a dot to name a schema
    #[arg(long, value_name = "PREFIX", default_value = "", hide_default_value = true)]
    table_prefix: String,
}

impl LazyArgs {
    pub fn is_on(&self) -> bool {
        !self.lazy_import.is_empty()
    }

    /// Fails if a setting is wrong. While Flowable or its database is down, the gateway serves and the importer waits.
    pub async fn start(&self, runtime: &Runtime, upstream: &Upstream) -> anyhow::Result<Option<Toucher>> {
        if !self.is_on() {
            return Ok(None);
        }
        let from = self.from.clone().context("--lazy-import needs --from SQL_URL")?;
        let zone = runtime.registry().profile().zone.clone().context("--lazy-import needs --timezone ZONE")?;
        default_backup()?;
        let (toucher, touches) = Toucher::new();
        let (begun, beginning) = oneshot::channel();
        let importer = Importer {
            args: self.clone(),
            from,
            zone: TimeZone::get(&zone)?,
            runtime: runtime.clone(),
            upstream: upstream.clone(),
            begun: Cell::new(Some(begun)),
        };
        // It syncs its backup to disk, which must not hold up other requests.
        let handle = Handle::current();
        std::thread::Builder::new().name("import".into()).spawn(move || handle.block_on(importer.run(touches)))?;
        beginning.await?.context("cannot begin the lazy import")?;
        Ok(Some(toucher))
    }
}

struct Importer {
    args: LazyArgs,
    from: String,
    zone: TimeZone,
    runtime: Runtime,
    upstream: Upstream,
    /// Tells `serve` how the first attempt began.
    begun: Cell<Option<oneshot::Sender<anyhow::Result<()>>>>,
}

impl Importer {
    async fn run(self, mut touches: Touches) {
        while let Err(error) = self.attempt(&mut touches).await {
            let is_outage = error.downcast_ref().is_some_and(flowshift_import::Error::is_outage);
            if let Some(begun) = self.begun.take() {
                if !is_outage {
                    _ = begun.send(Err(error));
                    return;
                }
                _ = begun.send(Ok(()));
            }
            tracing::warn!(%error, "the lazy import is paused, so touched instances stay on Flowable");
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }

    async fn attempt(&self, touches: &mut Touches) -> anyhow::Result<Report> {
        let LazyArgs { lazy_import: keys, lazy_force, table_prefix, .. } = &self.args;
        let settings = Settings {
            scope: if keys.iter().any(|key| key == "*") { Scope::All } else { Scope::Definitions(keys.clone()) },
            finished: false,
            zone: self.zone.clone(),
            force: *lazy_force,
            dry_run: false,
            backup: default_backup()?,
            rate: None,
            patience: Duration::ZERO,
        };
        let source = Source::connect(&self.from, table_prefix).await.map_err(flowshift_import::Error::from)?;
        let engines = Engines { runtime: &self.runtime, upstream: &self.upstream };
        Ok(flowshift_import::import_touched(engines, &source, &settings, self, touches).await?)
    }
}

impl Observer for Importer {
    fn progress(&self, _: &Report) {
        if let Some(begun) = self.begun.take() {
            _ = begun.send(Ok(()));
        }
    }

    /// It ends with the process. A request that waits for a move keeps that alive.
    fn wants_to_stop(&self) -> bool {
        false
    }
}
