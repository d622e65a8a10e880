//! A relay in front of Flowable that can stall a gateway's shadow.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Flowable, Mock, Received};

pub struct ProbeTrap {
    pub relay: Mock,
    is_set: Arc<AtomicBool>,
}

impl ProbeTrap {
    pub async fn before(flowable: &Flowable) -> Self {
        let (client, is_set) = (flowable.client(), Arc::new(AtomicBool::new(false)));
        let shared = is_set.clone();
        let relay = Mock::start_async(move |request: Received| {
            let (client, stalls) = (client.clone(), shared.load(Ordering::Relaxed) && Self::is_probe(&request));
            async move {
                if stalls {
                    std::future::pending::<()>().await;
                }
                request.pass_to(&client).await
            }
        });
        Self { relay: relay.await, is_set }
    }

    /// For `--upstream`.
    pub fn url(&self) -> String {
        self.relay.url("/flowable-rest/service")
    }

    /// From now on no probe is answered.
    pub fn set(&self) {
        self.is_set.store(true, Ordering::Relaxed);
    }

    /// Clients read history too, and the gateway marks what it forwards for them.
    pub fn is_probe(request: &Received) -> bool {
        request.header("via").is_none()
            && request.target.contains("/history/")
            && (request.target.contains("processInstanceId") || request.target.contains("identitylinks"))
    }
}
