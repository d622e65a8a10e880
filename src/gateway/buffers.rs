//! One budget for the large bodies that the process holds whole: requests that it parses, and answers not yet taken.

use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Poll};

use bytes::Bytes;
use flowshift_flowable::upstream::Body;
use http_body_util::BodyExt;
use hyper::body::{Body as _, Frame, SizeHint};

use super::reply::{Engine, Refusal, Reply};

/// Bodies up to this size go uncounted: the limits on requests and connections bound them.
const SMALL: usize = 32 << 10;
const LEAST_BUDGET: usize = 128 << 20;

static HELD: AtomicUsize = AtomicUsize::new(0);

/// Bytes that count against the budget until this is dropped.
#[derive(Default)]
pub struct Share(usize);

impl Share {
    /// Grows to `bytes`, unless the budget is spent. That has room for several bodies of the `largest` size.
    pub fn grow(&mut self, bytes: usize, largest: usize) -> Result<(), Refusal> {
        if bytes > SMALL && HELD.load(Relaxed) >= LEAST_BUDGET.max(largest.saturating_mul(4)) {
            return Err(Refusal::unavailable("The gateway holds too many large requests and answers"));
        }
        self.force(bytes);
        Ok(())
    }

    /// The same bytes, which keep this share for as long as any part of them is in use.
    pub fn cover(self, bytes: Bytes) -> Bytes {
        if self.0 == 0 { bytes } else { Bytes::from_owner(Covered { bytes, _share: self }) }
    }

    fn force(&mut self, bytes: usize) {
        if bytes > SMALL {
            HELD.fetch_add(bytes - std::mem::replace(&mut self.0, bytes), Relaxed);
        }
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        if self.0 > 0 {
            HELD.fetch_sub(self.0, Relaxed);
        }
    }
}

struct Covered {
    bytes: Bytes,
    _share: Share,
}

impl AsRef<[u8]> for Covered {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Reply {
    /// Counts a large answer of the gateway's own until the client has taken it. Only a read's can still be refused.
    pub fn within_budget(self, is_read: impl FnOnce() -> bool, largest: usize) -> Self {
        let length = self.response.body().size_hint().lower() as usize;
        if self.engine == Engine::Flowable || length <= SMALL {
            return self;
        }
        let mut share = Share::default();
        match share.grow(length, largest) {
            Err(refusal) if is_read() => return refusal.into(),
            _ => share.force(length),
        }
        let response = self.response.map(|body| Slices { body, rest: Bytes::new(), _share: share }.boxed_unsync());
        Self { response, ..self }
    }
}

/// Hands a body over in small frames. The server copies each into a buffer that lasts as long as the connection.
struct Slices {
    body: Body,
    rest: Bytes,
    _share: Share,
}

impl hyper::body::Body for Slices {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        if self.rest.is_empty() {
            match Pin::new(&mut self.body).poll_frame(context) {
                Poll::Ready(Some(Ok(frame))) if frame.is_data() => self.rest = frame.into_data().unwrap_or_default(),
                other => return other,
            }
        }
        let length = self.rest.len().min(SMALL);
        Poll::Ready(Some(Ok(Frame::data(self.rest.split_to(length)))))
    }

    fn size_hint(&self) -> SizeHint {
        let exact = self.body.size_hint().exact();
        exact.map_or_else(SizeHint::default, |length| SizeHint::with_exact(length + self.rest.len() as u64))
    }
}
