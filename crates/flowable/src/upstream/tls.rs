//! TLS towards Flowable.

use std::sync::Arc;

use hyper_rustls::HttpsConnectorBuilder;
use hyper_rustls::builderstates::WantsSchemes;
use rustls::crypto::CryptoProvider;
use rustls::{ClientConfig, RootCertStore};

use super::UpstreamError;

#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but the SQL and Redis clients link it anyway")]
pub fn crypto() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// The system's roots are read only when they are needed, since a bare image may have none.
pub fn settings(is_used: bool) -> Result<HttpsConnectorBuilder<WantsSchemes>, UpstreamError> {
    if is_used {
        let builder = HttpsConnectorBuilder::new().with_provider_and_native_roots(crypto());
        return builder
            .map_err(|error| UpstreamError::BadSetting(format!("cannot load the system's TLS roots: {error}")));
    }
    let config = ClientConfig::builder_with_provider(crypto()).with_safe_default_protocol_versions();
    let config = config
        .expect("ring supports the default versions")
        .with_root_certificates(RootCertStore::empty())
        .with_no_client_auth();
    Ok(HttpsConnectorBuilder::new().with_tls_config(config))
}
