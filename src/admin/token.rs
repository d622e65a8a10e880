//! The bearer token of the admin API. When none is set, `serve` makes one, in a file that the other commands find.

use crate::secret_file::SecretFile;

const FILE: SecretFile = SecretFile { name: "admin-token", variable: "FLOWSHIFT_ADMIN_TOKEN" };

#[derive(clap::Args)]
pub struct TokenArgs {
    /// The admin API's bearer token [default: generated into ~/.local/state/flowshift/admin-token]
    #[arg(long, global = true, value_name = "TOKEN", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    admin_token: Option<String>,
}

impl TokenArgs {
    pub fn find(&self) -> anyhow::Result<String> {
        self.admin_token.clone().map_or_else(|| FILE.read(), Ok)
    }

    pub fn find_or_create(&self) -> anyhow::Result<String> {
        self.admin_token.clone().map_or_else(|| FILE.read_or_create(), Ok)
    }
}
