//! The identity links of tasks and instances (`TaskIdentityLinkResource`, `ProcessInstanceIdentityLinkResource`).

use flowshift_engine::state::{Link, Party};
use flowshift_engine::{Command, Name, Serial};
use flowshift_runtime::query::View;
use http::StatusCode;

use super::call::{json, no_content, ok};
use super::{Answer, Call};
use crate::List;
use crate::error::{Label, Result, bad_request};
use crate::wire::{Object, Writer};

pub async fn list(call: &Call<'_>, holder: List) -> Answer {
    let found = call.stored(holder).await?;
    let mut links = links_of(found.view(), found.serial);
    if let [_, family] = call.arguments {
        let wanted = std::mem::discriminant(&party(family, "")?);
        links.retain(|link| std::mem::discriminant(&link.party) == wanted);
    }
    ok(|out| out.array(links, |out, link| show(call, out, holder, &link.kind, &link.party)))
}

pub async fn add(call: &Call<'_>, holder: List) -> Answer {
    let body = call.body()?;
    let body = body.object()?;
    let link = || -> Result<(Party, Name)> {
        let party = match (holder, body.name("user")?, body.raw("group")) {
            (List::Instances, _, Some(_)) => {
                Err(bad_request("Only user identity links are supported on a process instance."))
            }
            (List::Instances, None, _) => Err(bad_request("The user is required.")),
            _ => party_in(&body),
        };
        Ok((party?, body.name("type")?.ok_or_else(|| bad_request("The identity link type is required."))?))
    };
    call.change(holder, |row| link().map(|(party, kind)| Command::AddLink { holder: row.serial, kind, party })).await?;
    let (party, kind) = link()?;
    json(StatusCode::CREATED, |out| show(call, out, holder, &kind, &party))
}

pub async fn get(call: &Call<'_>, holder: List) -> Answer {
    let found = call.stored(holder).await?;
    let link = named_link(call, found.view(), found.serial)?;
    ok(|out| show(call, out, holder, &link.kind, &link.party))
}

pub async fn remove(call: &Call<'_>, holder: List) -> Answer {
    let removed = call.change(holder, |row| {
        named_link(call, row.view, row.serial).map(|Link { holder, kind, party }| Command::RemoveLink {
            holder,
            kind,
            party,
        })
    });
    removed.await?;
    no_content()
}

/// A task's assignee and owner count as links (`GetIdentityLinksForTaskCmd`).
fn links_of(view: View<'_>, holder: Serial) -> Vec<Link> {
    let roles =
        view.tree.tasks.get(holder).into_iter().flat_map(|task| [("assignee", &task.assignee), ("owner", &task.owner)]);
    let roles =
        roles.filter_map(|(kind, user)| Some(Link { holder, kind: kind.into(), party: Party::User(user.clone()?) }));
    view.links_of(holder).map(|(_, link)| link.clone()).chain(roles).collect()
}

fn named_link(call: &Call<'_>, view: View<'_>, holder: Serial) -> Result<Link> {
    let party = match call.arguments {
        [_, family, who, _] => party(family, who)?,
        arguments => Party::User(arguments[1].as_str().into()),
    };
    let link = links_of(view, holder).into_iter().find(|link| link.party == party && *link.kind == *call.leaf());
    link.ok_or_else(|| Label::NotFound.because("Could not find the requested identity link."))
}

pub fn party(family: &str, who: &str) -> Result<Party> {
    match family {
        "users" => Ok(Party::User(who.into())),
        "groups" => Ok(Party::Group(who.into())),
        _ => Err(bad_request("Identity link family should be 'users' or 'groups'.")),
    }
}

pub fn party_in(body: &Object<'_>) -> Result<Party> {
    match (body.name("user")?, body.name("group")?) {
        (Some(user), None) => Ok(Party::User(user)),
        (None, Some(group)) => Ok(Party::Group(group)),
        (None, None) => Err(bad_request("A group or a user is required to create an identity link.")),
        (Some(_), Some(_)) => Err(bad_request("Only one of user or group can be used to create an identity link.")),
    }
}

pub fn user_and_group(party: &Party) -> (Option<&str>, Option<&str>) {
    match party {
        Party::User(user) => (Some(user), None),
        Party::Group(group) => (None, Some(group)),
        Party::Nobody => (None, None),
    }
}

pub fn show(call: &Call<'_>, out: &mut Writer, holder: List, kind: &str, party: &Party) {
    let (user, group) = user_and_group(party);
    let family = if user.is_some() { "users" } else { "groups" };
    let below = ["identitylinks", family, user.or(group).unwrap_or_default(), kind];
    // A definition's links are all of one type, which their URLs leave out.
    let below = if holder == List::Definitions { &below[..3] } else { &below[..] };
    out.object(|out| {
        call.write_url(out.key("url"), holder, &call.id().into(), below);
        out.key("user").optional(user);
        out.key("group").optional(group);
        out.key("type").text(kind);
    });
}
