//! Starting an instance (`ProcessInstanceHelper`).

use crate::command::Start;
use crate::definition::{EngineEvent, NodeIndex, NodeKind};
use crate::expr::Access;
use crate::state::{Execution, Instance, Party};
use crate::transition::agenda::Step;
use crate::transition::observers::Entity;
use crate::transition::token::Role;
use crate::transition::{Result, Transition, failed};
use crate::{Deployed, Name, Serial};

impl Transition<'_> {
    pub(super) fn start(&mut self, start: &Start) -> Result<Serial> {
        if self.tree.next_serial() != Serial::ROOT {
            return failed(format!("The call tree {} has already begun", self.tree.id()));
        }
        let deployed = self.context.definitions.by_id(&start.definition)?;
        let (model, event) = (&deployed.model, self.starting_point(&deployed, start.event.as_deref())?);
        let instance = self.create_instance(Instance {
            name: start.name.clone(),
            business_key: start.business_key.clone(),
            ..self.blank_instance(&deployed, event, start.tenant.clone())
        })?;
        if let NodeKind::Start(settings) = &model[event].kind
            && let Some(initiator) = &settings.initiator
        {
            self.set(instance, Access::Nearest, initiator, self.context.user.cloned().into())?;
        }
        self.declare_data_objects(instance, &model.root)?;
        self.set_all(instance, Access::Nearest, &start.variables)?;
        self.set_all(instance, Access::Transient, &start.transient)?;

        let first = self.spawn(instance, &model[event].id, Role::Active)?;
        self.start_activity(first)?;
        if let Some(form) = &start.form {
            self.submit_form(first, instance, None, form)?;
        }
        self.arm_event_sub_processes(instance, model, None)?;
        self.plan(first, Step::Continue);
        self.announce(EngineEvent::ProcessStarted, first, Entity::Execution(first))?;
        Ok(instance)
    }

    /// The start event with an id, or else the initial one.
    pub fn starting_point(&self, deployed: &Deployed, event: Option<&str>) -> Result<NodeIndex> {
        let (id, model) = (&deployed.id, &deployed.model);
        if deployed.suspended {
            return failed(format!("Cannot start process instance. Process definition (id = {id}) is suspended"));
        }
        let start = match event {
            Some(event) => model.find_node(event).filter(|node| model.root.starts.contains(node)),
            None => model.root.initial,
        };
        start.map_or_else(|| failed(format!("No start element found for process definition {id}")), Ok)
    }

    pub fn blank_instance(&self, deployed: &Deployed, start: NodeIndex, tenant: Name) -> Instance {
        Instance {
            definition: deployed.id.clone(),
            tenant,
            name: None,
            business_key: None,
            business_status: None,
            started: self.context.now,
            start_user: self.context.user.cloned(),
            start_element: Some(deployed.model[start].id.clone()),
            suspended: false,
            super_execution: None,
            super_instance: None,
        }
    }

    pub fn create_instance(&mut self, row: Instance) -> Result<Serial> {
        let instance = self.tree.new_serial()?;
        self.tree.instances.insert(instance, row);
        let root = Execution {
            instance,
            parent: None,
            element: None,
            active: true,
            scope: true,
            event_scope: false,
            multi_instance_root: false,
        };
        self.tree.executions.insert(instance, root);
        self.announce(EngineEvent::EntityCreated, instance, Entity::Execution(instance))?;
        if let Some(user) = self.context.user {
            self.link(instance, "starter", Party::User(user.clone()))?;
        }
        Ok(instance)
    }
}
