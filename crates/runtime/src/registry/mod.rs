//! The slow-changing facts that every replica holds in memory: the fold of an append-only log of [`Change`]s.

mod flows;
mod profile;
mod records;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use flowshift_engine::Name;
use flowshift_engine::state::SubscriptionKind;
use flowshift_engine::time::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use self::flows::Template;
pub use self::flows::{FLOW_RESOURCE, Origin, Split};
pub use self::profile::{Collation, Profile};
pub use self::records::{DefinitionRecord, Deployment, Group, Route, StartEvent, User};
use crate::store::StoreError;

/// A record with the id of an earlier one replaces it. New variants go at the end, since changes are stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Change {
    Profile(Profile),
    /// Gives a tenant the next number, which the ids of its trees carry.
    Tenant(Name),
    Deployment(Deployment),
    Definition(DefinitionRecord),
    /// Removes a deployment with its definitions.
    Undeploy(Name),
    Route(Route),
    User(User),
    RemoveUser(Name),
    Group(Group),
    RemoveGroup(Name),
    Membership {
        user: Name,
        group: Name,
        is_member: bool,
    },
    Reached(Stage),
    /// Since when gateways have run with no upstream; `None` once one has an upstream again.
    Retired(Option<Timestamp>),
    /// `None` sends every start of a JSON flow to its latest version.
    FlowSplit {
        key: Name,
        tenant: Name,
        split: Option<Split>,
    },
    /// The id of the archive that holds the store's older history.
    Archive(Option<Name>),
}

/// How far the migration has ever gone. Each stage costs the gateway more work, so it is announced before it begins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Stage {
    /// Everything is Flowable's.
    #[default]
    Watching,
    /// Instances may have been born natively.
    Owning,
    /// An id that Flowable made may belong to the native engine, and the other way round.
    Importing,
    /// An instance may go on under new ids.
    Returning,
}

#[derive(Clone, Debug)]
pub struct Registry {
    /// How many log entries are folded in.
    pub(crate) position: u64,
    profile: Profile,
    zone: TimeZone,
    tenants: Vec<Name>,
    deployments: BTreeMap<Name, Arc<Deployment>>,
    definitions: BTreeMap<Name, Arc<DefinitionRecord>>,
    /// By key, tenant and version.
    versions: BTreeMap<Name, BTreeMap<Name, BTreeMap<u32, Arc<DefinitionRecord>>>>,
    routes: BTreeMap<Name, BTreeMap<Name, Route>>,
    /// JSON flows, by key and tenant. They are among the definitions, but are numbered apart from Flowable's versions.
    flows: BTreeMap<Name, BTreeMap<Name, Template>>,
    users: BTreeMap<Name, Arc<User>>,
    groups: BTreeMap<Name, Arc<Group>>,
    memberships: BTreeMap<Name, BTreeSet<Name>>,
    stage: Stage,
    retired: Option<Timestamp>,
    archive: Option<Name>,
}

impl Default for Registry {
    fn default() -> Self {
        Self {
            position: 0,
            profile: Profile::default(),
            zone: TimeZone::UTC,
            tenants: vec![Name::default()],
            deployments: BTreeMap::new(),
            definitions: BTreeMap::new(),
            versions: BTreeMap::new(),
            routes: BTreeMap::new(),
            flows: BTreeMap::new(),
            users: BTreeMap::new(),
            groups: BTreeMap::new(),
            memberships: BTreeMap::new(),
            stage: Stage::Watching,
            retired: None,
            archive: None,
        }
    }
}

impl Registry {
    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    pub fn zone(&self) -> &TimeZone {
        &self.zone
    }

    /// The tenants that have had a tree, by number. The first is the empty one.
    pub fn tenants(&self) -> &[Name] {
        &self.tenants
    }

    pub(crate) fn number_of(&self, tenant: &str) -> Option<u16> {
        self.tenants.iter().position(|known| **known == *tenant).map(|number| number as u16)
    }

    pub fn deployment(&self, id: &str) -> Option<&Arc<Deployment>> {
        self.deployments.get(id)
    }

    pub fn deployments(&self) -> impl Iterator<Item = &Arc<Deployment>> {
        self.deployments.values()
    }

    pub fn definition(&self, id: &str) -> Option<&Arc<DefinitionRecord>> {
        self.definitions.get(id)
    }

    pub fn definitions(&self) -> impl Iterator<Item = &Arc<DefinitionRecord>> {
        self.definitions.values()
    }

