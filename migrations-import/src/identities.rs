//! Users, groups and memberships. They are read through REST, so those of an LDAP directory come too. Passwords do not.

use std::collections::BTreeSet;

use flowshift_engine::Name;
use flowshift_flowable::upstream::escape;
use flowshift_runtime::registry::{Change, Group, Registry, User};
use serde::{Deserialize, Serialize};

use crate::{Engines, Error};

/// The most changes in one write to the registry.
const CHANGES_AT_ONCE: usize = 1000;

/// How many of each Flowable has that the native side lacks, or has differently.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Identities {
    pub users: usize,
    pub groups: usize,
    pub memberships: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct UserRow {
    id: Name,
    first_name: Option<Name>,
    last_name: Option<Name>,
    display_name: Option<Name>,
    email: Option<Name>,
    tenant_id: Option<Name>,
}

#[derive(Deserialize)]
struct GroupRow {
    id: Name,
    name: Option<Name>,
    #[serde(rename = "type")]
    kind: Option<Name>,
}

/// Copies what is missing, unless this is a dry run. A membership that Flowable no longer has is taken away.
pub async fn import_identities(engines: Engines<'_>, dry_run: bool) -> Result<Identities, Error> {
    let Engines { runtime, upstream } = engines;
    let registry = runtime.refresh().await?;
    let users: Vec<UserRow> = upstream.all("/identity/users?sort=id").await?;
    let mut changes: Vec<_> = users.into_iter().filter_map(|row| user_change(&registry, row)).collect();
    let mut counts = Identities { users: changes.len(), ..Identities::default() };

    for GroupRow { id, name, kind } in upstream.all("/identity/groups?sort=id").await? {
        let members: Vec<UserRow> =
            upstream.all(&format!("/identity/users?sort=id&memberOfGroup={}", escape(&id))).await?;
        let theirs: BTreeSet<&Name> = members.iter().map(|member| &member.id).collect();
        let ours =
            registry.users().map(|user| &user.id).filter(|user| registry.groups_of(user).any(|group| *group == id));
        let memberships: Vec<_> = (theirs.symmetric_difference(&ours.collect()))
            .map(|&user| Change::Membership { user: user.clone(), group: id.clone(), is_member: theirs.contains(user) })
            .collect();

        let group = Group { id, name, kind };
        if registry.group(&group.id).is_none_or(|known| **known != group) {
            counts.groups += 1;
            changes.push(Change::Group(group));
        }
        counts.memberships += memberships.len();
        changes.extend(memberships);
    }

    for chunk in changes.chunks(CHANGES_AT_ONCE).filter(|_| !dry_run) {
        runtime.amend(|_| Ok(chunk.to_vec())).await?;
    }
    Ok(counts)
}

fn user_change(registry: &Registry, row: UserRow) -> Option<Change> {
    let UserRow { id, first_name, last_name, display_name, email, tenant_id: tenant } = row;
    let user = User { id, first_name, last_name, display_name, email, tenant };
    registry.user(&user.id).is_none_or(|known| **known != user).then_some(Change::User(user))
}
