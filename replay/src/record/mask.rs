//! Takes the values of named variables out of a step.
//!
//! Text becomes a pseudonym that is the same throughout one run of the gateway, in the variable and wherever the
//! model has copied it. Any other value becomes a constant of its type.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bytes::Bytes;
use flowshift_engine::Name;
use flowshift_engine::value::Json;
use flowshift_shadow::{Exchange, Model, Reason, Step, Variable};

use crate::Error;

const PSEUDONYM: &str = "masked-";
/// Shorter text occurs by chance, so it is replaced only where it is a whole value.
const SHORTEST_COPY: usize = 4;
/// The fields of a body that a model or a client can fill with free text.
const TEXT_FIELDS: [&str; 15] = [
    "value",
    "name",
    "description",
    "category",
    "formKey",
    "assignee",
    "owner",
    "user",
    "group",
    "userId",
    "groupId",
    "businessKey",
    "message",
    "exception",
    "activityName",
];

pub struct Mask {
    patterns: Vec<String>,
    /// Never written, so that a pseudonym cannot be checked against a guess.
    key: [u8; 32],
}

/// The masking of one step.
struct Pass<'a> {
    mask: &'a Mask,
    /// The masked variables that occur.
    names: BTreeSet<Name>,
    /// Their values as text, with what takes the place of each.
    secrets: BTreeMap<String, String>,
}

impl Mask {
    pub fn new(patterns: Vec<String>) -> Result<Self, Error> {
        let mut key = [0; 32];
        getrandom::fill(&mut key)
            .map_err(|error| Error::Other(format!("the system gives no random numbers: {error}")))?;
        Ok(Self { patterns, key })
    }

    pub fn apply(&self, step: &mut Step, models: &[Arc<Model>]) {
        if self.patterns.is_empty() {
            return;
        }
        let mut pass = Pass { mask: self, names: BTreeSet::new(), secrets: BTreeMap::new() };
        // The first round finds the values, and the second their copies.
        pass.step(step);
        if !pass.secrets.is_empty() {
            pass.step(step);
        }
        let is_used = |name: &Name| {
            models.iter().any(|model| model.source.xml.windows(name.len()).any(|word| word == name.as_bytes()))
        };
        if pass.names.iter().filter(|name| !name.is_empty()).any(is_used) {
            step.doubt.get_or_insert(Reason::Masked.into());
        }
    }

    fn covers(&self, name: &str) -> bool {
        self.patterns
            .iter()
            .any(|pattern| pattern.strip_suffix('*').map_or(pattern == name, |stem| name.starts_with(stem)))
    }
}

