//! Compares two answers field by field and in order, with ids mapped and the present time masked.

use std::collections::{BTreeMap, HashMap};

use bytes::Bytes;
use flowshift_engine::Dialect;
use flowshift_engine::value::Json;
use flowshift_flowable::{Intent, Request, Route, Service, SortKey};
use serde_json::Value;

use crate::pair::Sent;

pub struct Answer {
    pub status: u16,
    pub disposition: Option<http::HeaderValue>,
    pub content_type: Option<String>,
    pub body: Bytes,
}

impl Answer {
    pub fn new(status: u16, headers: &http::HeaderMap, body: Bytes) -> Self {
        Self {
            status,
            content_type: headers.get("content-type").map(|value| media_type(value.to_str().unwrap())),
            disposition: headers.get("content-disposition").cloned(),
            body,
        }
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    fn brief(&self) -> String {
        format!("{} {:?} {:.300}", self.status, self.content_type, String::from_utf8_lossy(&self.body))
    }
}

/// Without its charset, which says how the body is spelt and not what it is.
fn media_type(content_type: &str) -> String {
    content_type.split(';').next().unwrap_or_default().to_owned()
}

/// Which id of Flowable's is which native one, learnt from rows that are otherwise the same.
#[derive(Default)]
pub struct Ids {
    native: HashMap<String, String>,
    flowable: HashMap<String, String>,
}

/// Flowable's rows and the native ones, by their masked text.
type Alike<'a> = BTreeMap<String, [Vec<&'a String>; 2]>;

impl Ids {
    pub fn for_native(&self, text: &str) -> String {
        map_ids(text, |id| self.native.get(id).map_or(id, String::as_str).to_owned())
    }

    pub fn for_flowable(&self, text: &str) -> String {
        map_ids(text, |id| self.flowable.get(id).map_or(id, String::as_str).to_owned())
    }

    pub fn has_unpaired(&self, text: &str) -> bool {
        self.mask(text).contains("<id>")
    }

    pub fn compare(&mut self, sent: &Sent, flowable: &Answer, native: &Answer, dialect: Dialect) -> Result<(), String> {
        let differ = || Err(format!("flowable {}\n    native   {}", flowable.brief(), native.brief()));
        if flowable.status != native.status {
            return differ();
        }
        if flowable.status >= 400 {
            // The text of an exception holds Java's class names and dumps of entities.
            let label = |answer: &Answer| [answer.json()["message"].take(), answer.json()["error"].take()];
            return if label(flowable) == label(native) { Ok(()) } else { differ() };
        }
        let is_json = flowable.content_type.as_deref() == Some("application/json");
        match (Json::parse(&flowable.body), Json::parse(&native.body)) {
            _ if flowable.content_type != native.content_type => differ(),
            (Ok(expected), Ok(found)) if is_json => {
                self.compare_json(&expected, &found)?;
                let has_order =
                    ["/comments", "/attachments", "/resources"].iter().any(|end| sent.target.ends_with(end));
                let in_order = |answer| rows(answer).iter().map(|row| self.mask(row)).collect::<Vec<_>>();
                if has_order && in_order(&expected) != in_order(&found) {
                    return differ();
                }
                compare_order(sent, &flowable.json(), &native.json(), dialect)
            }
            _ if flowable.body == native.body => Ok(()),
            _ => differ(),
        }
    }

    fn compare_json(&mut self, flowable: &Json, native: &Json) -> Result<(), String> {
        let (expected, found) = (rows(flowable), rows(native));
        let alike = loop {
            let mut alike: Alike<'_> = BTreeMap::new();
            for (side, rows) in [&expected, &found].into_iter().enumerate() {
                rows.iter().for_each(|row| alike.entry(self.mask(row)).or_default()[side].push(row));
            }
            if !self.learn(&alike) {
                break alike;
            }
        };
        let [expected, found] = [0, 1].map(|side| {
            alike
                .iter()
                .filter(|(_, rows)| rows[side].len() > rows[1 - side].len())
                .map(|(row, _)| row.clone())
                .collect::<Vec<_>>()
        });
        if expected.is_empty() && found.is_empty() {
            return Ok(());
        }
        Err(format!("only flowable {}\n    only native   {}", excerpt(&expected, &found), excerpt(&found, &expected)))
    }

    /// Pairs the ids of rows that no other row looks like. Whether it learnt anything.
    fn learn(&mut self, alike: &Alike<'_>) -> bool {
        let known = self.native.len();
        let is_telling =
            |(row, sides): &(&String, &[Vec<_>; 2])| row.contains("<id>") && sides.iter().all(|rows| rows.len() == 1);
        for (_, [flowable, native]) in alike.iter().filter(is_telling) {
            for (theirs, ours) in ids_in(flowable[0]).into_iter().zip(ids_in(native[0])) {
                if theirs != ours && !self.native.contains_key(&theirs) && !self.flowable.contains_key(&ours) {
                    self.native.insert(theirs.clone(), ours.clone());
                    self.flowable.insert(ours, theirs);
                }
            }
        }
        self.native.len() > known
    }

    /// Generated ids become Flowable's, or `<id>` if they are not paired yet. They are the UUIDs of version 1 or 8.
    fn mask(&self, row: &str) -> String {
        map_ids(row, |id| match self.flowable.get(id) {
            Some(theirs) => theirs.clone(),
            None if self.native.contains_key(id) || !matches!(&id[14..15], "1" | "8") => id.to_owned(),
            None => "<id>".to_owned(),
        })
    }
}

