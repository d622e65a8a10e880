//! `flowshift hash-password`: makes the `password-hash` of a login in the configuration file.

use std::io::stdin;

use anyhow::ensure;

use super::{Verdict, print_line};
use crate::gateway::hash_password;

pub fn run() -> anyhow::Result<Verdict> {
    let password = stdin().lines().next().transpose()?.unwrap_or_default();
    ensure!(!password.is_empty(), "give the password as one line of standard input");
    print_line(hash_password(&password)?)?;
    Ok(Verdict::AllWell)
}
