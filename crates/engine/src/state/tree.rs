//! A call tree: a root instance with the instances that it called. It is the unit of commit.

use serde::{Deserialize, Serialize};

use super::{Activity, Broadcast, Execution, Instance, Job, Link, Past, Row, Subscription, Table, Task, Variable};
use crate::{Error, Name, PublicId, RowId, Serial, TreeId};

#[derive(Clone, Debug)]
pub struct Tree {
    id: TreeId,
    next_serial: u32,
    committed_serial: u32,
    pub instances: Table<Instance>,
    pub executions: Table<Execution>,
    pub activities: Table<Activity>,
    pub tasks: Table<Task>,
    pub variables: Table<Variable>,
    pub links: Table<Link>,
    pub jobs: Table<Job>,
    pub subscriptions: Table<Subscription>,
    pub outbox: Table<Broadcast>,
    /// Never removed, since history is read by the same ids.
    pub aliases: Table<Alias>,
    /// What the uncommitted work adds to the journal.
    pub past: Vec<Past>,
}

/// The id that Flowable gave to the row with the same serial.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alias(pub Name);

impl Row for Alias {
    const TAG: u8 = b'n';
    type Key = Name;

    fn keys(&self) -> impl IntoIterator<Item = Name> {
        [self.0.clone()]
    }
}

/// Does the same to every table, whatever its rows are.
pub trait TableVisitor {
    fn visit<R: Row>(&mut self, table: &Table<R>);
}

pub trait TableVisitorMut {
    fn visit<R: Row>(&mut self, table: &mut Table<R>);
}

macro_rules! each_table {
    ($($table:ident),+) => {
        /// An empty tree, whose next row gets `next_serial`.
        pub fn resume(id: TreeId, next_serial: Serial) -> Self {
            let Serial(next_serial) = next_serial;
            Self { id, next_serial, committed_serial: next_serial, past: Vec::new(), $($table: Table::default()),+ }
        }

        pub fn visit(&self, visitor: &mut impl TableVisitor) {
            $(visitor.visit(&self.$table);)+
        }

        pub fn visit_mut(&mut self, visitor: &mut impl TableVisitorMut) {
            $(visitor.visit(&mut self.$table);)+
        }

        /// Keeps the uncommitted work, and hands over what it added to the journal.
        pub fn commit(&mut self) -> Vec<Past> {
            $(self.$table.commit();)+
            self.committed_serial = self.next_serial;
            std::mem::take(&mut self.past)
        }

        /// Undoes the uncommitted work.
        pub fn roll_back(&mut self) {
            $(self.$table.roll_back();)+
            self.next_serial = self.committed_serial;
            self.past.clear();
        }
    };
}

impl Tree {
    each_table!(instances, executions, activities, tasks, variables, links, jobs, subscriptions, outbox, aliases);

    pub fn new(id: TreeId) -> Self {
        Self::resume(id, Serial::ROOT)
    }

    pub fn id(&self) -> TreeId {
        self.id
    }

    pub fn next_serial(&self) -> Serial {
        Serial(self.next_serial)
    }

    pub fn new_serial(&mut self) -> Result<Serial, Error> {
        let serial = self.next_serial();
        if serial > Serial::MAX {
            return Err(Error::Failed(format!("The call tree {} has used up its {} ids", self.id, Serial::MAX.0)));
        }
        self.next_serial += 1;
        Ok(serial)
    }

    /// Whether only history is left.
    pub fn is_finished(&self) -> bool {
        self.instances.is_empty() && self.tasks.is_empty() && self.outbox.is_empty()
    }

    pub fn public_id(&self, serial: Serial) -> PublicId<'_> {
        self.aliases.get(serial).map_or_else(|| self.id.row(serial).into(), |alias| PublicId::Alias(&alias.0))
    }

    /// The serial behind a public id of this tree. The row may have ended.
    pub fn serial_of(&self, id: &str) -> Option<Serial> {
        match RowId::parse(id) {
            Some(row) if row.tree == self.id => Some(row.serial),
            _ => self.aliases.find(id.into()).next().map(|(serial, _)| serial),
        }
    }
}
