//! Passes a request on to Flowable, with its bytes untouched.

use bytes::Bytes;
use flowshift_flowable::Request;
use http::header::{ACCEPT_ENCODING, CONNECTION, CONTENT_LENGTH, EXPECT, PROXY_AUTHENTICATE, PROXY_AUTHORIZATION};
use http::header::{TE, TRAILER, TRANSFER_ENCODING, UPGRADE, VIA};
use http::{HeaderMap, HeaderName, HeaderValue, Response, Version};
use http_body_util::BodyExt;

use super::{Front, Handled};
use crate::gateway::call::Call;
use crate::gateway::reply::{Engine, Refusal, Reply};

const FORWARDED_FOR: HeaderName = HeaderName::from_static("x-forwarded-for");

/// RFC 9110, section 7.6.1.
static HOP_BY_HOP: [HeaderName; 10] = [
    CONNECTION,
    HeaderName::from_static("keep-alive"),
    HeaderName::from_static("proxy-connection"),
    PROXY_AUTHENTICATE,
    PROXY_AUTHORIZATION,
    TE,
    TRAILER,
    TRANSFER_ENCODING,
    UPGRADE,
    // The gateway has already told the client to continue.
    EXPECT,
];

impl Front {
    /// Streams both ways. The client's `Host` header goes along, so that Flowable's `url` fields point at the gateway.
    pub(super) async fn forward(&self, call: &mut Call<'_>) -> Handled {
        let tap = self.tap(call);
        let mut request = http::Request::new(call.body.take());
        *request.method_mut() = call.head.method.clone();
        *request.uri_mut() = call.head.uri.clone();
        *request.headers_mut() = onward_headers(call);
        if let Some(tap) = &tap {
            request.headers_mut().remove(ACCEPT_ENCODING);
            request = request.map(|body| tap.request(body));
        }
        let (mut head, body) = self.upstream.forward(request).await?.into_parts();
        remove_hop_by_hop(&mut head.headers);
        head.version = Version::HTTP_11;
        let body = match tap {
            Some(tap) => tap.response(head.status, body.boxed_unsync()),
            None => body.boxed_unsync(),
        };
        Ok(Reply { engine: Engine::Flowable, response: Response::from_parts(head, body) })
    }

    /// Sends a variation of the client's request, as the client, and reads the whole answer.
    pub(super) async fn ask(&self, call: &Call<'_>, request: &Request) -> Result<Response<Bytes>, Refusal> {
        let mut headers = onward_headers(call);
        headers.remove(CONTENT_LENGTH);
        headers.remove(ACCEPT_ENCODING);
        let tap = call.is_write().then(|| self.tap(call)).flatten();
        let mut response = self.upstream.send_with(request, headers).await?;
        if let Some(tap) = tap {
            tap.exchanged(request, response.status(), response.body());
        }
        remove_hop_by_hop(response.headers_mut());
        response.headers_mut().remove(CONTENT_LENGTH);
        Ok(response)
    }
}

fn onward_headers(call: &Call<'_>) -> HeaderMap {
    let mut headers = call.head.headers.clone();
    remove_hop_by_hop(&mut headers);
    headers.append(FORWARDED_FOR, call.peer.address.clone());
    headers.append(VIA, HeaderValue::from_static("1.1 flowshift"));
    headers
}

pub(super) fn remove_hop_by_hop(headers: &mut HeaderMap) {
    let listed = headers.get_all(CONNECTION).iter().flat_map(|value| value.as_bytes().split(|byte| *byte == b','));
    let mut doomed: Vec<HeaderName> =
        listed.filter_map(|name| HeaderName::from_bytes(name.trim_ascii()).ok()).collect();
    doomed.extend(headers.keys().filter(|name| HOP_BY_HOP.contains(name)).cloned());
    for name in doomed {
        headers.remove(name);
    }
}
