//! Notes which bindings have run against their real endpoint, which no twin can show.

use std::collections::BTreeMap;
use std::sync::Arc;

use flowshift_engine::Error;
use flowshift_engine::outside::{Answer, Call, Outside, Request};
use flowshift_runtime::Surroundings;
use parking_lot::Mutex;

/// The bindings that were answered, each with whether the ledger has heard of it.
#[derive(Clone, Default)]
pub struct Witness(Arc<Mutex<BTreeMap<String, bool>>>);

struct Witnessed {
    outside: Arc<dyn Outside + Send + Sync>,
    witness: Witness,
}

impl Witness {
    /// Watches the outside calls of the runtime that will be opened in these surroundings.
    pub fn watch(surroundings: &mut Surroundings) -> Self {
        let witness = Self::default();
        if let Some(outside) = surroundings.outside.take() {
            surroundings.outside = Some(Arc::new(Witnessed { outside, witness: witness.clone() }));
        }
        witness
    }

    /// The bindings that have answered, and that the ledger has yet to hear of.
    pub fn unrecorded(&self) -> Vec<String> {
        self.0.lock().iter().filter(|(_, recorded)| !**recorded).map(|(binding, _)| binding.clone()).collect()
    }

    pub(crate) fn recorded(&self, bindings: Vec<String>) {
        self.0.lock().extend(bindings.into_iter().map(|binding| (binding, true)));
    }
}

impl Outside for Witnessed {
    fn call(&self, call: &Call) -> Result<Answer, Error> {
        let answer = self.outside.call(call)?;
        if let Request::Java(java) = &call.request {
            self.witness.0.lock().entry(java.target.binding().name()).or_default();
        }
        Ok(answer)
    }
}
