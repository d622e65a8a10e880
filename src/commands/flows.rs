//! The flags for JSON flows and their callbacks.

use std::collections::BTreeMap;
use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use bytes::Bytes;
use flowshift_engine::Name;
use flowshift_runtime::Runtime;
use flowshift_runtime::callbacks::{CallbackSettings, Webhook};
use flowshift_runtime::registry::Origin;

use super::model_files::visible_entries;
use crate::secret_file::{self, SecretFile};

const SECRET: SecretFile = SecretFile { name: "callback-secret", variable: "FLOWSHIFT_CALLBACK_SECRET" };

#[derive(clap::Args)]
#[command(next_help_heading = "Callbacks of JSON flows")]
pub struct CallbackArgs {
    /// Signs callbacks and alerts with HMAC-SHA256. Prefer the variable: other users can see a command line
    /// [default: generated into ~/.local/state/flowshift/callback-secret]
    #[arg(long, value_name = "SECRET")]
    callback_secret: Option<String>,

    /// The callbacks that this process has under way to one host
    #[arg(long, value_name = "COUNT", default_value = "32")]
    callback_concurrency: NonZeroUsize,

    /// The webhook that is told of each dead letter
    #[arg(long, value_name = "URL")]
    alert_url: Option<String>,
}

impl CallbackArgs {
    pub fn settings(&self) -> anyhow::Result<CallbackSettings> {
        ensure!(self.callback_secret.as_deref() != Some(""), "--callback-secret is empty");
        // Not left to clap, whose error would show the URL with any token in it.
        let webhook = |url| Webhook::parse(url).context("--alert-url must be an http or https URL with no login");
        let alerts = self.alert_url.as_deref().map(webhook).transpose()?;
        let secret = self.callback_secret.clone().map_or_else(|| SECRET.read_or_create(), Ok).or_else(|error| {
            // Most deployments have no callbacks, and need no home folder for their sake.
            tracing::warn!("no receiver will be able to verify a callback's signature: {error:#}");
            secret_file::generate()
        })?;
        Ok(CallbackSettings::new(&secret, alerts, self.callback_concurrency))
    }
}

/// Defines the folder's flows, and those of each sub-folder for the tenant of its name. One bad file stops them all.
pub async fn load_folder(runtime: &Runtime, folder: &Path) -> anyhow::Result<()> {
    let mut flows = BTreeMap::new();
    let mut faults = Vec::new();
    for (tenant, path) in files(folder)? {
        let source = Bytes::from(fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?);
        match runtime.check_flow(&source, Origin::Folder) {
            Ok(flow) => {
                let key = flow.definition.key.clone();
                let earlier = flows.insert((tenant, key.clone()), (path.clone(), source));
                let both =
                    |(other, _): (PathBuf, _)| format!("{}: {} defines '{key}' too", path.display(), other.display());
                faults.extend(earlier.map(both));
            }
            Err(error) => faults.extend(error.to_string().lines().map(|fault| format!("{}: {fault}", path.display()))),
        }
    }
    if !faults.is_empty() {
        bail!("cannot load the flows:\n{}", faults.join("\n"));
    }
    for ((tenant, key), (path, source)) in flows {
        let defined = runtime.define_flow(&tenant, source, Origin::Folder, None).await;
        let defined = defined.with_context(|| format!("cannot define {}", path.display()))?;
        tracing::info!(
            flow = &*key,
            tenant = &*tenant,
            version = defined.definition.version,
            new = defined.is_new,
            "loaded"
        );
        defined.warnings.iter().for_each(|warning| tracing::warn!("{}: {warning}", path.display()));
    }
    Ok(())
}

fn files(folder: &Path) -> anyhow::Result<Vec<(Name, PathBuf)>> {
    let list =
        |folder: &Path| visible_entries(folder).with_context(|| format!("cannot read --flows {}", folder.display()));
    let mut files = Vec::new();
    for entry in list(folder)? {
        match entry.file_name().filter(|_| entry.is_dir()).map(|name| Name::from(name.to_string_lossy())) {
            Some(tenant) => files.extend(list(&entry)?.into_iter().map(|path| (tenant.clone(), path))),
            None => files.push((Name::default(), entry)),
        }
    }
    files.retain(|(_, path)| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")));
    Ok(files)
}
