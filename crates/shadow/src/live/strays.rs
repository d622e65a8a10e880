//! Writes to rows that no flow is known to own. A probe may yet show that one does.

use std::collections::{HashMap, VecDeque};

use flowshift_engine::Name;

use crate::step::Exchange;

const MAX_BYTES: usize = 32 << 20;
const MAX_AGE_MICROS: i64 = 600_000_000;

#[derive(Default)]
pub struct Strays {
    by_id: HashMap<Name, VecDeque<Exchange>>,
    /// When each arrived, and its weight. Those that were taken stay in here until their turn.
    arrivals: VecDeque<(i64, Name, usize)>,
    bytes: usize,
    /// Writes that began up to this time may have been forgotten.
    pub lost_until: i64,
}

impl Strays {
    pub fn add(&mut self, id: Name, exchange: Exchange) {
        let (now, weight) = (exchange.at, exchange.weight());
        self.arrivals.push_back((now, id.clone(), weight));
        self.by_id.entry(id).or_insert_with(|| VecDeque::with_capacity(1)).push_back(exchange);
        self.bytes += weight;
        let is_over = |bytes: usize, oldest: i64| bytes > MAX_BYTES || now - oldest > MAX_AGE_MICROS;
        while let Some((at, id, weight)) = self.arrivals.pop_front_if(|(at, ..)| is_over(self.bytes, *at)) {
            self.bytes -= weight;
            if let Some(writes) = self.by_id.get_mut(&id).filter(|writes| writes.front().is_some_and(|it| it.at == at))
            {
                writes.pop_front();
                self.lost_until = self.lost_until.max(at);
                if writes.is_empty() {
                    self.by_id.remove(&id);
                }
            }
        }
    }

    pub fn take(&mut self, id: &str) -> VecDeque<Exchange> {
        self.by_id.remove(id).unwrap_or_default()
    }

    pub fn peek(&self, id: &str) -> impl Iterator<Item = &Exchange> {
        self.by_id.get(id).into_iter().flatten()
    }
}
