//! The flags of the commands that run transitions.

use flowshift_engine::Limits;
use flowshift_runtime::Surroundings;

use super::calls::CallArgs;
use super::limits::LimitArgs;

#[derive(clap::Args)]
#[command(next_help_heading = "Engine")]
pub struct EngineArgs {
    #[command(flatten)]
    calls: CallArgs,

    /// The most elements that one transition may enter
    #[arg(long, value_name = "COUNT", default_value_t = Limits::default().steps)]
    max_steps: usize,

    /// The most instances of one multi-instance activity
    #[arg(long, value_name = "COUNT", default_value_t = Limits::default().iterations)]
    max_iterations: usize,

    #[command(flatten)]
    limits: LimitArgs,

    #[command(flatten)]
    stream: StreamArgs,
}

#[derive(clap::Args)]
pub struct StreamArgs {
    /// How many transitions the history stream of each partition keeps. 0 publishes none
    #[arg(long, value_name = "COUNT", default_value_t = 1000)]
    stream_length: u32,
}

impl StreamArgs {
    pub fn surroundings(&self) -> Surroundings {
        Surroundings { stream_length: self.stream_length, ..Surroundings::default() }
    }
}

impl EngineArgs {
    pub fn surroundings(&self) -> anyhow::Result<Surroundings> {
        let limits = Limits { steps: self.max_steps, iterations: self.max_iterations, ..self.limits.limits() };
        Ok(Surroundings { limits, stream_length: self.stream.stream_length, ..self.calls.surroundings()? })
    }
}
