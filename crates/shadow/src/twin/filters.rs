//! What a request selects rows by, as far as the engines may differ in it: their ids and their clocks.

use flowshift_engine::value::Json;

use crate::step::Exchange;

/// Ids that a model or a client chose.
const CHOSEN_IDS: [&str; 6] = ["DefinitionId", "activityId", "activeActivityId", "elementId", "enantId", "eploymentId"];

/// Whether a parameter or a field of this name holds ids that an engine generated.
pub fn names_rows(name: &str) -> bool {
    let name = name.strip_suffix('s').unwrap_or(name);
    name == "id" || name.ends_with("Id") && !CHOSEN_IDS.iter().any(|chosen| name.ends_with(chosen))
}

pub fn names_a_time(name: &str) -> bool {
    ["After", "Before", "On", "Date", "Time"].iter().any(|end| name.ends_with(end))
}

/// The names and values in its query, and those of its body that are text.
pub fn filters(exchange: &Exchange) -> Vec<(String, String)> {
    let query = exchange.target.split_once('?').map_or("", |(_, query)| query);
    let mut filters: Vec<_> = form_urlencoded::parse(query.as_bytes()).into_owned().collect();
    if let Some(Json::Object(fields)) = exchange.question() {
        for (name, value) in fields.iter() {
            let values = value.as_array().unwrap_or(std::slice::from_ref(value)).iter().filter_map(Json::as_str);
            filters.extend(values.map(|value| (name.to_string(), value.to_owned())));
        }
    }
    filters
}
