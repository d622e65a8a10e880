//! The bearer token of the admin API. When none is set, `serve` makes one, in a file that the other commands find.

use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::PathBuf;
use std::process;

use anyhow::Context;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;

#[derive(clap::Args)]
pub struct TokenArgs {
    /// The admin API's bearer token [default: generated into ~/.local/state/flowshift/admin-token]
    #[arg(long, global = true, value_name = "TOKEN", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    admin_token: Option<String>,
}

impl TokenArgs {
    pub fn find(&self) -> anyhow::Result<String> {
        if let Some(token) = &self.admin_token {
            return Ok(token.clone());
        }
        let path = path()?;
        let token = fs::read_to_string(&path)
            .with_context(|| format!("FLOWSHIFT_ADMIN_TOKEN is not set, and {} cannot be read", path.display()))?;
        anyhow::ensure!(
            !token.trim().is_empty(),
            "{} is empty: delete it, or set FLOWSHIFT_ADMIN_TOKEN",
            path.display()
        );
        Ok(token.trim().to_owned())
    }

    pub fn find_or_create(&self) -> anyhow::Result<String> {
        if self.admin_token.is_none() {
            let path = path()?;
            create(&path).with_context(|| {
                format!("FLOWSHIFT_ADMIN_TOKEN is not set, and {} cannot be written", path.display())
            })?;
        }
        self.find()
    }
}

fn path() -> anyhow::Result<PathBuf> {
    let folder = crate::config::state_folder();
    Ok(folder.context("there is no home folder for the admin token: set FLOWSHIFT_ADMIN_TOKEN")?.join("admin-token"))
}

/// Linked into place whole, so that gateways that start together agree on one token.
fn create(path: &std::path::Path) -> anyhow::Result<()> {
    if path.exists() {
        return Ok(());
    }
    DirBuilder::new().recursive(true).mode(0o700).create(path.with_file_name(""))?;
    let secret = crate::random::secret::<32>()?;
    let draft = path.with_extension(process::id().to_string());
    let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&draft)?;
    writeln!(file, "{}", BASE64_URL_SAFE_NO_PAD.encode(secret))?;
    let linked = fs::hard_link(&draft, path);
    fs::remove_file(draft)?;
    match linked {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        linked => Ok(linked?),
    }
}
