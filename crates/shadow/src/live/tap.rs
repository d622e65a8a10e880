//! The calls that passed the callback tap, until the steps that they belong to are made.

use std::collections::VecDeque;

use bytes::Bytes;
use flowshift_engine::definition::NodeKind;
use http::{Request, Response};
use parking_lot::Mutex;

use super::peers::News;
use super::{Shadow, Shared, now};
use crate::compare::fields::CLOCK_SLACK_MILLIS;
use crate::compare::path::surplus;
use crate::step::{Snapshot, Tapped};

const MAX_BYTES: usize = 32 << 20;

#[derive(Default)]
pub struct Tap(Mutex<Calls>);

#[derive(Default)]
struct Calls {
    /// By the time of their answer.
    recent: VecDeque<Tapped>,
    bytes: usize,
    /// Calls up to this time may have been forgotten.
    lost_until: i64,
}

impl Tap {
    pub fn add(&self, call: Tapped) {
        let mut calls = self.0.lock();
        calls.bytes += call.weight();
        calls.recent.push_back(call);
        while calls.bytes > MAX_BYTES
            && let Some(oldest) = calls.recent.pop_front()
        {
            calls.bytes -= oldest.weight();
            calls.lost_until = calls.lost_until.max(oldest.at);
        }
    }
}

impl Shadow {
    /// Tells of a call that Flowable made through the tap. The URI of `request` is absolute.
    pub fn tapped(&self, request: &Request<Bytes>, response: &Response<Bytes>) {
        let call = Tapped {
            at: now(),
            body: Bytes::copy_from_slice(request.body()),
            status: response.status().as_u16(),
            response: Bytes::copy_from_slice(response.body()),
            ..Tapped::asking(request.method().clone(), &request.uri().to_string(), request.headers())
        };
        // What goes through Redis has no values of headers at all.
        self.shared.peers.tell(News { call: Some(call.with_header_values(|_| false)), ..News::default() });
        self.shared.tap.add(call);
    }
}

impl Shared {
    /// The calls that the HTTP tasks on the new part of a flow's path may have made. None, if some were forgotten.
    pub(super) fn calls_between(&self, before: Option<&Snapshot>, after: &Snapshot) -> Vec<Tapped> {
        if self.tap.0.lock().recent.is_empty() {
            return Vec::new();
        }
        let slack = CLOCK_SLACK_MILLIS as i64;
        let (mut windows, mut modelled) = (Vec::new(), String::new());
        for (instance, model) in after.instances.iter().filter_map(|it| Some((it, self.catalog.get(&it.definition)?))) {
            let earlier = before.and_then(|before| before.instance(&instance.id)).map_or(&[][..], |it| it.visits());
            for visit in surplus(instance.visits(), earlier) {
                if let Some(NodeKind::HttpTask(task)) =
                    model.deployed.find_node(&visit.element).map(|it| &model.deployed[it].kind)
                {
                    windows.push(
                        (visit.started.millis() - slack) * 1000
                            ..=(visit.ended.unwrap_or(after.at).millis() + slack) * 1000,
                    );
                    modelled.extend(
                        task.field("requestHeaders").map(|headers| headers.source().to_ascii_lowercase() + "\n"),
                    );
                }
            }
        }
        let lost_by_peers = self.peers.eldest().map_or(0, |_| self.tracker.lock().strays.lost_until);
        let calls = self.tap.0.lock();
        if windows.iter().any(|window| *window.start() <= calls.lost_until.max(lost_by_peers)) {
            return Vec::new();
        }
        let is_modelled = |name: &str| modelled.lines().any(|line| line.split(':').next().map(str::trim) == Some(name));
        let in_time = calls.recent.iter().filter(|call| windows.iter().any(|window| window.contains(&call.at)));
        in_time.map(|call| call.with_header_values(is_modelled)).collect()
    }
}
