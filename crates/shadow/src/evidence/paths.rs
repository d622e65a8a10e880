//! Where each engine had been when they parted, for a drawing of the two.

use std::collections::BTreeSet;

use flowshift_engine::Name;
use serde::{Deserialize, Serialize};

use crate::model::Catalog;
use crate::step::{InstanceState, Snapshot};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Paths {
    /// That of the instance in which they parted, which may be a called one.
    pub definition: Name,
    pub flowable: Path,
    pub native: Path,
}

/// Elements and sequence flows, each once, so that a long loop takes no more room than its model.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Path {
    pub passed: BTreeSet<Name>,
    pub waiting: BTreeSet<Name>,
}

impl Paths {
    /// `None` if Flowable's history does not show the path.
    pub(crate) fn of(flowable: &Snapshot, native: &Snapshot, element: &str, catalog: &Catalog) -> Option<Self> {
        let is_callee = |instance: &&InstanceState| {
            let key = element.split_once('/').map(|(key, _)| key);
            key.is_some() && catalog.get(&instance.definition).is_some_and(|model| Some(&*model.source.key) == key)
        };
        let (root, called) = flowable.instances.split_first()?;
        let original = called.iter().rfind(is_callee).unwrap_or(root);
        let (flowable, native) = (Path::of(original)?, Path::of(native.instance(&original.id)?)?);
        Some(Self { definition: original.definition.clone(), flowable, native })
    }
}

impl Path {
    fn of(instance: &InstanceState) -> Option<Self> {
        let visits = instance.path.as_ref()?;
        let elements = |is_open| {
            visits.iter().filter(|visit| visit.ended.is_none() == is_open).map(|visit| visit.element.clone()).collect()
        };
        Some(Self { passed: elements(false), waiting: elements(true) })
    }
}
