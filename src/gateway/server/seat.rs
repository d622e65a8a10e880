//! Knows how long each connection has kept the gateway waiting, without a timer or a lock for each request.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::task::{Context, Poll};

use bytes::Bytes;
use flowshift_flowable::upstream::Body;
use hyper::body::{Frame, SizeHint};

const WORKING: u32 = u32::MAX;
const FORFEITED: u32 = u32::MAX - 1;

/// The number of rounds for which it has been the client's turn: to send a request's head, or to take an answer.
#[derive(Clone, Default)]
pub struct Seat(Arc<AtomicU32>);

impl Seat {
    /// Counts a round, and says whether the connection is to be closed. One with work under way never is.
    pub fn is_forfeited_after(&self, patience: u32) -> bool {
        let count = |rounds| (rounds < FORFEITED).then(|| if rounds < patience { rounds + 1 } else { FORFEITED });
        self.0.fetch_update(Relaxed, Relaxed, count).is_ok_and(|rounds| rounds >= patience)
    }

    /// False if the connection is about to be closed, which would cut the work short.
    pub fn begin_work(&self) -> bool {
        self.0.swap(WORKING, Relaxed) != FORFEITED
    }

    pub fn watch(&self, body: Body) -> WatchedBody {
        WatchedBody { body, seat: self.clone() }
    }

    fn await_client(&self) {
        self.0.store(0, Relaxed);
    }
}

/// An answer's body. The server asks for more of it only as the client takes it.
pub struct WatchedBody {
    body: Body,
    seat: Seat,
}

impl hyper::body::Body for WatchedBody {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let frame = Pin::new(&mut self.body).poll_frame(context);
        match frame {
            Poll::Ready(_) => self.seat.await_client(),
            Poll::Pending => _ = self.seat.begin_work(),
        }
        frame
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for WatchedBody {
    fn drop(&mut self) {
        self.seat.await_client();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_waiting_for_the_client_forfeits_a_seat() {
        let seat = Seat::default();
        assert!(!seat.is_forfeited_after(1) && seat.begin_work());
        assert!((0..5).all(|_| !seat.is_forfeited_after(1)));
        drop(seat.watch(Body::default()));
        assert_eq!([(); 3].map(|()| seat.is_forfeited_after(2)), [false, false, true]);
        assert!(!seat.begin_work());
    }
}
