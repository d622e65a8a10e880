//! `flowshift route`: the dial that sends new instances to the native engine.

use std::io::Write;

use flowshift_engine::Name;

use super::{Verdict, print, print_line};
use crate::admin::{AdminArgs, Refusal, RouteChange, RouteStatus};
use crate::gateway::RAMP_STEPS;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    admin: AdminArgs,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Set the share of a definition's starts that run natively
    Set(Set),
    /// Show every route, and how many instances run natively
    List,
}

#[derive(clap::Args)]
struct Set {
    /// The process definition's key
    key: String,
    /// From 0 to 100. 0 stops new native starts; running instances stay where they are
    #[arg(long, value_name = "PERCENT", value_parser = percent, required_unless_present = "ramp")]
    native: Option<u8>,
    /// The definition's tenant, if it has one
    #[arg(long)]
    tenant: Option<String>,
    /// Go on to 5, 25, 50 and 100% while errors and latency hold, and back to 0 when they do not
    #[arg(long)]
    ramp: bool,
    /// Run the JSON flow with this key as the native side, in place of the BPMN
    #[arg(long)]
    flow: bool,
    /// Do it although the shadow has not found the definition ready. A blocked one is still refused
    #[arg(long)]
    force: bool,
}

fn percent(text: &str) -> Result<u8, &'static str> {
    text.trim_end_matches('%')
        .parse()
        .ok()
        .filter(|percent| *percent <= 100)
        .ok_or("expected a whole number from 0 to 100")
}

pub async fn run(args: Args) -> anyhow::Result<Verdict> {
    match args.action {
        Action::Set(wanted) => set(&args.admin, wanted, args.json).await,
        Action::List => list(&args.admin, args.json).await,
    }
}

async fn list(admin: &AdminArgs, json: bool) -> anyhow::Result<Verdict> {
    let routes: Vec<RouteStatus> = admin.get("/routes").await?;
    print(|out| match &routes[..] {
        _ if json => writeln!(out, "{}", serde_json::to_string_pretty(&routes)?),
        [] => writeln!(out, "No routes: every instance starts on Flowable."),
        routes => routes
            .iter()
            .try_for_each(|route| writeln!(out, "{} (set {} by {})", describe(route), route.changed, route.origin)),
    })?;
    Ok(Verdict::AllWell)
}

async fn set(admin: &AdminArgs, set: Set, json: bool) -> anyhow::Result<Verdict> {
    let change = RouteChange {
        key: set.key.into(),
        tenant: set.tenant.map(Name::from).unwrap_or_default(),
        percent: set.native.unwrap_or(RAMP_STEPS[0]),
        ramp: set.ramp,
        flow: set.flow,
        force: set.force,
        version: None,
        by: std::env::var("USER").ok(),
    };
    match admin.post::<RouteStatus>("/routes", &change).await {
        Ok(route) if json => print_line(serde_json::to_string_pretty(&route)?)?,
        Ok(route) => print_line(describe(&route))?,
        Err(error) => {
            let Refusal(why) = error.downcast()?;
            match json {
                true => print_line(format!("{:#}", serde_json::json!({ "refused": why })))?,
                false => eprintln!("{why}"),
            }
            return Ok(Verdict::Findings);
        }
    }
    Ok(Verdict::AllWell)
}

fn describe(route: &RouteStatus) -> String {
    let RouteStatus { key, tenant, percent, native_instances: running, .. } = route;
    let tenant = if tenant.is_empty() { String::new() } else { format!(" (tenant {tenant})") };
    let ramp = if route.ramping { " and rising" } else { "" };
    let instances = if *running == 1 { "instance remains" } else { "instances remain" };
    format!("{key}{tenant}: {percent}% of new instances start natively{ramp}; {running} running {instances} native")
}
