//! What the server must promise before it is trusted with instances.

use std::collections::HashMap;
use std::str::FromStr;

/// How much the operator asks of Redis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Durability {
    /// Each write is on disk before it is acknowledged, as the server's settings show, and on a replica if there is one.
    #[default]
    Strict,
    /// The operator accepts weaker or unreadable persistence settings. Eviction is still refused.
    Relaxed,
}

impl FromStr for Durability {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "strict" => Ok(Self::Strict),
            "relaxed" => Ok(Self::Relaxed),
            _ => Err("expected `strict` or `relaxed`".into()),
        }
    }
}

/// The first version whose scripts are refused up front when memory is short.
const OLDEST_REDIS: u32 = 7;

const PERSISTENCE: [(&str, &str); 3] =
    [("appendonly", "yes"), ("appendfsync", "always"), ("no-appendfsync-on-rewrite", "no")];

pub fn persistence_names() -> [&'static str; 3] {
    PERSISTENCE.map(|(name, _)| name)
}

/// Every reason not to own instances on this server. `config` is `None` where `CONFIG GET` is refused.
pub fn objections(durability: Durability, info: &Info, config: Option<&HashMap<String, String>>) -> Vec<String> {
    let mut objections = Vec::new();
    let major = info.text("redis_version").and_then(|version| version.split('.').next()?.parse::<u32>().ok());
    if let Some(major) = major.filter(|major| *major < OLDEST_REDIS) {
        return vec![format!("Redis {major} is too old: {OLDEST_REDIS}.0 or later is needed")];
    }
    if let Some(policy) = info.text("maxmemory_policy").filter(|policy| *policy != "noeviction") {
        objections
            .push(format!("it may evict instances (maxmemory-policy is {policy}): set `maxmemory-policy noeviction`"));
    }
    if durability == Durability::Relaxed {
        return objections;
    }
    let way_out = "or accept that a crash can lose acknowledged writes with `--durability relaxed`";
    let Some(config) = config else {
        objections.push(format!("its settings cannot be read: allow CONFIG GET, {way_out}"));
        return objections;
    };
    let changes: Vec<_> = PERSISTENCE
        .iter()
        .filter(|(name, wanted)| config.get(*name).is_none_or(|value| value != wanted))
        .map(|(name, wanted)| format!("`{name} {wanted}`"))
        .collect();
    if !changes.is_empty() {
        objections.push(format!("it does not sync each write to disk: set {}, {way_out}", changes.join(" and ")));
    }
    objections
}

/// The answer to `INFO`.
pub struct Info(pub String);

impl Info {
    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))
    }

    pub fn number(&self, name: &str) -> Option<u64> {
        self.text(name)?.parse().ok()
    }

    pub fn has_replica(&self) -> bool {
        self.0.lines().any(|line| line.starts_with("slave") && line.contains("state=online"))
    }

    /// Used memory as a share of `maxmemory`, or else of the host's.
    pub fn fullness(&self) -> f64 {
        let limit = ["maxmemory", "total_system_memory"].iter().filter_map(|name| self.number(name)).find(|n| *n > 0);
        limit.map_or(0.0, |limit| self.number("used_memory").unwrap_or(0) as f64 / limit as f64)
    }
}
