//! Sends recorded flows to a staging Flowable and to the native engine, and times both.
//!
//! The comparison is the live shadow's: it watches the requests that go to Flowable, with no limit on its probes.

mod engine;
mod player;
mod script;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use flowshift_flowable::upstream::ProfileSettings;
use flowshift_flowable::{Api, Request, Upstream, UpstreamError};
use flowshift_runtime::{Runtime, Surroundings};
use flowshift_shadow::{
    Catalog, Evidence, Latency, Percentiles, Policy, ProbeRate, Report, Settings, Shadow, Source, Witness, counted,
};
use futures_util::{StreamExt, TryStreamExt, stream};
use hdrhistogram::Histogram;
use http::Method;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use self::engine::Engine;
use self::player::Player;
use self::script::Script;
use crate::{Error, Filter, Inputs, Models};

/// How many flows are under way at once when there is no pace to keep.
const FLAT_OUT: usize = 8;
/// How long the last jobs get to run, after the last request.
const AFTERMATH: Duration = Duration::from_secs(2);
/// The place of each engine in the pairs of a [`Run`].
const FLOWABLE: usize = 0;
const NATIVE: usize = 1;

pub struct Staging {
    pub upstream: Upstream,
    /// The user that `upstream` logs in as.
    pub account: Option<String>,
    /// A multiple of the recorded pace. `None` is flat out.
    pub speed: Option<f64>,
    /// What the native engine may call.
    pub surroundings: Surroundings,
}

struct Run {
    engines: [Engine; 2],
    speed: Option<f64>,
    /// When the first flow began in the recording, and now.
    origin: (i64, Instant),
    /// By request, the microseconds that each engine took.
    timings: Mutex<BTreeMap<String, [Histogram<u64>; 2]>>,
    /// The flows that each engine could not finish as recorded.
    cut_short: Mutex<[u64; 2]>,
}

/// It writes to that Flowable: it deploys the definitions that are missing there, and starts instances.
pub async fn replay_live(
    inputs: &Inputs,
    models: &Models,
    catalog: Catalog,
    filter: &Filter,
    staging: Staging,
) -> Result<Report, Error> {
    let recorded = Catalog::default();
    let (scripts, left_out) = script::read(inputs, models, filter, &recorded)?;
    let runtime = Runtime::in_memory(staging.surroundings);
    let profile = ProfileSettings { zone: models.platform.zone.clone(), ..ProfileSettings::default() };
    staging.upstream.sync_profile(&runtime, &profile).await?;
    let needed: BTreeSet<_> = scripts.iter().flat_map(|script| &script.definitions).collect();
    let mut needed: Vec<_> = needed.into_iter().filter_map(|id| recorded.get(id)).collect();
    needed.sort_by_key(|model| std::cmp::Reverse(model.source.version));
    let mut notes = Vec::new();
    for model in needed {
        notes.extend(provide(&model.source, &staging.upstream, &runtime).await?);
    }

    let settings = Settings {
        probe_rate: ProbeRate::Unlimited,
        sample_percent: 100,
        max_flows: usize::MAX,
        policy: Policy::default(),
        catalog,
        witness: Witness::default(),
        recorder: None,
        outcomes: None,
    };
    let shadow = Shadow::start(settings, staging.upstream.clone(), runtime.clone());
    let Staging { upstream, account, speed, .. } = staging;
    let run = Run {
        engines: [
            Engine::Flowable { upstream, shadow: shadow.clone(), account },
            Engine::Native(Api::new(runtime.clone())),
        ],
        speed,
        origin: (scripts.first().map_or(0, Script::began), Instant::now()),
        timings: Mutex::default(),
        cut_short: Mutex::default(),
    };
    let stop = CancellationToken::new();
    let playing = async {
        let _stops_the_worker = stop.drop_guard_ref();
        run.play_all(&scripts, &inputs.progress()).await
    };
    tokio::join!(playing, runtime.work(stop.clone())).0?;
    if scripts.iter().any(|script| !script.topics.is_empty()) {
        run.engines[FLOWABLE].release_jobs().await?;
    }

    if scripts.iter().any(|script| script.model.moves_by_itself) {
        sleep(AFTERMATH).await;
    }
    while shadow.counters().waiting > 0 {
        sleep(Duration::from_millis(50)).await;
    }
    shadow.shutdown().await;
    let mut compared = shadow.report().await.map_err(UpstreamError::from)?;
    compared.definitions.retain(|definition| definition.evidence != Evidence::default());
    compared.definitions.iter_mut().for_each(|definition| definition.readiness = None);
    let [on_flowable, natively] = *run.cut_short.lock();
    let causes = [
        (left_out, "not sent: their start or a request is missing"),
        (on_flowable, "cut short, since this Flowable did not answer as the recorded one did"),
        (natively, "not timed natively to their end"),
    ];
    notes.extend(
        causes
            .iter()
            .filter(|(flows, _)| *flows > 0)
            .map(|(flows, cause)| format!("{}: {cause}", counted(*flows, "flow"))),
    );
    notes.extend(compared.notes);
    Ok(Report { latency: run.latency(), ..Report::new(compared.definitions, notes) })
}

