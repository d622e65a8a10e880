//! The flags of a live replay.

use anyhow::ensure;
use flowshift_replay::Staging;
use flowshift_runtime::Surroundings;
use flowshift_shadow::Witness;

use crate::admin::{AdminArgs, Decided, Decision};
use crate::commands::calls::CallArgs;
use crate::commands::connect::UpstreamArgs;

#[derive(clap::Args)]
#[command(next_help_heading = "Live")]
pub struct LiveArgs {
    /// Send the flows to this staging Flowable and to the native engine. It counts only on the command line
    #[arg(long, value_name = "URL")]
    upstream: Option<String>,
    #[command(flatten)]
    account: UpstreamArgs,
    /// Agree that definitions are deployed and instances started there
    #[arg(long)]
    yes: bool,
    /// A multiple of the recorded pace, or `max`
    #[arg(long, value_name = "FACTOR", default_value = "1", value_parser = speed)]
    speed: f64,
    /// Let the native engine make its outside calls too, and tell the gateway at --admin which bindings answered.
    /// It counts only on the command line
    #[arg(long)]
    call_out: bool,
    #[command(flatten)]
    calls: CallArgs,
    #[command(flatten)]
    admin: AdminArgs,
}

impl LiveArgs {
    /// `None` unless the replay is to be live.
    pub fn staging(&self) -> anyhow::Result<Option<(Staging, Witness)>> {
        let Some(url) = self.upstream.as_ref().filter(|_| is_typed("--upstream")) else {
            ensure!(!is_typed("--call-out"), "--call-out is for a live replay: add --upstream URL");
            return Ok(None);
        };
        let upstream = self.account.connect(url)?;
        let mut effects = format!(
            "writes to the Flowable at {url}: it deploys missing definitions and starts instances, whose service tasks run"
        );
        let mut surroundings = Surroundings::default();
        if self.call_out && is_typed("--call-out") {
            effects += ", there and in the native engine";
            surroundings = self.calls.surroundings()?;
        }
        ensure!(self.yes, "a live replay {effects}. Add --yes if that is a Flowable for tests");
        eprintln!("This replay {effects}.");
        let (witness, speed) = (Witness::watch(&mut surroundings), Some(self.speed).filter(|speed| speed.is_finite()));
        Ok(Some((Staging { upstream, account: self.account.user(), speed, surroundings }, witness)))
    }

    /// Tells the gateway of the bindings that answered, and gives a note for the report.
    pub async fn credit(&self, witness: &Witness) -> Option<String> {
        let bindings = Some(witness.unrecorded()).filter(|bindings| !bindings.is_empty())?;
        let names = bindings.join(", ");
        Some(match self.admin.post("/evidence", &Decision::Answered { bindings }).await {
            Ok(Decided { done }) => done,
            Err(error) => format!("these bindings answered real calls, but no gateway was told ({error:#}): {names}"),
        })
    }
}

/// The variables and the file are set for `serve`, and so name production's Flowable and endpoints.
fn is_typed(flag: &str) -> bool {
    std::env::args_os().any(|argument| argument.to_string_lossy().split('=').next() == Some(flag))
}

fn speed(text: &str) -> Result<f64, &'static str> {
    let factor = if text == "max" { Ok(f64::INFINITY) } else { text.trim_end_matches('x').parse() };
    factor.ok().filter(|factor| *factor > 0.0).ok_or("expected a number above 0, or `max`")
}
