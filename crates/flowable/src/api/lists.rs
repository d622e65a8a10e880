//! Pages of lists, and single rows.

use flowshift_engine::Name;
use flowshift_runtime::query::{Column, Found, Query};
use http::Method;

use super::call::ok;
use super::render::Style;
use super::{Answer, Call};
use crate::error::Result;
use crate::list::criteria::{Criteria, Source};
use crate::list::paging::{is_descending, sort_position};
use crate::wire::{Body, Writer};
use crate::{List, Listing};

pub async fn page(call: &Call<'_>, list: List) -> Answer {
    let body = (call.request.method == Method::POST).then(|| call.body()).transpose()?;
    let body = body.as_ref().map(Body::object).transpose()?;
    let source = body.as_ref().map_or(Source::Params(&call.params), Source::Body);
    let Criteria { mut conditions, include, candidates } =
        Criteria::read(list, source, &call.action_converter(), call.runtime.now())?;
    let Listing { start, size, sort, descending, column, .. } =
        Listing::read(list, &call.params, body.as_ref(), call.dialect)?;

    let groups = match candidates.user_to_look_up() {
        Some(user) => groups_of(call, user).await?,
        None => Vec::new(),
    };
    conditions.extend(candidates.condition(groups));
    let query = Query { list, conditions, sort: column, descending, start, size, start_events: call.api.start_events };
    let page = call.runtime.query(&query).await?;

    // Flowable looks up the calling instance only for a single row.
    let style = Style { list, include, omit: if list == List::Instances { &[Column::Parent] } else { &[] } };
    ok(|out| {
        out.object(|out| {
            out.key("data").array(&page.rows, |out, row| call.write_found(out, row, &style));
            out.key("total").number(page.total);
            write_paging(out, start, sort, descending, page.rows.len());
        });
    })
}

pub async fn unkept(call: &Call<'_>, sorts: &[&str]) -> Answer {
    let start = call.params.integer("start")?.and_then(|start| start.try_into().ok()).unwrap_or(0);
    call.params.integer("size")?;
    let sort = sorts[sort_position(sorts.iter().copied(), call.params.text("sort"))?];
    let descending = is_descending(call.params.text("order"))?;
    ok(|out| {
        out.object(|out| {
            out.key("data").raw("[]");
            out.key("total").number(0);
            write_paging(out, start, sort, descending, 0);
        });
    })
}

fn write_paging(out: &mut Writer, start: usize, sort: &str, descending: bool, size: usize) {
    out.key("start").number(start);
    out.key("sort").text(sort);
    out.key("order").text(if descending { "desc" } else { "asc" });
    out.key("size").number(size);
}

pub async fn item(call: &Call<'_>, list: List) -> Answer {
    let found = match call.start_event(list).await? {
        Some(entry) => Found::Registered(entry),
        None => call.find(list, call.id()).await?,
    };
    ok(|out| call.write_found(out, &found, &Style::of(list)))
}

async fn groups_of(call: &Call<'_>, user: &str) -> Result<Vec<Name>> {
    match &call.api.groups {
        Some(groups) => groups.of(user).await,
        None => Ok(call.runtime.refresh().await?.groups_of(user).cloned().collect()),
    }
}
