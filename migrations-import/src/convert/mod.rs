//! Turns Flowable's rows into the engine's call tree. Whatever has no exact counterpart is an [`Obstacle`].

mod instances;
mod jobs;
mod serials;
mod tasks;
mod value;
mod variables;

use flowshift_engine::state::{
    Activity, Ending, Execution, Instance, Job, Link, Past, Row, Subscription, Table, Task, Variable,
};
use flowshift_engine::time::{TimeZone, Timestamp};
use flowshift_engine::{Name, Serial, Tree, TreeId};

pub use self::jobs::lift_fence;
use self::serials::Serials;
pub(crate) use self::variables::PARALLEL_COUNTER;
use crate::Obstacle;
use crate::source::{TreeRows, WallTime};

/// The tree as the rows show it, with its whole history in `past`.
pub fn tree(rows: &TreeRows, id: TreeId, zone: &TimeZone) -> Result<Tree, Obstacle> {
    let mut serials = Serials::new(rows.root.id());
    serials.number(rows.executions.iter().map(|row| &row.id).chain(rows.past_instances.iter().map(|row| &row.id)));
    serials.number(rows.tasks.iter().chain(&rows.past_tasks).map(|row| &row.id));
    serials.number(rows.variables.iter().chain(&rows.past_variables).map(|row| &row.id));
    serials.number(rows.subscriptions.iter().map(|row| &row.id).chain(rows.all_jobs().map(|row| &row.id)));

    let mut converter = Converter { rows, zone, serials, live: Live::default(), past: Vec::new() };
    converter.instances()?;
    converter.activities()?;
    converter.subscriptions()?;
    converter.tasks()?;
    converter.links();
    converter.notes()?;
    converter.variables()?;
    converter.jobs()?;

    let Converter { serials, live, past, .. } = converter;
    let mut tree = serials.into_tree(id);
    load(&mut tree.instances, live.instances);
    load(&mut tree.executions, live.executions);
    load(&mut tree.activities, live.activities);
    load(&mut tree.subscriptions, live.subscriptions);
    load(&mut tree.tasks, live.tasks);
    load(&mut tree.links, live.links);
    load(&mut tree.variables, live.variables);
    load(&mut tree.jobs, live.jobs);
    tree.past = past;
    Ok(tree)
}

struct Converter<'r> {
    rows: &'r TreeRows,
    zone: &'r TimeZone,
    serials: Serials<'r>,
    live: Live,
    past: Vec<Past>,
}

#[derive(Default)]
struct Live {
    instances: Vec<(Serial, Instance)>,
    executions: Vec<(Serial, Execution)>,
    activities: Vec<(Serial, Activity)>,
    subscriptions: Vec<(Serial, Subscription)>,
    tasks: Vec<(Serial, Task)>,
    links: Vec<(Serial, Link)>,
    variables: Vec<(Serial, Variable)>,
    jobs: Vec<(Serial, Job)>,
}

fn load<R: Row>(table: &mut Table<R>, rows: Vec<(Serial, R)>) {
    rows.into_iter().for_each(|(serial, row)| table.load(serial, row));
}

impl Converter<'_> {
    fn time(&self, wall: Option<WallTime>) -> Option<Timestamp> {
        wall.map(|wall| wall.in_zone(self.zone))
    }

    /// A time that Flowable always writes.
    fn known_time(&self, wall: Option<WallTime>, row: &str) -> Result<Timestamp, Obstacle> {
        self.time(wall).ok_or_else(|| missing(row, "time"))
    }

    fn ending(&self, at: Option<WallTime>, by: &Option<Name>, reason: &Option<Name>) -> Option<Ending> {
        Some(Ending { at: self.time(at)?, by: by.clone(), reason: reason.clone() })
    }
}

/// Flowable writes no tenant as null or as the empty string.
fn tenant(cell: &Option<Name>) -> Name {
    cell.clone().unwrap_or_default()
}

fn text(cell: &Option<Name>) -> Option<String> {
    cell.as_deref().map(str::to_owned)
}

fn missing(row: &str, what: &str) -> Obstacle {
    Obstacle::Damaged(format!("{row} has no {what}"))
}

/// The row with an id, in a table of [`TreeRows`].
fn find<'r, R>(rows: &'r [R], id_of: fn(&R) -> &str, id: &str) -> Option<&'r R> {
    rows.binary_search_by(|row| id_of(row).cmp(id)).ok().map(|index| &rows[index])
}
