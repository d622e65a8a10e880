//! Users, groups and memberships, as far as candidate queries need them. Logins are the gateway's, not these.

use flowshift_engine::Name;
use flowshift_runtime::query::Entry;
use flowshift_runtime::registry::{Change, Group, Registry, User};
use http::StatusCode;

use super::call::{json, missing, no_content};
use super::render::Style;
use super::{Answer, Call};
use crate::List;
use crate::error::{Label, Result, bad_request, not_implemented};
use crate::wire::Object;

pub async fn save_user(call: &Call<'_>) -> Answer {
    let body = call.body()?;
    let body = body.object()?;
    let id = id_to_save(call, &body)?;
    let registry = call.amend(|registry| {
        let mut user = match existing(call, List::Users, &id, registry)? {
            Some(Entry::User(_)) if body.raw("password").is_some() => {
                return Err(not_implemented("Changing a password", "logins outside its configuration"));
            }
            Some(Entry::User(user)) => User::clone(&user),
            _ => User { id: id.clone(), tenant: body.name("tenantId")?, ..User::default() },
        };
        let User { first_name, last_name, display_name, email, .. } = &mut user;
        assign(
            &body,
            [("firstName", first_name), ("lastName", last_name), ("displayName", display_name), ("email", email)],
        )?;
        Ok(Change::User(user))
    });
    let password = body.text("password")?;
    saved(call, List::Users, &id, &*registry.await?, password.as_deref())
}

pub async fn save_group(call: &Call<'_>) -> Answer {
    let body = call.body()?;
    let body = body.object()?;
    let id = id_to_save(call, &body)?;
    let registry = call.amend(|registry| {
        let mut group = match existing(call, List::Groups, &id, registry)? {
            Some(Entry::Group(group)) => Group::clone(&group),
            _ => Group { id: id.clone(), ..Group::default() },
        };
        if body.name("id")?.is_some_and(|given| given != id) {
            return Err(bad_request("Key provided in request body does not match the key in the resource URL."));
        }
        assign(&body, [("name", &mut group.name), ("type", &mut group.kind)])?;
        Ok(Change::Group(group))
    });
    saved(call, List::Groups, &id, &*registry.await?, None)
}

/// An update names its row in the path, and a creation in the body.
fn id_to_save(call: &Call<'_>, body: &Object<'_>) -> Result<Name> {
    match call.arguments {
        [id] => Ok(id.as_str().into()),
        _ => body.name("id")?.ok_or_else(|| bad_request("Id cannot be null.")),
    }
}

/// The row to update, or `None` for a creation.
fn existing(call: &Call<'_>, list: List, id: &str, registry: &Registry) -> Result<Option<Entry>> {
    match (Entry::find(list, id, registry), call.arguments.is_empty()) {
        (Some(_), true) => {
            let what = if list == List::Users { "user" } else { "group" };
            Err(Label::Conflict.because(format!("A {what} with id '{id}' already exists.")))
        }
        (None, false) => Err(missing(list, id)),
        (entry, _) => Ok(entry),
    }
}

fn assign<const N: usize>(body: &Object<'_>, fields: [(&str, &mut Option<Name>); N]) -> Result<()> {
    for (name, field) in fields {
        if let Some(value) = body.change(name, Object::name)? {
            *field = value;
        }
    }
    Ok(())
}

/// Flowable repeats a new user's password in its answer. Here it is not stored.
fn saved(call: &Call<'_>, list: List, id: &str, registry: &Registry, password: Option<&str>) -> Answer {
    let entry = Entry::find(list, id, registry).ok_or_else(|| missing(list, id))?;
    let status = if call.arguments.is_empty() { StatusCode::CREATED } else { StatusCode::OK };
    json(status, |out| {
        out.object(|out| {
            call.write_entry_fields(out, &entry, &Style::of(list));
            password.inspect(|password| out.key("password").text(password));
        });
    })
}

pub async fn delete(call: &Call<'_>, list: List) -> Answer {
    let removal = if list == List::Users { Change::RemoveUser } else { Change::RemoveGroup };
    call.amend(|registry| existing(call, list, call.id(), registry).map(|_| removal(call.id().into()))).await?;
    no_content()
}

pub async fn add_member(call: &Call<'_>) -> Answer {
    let body = call.body()?;
    let user = body.object()?.name("userId")?.ok_or_else(|| bad_request("UserId cannot be null."));
    let added = call.amend(|registry| {
        existing(call, List::Groups, call.id(), registry)?;
        let (user, group) = (user.clone()?, Name::from(call.id()));
        if registry.groups_of(&user).any(|joined| *joined == group) {
            return Err(Label::Conflict.because(format!("User '{user}' is already part of group '{group}'.")));
        }
        // Flowable's foreign key refuses this.
        registry.user(&user).ok_or_else(|| Label::Internal.because(missing(List::Users, &user).exception))?;
        Ok(Change::Membership { user, group, is_member: true })
    });
    added.await?;
    let user = user?;
    json(StatusCode::CREATED, |out| {
        out.object(|out| {
            out.key("userId").text(&user);
            call.write_url(out.key("url"), List::Groups, &call.id().into(), &["members", &user]);
            out.key("groupId").text(call.id());
        });
    })
}

pub async fn remove_member(call: &Call<'_>) -> Answer {
    let removed = call.amend(|registry| {
        existing(call, List::Groups, call.id(), registry)?;
        let (user, group) = (Name::from(call.leaf()), Name::from(call.id()));
        if !registry.groups_of(&user).any(|joined| *joined == group) {
            return Err(Label::NotFound.because(format!("User '{user}' is not part of group '{group}'.")));
        }
        Ok(Change::Membership { user, group, is_member: false })
    });
    removed.await?;
    no_content()
}
