//! What lies below historic rows, and erasing them.

use flowshift_engine::state::{Link, Party};
use flowshift_engine::{Command, HistoryLevel};
use flowshift_runtime::query::{Cell, Column};

use super::call::{Stored, no_content, ok};
use super::{Answer, Call, instances, links, variables};
use crate::List;
use crate::error::{Label, Result, bad_request, internal};
use crate::wire::values::Scope;

pub async fn row_data(call: &Call<'_>, list: List) -> Answer {
    let found = call.stored(list).await?;
    let variable = found.view().record(list, found.serial).and_then(|record| record.variable());
    variables::bytes_of(call, variable.map_or(&Default::default(), |(_, value)| value))
}

pub async fn variable_data(call: &Call<'_>, list: List) -> Answer {
    let scope = if list == List::HistoricTasks { Scope::parse(call.params.text("scope"))? } else { None };
    let found = call.stored(list).await?;
    let view = found.view();
    let instance = view.record(list, found.serial).and_then(|record| record.instance());
    let holders =
        [Some(found.serial).filter(|_| scope != Some(Scope::Global)), instance.filter(|_| scope != Some(Scope::Local))];
    let mut all = holders.into_iter().flatten().flat_map(|holder| view.variables_of(holder));
    let variable = all.find(|variable| *variable.name == *call.leaf()).ok_or_else(|| {
        Label::NotFound.because(format!(
            "The variable value for {} of '{}' could not be found.",
            call.leaf(),
            call.id()
        ))
    })?;
    variables::bytes_of(call, &variable.value)
}

/// `GetHistoricIdentityLinksForTaskCmd`.
pub async fn links(call: &Call<'_>, list: List) -> Answer {
    let found = call.stored(list).await?;
    let (view, holder) = (found.view(), found.serial);
    // Below the level `audit`, Flowable keeps only the changes of a task's assignee and owner.
    let keeps_all = call.registry.profile().history >= HistoryLevel::Audit;
    let is_kept = |link: &Link| keeps_all || list == List::HistoricTasks && matches!(&*link.kind, "assignee" | "owner");
    let mut stored: Vec<_> = view.links_of(holder).filter(|(_, link)| is_kept(link)).collect();
    stored.sort_by_key(|(serial, _)| *serial);
    let mut links: Vec<Link> = stored.into_iter().map(|(_, link)| link.clone()).collect();
    for (kind, column) in [("assignee", Column::Assignee), ("owner", Column::Owner)] {
        let user = found.cell(list, column);
        if let Some(user) = user.as_text().filter(|_| links.iter().all(|link| &*link.kind != kind)) {
            links.push(Link { holder, kind: kind.into(), party: Party::User(user.into()) });
        }
    }
    let id_in = |wanted| if list == wanted { call.id().into() } else { Cell::Null };
    ok(|out| {
        out.array(&links, |out, link| {
            let (user, group) = links::user_and_group(&link.party);
            out.object(|out| {
                out.key("type").text(&link.kind);
                out.key("userId").optional(user);
                out.key("groupId").optional(group);
                for (id, url, list) in [
                    ("taskId", "taskUrl", List::HistoricTasks),
                    ("processInstanceId", "processInstanceUrl", List::HistoricInstances),
                ] {
                    call.write_cell(out.key(id), &id_in(list));
                    call.write_url(out.key(url), list, &id_in(list), &[]);
                }
            });
        });
    })
}

pub async fn erase(call: &Call<'_>, list: List) -> Answer {
    let found = call.stored(list).await?;
    call.execute(found.tree(), erasure(&found, list)?).await?;
    no_content()
}

pub async fn erase_many(call: &Call<'_>) -> Answer {
    let body = call.body()?;
    let ids = instances::ids_to_delete(&body.object()?)?;
    if ids.is_empty() {
        return Err(bad_request("processInstanceIds is empty"));
    }
    let (found, _) = call.stored_all(List::HistoricInstances, &ids).await?;
    let commands = found.iter().map(|instance| Ok((instance.tree(), erasure(instance, List::HistoricInstances)?)));
    call.execute_all(commands.collect::<Result<_>>()?).await?;
    no_content()
}

/// The history of a running row is the row itself, so it cannot be erased.
fn erasure(found: &Stored, list: List) -> Result<Command> {
    let ending = found.view().record(list, found.serial).and_then(|record| record.ending);
    ending.map(|_| Command::Erase(found.serial)).ok_or_else(|| {
        let id = found.view().tree.public_id(found.serial);
        internal(format!("'{id}' is still running, so its history cannot be deleted"))
    })
}
