//! Makes every flag a `FLOWSHIFT_*` variable and a key of the TOML file. A flag wins over a variable, and that over the file.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use clap::builder::BoolishValueParser;
use clap::{Arg, ArgAction, Command, Parser, value_parser};
use serde::Deserialize;
use toml::{Spanned, Value};

/// What only the file can hold.
#[derive(Default, Deserialize)]
pub struct File {
    #[serde(default, rename = "user")]
    pub users: Vec<FileUser>,
}

/// A login, for when there is no upstream.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct FileUser {
    pub name: String,
    pub password_hash: String,
    #[serde(default)]
    pub groups: Vec<String>,
    /// The only tenant that it can see or change.
    pub tenant: Option<String>,
    /// A program, which may define flows and complete anybody's step.
    #[serde(default)]
    pub service: bool,
}

/// The file's values for flags, by the flag's name.
type Defaults = BTreeMap<String, Vec<String>>;

/// The command line, with `--config`.
pub fn command<Cli: Parser>() -> Command {
    let config = Arg::new("config").long("config").global(true).value_name("FILE").value_parser(value_parser!(PathBuf));
    Cli::command().arg(config.help("A TOML file whose keys are these flags").help_heading(None))
}

pub fn parse<Cli: Parser>() -> anyhow::Result<(Cli, File)> {
    let command = command::<Cli>();
    let (defaults, file) = match config_path(env::args_os()) {
        Some(path) => read(&path, &command).with_context(|| format!("cannot use {}", path.display()))?,
        None => Default::default(),
    };
    let matches = with_sources(command, &defaults).get_matches();
    Ok((Cli::from_arg_matches(&matches)?, file))
}

/// Where files that outlive a command are kept, if there is a home folder.
pub fn state_folder() -> Option<PathBuf> {
    let state = env::var_os("XDG_STATE_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
    Some(state.or_else(|| Some(env::home_dir()?.join(".local/state")))?.join("flowshift"))
}

/// Found ahead of the real parse, which needs the file's values.
fn config_path(mut arguments: impl Iterator<Item = OsString>) -> Option<PathBuf> {
    while let Some(argument) = arguments.next() {
        match argument.to_str().and_then(|text| text.strip_prefix("--config")) {
            Some("") => return arguments.next().map(PathBuf::from),
            Some(rest) if rest.starts_with('=') => return Some(rest[1..].into()),
            _ => {}
        }
    }
    env::var_os("FLOWSHIFT_CONFIG").filter(|path| !path.is_empty()).map(PathBuf::from)
}

fn read(path: &Path, command: &Command) -> anyhow::Result<(Defaults, File)> {
    let text = std::fs::read_to_string(path)?;
    let line_of = |offset: usize| text[..offset].matches('\n').count() + 1;
    // toml's own rendering quotes the line, which may hold a password.
    let explain = |error: toml::de::Error| {
        anyhow::anyhow!("line {}: {}", line_of(error.span().map_or(0, |span| span.start)), error.message())
    };
    let table: BTreeMap<Spanned<String>, Value> = toml::from_str(&text).map_err(explain)?;
    let mut defaults = Defaults::new();
    let mut problems = Vec::new();
    for (key, value) in table.iter().filter(|(key, _)| key.get_ref() != "user") {
        let (flag, line) = (key.get_ref().replace('_', "-"), line_of(key.span().start));
        match flag_values(value) {
            _ if !has_flag(command, &flag) => problems.push(format!("line {line}: no flag is called `{key}`")),
            Some(values) => drop(defaults.insert(flag, values)),
            None => problems.push(format!("line {line}: `{key}` takes text, a number, a Boolean or a list of those")),
        }
    }
    if !problems.is_empty() {
        bail!(problems.join("; "));
    }
    Ok((defaults, toml::from_str(&text).map_err(explain)?))
}

fn flag_values(value: &Value) -> Option<Vec<String>> {
    let single = |value: &Value| match value {
        Value::String(text) => Some(text.clone()),
        Value::Array(_) | Value::Table(_) => None,
        scalar => Some(scalar.to_string()),
    };
    match value {
        Value::Array(items) => items.iter().map(single).collect(),
        _ => single(value).map(|text| vec![text]),
    }
}

fn has_flag(command: &Command, flag: &str) -> bool {
    command.get_arguments().any(|argument| argument.get_long() == Some(flag))
        || command.get_subcommands().any(|command| has_flag(command, flag))
}

fn with_sources(command: Command, defaults: &Defaults) -> Command {
    command
        .mut_args(|argument| with_source(argument, defaults))
        .mut_subcommands(|command| with_sources(command, defaults))
}

fn with_source(mut argument: Arg, defaults: &Defaults) -> Arg {
    let Some(flag) = argument.get_long().map(str::to_owned) else { return argument };
    let variable = format!("FLOWSHIFT_{}", flag.replace('-', "_").to_uppercase());
    let setting = env::var_os(&variable);
    argument = match argument.get_action() {
        ArgAction::SetTrue => argument.value_parser(BoolishValueParser::new()),
        ArgAction::Append if setting.is_some() => argument.value_delimiter(','),
        _ => argument,
    };
    // Deployment tools often set a variable to nothing where they mean it to be unset.
    if setting.is_none_or(|value| !value.is_empty()) {
        argument = argument.env(variable).hide_env_values(true);
    }
    match defaults.get(&flag) {
        Some(values) => argument.default_values(values.clone()).hide_default_value(true).required(false),
        None => argument,
    }
}