impl Pass<'_> {
    fn step(&mut self, step: &mut Step) {
        for instance in step.state.iter_mut().flat_map(|state| &mut state.instances) {
            instance.variables.iter_mut().flatten().for_each(|variable| self.variable(variable));
            let mut texts = vec![&mut instance.name, &mut instance.business_key];
            for task in &mut instance.tasks {
                task.variables.iter_mut().for_each(|variable| self.variable(variable));
                for names in [&mut task.candidate_users, &mut task.candidate_groups, &mut task.assignees] {
                    *names = names.iter().map(|name| self.text(name)).collect();
                }
                texts.extend([&mut task.name, &mut task.description, &mut task.category]);
                texts.extend([&mut task.form_key, &mut task.assignee, &mut task.owner]);
            }
            texts.into_iter().flatten().for_each(|text| *text = self.text(text));
        }
        // A call's body is free text, in which a value can take any form.
        if !self.names.is_empty() {
            step.calls.clear();
        }
        let sighted = step.sightings.iter_mut().flat_map(|it| it.assignee.iter_mut().chain(&mut it.topic));
        sighted.for_each(|text| *text = self.text(text));
        if step.exchanges.iter_mut().fold(false, |blanked, exchange| self.exchange(exchange) | blanked) {
            step.doubt.get_or_insert(Reason::Masked.into());
        }
    }

    /// Says whether a body had to be left out, since it is not JSON and may hold a masked value.
    fn exchange(&mut self, exchange: &mut Exchange) -> bool {
        let mut blanked = false;
        let is_raw_value = exchange.path().ends_with("/data");
        let bodies = [
            (exchange.question(), &mut exchange.body),
            (Json::parse(&exchange.response).ok().filter(|_| !is_raw_value), &mut exchange.response),
        ];
        for (json, body) in bodies.into_iter().filter(|(_, body)| !body.is_empty()) {
            blanked |= json.is_none();
            *body = json.map_or_else(Bytes::new, |json| self.json("", &json).to_string().into());
        }
        exchange.rewrite_target(|text| self.text(text));
        blanked
    }

    fn variable(&mut self, variable: &mut Variable) {
        if self.mask.covers(&variable.name) {
            variable.decimal = None;
            variable.value = self.conceal(&variable.name, variable.kind.as_deref(), &variable.value);
        } else {
            variable.value = self.json("value", &variable.value);
        }
    }

    /// `field` is the name of the field that holds it. Inside a variable's value it stays `value`.
    fn json(&mut self, field: &str, json: &Json) -> Json {
        match json {
            Json::String(text) if TEXT_FIELDS.contains(&field) => Json::String(self.text(text)),
            Json::Array(items) => items.iter().map(|item| self.json(field, item)).collect::<Vec<_>>().into(),
            Json::Object(fields) => {
                let name = ["name", "id", "propertyId"]
                    .iter()
                    .find_map(|key| json.get(key)?.as_str().filter(|name| self.mask.covers(name)));
                let masked = |(key, value): &(Name, Json)| match (name, &**key) {
                    (Some(name), "value" | "propertyValue") => {
                        self.conceal(name, json.get("type").and_then(Json::as_str), value)
                    }
                    (_, "name") if json.get("value").is_some() && field != "value" => value.clone(),
                    _ => self.json(if field == "value" { field } else { key }, value),
                };
                fields.iter().map(|(key, _)| key.clone()).zip(fields.iter().map(masked).collect::<Vec<_>>()).collect()
            }
            _ => json.clone(),
        }
    }

    fn conceal(&mut self, name: &str, kind: Option<&str>, value: &Json) -> Json {
        self.names.insert(name.into());
        let constant = match (kind, value) {
            (_, Json::String(text)) if self.is_pseudonym(text) => return value.clone(),
            (Some("bigDecimal" | "bigInteger"), Json::String(_) | Json::Number(_)) => r#""0""#,
            (Some("date" | "instant"), Json::String(_)) => r#""2000-01-01T00:00:00Z""#,
            (Some("localDate"), Json::String(_)) => r#""2000-01-01""#,
            (Some("localDateTime"), Json::String(_)) => r#""2000-01-01T00:00""#,
            (Some("uuid"), Json::String(_)) => r#""00000000-0000-0000-0000-000000000000""#,
            (_, Json::String(text)) => {
                let pseudonym =
                    format!("{PSEUDONYM}{}", &blake3::keyed_hash(&self.mask.key, text.as_bytes()).to_hex()[..12]);
                self.secrets.insert(text.to_string(), pseudonym.clone());
                return Json::String(pseudonym.into());
            }
            (Some("double"), Json::Number(_)) => "0.0",
            (None, Json::Number(number)) if !number.is_whole() => "0.0",
            (None, Json::Number(number)) if number.as_str().parse::<i32>().is_err() => "4294967296",
            (Some("long"), Json::Number(_)) => "4294967296",
            (_, Json::Number(_)) => "0",
            (_, Json::Bool(_)) => "false",
            (_, Json::Array(_)) => "[]",
            (_, Json::Object(_)) => "{}",
            _ => "null",
        };
        let constant = Json::parse(constant.as_bytes()).unwrap_or_default();
        let plain = |json: &Json| json.as_str().map_or_else(|| json.to_string(), str::to_owned);
        if constant != *value && plain(value).len() >= SHORTEST_COPY && value.as_bool().is_none() {
            self.secrets.insert(plain(value), plain(&constant));
        }
        constant
    }

    fn is_pseudonym(&self, text: &str) -> bool {
        text.starts_with(PSEUDONYM) && self.secrets.values().any(|known| known == text)
    }

    fn text(&self, text: &str) -> Name {
        if let Some(pseudonym) = self.secrets.get(text) {
            return pseudonym.as_str().into();
        }
        let is_pseudonym = self.is_pseudonym(text);
        let copies = self.secrets.iter().filter(|(secret, _)| secret.len() >= SHORTEST_COPY && !is_pseudonym);
        copies.fold(text.to_owned(), |text, (secret, pseudonym)| text.replace(secret, pseudonym)).into()
    }
}
