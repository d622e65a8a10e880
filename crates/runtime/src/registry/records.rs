//! What the registry holds, as it is stored.

use flowshift_engine::Name;
use flowshift_engine::definition::{Definition, NodeIndex, NodeKind, Trigger};
use flowshift_engine::state::{Party, SubscriptionKind};
use flowshift_engine::time::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Deployment {
    pub id: Name,
    pub name: Option<Name>,
    pub key: Option<Name>,
    pub category: Option<Name>,
    pub parent: Option<Name>,
    pub tenant: Name,
    pub time: Timestamp,
    /// The names of its files, whose bytes are stored apart.
    pub resources: Vec<Name>,
}

/// One version of a process, as Flowable's repository lists it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DefinitionRecord {
    pub id: Name,
    pub key: Name,
    pub version: u32,
    pub tenant: Name,
    pub name: Option<Name>,
    pub description: Option<Name>,
    pub category: Option<Name>,
    pub deployment: Name,
    /// The file of the deployment that holds the model.
    pub resource: Name,
    pub diagram_resource: Option<Name>,
    pub has_diagram: bool,
    pub has_start_form: bool,
    pub suspended: bool,
    pub candidate_starters: Vec<Party>,
    pub start_events: Vec<StartEvent>,
    pub has_start_timer: bool,
}

/// A message or signal that starts an instance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StartEvent {
    pub kind: SubscriptionKind,
    pub name: Name,
    pub element: Name,
}

impl DefinitionRecord {
    /// Everything that the model says of itself. The rest comes from its deployment.
    pub fn of_model(model: &Definition) -> Self {
        let users = model.candidate_starter_users.iter().map(|user| Party::User(user.as_str().into()));
        let groups = model.candidate_starter_groups.iter().map(|group| Party::Group(group.as_str().into()));
        let start_event = |&node: &NodeIndex| {
            let (kind, name) = match model[node].kind.trigger()? {
                Trigger::Message(name) => (SubscriptionKind::Message, name),
                Trigger::Signal(signal) => (SubscriptionKind::Signal, &signal.name),
                _ => return None,
            };
            Some(StartEvent { kind, name: name.source().into(), element: model[node].id.clone() })
        };
        let is_timer = |&node: &NodeIndex| matches!(model[node].kind.trigger(), Some(Trigger::Timer(_)));
        let has_form =
            |node: NodeIndex| matches!(&model[node].kind, NodeKind::Start(start) if start.form_key.is_some());
        Self {
            key: model.key.clone(),
            name: model.name.as_deref().map(Name::from),
            description: model.documentation.as_deref().map(Name::from),
            category: model.category.as_deref().map(Name::from),
            has_diagram: model.has_diagram,
            has_start_form: model.root.initial.is_some_and(has_form),
            candidate_starters: users.chain(groups).collect(),
            start_events: model.root.starts.iter().filter_map(start_event).collect(),
            has_start_timer: model.root.starts.iter().any(is_timer),
            ..Self::default()
        }
    }
}

/// The share of a key's starts that run natively.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Route {
    pub key: Name,
    pub tenant: Name,
    pub percent: u8,
    /// The version that was ready, or forced, when the route was set. A later one needs evidence of its own.
    pub approved: Name,
    /// The percentage rises by itself while the native engine does well.
    pub ramping: bool,
    pub changed: Timestamp,
    /// Who or what set it.
    pub origin: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct User {
    pub id: Name,
    pub first_name: Option<Name>,
    pub last_name: Option<Name>,
    pub display_name: Option<Name>,
    pub email: Option<Name>,
    pub tenant: Option<Name>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Group {
    pub id: Name,
    pub name: Option<Name>,
    pub kind: Option<Name>,
}
