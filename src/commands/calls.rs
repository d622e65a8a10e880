//! The flags that say what native instances may call.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use flowshift_runtime::Surroundings;
use flowshift_runtime::calls::{Bindings, Calls, Host, Mailer};

#[derive(clap::Args)]
pub struct CallArgs {
    /// A TOML file that maps Java classes, delegates and beans to HTTP callbacks
    #[arg(long, value_name = "FILE")]
    bindings: Option<PathBuf>,

    /// A host that HTTP tasks may reach, besides those in the bindings. Repeat it for more
    #[arg(long, value_name = "HOST:PORT")]
    allow_host: Vec<Host>,

    /// The server for mail tasks: smtp://HOST:PORT, the same with ?tls=required, or smtps://USER:PASSWORD@HOST:PORT
    #[arg(long, value_name = "URL")]
    smtp: Option<String>,

    /// The sender of mail whose task names none
    #[arg(long, value_name = "ADDRESS", default_value = "flowable@localhost")]
    mail_from: String,
}

impl CallArgs {
    pub fn surroundings(&self) -> anyhow::Result<Surroundings> {
        let bindings = read_bindings(self.bindings.as_deref())?;
        let mailer = self.smtp.as_deref().map(|url| Mailer::new(url, &self.mail_from)).transpose()?;
        let calls = Arc::new(Calls::new(bindings, self.allow_host.clone(), mailer, |name| std::env::var(name).ok())?);
        Ok(Surroundings { outside: Some(calls.clone()), bound: calls, ..Surroundings::default() })
    }
}

pub fn read_bindings(path: Option<&Path>) -> anyhow::Result<Bindings> {
    let read = |path| Ok::<_, anyhow::Error>(Bindings::parse(&std::fs::read_to_string(path)?)?);
    path.map_or_else(
        || Ok(Bindings::default()),
        |path| read(path).with_context(|| format!("cannot use {}", path.display())),
    )
}
