//! An engine with a fault: the real one, with its commits or its outside calls tampered with on their way out.

use std::sync::Arc;
use std::time::Duration;

use flowshift_engine::outside::{Answer, Call, HttpRequest, Outside, Request};
use flowshift_engine::state::{Activity, Execution, Link, Party, Past, Row, Task, Variable};
use flowshift_engine::{Error, Name};
use flowshift_runtime::store::{Commit, Field, MemoryStore, Place, Range, Store, Stored, Transfer};
use flowshift_runtime::{Runtime, Surroundings};

#[derive(Clone, Copy)]
pub enum Fault {
    /// In what a transition makes of a tree. Later transitions go on from there.
    State(fn(&mut Change)),
    Call(fn(&mut HttpRequest)),
}

impl Fault {
    pub fn sandbox(self, stage: &Runtime, mut surroundings: Surroundings) -> Runtime {
        match self {
            Self::State(fault) => stage.sandbox_on(Arc::new(FaultyStore(MemoryStore::default(), fault)), surroundings),
            Self::Call(fault) => {
                surroundings.outside = surroundings.outside.map(|real| Arc::new(FaultyCalls(real, fault)) as _);
                stage.sandbox(surroundings)
            }
        }
    }
}

/// The rows that one transition writes, and what it adds to the journal.
pub struct Change {
    rows: Vec<Field>,
    pub past: Vec<Past>,
}

impl Change {
    /// Rows for which `keep` says no are not written.
    pub fn retain<R: Row>(&mut self, mut keep: impl FnMut(&mut R) -> bool) {
        self.rows.retain_mut(|(field, bytes)| {
            if field[0] != R::TAG {
                return true;
            }
            let mut row = postcard::from_bytes(bytes).unwrap();
            let is_kept = keep(&mut row);
            *bytes = postcard::to_stdvec(&row).unwrap();
            is_kept
        });
    }

    pub fn edit<R: Row>(&mut self, mut edit: impl FnMut(&mut R)) {
        self.retain(|row| {
            edit(row);
            true
        });
    }

    /// Adds a row for each that `make` finds a model in.
    pub fn add<R: Row>(&mut self, make: impl Fn(&R) -> Option<R>) {
        let mut new = Vec::new();
        self.edit(|row: &mut R| new.extend(make(row)));
        for (serial, row) in (1_000_000_u32..).zip(new) {
            self.rows.push(([&[R::TAG][..], &serial.to_be_bytes()].concat(), postcard::to_stdvec(&row).unwrap()));
        }
    }

    pub fn task(&mut self, element: &str, edit: fn(&mut Task)) {
        self.edit_if(|task: &Task| task.element.as_deref() == Some(element), edit);
    }

    pub fn variable(&mut self, name: &str, edit: fn(&mut Variable)) {
        self.edit_if(|variable: &Variable| *variable.name == *name, edit);
    }

    pub fn link(&mut self, party: &Party, edit: fn(&mut Link)) {
        self.edit_if(|link: &Link| link.party == *party, edit);
    }

    fn edit_if<R: Row>(&mut self, is_meant: impl Fn(&R) -> bool, edit: fn(&mut R)) {
        self.edit(|row| {
            if is_meant(row) {
                edit(row);
            }
        });
    }

    /// Makes it as if the transition had gone to one element in place of another.
    pub fn divert(&mut self, from: &str, to: &str) {
        let divert = |element: &mut Name| *element = if **element == *from { to.into() } else { element.clone() };
        self.edit(|row: &mut Execution| row.element.iter_mut().for_each(divert));
        self.edit(|row: &mut Task| row.element.iter_mut().for_each(divert));
        self.edit(|row: &mut Activity| divert(&mut row.element));
        for past in &mut self.past {
            if let Past::Activity { row, .. } = past {
                divert(&mut row.element);
            }
        }
    }
}

struct FaultyCalls(Arc<dyn Outside + Send + Sync>, fn(&mut HttpRequest));

impl Outside for FaultyCalls {
    fn call(&self, call: &Call) -> Result<Answer, Error> {
        let mut call = call.clone();
        if let Request::Http(request) = &mut call.request {
            self.1(request);
        }
        self.0.call(&call)
    }
}

struct FaultyStore(MemoryStore, fn(&mut Change));

macro_rules! pass_on {
    ($($method:ident($($argument:ident: $type:ty),*) -> $answer:ty;)*) => {
        $(fn $method<'a>(&'a self, $($argument: $type),*) -> Stored<'a, $answer> {
            self.0.$method($($argument),*)
        })*
    };
}

impl Store for FaultyStore {
    fn commit<'a>(&'a self, commit: &'a Commit) -> Stored<'a, bool> {
        let (token, restarts, past): ([u8; 8], bool, _) = postcard::from_bytes(&commit.entry).unwrap();
        let mut change = Change { rows: commit.put.clone(), past };
        self.1(&mut change);
        let entry = postcard::to_stdvec(&(token, restarts, change.past)).unwrap();
        Box::pin(async move { self.0.commit(&Commit { entry, put: change.rows, ..commit.clone() }).await })
    }

    fn partitions(&self) -> u16 {
        self.0.partitions()
    }

    pass_on! {
        revision(place: &'a Place) -> u64;
        rows(place: &'a Place) -> Vec<Field>;
        commit_all(transfers: &'a [Transfer]) -> bool;
        frozen(place: &'a Place) -> Option<Vec<u8>>;
        journal(place: &'a Place, revision: u64) -> Vec<Vec<u8>>;
        members(ranges: &'a [Range], descending: bool, limit: usize) -> Vec<Vec<Vec<u8>>>;
        count(ranges: &'a [Range]) -> u64;
        log(from: u64) -> (u64, Vec<Vec<u8>>);
        append(length: u64, entry: &'a [u8]) -> bool;
        get(hash: &'a str, fields: &'a [Vec<u8>]) -> Vec<Option<Vec<u8>>>;
        get_all(hash: &'a str) -> Vec<Field>;
        put(hash: &'a str, fields: &'a [Field]) -> ();
        remove(hash: &'a str, fields: &'a [Vec<u8>]) -> ();
        claim(name: &'a str, duration: Duration) -> bool;
        fullness() -> f64;
    }
}
