//! What each configured login may see and do.

use std::collections::HashMap;

use anyhow::ensure;
use flowshift_engine::Name;
use flowshift_runtime::Runtime;
use flowshift_runtime::flows::Actor;

use crate::config::FileUser;

pub struct Login {
    pub actor: Actor,
    /// Confined to the login's tenant, if it has one.
    pub runtime: Runtime,
}

/// The logins of `FLOWSHIFT_USERS` and of the configuration file.
pub struct Roles(HashMap<Name, Login>);

impl Roles {
    /// `listed` is `user:password,…`. Those logins are services of no particular tenant.
    pub fn new(runtime: &Runtime, listed: Option<&str>, users: &[FileUser]) -> anyhow::Result<Self> {
        let names = listed.into_iter().flat_map(|list| list.split(',')).filter_map(|login| login.split_once(':'));
        let services = names.map(|(name, _)| Login::unconfined(runtime, name.trim_start().into(), Vec::new(), true));
        let mut logins: Vec<_> = services.collect();
        for FileUser { name, groups, tenant, service, .. } in users {
            ensure!(tenant.as_deref() != Some(""), "the tenant of {name} is empty: leave it out to allow all tenants");
            let groups = groups.iter().map(|group| group.as_str().into()).collect();
            let login = Login::unconfined(runtime, name.as_str().into(), groups, *service);
            let confined = tenant.as_deref().map(|tenant| runtime.for_tenant(tenant.into()));
            logins.push(Login { runtime: confined.unwrap_or(login.runtime), ..login });
        }
        Ok(Self(logins.into_iter().map(|login| (login.actor.name.clone(), login)).collect()))
    }

    pub fn get(&self, name: &str) -> Option<&Login> {
        self.0.get(name)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Login> {
        self.0.values()
    }
}

impl Login {
    pub fn unconfined(runtime: &Runtime, name: Name, groups: Vec<Name>, is_service: bool) -> Self {
        Self { actor: Actor { name, groups, is_service }, runtime: runtime.clone() }
    }

    /// With the groups that were imported or made through REST too. A tenant's view of the registry has none.
    pub fn with_stored_groups(&self) -> Self {
        let mut actor = self.actor.clone();
        actor.groups.extend(self.runtime.registry().groups_of(&actor.name).cloned());
        Self { actor, runtime: self.runtime.clone() }
    }

    /// What this login gets through Flowable's API, which does not ask whose a step is.
    pub fn runtime_for_rest(&self) -> Runtime {
        if self.actor.is_service { self.runtime.clone() } else { self.runtime.sparing_flows() }
    }
}
