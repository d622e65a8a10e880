//! Views of a runtime for logins that may not do everything.
//!
//! The limits sit below every API: where a tree is found, where an index is read, and where the registry is read or
//! changed. A handler that forgets about tenants therefore still cannot reach another's rows.

use std::sync::Arc;

use flowshift_engine::{Error as EngineError, Name, Serial, Tree};
use parking_lot::Mutex;

use crate::Runtime;
use crate::registry::{Change, DefinitionRecord, Registry};

#[derive(Default)]
pub(crate) struct Confinement {
    tenant: Option<Name>,
    spares_flows: bool,
    /// The tenant's part of the latest registry.
    view: Mutex<Option<Arc<Registry>>>,
}

impl Runtime {
    /// A view in which no other tenant exists, and identities cannot be read or changed.
    #[must_use]
    pub fn for_tenant(&self, tenant: Name) -> Self {
        let spares_flows = self.confinement.as_ref().is_some_and(|limits| limits.spares_flows);
        self.within(Confinement { tenant: Some(tenant), spares_flows, ..Confinement::default() })
    }

    /// A view that cannot change JSON flows, for an API that does not ask who a step belongs to.
    /// A flow under a Flowable key is exempt, since that API is how its clients work.
    #[must_use]
    pub fn sparing_flows(&self) -> Self {
        self.within(Confinement { tenant: self.own_tenant().cloned(), spares_flows: true, ..Confinement::default() })
    }

    /// The only tenant that this view sees, if there is such a limit.
    pub fn own_tenant(&self) -> Option<&Name> {
        self.confinement.as_ref()?.tenant.as_ref()
    }

    /// A model may fall back on a process of no tenant, whoever moves its token.
    pub(crate) fn unconfined(&self) -> Self {
        let mut runtime = self.clone();
        runtime.confinement = None;
        runtime
    }

    pub(crate) fn sees(&self, tenant: &str) -> bool {
        self.own_tenant().is_none_or(|own| **own == *tenant)
    }

    pub(crate) fn confine(&self, whole: Arc<Registry>) -> Arc<Registry> {
        let Some(Confinement { tenant: Some(tenant), view, .. }) = self.confinement.as_deref() else { return whole };
        let mut view = view.lock();
        view.take_if(|view| view.position < whole.position);
        view.get_or_insert_with(|| whole.of_tenant(tenant).into()).clone()
    }

    pub(crate) fn require_tenant(&self, tenant: &str) -> Result<(), EngineError> {
        if self.sees(tenant) { Ok(()) } else { Err(self.out_of_bounds()) }
    }

    pub(crate) fn require_reach(&self, registry: &Registry, change: &Change) -> Result<(), EngineError> {
        match change {
            Change::Definition(definition) => {
                self.require_tenant(&definition.tenant).and_then(|()| self.require_unspared(registry, definition))
            }
            Change::Tenant(tenant) | Change::FlowSplit { tenant, .. } => self.require_tenant(tenant),
            Change::Deployment(deployment) => self.require_tenant(&deployment.tenant),
            Change::Undeploy(id) if registry.deployment(id).is_some() => Ok(()),
            _ if self.own_tenant().is_some() => Err(self.out_of_bounds()),
            _ => Ok(()),
        }
    }

    pub(crate) fn require_changeable(&self, tree: &Tree) -> Result<(), EngineError> {
        let Some(root) = self.confinement.as_ref().and(tree.instances.get(Serial::ROOT)) else { return Ok(()) };
        let registry = self.registry();
        match registry.definition(&root.definition) {
            Some(definition) => self.require_unspared(&registry, definition),
            // Another replica has only just defined it, and its id tells what it is.
            None if root.definition.contains(crate::flows::ID_MARK) => self.refuse_if_spared(),
            None => Ok(()),
        }
    }

    fn require_unspared(&self, registry: &Registry, definition: &DefinitionRecord) -> Result<(), EngineError> {
        match definition.is_flow() && registry.latest(&definition.key, &definition.tenant).is_none() {
            true => self.refuse_if_spared(),
            false => Ok(()),
        }
    }

    fn refuse_if_spared(&self) -> Result<(), EngineError> {
        match self.confinement.as_ref().is_some_and(|limits| limits.spares_flows) {
            true => {
                Err(EngineError::Forbidden("Only a service login may change a JSON flow here: use /api/flow".into()))
            }
            false => Ok(()),
        }
    }

    fn out_of_bounds(&self) -> EngineError {
        let tenant = self.own_tenant().map_or("", |tenant| tenant);
        EngineError::Forbidden(format!("This login can work only within the tenant '{tenant}'"))
    }

    fn within(&self, confinement: Confinement) -> Self {
        let mut runtime = self.clone();
        runtime.confinement = Some(confinement.into());
        runtime
    }
}
