//! Gives the shadow a copy of an exchange with Flowable, while both bodies stream on.

use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};

use bytes::{Bytes, BytesMut};
use flowshift_flowable::Request;
use flowshift_flowable::upstream::Body;
use flowshift_shadow::Ticket;
use http::{HeaderMap, StatusCode};
use http_body_util::BodyExt;
use hyper::body::{Body as HttpBody, Frame, SizeHint};

use super::Front;
use crate::gateway::call::Call;

/// The shadow counts a flow with a larger body as unverified.
const LARGEST_COPY: usize = 4 << 20;

/// Dropped at any point, it leaves the exchange unverified.
pub(super) struct Tap {
    ticket: Ticket,
    request: Request,
    request_body: Arc<OnceLock<Bytes>>,
    headers: HeaderMap,
}

impl Front {
    /// `None` if the shadow does not want this request.
    pub(super) fn tap(&self, call: &Call<'_>) -> Option<Tap> {
        let route = call.route.as_ref().ok()?;
        let ticket = self.shadow.as_ref()?.watch(route, call.head.uri.query().unwrap_or_default())?;
        let caller = call.caller.clone().unwrap_or_else(|| self.native.logins.claimed(&call.head.headers));
        let request = Request { user: caller.name().map(str::to_owned), ..call.with_body(Bytes::new()) };
        Some(Tap { ticket, request, request_body: Arc::default(), headers: call.head.headers.clone() })
    }
}

impl Tap {
    pub fn request(&self, body: Body) -> Body {
        let copy = self.request_body.clone();
        tee(body, move |bytes| _ = copy.set(bytes))
    }

    pub fn response(self, status: StatusCode, body: Body) -> Body {
        tee(body, move |response| {
            if let Some(body) = self.request_body.get().cloned() {
                self.ticket.answered(&Request { body, ..self.request }, &self.headers, status, &response);
            }
        })
    }

    /// For a request that the gateway rewrote, and whose answer it read whole.
    pub fn exchanged(self, request: &Request, status: StatusCode, response: &[u8]) {
        self.ticket.answered(request, &self.headers, status, response);
    }
}

/// `done` gets the whole body just before its last bytes are passed on, and so before the client can react to them.
fn tee(body: Body, done: impl FnOnce(Bytes) + Send + Unpin + 'static) -> Body {
    if body.is_end_stream() {
        done(Bytes::new());
        return body;
    }
    Tee { body, copy: BytesMut::new(), done: Some(done) }.boxed_unsync()
}

struct Tee<F> {
    body: Body,
    copy: BytesMut,
    /// Gone once the body has ended, failed or grown too large.
    done: Option<F>,
}

impl<F: FnOnce(Bytes) + Unpin> HttpBody for Tee<F> {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, hyper::Error>>> {
        let tee = self.get_mut();
        let frame = ready!(Pin::new(&mut tee.body).poll_frame(context));
        let data = frame.iter().flatten().find_map(Frame::data_ref).map_or(&[][..], |data| data);
        if matches!(frame, Some(Err(_))) || tee.copy.len() + data.len() > LARGEST_COPY {
            (tee.done, tee.copy) = (None, BytesMut::new());
        }
        if tee.done.is_some() {
            tee.copy.extend_from_slice(data);
        }
        if let Some(done) = tee.done.take_if(|_| frame.is_none() || tee.body.is_end_stream()) {
            done(tee.copy.split().freeze());
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
