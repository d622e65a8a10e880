//! The manual steps that wait for someone.

use flowshift_engine::state::Party;
use flowshift_engine::{Name, Serial};

use super::{Actor, Flow};
use crate::index::{Order, Selection, Term};
use crate::{Error, Runtime};

const BATCH: usize = 256;

/// The steps of any of some assignees, and the unclaimed ones of any of some candidates.
pub struct Inbox {
    pub assignees: Vec<Name>,
    pub candidates: Vec<Party>,
}

impl Actor {
    /// Every step that this login may complete as a person.
    pub fn inbox(&self) -> Inbox {
        let groups = self.groups.iter().cloned();
        Inbox {
            assignees: groups.clone().chain([self.name.clone()]).collect(),
            candidates: groups.map(Party::Group).chain([Party::User(self.name.clone())]).collect(),
        }
    }
}

impl Inbox {
    fn holds(&self, flow: &Flow, task: Serial) -> bool {
        flow.snapshot.tasks.get(task).is_some_and(|row| match &row.assignee {
            Some(assignee) => self.assignees.contains(assignee),
            None => flow.candidates(task).any(|party| self.candidates.contains(party)),
        })
    }
}

impl Runtime {
    /// A page of tasks with their flows, oldest first. BPMN's tasks share the index, and are passed over.
    pub async fn flow_tasks(
        &self,
        tenant: &Name,
        inbox: Inbox,
        start: usize,
        size: usize,
    ) -> Result<Vec<(Flow, Serial)>, Error> {
        self.refresh().await?;
        let assigned = inbox.assignees.iter().cloned().map(Term::Assignee);
        let terms = assigned.chain(inbox.candidates.iter().cloned().map(Term::Candidate)).collect();
        let selection = Selection { terms, order: Order::Time, tenant: Some(tenant.clone()), ..Selection::default() };
        let mut scan = self.scan(&selection, start.saturating_add(size));
        let (mut page, mut skipped) = (Vec::new(), 0);
        while page.len() < size {
            let rows = scan.take(BATCH.min((start - skipped).saturating_add(size - page.len()))).await?;
            if rows.is_empty() {
                break;
            }
            let trees: Vec<_> = rows.iter().map(|row| row.tree).collect();
            for (row, snapshot) in rows.iter().zip(self.read_all(trees).await?) {
                match self.flow_of(snapshot, Vec::new()).await?.filter(|flow| inbox.holds(flow, row.serial)) {
                    Some(_) if skipped < start => skipped += 1,
                    flow => page.extend(flow.map(|flow| (flow, row.serial))),
                }
            }
        }
        Ok(page)
    }
}
