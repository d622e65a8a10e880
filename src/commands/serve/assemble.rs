//! Builds a gateway from its settings, or says why there can be none.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::ensure;
use flowshift_engine::Name;
use flowshift_flowable::{Api, Upstream, UpstreamError};
use flowshift_runtime::registry::{Change, Stage};
use flowshift_runtime::{Runtime, Surroundings};
use flowshift_shadow::Witness;

use super::Args;
use crate::commands::shadow::Shadowing;
use crate::config::File;
use crate::flow_api::Roles;
use crate::gateway::{
    BesideFlowable, FlowDoor, Front, Gateway, Health, LocalGroups, LocalLogins, Logins, Native, UpstreamGroups,
    UpstreamLogins,
};
use crate::metrics::Metrics;

pub async fn gateway(args: &Args, file: &File) -> anyhow::Result<(Gateway, Option<Shadowing>)> {
    let can_import = args.upstream.is_some() && args.redis.is_some();
    ensure!(can_import || !args.lazy.is_on(), "--lazy-import needs --upstream URL and --redis URL");
    let metrics = Arc::new(Metrics::default());
    ensure!(args.redis.is_some() || !args.history.archive.is_given(), "--archive needs --redis URL");
    let mut surroundings = metrics.watch(args.history.archive.added_to(args.engine.surroundings()?)?);
    let witness = Witness::watch(&mut surroundings);
    let Some(url) = &args.upstream else {
        let (native, roles) = alone(args, file, surroundings).await?;
        let flows = FlowDoor { roles, beside_flowable: None };
        let shadowing = args.shadow.start(None, native.runtime.clone(), witness, metrics.clone())?;
        return Ok((Gateway { native, front: None, flows, metrics }, shadowing));
    };

    let upstream = args.upstream_login.connect(url)?.with_waiting_limit(args.listener.most_waiting_for_flowable());
    let allowed = surroundings.bound.clone();
    let runtime = runtime_beside(&upstream, args, surroundings).await?;
    let groups = Arc::new(UpstreamGroups::new(upstream.clone()));
    let logins = UpstreamLogins::new(upstream.clone(), &args.logins.login_header, args.logins.caller_name.clone())?;
    let flows = flows_beside(&runtime, groups.clone(), args, file)?;
    let api = Api::new(runtime.sparing_flows()).with_groups(groups.clone()).without_start_events();
    let native = native(args, runtime.clone(), api, HashMap::new(), Logins::Upstream(logins));
    let shadowing = args.shadow.start(Some(upstream.clone()), runtime, witness, metrics.clone())?;
    let shadow = shadowing.as_ref().map(|shadowing| shadowing.shadow.clone());
    args.shadow.open_tap(shadow.clone(), allowed).await?;
    let toucher = args.lazy.start(&native.runtime, &upstream).await?;
    let mut front = Front::new(native.clone(), upstream, groups, shadow, args.split.settings());
    front.toucher = toucher;
    Ok((Gateway { native, front: Some(front), flows, metrics }, shadowing))
}

fn flows_beside(runtime: &Runtime, groups: Arc<UpstreamGroups>, args: &Args, file: &File) -> anyhow::Result<FlowDoor> {
    let listed = args.logins.users.as_deref();
    let configured = (listed.is_some() || !file.users.is_empty()).then(|| LocalLogins::new(listed, &file.users));
    let account = args.upstream_login.user().map(Name::from);
    let beside_flowable = Some(BesideFlowable { configured: configured.transpose()?, groups, account });
    Ok(FlowDoor { roles: Roles::new(runtime, listed, &file.users)?, beside_flowable })
}

async fn runtime_beside(upstream: &Upstream, args: &Args, surroundings: Surroundings) -> anyhow::Result<Runtime> {
    let runtime = match &args.redis {
        Some(url) => args.store.open(url, surroundings).await?,
        None => Runtime::in_memory(surroundings),
    };
    let mut profile = args.profile.settings();
    if profile.zone.is_none() && runtime.registry().profile().zone.is_none() {
        profile.zone = upstream.detect_zone(runtime.now().to_jiff()).await;
    }
    match upstream.sync_profile(&runtime, &profile).await {
        // Native instances have to be served whether or not Flowable is up.
        Err(error @ UpstreamError::Unreachable { .. }) if runtime.registry().stage() > Stage::Watching => {
            tracing::warn!(%error, "starting with what Redis knows of Flowable");
        }
        synced => synced?,
    }
    runtime.amend(|registry| Ok(registry.retired().map(|_| Change::Retired(None)).into_iter().collect())).await?;
    if !args.split.settings().testers.is_empty() {
        ensure!(args.redis.is_some(), "--tester starts instances natively, which needs --redis URL");
        runtime.announce(Stage::Owning).await?;
    }
    Ok(runtime)
}

async fn alone(args: &Args, file: &File, surroundings: Surroundings) -> anyhow::Result<(Arc<Native>, Roles)> {
    let Some(url) = &args.redis else {
        anyhow::bail!(
            "there is nothing to serve: give --upstream URL to stand in front of Flowable, --redis URL to own instances, or both"
        );
    };
    let logins = LocalLogins::new(args.logins.users.as_deref(), &file.users)?;
    let runtime = args.store.open(url, surroundings).await?;
    let settings = args.profile.settings();
    let amend = runtime.amend(|registry| {
        let profile = Some(settings.applied_to(registry.profile().clone())).filter(|new| new != registry.profile());
        let stage = (registry.stage() < Stage::Owning).then_some(Change::Reached(Stage::Owning));
        let retired = registry.retired().is_none().then(|| Change::Retired(Some(runtime.now())));
        Ok(profile.map(Change::Profile).into_iter().chain(stage).chain(retired).collect())
    });
    amend.await?;
    let roles = Roles::new(&runtime, args.logins.users.as_deref(), &file.users)?;
    let groups = Arc::new(LocalGroups::new(runtime.clone(), &file.users));
    let api = |runtime| Api::new(runtime).with_groups(groups.clone());
    let own_apis = roles.iter().map(|login| (login.actor.name.clone(), api(login.runtime_for_rest()))).collect();
    Ok((native(args, runtime.clone(), api(runtime.sparing_flows()), own_apis, Logins::Local(logins)), roles))
}

fn native(args: &Args, runtime: Runtime, api: Api, own_apis: HashMap<Name, Api>, logins: Logins) -> Arc<Native> {
    let settings = args.listener.native(args.redis.is_some());
    Arc::new(Native { runtime, api, own_apis, logins, health: Health::default(), settings })
}
