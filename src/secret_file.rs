//! Secrets that are generated when none is set, into files that only their owner can read.

use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::process;

use anyhow::{Context, ensure};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;

pub struct SecretFile {
    /// In the state folder.
    pub name: &'static str,
    /// The variable that makes the file needless.
    pub variable: &'static str,
}

impl SecretFile {
    fn path(&self) -> anyhow::Result<PathBuf> {
        let Self { name, variable } = self;
        let folder = crate::config::state_folder();
        Ok(folder.with_context(|| format!("there is no home folder for the file {name}: set {variable}"))?.join(name))
    }

    pub fn read(&self) -> anyhow::Result<String> {
        let (path, variable) = (self.path()?, self.variable);
        let secret = fs::read_to_string(&path)
            .with_context(|| format!("{variable} is not set, and {} cannot be read", path.display()))?;
        ensure!(!secret.trim().is_empty(), "{} is empty: delete it, or set {variable}", path.display());
        Ok(secret.trim().to_owned())
    }

    pub fn read_or_create(&self) -> anyhow::Result<String> {
        let path = self.path()?;
        create(&path)
            .with_context(|| format!("{} is not set, and {} cannot be written", self.variable, path.display()))?;
        self.read()
    }
}

pub fn generate() -> anyhow::Result<String> {
    Ok(BASE64_URL_SAFE_NO_PAD.encode(crate::random::secret::<32>()?))
}

/// Linked into place whole, so that processes that start together agree on one secret.
fn create(path: &Path) -> anyhow::Result<()> {
    if path.exists() {
        return Ok(());
    }
    DirBuilder::new().recursive(true).mode(0o700).create(path.with_file_name(""))?;
    let draft = path.with_extension(format!("{}.{}", process::id(), fastrand::u32(..)));
    let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&draft)?;
    writeln!(file, "{}", generate()?)?;
    let linked = fs::hard_link(&draft, path);
    fs::remove_file(draft)?;
    match linked {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        linked => Ok(linked?),
    }
}