/// An answer cut into its rows and its envelope, since rows that tie may come in any order.
fn rows(answer: &Json) -> Vec<String> {
    let page = answer.get("data").and_then(Json::as_array);
    let rows = answer.as_array().or(page).map(|rows| rows.iter().map(|row| text(row, "")).collect::<Vec<_>>());
    let envelope = answer.as_object().map(|fields| {
        let fields = fields.iter().filter(|(name, _)| page.is_none() || &**name != "data");
        text(&fields.cloned().collect(), "")
    });
    rows.into_iter().flatten().chain(envelope).collect()
}

fn text(json: &Json, field: &str) -> String {
    match json {
        Json::Object(fields) if field != "value" => {
            let fields: Vec<_> = fields.iter().map(|(name, value)| format!("{name}:{}", text(value, name))).collect();
            format!("{{{}}}", fields.join(" "))
        }
        // The order of a Java hash table depends on its history.
        Json::Array(variables) if field == "variables" => {
            let mut variables: Vec<_> = variables.iter().map(|variable| text(variable, "")).collect();
            variables.sort();
            format!("[{}]", variables.join(" "))
        }
        Json::Number(_) if field.ends_with("InMillis") => "<millis>".into(),
        Json::String(_) if field == "correlationId" => "<correlation>".into(),
        Json::String(text) if field == "exceptionMessage" && text.contains("expression") => "<exception>".into(),
        Json::String(time) if field != "value" && time.get(10..11) == Some("T") => {
            match time.parse::<jiff::Timestamp>().map(|time| time.duration_since(jiff::Timestamp::now())) {
                Ok(distance) if distance.as_hours().abs() < 1000 => {
                    let shape = time.replace(|c: char| c.is_ascii_digit(), "0");
                    format!("<{shape} in {} hours>", (distance.as_mins() + 30).div_euclid(60))
                }
                _ => json.to_string(),
            }
        }
        _ => json.to_string(),
    }
}

/// Both sides must show the same sort keys in the same order, or, where the keys are their own, sorted ones.
fn compare_order(sent: &Sent, flowable: &Value, native: &Value, dialect: Dialect) -> Result<(), String> {
    let (service, target) = sent
        .target
        .strip_prefix("external/")
        .map_or((Service::Process, &*sent.target), |it| (Service::ExternalJobs, it));
    let request = Request { service, ..Request::new(sent.method.parse().unwrap(), &format!("/{target}")) }
        .with_json(sent.body.clone());
    let Ok(Ok(Intent::List(listing))) = Route::of(&request).map(|route| route.intent(&request, dialect)) else {
        return Ok(());
    };
    let (SortKey::Text(pointer) | SortKey::Time(pointer) | SortKey::Number(pointer)) = listing.key else {
        return Ok(());
    };
    let [expected, mut found] = [flowable, native].map(|page| {
        page["data"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| row.pointer(pointer).cloned().unwrap_or_default())
            .collect::<Vec<_>>()
    });
    let are_own = matches!(listing.key, SortKey::Time(_))
        || pointer.ends_with("InMillis")
        || !ids_in(&format!("{found:?}")).is_empty();
    let agree = if are_own {
        let same_nulls = expected.iter().map(Value::is_null).eq(found.iter().map(Value::is_null));
        found.retain(|key| !key.is_null());
        if listing.descending {
            found.reverse();
        }
        let time = |key: &Value| key.as_str()?.parse::<jiff::Timestamp>().ok();
        same_nulls && found.is_sorted_by_key(|key| (key.as_i64(), time(key), key.as_str().map(str::to_owned)))
    } else {
        expected == found
    };
    if agree { Ok(()) } else { Err(format!("order of {pointer}: flowable {expected:?}\n    native {found:?}")) }
}

/// The first of some rows, from where it parts from the row of `others` that is most like it.
fn excerpt(rows: &[String], others: &[String]) -> String {
    let Some(row) = rows.first() else { return "nothing".into() };
    let shared = others.iter().map(|other| row.chars().zip(other.chars()).take_while(|(a, b)| a == b).count()).max();
    let excerpt: String = row.chars().skip(shared.unwrap_or(0).saturating_sub(60)).take(300).collect();
    format!("({} rows) {excerpt}", rows.len())
}

fn ids_in(text: &str) -> Vec<String> {
    let mut ids = Vec::new();
    map_ids(text, |id| {
        ids.push(id.to_owned());
        String::new()
    });
    ids
}

fn map_ids(text: &str, mut map: impl FnMut(&str) -> String) -> String {
    let is_id = |id: &&str| {
        id.bytes()
            .enumerate()
            .all(|(at, byte)| if matches!(at, 8 | 13 | 18 | 23) { byte == b'-' } else { byte.is_ascii_hexdigit() })
    };
    let (mut mapped, mut copied) = (String::new(), 0);
    for start in text.match_indices('-').filter_map(|(dash, _)| dash.checked_sub(8)) {
        if let Some(id) = text.get(start..start + 36).filter(|_| start >= copied).filter(is_id) {
            mapped += &text[copied..start];
            mapped += &map(id);
            copied = start + 36;
        }
    }
    mapped + &text[copied..]
}
