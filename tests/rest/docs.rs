//! `docs/rest.md` lists what the code does.

use flowshift_engine::Dialect;
use flowshift_flowable::Service;
use flowshift_flowable::list::filters::{self, Rule};
use flowshift_flowable::route::{Area, ENDPOINTS, Endpoint, Resource};

const MANUAL: &str = include_str!("../../docs/rest.md");

fn row(endpoint: &Endpoint) -> String {
    let methods = endpoint.methods().map(|method| method.to_string()).collect::<Vec<_>>().join(" ");
    let since = match endpoint.since {
        Dialect::V6 => "",
        Dialect::V7 => " (from 7)",
        Dialect::V8 => " (from 8)",
    };
    let is_flowables = matches!(endpoint.area(), Area::Repository | Area::Identity)
        || endpoint.entity().is_none()
            && matches!(
                endpoint.resource,
                Resource::Engine | Resource::Unkept(_) | Resource::HistoryJob | Resource::Missing(_)
            );
    let answer = match (endpoint.resource, is_flowables) {
        (Resource::Missing(what), true) => format!("proxied; alone 501: {what}"),
        (Resource::Missing(what), false) => format!("501: {what}"),
        (Resource::TaskForm(_), _) => "native without a form key; else 501: the form engine".to_owned(),
        (Resource::Unkept(_) | Resource::HistoryJob, _) => "proxied; alone empty, as Flowable's default is".to_owned(),
        (_, true) => "proxied; alone native".to_owned(),
        (_, false) => "native".to_owned(),
    };
    format!("| `{}`{since} | {methods} | {answer} |\n", endpoint.template)
}

#[test]
fn the_tables_list_every_endpoint() {
    for service in [Service::Process, Service::ExternalJobs] {
        let rows: String = ENDPOINTS.iter().filter(|endpoint| endpoint.service() == service).map(row).collect();
        assert!(MANUAL.contains(&format!("|---|\n{rows}\n")), "docs/rest.md should have this table:\n{rows}");
    }
}

#[test]
fn every_refused_filter_is_named() {
    for endpoint in ENDPOINTS {
        let Resource::Collection(list) = endpoint.resource else { continue };
        for filter in filters::of(list).filter(|filter| matches!(filter.rule, Rule::Missing(_))) {
            assert!(MANUAL.contains(&format!("`{}`", filter.field.unwrap())), "{filter:?}");
        }
    }
}