/// Deploys a definition unless Flowable has one of its key, and says so if it does.
async fn provide(source: &Source, upstream: &Upstream, runtime: &Runtime) -> Result<Option<String>, UpstreamError> {
    if upstream.sync_latest(runtime, &source.key, &source.tenant).await?.is_some() {
        return Ok(None);
    }
    let tenant = Some(("tenantId", &*source.tenant)).filter(|_| !source.tenant.is_empty());
    let request = Request::new(Method::POST, "/repository/deployments")
        .with_upload(tenant.as_slice(), ("replay.bpmn20.xml", &source.xml));
    upstream.call(&request).await?;
    upstream.sync_latest(runtime, &source.key, &source.tenant).await?;
    Ok(Some(format!("'{}' was missing on this Flowable, and has been deployed", source.key)))
}

impl Run {
    async fn play_all(&self, scripts: &[Script], progress: &Arc<crate::Progress>) -> Result<(), UpstreamError> {
        progress.restart(scripts.len() as u64);
        let due = stream::iter(scripts).then(async |script| {
            self.wait_for(script.began()).await;
            Ok(script)
        });
        let play = async |script| {
            tokio::try_join!(self.play(FLOWABLE, script), self.play(NATIVE, script))?;
            progress.advance(1);
            Ok(())
        };
        due.try_for_each_concurrent(self.speed.map_or(Some(FLAT_OUT), |_| None), play).await
    }

    async fn play(&self, engine: usize, script: &Script) -> Result<(), UpstreamError> {
        let mut player = Player::new(&self.engines[engine], script);
        for (exchange, route) in script.exchanges.iter().filter_map(|exchange| Some((exchange, exchange.route()?))) {
            self.wait_for(exchange.at).await;
            match player.play(exchange, &route).await? {
                Some(took) => {
                    let new = || [(); 2].map(|()| Histogram::new(3).expect("three digits are within its range"));
                    let mut timings = self.timings.lock();
                    _ = timings.entry(format!("{} {}", route.method, route.template())).or_insert_with(new)[engine]
                        .record(took.as_micros() as u64);
                }
                // A timer that a client fired is fired when the flow needs it to be.
                None if !exchange.is_write() || !exchange.succeeded() || route.template().starts_with("management") => {
                }
                None => {
                    self.cut_short.lock()[engine] += 1;
                    break;
                }
            }
        }
        Ok(())
    }

    async fn wait_for(&self, recorded: i64) {
        let wait = self
            .speed
            .and_then(|speed| Duration::try_from_secs_f64((recorded - self.origin.0) as f64 / 1e6 / speed).ok());
        if let Some(due) = wait.and_then(|wait| self.origin.1.checked_add(wait)) {
            sleep_until(due).await;
        }
    }

    fn latency(&self) -> Vec<Latency> {
        let percentiles = |times: &Histogram<u64>| {
            let millis = |quantile| times.value_at_quantile(quantile) as f64 / 1000.0;
            Percentiles { count: times.len(), p50_millis: millis(0.5), p99_millis: millis(0.99) }
        };
        let row = |(request, [flowable, native]): (&String, &[Histogram<u64>; 2])| Latency {
            request: request.clone(),
            flowable: percentiles(flowable),
            native: percentiles(native),
        };
        self.timings.lock().iter().map(row).collect()
    }
}
