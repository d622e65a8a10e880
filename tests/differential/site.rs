//! The server that the HTTP tasks of both engines call.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use flowshift_harness::{Answer, Mock, Received};
use flowshift_runtime::calls::{Bindings, Calls};

use crate::pair::{End, compare};

pub struct Site {
    mock: Mock,
    /// As a gateway has them that allows this host, and binds nothing.
    pub calls: Arc<Calls>,
    /// How many of the requests have been compared.
    seen: AtomicUsize,
}

impl Site {
    /// A path that is a number is answered with that status.
    pub async fn start() -> Self {
        let mock = Mock::start(|request| {
            let status = request.target[1..].split('?').next().and_then(|path| path.parse().ok());
            Answer::json(status.unwrap_or(200), r#"{"approved": true, "price": 10.50, "tags": ["é"]}"#)
        })
        .await;
        let host = host_of(&mock).parse().unwrap();
        let calls = Arc::new(Calls::new(Bindings::default(), [host], None, |_| None).unwrap());
        Self { mock, calls, seen: AtomicUsize::new(0) }
    }

    pub fn host(&self) -> String {
        host_of(&self.mock)
    }

    /// Compares the requests that the engines have made since the last time.
    pub fn compare_requests(&self) -> Result<(), End> {
        let all = self.mock.received();
        let new = &all[self.seen.swap(all.len(), Ordering::Relaxed)..];
        let [theirs, ours] = [false, true].map(|is_native| {
            let requests = new.iter().filter(|request| request.header("idempotency-key").is_some() == is_native);
            let mut lines: Vec<_> = requests.map(line).collect();
            lines.sort();
            lines.concat()
        });
        compare("the list of HTTP requests", &theirs, &ours)
    }
}

fn host_of(mock: &Mock) -> String {
    mock.url("").trim_start_matches("http://").trim_end_matches('/').to_owned()
}

fn line(request: &Received) -> String {
    let headers = ["content-type", "x-order"].map(|name| request.header(name));
    format!("{} {} {headers:?} {}\n", request.method, request.target, request.text())
}
