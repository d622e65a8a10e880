//! Call activities (`CallActivityBehavior`). The called instance joins its caller's tree.

use crate::command::Variables;
use crate::definition::{CallActivity, EngineEvent, Mapping, MappingSource, NodeKind};
use crate::expr::Access;
use crate::state::{Instance, JobKind};
use crate::transition::agenda::Step;
use crate::transition::observers::Entity;
use crate::transition::token::{Role, Token};
use crate::transition::variables::access;
use crate::transition::{Result, Transition, failed};
use crate::value::Value;
use crate::{Deployed, Error, Serial};

impl Transition<'_> {
    pub fn call_process(&mut self, token: &Token, call: &CallActivity) -> Result {
        let caller = token.execution;
        let callee = self.callee(caller, call)?;
        let start = self.starting_point(&callee, None)?;
        let business_key = match &call.business_key {
            Some(key) => Some(self.required_text(caller, key)?),
            None => self.instance_of(caller)?.business_key.clone().filter(|_| call.inherit_business_key),
        };
        let instance = self.create_instance(Instance {
            business_key,
            super_execution: Some(caller),
            super_instance: Some(self.execution(caller)?.instance),
            ..self.blank_instance(&callee, start, self.instance_of(caller)?.tenant.clone())
        })?;
        self.arm_event_sub_processes(instance, &callee.model, None)?;
        self.declare_data_objects(instance, &callee.model.root)?;
        self.map_inputs(caller, call, instance)?;

        if let Some(name) = &call.instance_name {
            let name = self.required_text(instance, name)?;
            self.tree.instances.update(instance, |row| row.name = Some(name));
        }
        self.set_named(caller, call.id_variable.as_ref(), |this| this.public_id(instance).into())?;
        if let Some(activity) = self.open_activity(caller) {
            self.tree.activities.update(activity, |row| row.called_instance = Some(instance));
        }
        let first = self.spawn(instance, &callee.model[start].id, Role::Active)?;
        self.plan(first, Step::Continue);
        self.announce(EngineEvent::ProcessStarted, first, Entity::Execution(first))
    }

    fn callee(&mut self, caller: Serial, call: &CallActivity) -> Result<Deployed> {
        let Value::String(key) = self.evaluate(caller, &call.callee)? else {
            return failed(format!("The called element {} is not text", call.callee.source()));
        };
        let (definitions, instance) = (self.context.definitions, self.instance_of(caller)?);
        let tenant = &instance.tenant;
        let mut found = None;
        if call.same_deployment {
            found = definitions.by_key(&key, tenant, Some(&definitions.by_id(&instance.definition)?.deployment))?;
        }
        if found.is_none() {
            found = definitions.by_key(&key, tenant, None)?;
        }
        if found.is_none() && call.fallback_to_default_tenant {
            found = definitions.by_key(&key, "", None)?;
        }
        found.ok_or_else(|| Error::NotFound(format!("Process definition {key} was not found in tenantId[{tenant}]")))
    }

    fn map_inputs(&mut self, caller: Serial, call: &CallActivity, instance: Serial) -> Result {
        let inherited = if call.inherit_variables { self.visible_variables(caller) } else { Vec::new() };
        let (transient, mut stored): (Variables, Variables) =
            inherited.into_iter().partition(|(name, _)| self.transient_variable(caller, name).is_some());
        stored.retain(|(name, _)| call.inputs.iter().all(|input| input.target != *name));
        for input in &call.inputs {
            stored.push((input.target.clone(), self.mapped(caller, input)?));
        }
        self.set_all(instance, Access::Local, &stored)?;
        self.set_all(instance, Access::Transient, &transient)
    }

    pub fn mapped(&mut self, source: Serial, mapping: &Mapping) -> Result<Value> {
        match &mapping.source {
            MappingSource::Variable(name) => Ok(self.variable(source, name).cloned().unwrap_or_default()),
            MappingSource::Expression(expression) => self.evaluate(source, expression),
        }
    }

    /// The token that waits for an instance, if that was called.
    pub fn caller(&self, instance: Serial) -> Result<Option<Token>> {
        self.instance_of(instance)?.super_execution.map(|caller| self.token(caller)).transpose()
    }

    pub fn map_outputs(&mut self, caller: &Token, instance: Serial) -> Result {
        let NodeKind::CallActivity(call) = &caller.kind else { return Ok(()) };
        for output in &call.outputs {
            let value = self.mapped(instance, output)?;
            self.set(caller.execution, access(call.local_outputs, false), &output.target, value)?;
        }
        Ok(())
    }

    /// Leaves the end of a called instance to a job, if its call activity asks for that.
    pub fn defer_return(&mut self, instance: Serial) -> Result<bool> {
        let deferring = |caller: &Token| matches!(&caller.kind, NodeKind::CallActivity(call) if call.complete_async);
        let Some(caller) = self.caller(instance)?.filter(deferring) else { return Ok(false) };
        self.schedule(&caller, JobKind::CompleteCall { instance })?;
        Ok(true)
    }

    pub fn return_to(&mut self, caller: &Token) -> Result {
        let instance = self.instance_of(caller.execution)?;
        // Flowable's multi-instance behaviour takes the place of the call activity's, and does not ask.
        if caller.activity.multi_instance.is_none()
            && (instance.suspended || self.context.definitions.by_id(&instance.definition)?.suspended)
        {
            return failed("Cannot complete process instance. Parent process instance is suspended");
        }
        self.leave(caller)
    }
}
