use http::Method;

use super::*;
use crate::live::follower::Origin;
use crate::step::{InstanceState, TaskState};

const PROBED_FROM: i64 = 1_000_000;

fn write(at: i64, took: u32) -> Exchange {
    Exchange { at, took, method: Method::POST, status: 200, ..Exchange::default() }
}

/// A flow whose probe is under way, and the state that it will find.
fn probing() -> (Tracker, Name, Snapshot) {
    let (mut tracker, root) = (Tracker::default(), Name::from("instance"));
    tracker.admit(Follower::new(root.clone(), Origin::Running("definition".into())), 1, 10);
    assert!(tracker.next_turn(QUIET_MICROS).is_none() && tracker.next_turn(PROBED_FROM).is_some());
    let tasks = vec![TaskState { id: "task".into(), ..TaskState::default() }];
    let instances = vec![InstanceState { id: root.clone(), tasks, ..InstanceState::default() }];
    (tracker, root, Snapshot { instances, ..Snapshot::default() })
}

#[test]
fn a_probe_claims_the_earlier_writes_to_the_rows_that_it_shows() {
    let (mut tracker, root, state) = probing();
    tracker.strays.add("task".into(), write(10, 5));
    tracker.strays.add("another".into(), write(20, 5));
    assert_eq!(tracker.settle(&root, &state, PROBED_FROM, false).unwrap().exchanges, [write(10, 5)]);
    assert_eq!(tracker.pending_bytes, 0);
}

#[test]
fn a_probe_that_a_write_overlaps_proves_nothing() {
    let (mut tracker, root, state) = probing();
    let in_flight = tracker.begin_write(Some("task".into()), PROBED_FROM - 10);
    assert!(tracker.settle(&root, &state, PROBED_FROM, false).is_none());
    tracker.file("task", write(PROBED_FROM - 10, 20));
    tracker.end_write(in_flight);
    assert!(tracker.settle(&root, &state, PROBED_FROM, false).is_none());
    assert_eq!(tracker.settle(&root, &state, 2 * PROBED_FROM, false).unwrap().exchanges.len(), 1);
}

#[test]
fn a_flow_that_is_removed_leaves_nothing_behind() {
    let (mut tracker, root, state) = probing();
    tracker.settle(&root, &state, PROBED_FROM, false);
    tracker.file("task", write(2 * PROBED_FROM, 5));
    tracker.remove(&root);
    let sizes = [
        tracker.flows.len(),
        tracker.owners.len(),
        tracker.agenda.len(),
        tracker.waiting.len(),
        tracker.by_last_use.len(),
    ];
    assert_eq!((sizes, tracker.pending_bytes), ([0; 5], 0));
}
