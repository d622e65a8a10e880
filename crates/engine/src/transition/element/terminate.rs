//! The terminate end event (`TerminateEndEventActivityBehavior`).

use crate::transition::agenda::Step;
use crate::transition::removal::Cause;
use crate::transition::token::{Reach, Role, Token};
use crate::transition::{Result, Transition, serials};
use crate::{Name, Serial};

impl Transition<'_> {
    pub fn terminate(&mut self, token: &Token, all: bool, multi_instance: bool) -> Result {
        let reason = reason_for(&token.id);
        let cause = Cause::new(&reason, &token.id);
        self.remove(token.execution, cause)?;
        if all {
            return self.terminate_root(self.root_instance(token.execution)?, cause);
        }
        if multi_instance && let Some(root) = self.enclosing_multi_instance(token.execution)? {
            return self.terminate_iterations(&self.token(root)?, &token.id);
        }
        let scope = self.scope_of(token.execution)?;
        if let Some(sub_process) = self.try_token(scope)? {
            return self.terminate_sub_process(&sub_process, reason);
        }
        match self.caller(scope)? {
            Some(caller) => self.terminate_called(&caller, scope, &token.id),
            None => self.terminate_root(scope, cause),
        }
    }

    fn terminate_root(&mut self, root: Serial, cause: Cause<'_>) -> Result {
        self.terminate_from(root, cause)?;
        let open = self.tree.activities.iter().filter(|(_, row)| row.instance == root);
        for activity in serials(open) {
            self.finish_activity(activity, cause.reason);
        }
        Ok(())
    }

    fn terminate_from(&mut self, top: Serial, cause: Cause<'_>) -> Result {
        for execution in self.descendants(top, Reach::Calls, None) {
            if self.execution(execution)?.parent.is_none() {
                self.notify_process_end(execution)?;
            }
        }
        self.remove_below(top, None, cause)?;
        self.notify_process_end(top)?;
        self.remove(top, cause)
    }

    fn terminate_sub_process(&mut self, sub_process: &Token, reason: Name) -> Result {
        self.plan(sub_process.execution, Step::Destroy(Some(reason)));
        if sub_process.activity.multi_instance.is_some() {
            return self.leave(sub_process);
        }
        let successor = self.spawn(self.parent(sub_process.execution)?, &sub_process.id, Role::Active)?;
        self.plan(successor, Step::Leave);
        Ok(())
    }

    fn terminate_called(&mut self, caller: &Token, instance: Serial, end: &Name) -> Result {
        self.map_outputs(caller, instance)?;
        self.notify_process_end(instance)?;
        self.leave(caller)?;
        self.remove_instance(instance, Cause::new(&"terminate end event".into(), end))
    }

    fn terminate_iterations(&mut self, root: &Token, end: &Name) -> Result {
        let successor = self.spawn(self.parent(root.execution)?, &root.id, Role::Active)?;
        self.plan(successor, Step::Leave);
        self.terminate_from(root.execution, Cause::new(&reason_for(&root.id), end))
    }

    /// The nearest multi-instance root above an execution, in its own instance or in a caller.
    fn enclosing_multi_instance(&self, execution: Serial) -> Result<Option<Serial>> {
        let mut from = Some(execution);
        while let Some(execution) = from {
            if let Some((root, _)) = self.lineage(execution).find(|(_, row)| row.multi_instance_root) {
                return Ok(Some(root));
            }
            from = self.instance_of(execution)?.super_execution;
        }
        Ok(None)
    }
}

fn reason_for(element: &str) -> Name {
    format!("terminate end event ({element})").into()
}
