//! Activities and instances as history shows them (`ActivityInstanceEntityManagerImpl`).

use std::mem::take;

use super::removal::Cause;
use super::{Result, Transition, serials};
use crate::definition::{Definition, Element};
use crate::state::{Activity, Ending, LinkKey, Past, VariableKey};
use crate::{HistoryLevel, Name, Serial};

pub struct InstanceEnd {
    reason: Option<Name>,
    element: Option<Name>,
}

impl Transition<'_> {
    /// The unfinished visit of an execution to the element where it stands.
    pub fn open_activity(&self, execution: Serial) -> Option<Serial> {
        self.open_activity_at(execution, self.execution(execution).ok()?.element.as_ref()?)
    }

    /// As [`Self::open_activity`], but a visit that ended in this transition will do.
    pub fn latest_activity(&self, execution: Serial) -> Option<Serial> {
        let element = self.execution(execution).ok()?.element.as_ref()?;
        let finished = self.finished.get(&execution).filter(|(_, visited)| visited == element);
        self.open_activity_at(execution, element).or(finished.map(|(activity, _)| *activity))
    }

    fn open_activity_at(&self, execution: Serial, element: &Name) -> Option<Serial> {
        self.tree.activities.find(execution).find(|(_, row)| row.element == *element).map(|(serial, _)| serial)
    }

    /// Records that an execution has reached its element, unless that is known.
    pub fn start_activity(&mut self, execution: Serial) -> Result {
        if self.open_activity(execution).is_none()
            && let (model, Some(element)) = self.position(execution)?
        {
            let row = self.visit(execution, &model, element)?;
            let serial = self.tree.new_serial()?;
            self.tree.activities.insert(serial, row);
        }
        Ok(())
    }

    pub fn record_flow(&mut self, execution: Serial, model: &Definition, flow: Element) -> Result {
        let row = self.visit(execution, model, flow)?;
        let serial = self.tree.new_serial()?;
        self.tree.past.push(Past::Activity { serial, row, ending: self.ending(None, None) });
        Ok(())
    }

    fn visit(&mut self, execution: Serial, model: &Definition, element: Element) -> Result<Activity> {
        let label = match element {
            Element::Node(node) => &model[node].label,
            Element::Flow(flow) => &model[flow].label,
        };
        let name = match label {
            Some(label) if self.context.dialect.evaluates_activity_names() => self.caption(execution, label)?,
            _ => model.name_of(element).cloned(),
        };
        Ok(Activity {
            instance: self.execution(execution)?.instance,
            execution,
            element: model.id_of(element).clone(),
            name,
            kind: model.activity_type(element).into(),
            started: self.context.now,
            task: None,
            assignee: None,
            called_instance: None,
        })
    }

    /// Ends an execution's visit. On a flow, that is its visit to the flow's source.
    pub fn close_activity(&mut self, execution: Serial, reason: Option<&Name>) -> Result {
        if self.tree.activities.find(execution).next().is_none() {
            return Ok(());
        }
        let mut activity = self.open_activity(execution);
        if activity.is_none()
            && let (model, Some(Element::Flow(flow))) = self.position(execution)?
        {
            activity = self.open_activity_at(execution, &model[model[flow].source].id);
        }
        if let Some(activity) = activity {
            self.finish_activity(activity, reason);
        }
        Ok(())
    }

    pub fn finish_activity(&mut self, serial: Serial, reason: Option<&Name>) {
        if let Some(row) = self.tree.activities.remove(serial) {
            if self.context.history == HistoryLevel::Full {
                self.finished.insert(row.execution, (serial, row.element.clone()));
            }
            let ending = self.ending(row.assignee.as_ref(), reason);
            self.tree.past.push(Past::Activity { serial, row, ending });
        }
    }

    pub fn ending(&self, by: Option<&Name>, reason: Option<&Name>) -> Ending {
        Ending { at: self.context.now, by: by.cloned(), reason: reason.cloned() }
    }

    pub fn record_instance_end(&mut self, instance: Serial, cause: Cause<'_>) {
        let end = InstanceEnd { reason: cause.reason.cloned(), element: cause.element.cloned() };
        self.instance_ends.insert(instance, end);
    }

    /// Moves to the journal what the removed executions held.
    pub fn retire(&mut self) {
        for execution in take(&mut self.removed).into_keys() {
            self.retire_variables(execution);
        }
        for (serial, end) in take(&mut self.instance_ends) {
            self.retire_links(serial);
            if let Some(row) = self.tree.instances.remove(serial) {
                let ending = self.ending(self.context.user, end.reason.as_ref());
                self.tree.past.push(Past::Instance { serial, row, ending, end_element: end.element });
            }
        }
    }

    pub fn retire_variables(&mut self, holder: Serial) {
        for serial in serials(self.tree.variables.find(VariableKey::Holder(holder))) {
            self.tree.past.extend(self.tree.variables.remove(serial).map(|row| Past::Variable { serial, row }));
        }
    }

    pub fn retire_links(&mut self, holder: Serial) {
        for serial in serials(self.tree.links.find(LinkKey::Holder(holder))) {
            self.tree.past.extend(self.tree.links.remove(serial).map(|row| Past::Link { serial, row }));
        }
    }
}
