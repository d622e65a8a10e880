//! Variables, their history, and the record of their updates.

use std::collections::HashSet;

use flowshift_engine::state::{Detail, DetailKind, Past, Variable};
use flowshift_engine::value::Value;
use flowshift_shadow::creation_order;
use foldhash::fast::RandomState;

use super::{Converter, text, value};
use crate::Obstacle;
use crate::obstacle::ValueProblem;
use crate::source::rows;

/// The `SCOPE_TYPE_` of an external worker's result that is not applied yet.
pub const WORKER_RESULT: &str = "bpmnExternalWorker";
/// The `TYPE_` of a counter that holds no number.
pub const PARALLEL_COUNTER: &str = "bpmnParallelMultiInstanceCompleted";

type Decoder = fn(&rows::Variable) -> Result<Value, ValueProblem>;

impl<'r> Converter<'r> {
    pub(super) fn variables(&mut self) -> Result<(), Obstacle> {
        let rows = self.rows;
        let mut names = HashSet::with_capacity_and_hasher(rows.variables.len(), RandomState::default());
        for row in &rows.variables {
            match row.scope_type.as_deref() {
                None => {}
                Some(WORKER_RESULT) => continue,
                Some(other) => return Err(Obstacle::Unsupported(format!("a hidden '{other}' variable"))),
            }
            // Two requests that create a variable at once leave two rows, of which Flowable reads either.
            if !names.insert((row.task.as_ref().or(row.execution.as_ref()), &row.name)) {
                return Err(Obstacle::Damaged(format!("one scope has two variables named '{}'", row.name)));
            }
            let variable = self.variable(row, value::decode)?;
            self.live.variables.push((self.serials.of(&row.id), variable));
        }
        for row in &rows.past_variables {
            let variable = self.variable(row, value::decode_past)?;
            self.past.push(Past::Variable { serial: self.serials.of(&row.id), row: variable });
        }

        let mut details: Vec<_> = rows.details.iter().collect();
        details.sort_by_key(|row| (row.created, creation_order(&row.id)));
        details.into_iter().try_for_each(|row| self.detail(row))
    }

    fn variable(&mut self, row: &'r rows::Variable, decode: Decoder) -> Result<Variable, Obstacle> {
        let created = self.time(row.created).unwrap_or_default();
        Ok(Variable {
            instance: self.serials.of_optional(&row.instance),
            execution: self.serials.of_optional(&row.execution),
            task: self.serials.of_optional(&row.task),
            name: row.name.clone(),
            value: self.value(row, decode)?,
            created,
            updated: self.time(row.updated).unwrap_or(created),
            revision: row.revision.map_or(1, |revision| revision.max(1) as u32),
        })
    }

    fn detail(&mut self, row: &'r rows::Variable) -> Result<(), Obstacle> {
        // A form property has no variable type.
        let kind = match row.kind {
            None => DetailKind::FormProperty { value: text(&row.text) },
            Some(_) => DetailKind::VariableUpdate {
                value: self.value(row, value::decode_past)?,
                revision: row.revision.unwrap_or(0) as u32,
            },
        };
        let detail = Detail {
            instance: self.serials.of_optional(&row.instance),
            execution: self.serials.of_optional(&row.execution),
            task: self.serials.of_optional(&row.task),
            activity: self.serials.of_optional(&row.activity),
            at: self.known_time(row.created, &row.id)?,
            name: row.name.clone(),
            kind,
        };
        self.past.push(Past::Detail { serial: self.serials.of(&row.id), row: detail });
        Ok(())
    }

    pub(super) fn value(&self, row: &rows::Variable, decode: Decoder) -> Result<Value, Obstacle> {
        if row.kind.as_deref() == Some(PARALLEL_COUNTER) {
            return Ok(Value::Integer(self.parallel_counter(row)));
        }
        decode(row).map_err(|problem| Obstacle::Variable { name: row.name.to_string(), problem })
    }

    /// As `ParallelMultiInstanceLoopVariableType`. Iterations stand at their root's element; boundary events do not.
    fn parallel_counter(&self, counter: &rows::Variable) -> i32 {
        let Some(root) = counter.text.as_deref().and_then(|id| self.execution(id).ok()) else { return 0 };
        let is_iteration =
            |row: &&rows::Execution| row.parent.as_ref() == Some(&root.id) && row.element == root.element;
        let active = self.rows.executions.iter().filter(is_iteration).filter(|row| row.active).count() as i32;
        let is_total =
            |row: &&rows::Variable| &*row.name == "nrOfInstances" && row.execution.as_ref() == Some(&root.id);
        match counter.text2.as_deref() {
            Some("active") => active,
            _ => self.rows.variables.iter().find(is_total).and_then(|row| row.long).unwrap_or(0) as i32 - active,
        }
    }
}