    /// The versions of a key in a tenant, oldest first.
    pub fn versions(
        &self,
        key: &str,
        tenant: &str,
    ) -> impl DoubleEndedIterator<Item = &Arc<DefinitionRecord>> + use<'_> {
        self.versions.get(key).and_then(|tenants| tenants.get(tenant)).into_iter().flat_map(BTreeMap::values)
    }

    pub fn latest(&self, key: &str, tenant: &str) -> Option<&Arc<DefinitionRecord>> {
        self.versions(key, tenant).next_back()
    }

    /// The latest version of each key in each tenant.
    pub fn all_latest(&self) -> impl Iterator<Item = &Arc<DefinitionRecord>> {
        self.versions.values().flat_map(BTreeMap::values).filter_map(|versions| versions.values().next_back())
    }

    /// The start events that a message or signal reaches in a tenant.
    pub fn started_by<'a>(
        &'a self,
        kind: SubscriptionKind,
        name: &'a str,
        tenant: &'a str,
    ) -> impl Iterator<Item = (&'a Arc<DefinitionRecord>, &'a StartEvent)> {
        let definitions = self.all_latest().filter(move |definition| *definition.tenant == *tenant);
        let events = definitions.flat_map(|definition| definition.start_events.iter().map(move |e| (definition, e)));
        events.filter(move |(_, event)| event.kind == kind && *event.name == *name)
    }

    pub fn route(&self, key: &str, tenant: &str) -> Option<&Route> {
        self.routes.get(key)?.get(tenant)
    }

    pub fn routes(&self) -> impl Iterator<Item = &Route> {
        self.routes.values().flat_map(BTreeMap::values)
    }

    pub fn user(&self, id: &str) -> Option<&Arc<User>> {
        self.users.get(id)
    }

    pub fn users(&self) -> impl Iterator<Item = &Arc<User>> {
        self.users.values()
    }

    pub fn group(&self, id: &str) -> Option<&Arc<Group>> {
        self.groups.get(id)
    }

    pub fn groups(&self) -> impl Iterator<Item = &Arc<Group>> {
        self.groups.values()
    }

    pub fn groups_of(&self, user: &str) -> impl Iterator<Item = &Name> + use<'_> {
        self.memberships.get(user).into_iter().flatten()
    }

    pub fn stage(&self) -> Stage {
        self.stage
    }

    pub fn retired(&self) -> Option<Timestamp> {
        self.retired
    }

    pub fn archive(&self) -> Option<&Name> {
        self.archive.as_ref()
    }

    pub fn imports_begun(&self) -> bool {
        self.stage >= Stage::Importing
    }

    pub fn rollbacks_begun(&self) -> bool {
        self.stage >= Stage::Returning
    }

    pub(crate) fn apply(&mut self, change: Change) -> Result<(), StoreError> {
        match change {
            Change::Profile(profile) => {
                self.zone = profile.zone.as_deref().map_or(Ok(TimeZone::UTC), TimeZone::get).map_err(|error| {
                    StoreError::Unusable(format!("the time zone of its profile is unknown: {error}"))
                })?;
                self.profile = profile;
            }
            Change::Tenant(tenant) => self.tenants.push(tenant),
            Change::Deployment(deployment) => drop(self.deployments.insert(deployment.id.clone(), deployment.into())),
            Change::Definition(definition) => {
                let definition = Arc::new(definition);
                self.versions_mut(&definition).insert(definition.version, definition.clone());
                self.definitions.insert(definition.id.clone(), definition);
            }
            Change::FlowSplit { key, tenant, split } => self.template_mut(&key, &tenant).split = split,
            Change::Undeploy(id) => self.undeploy(&id),
            Change::Route(route) => {
                drop(self.routes.entry(route.key.clone()).or_default().insert(route.tenant.clone(), route))
            }
            Change::User(user) => drop(self.users.insert(user.id.clone(), user.into())),
            Change::RemoveUser(id) => {
                self.users.remove(&id);
                self.memberships.remove(&id);
            }
            Change::Group(group) => drop(self.groups.insert(group.id.clone(), group.into())),
            Change::RemoveGroup(id) => {
                self.groups.remove(&id);
                self.memberships.values_mut().for_each(|groups| _ = groups.remove(&id));
            }
            Change::Membership { user, group, is_member } => {
                let groups = self.memberships.entry(user).or_default();
                _ = if is_member { groups.insert(group) } else { groups.remove(&group) };
            }
            Change::Retired(since) => self.retired = since,
            Change::Archive(id) => self.archive = id,
            Change::Reached(stage) => self.stage = self.stage.max(stage),
        }
        Ok(())
    }

    fn undeploy(&mut self, deployment: &Name) {
        self.deployments.remove(deployment);
        let removed: Vec<_> = self.definitions.extract_if(.., |_, d| d.deployment == *deployment).collect();
        for (_, definition) in removed {
            // A later deployment may have taken over the version's number.
            self.versions_mut(&definition).retain(|_, version| version.id != definition.id);
        }
    }

    fn versions_mut(&mut self, of: &DefinitionRecord) -> &mut BTreeMap<u32, Arc<DefinitionRecord>> {
        if of.is_flow() {
            return &mut self.template_mut(&of.key, &of.tenant).versions;
        }
        self.versions.entry(of.key.clone()).or_default().entry(of.tenant.clone()).or_default()
    }
}
