//! The flags that say where finished instances go, and how long they are kept.

use std::sync::Arc;
use std::time::Duration;

use flowshift_runtime::archive::{Archive, Archiving, Housekeeping};
use flowshift_runtime::{Runtime, Surroundings};

#[derive(clap::Args)]
#[command(next_help_heading = "History")]
pub struct HistoryArgs {
    #[command(flatten)]
    pub archive: ArchiveArgs,

    /// How long a finished instance stays in Redis before it moves to the archive
    #[arg(long, value_name = "AGE", default_value = "1h", value_parser = age)]
    archive_after: Duration,

    /// Erase finished instances at this age, such as 365d [default: never]
    #[arg(long, value_name = "AGE", value_parser = retention)]
    retention: Option<Duration>,

    /// Give up the store's archive, which has this id, for the one in --archive or for none
    #[arg(long, value_name = "ID")]
    replace_archive: Option<String>,
}

#[derive(clap::Args)]
pub struct ArchiveArgs {
    /// The database that finished instances move to: sqlite:FILE, postgres://… or mysql://…
    #[arg(long, value_name = "URL")]
    archive: Option<String>,
}

impl ArchiveArgs {
    pub fn is_given(&self) -> bool {
        self.archive.is_some()
    }

    pub fn added_to(&self, surroundings: Surroundings) -> anyhow::Result<Surroundings> {
        let archive = self.archive.as_deref().map(Archive::at).transpose()?;
        let archiving = archive.map_or(Archiving::NotGiven, |archive| Archiving::Given(Arc::new(archive)));
        Ok(Surroundings { archiving, ..surroundings })
    }
}

impl HistoryArgs {
    pub async fn attach(&self, runtime: &Runtime) -> anyhow::Result<Housekeeping> {
        runtime.attach_archive(self.replace_archive.as_deref()).await?;
        Ok(Housekeeping { archive_after: self.archive_after, retention: self.retention })
    }
}

/// A unit is required, and only in lower case, since `6M` could be minutes or months.
fn age(text: &str) -> Result<Duration, &'static str> {
    let units = [('s', 1), ('m', 60), ('h', 3600), ('d', 86_400)];
    let mut ages = units.into_iter().filter_map(|(unit, seconds): (_, u64)| {
        Some(u64::from(text.trim().strip_suffix(unit)?.trim().parse::<u32>().ok()?) * seconds)
    });
    ages.next().map(Duration::from_secs).ok_or("expected a whole number of s, m (minutes), h or d, such as 90d")
}

/// Elsewhere a retention of zero often means for ever.
fn retention(text: &str) -> Result<Duration, &'static str> {
    Some(age(text)?).filter(|age| !age.is_zero()).ok_or("leave it out to keep history for ever")
}
