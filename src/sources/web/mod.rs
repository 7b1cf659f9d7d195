//! What all sources on HTTP share.

mod body;

use std::error::Error;
use std::net::IpAddr;
use std::sync::Arc;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::redirect::Policy;
use reqwest::{Client, Url};
use rustls_platform_verifier::BuilderVerifierExt;

pub(super) use self::body::{PIECE_BYTES, in_pieces};

/// Firewalls refuse a request that has none. An entry's `headers` can replace it.
const USER_AGENT: &str = concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION"));
pub(super) const MAX_REDIRECTS: usize = 5;

/// A client for requests to `url` and its origin.
pub(super) fn client(url: &Url, redirects: Policy) -> Result<Client, String> {
    let tls = tls(url).map_err(|error| format!("can't set up TLS: {error}"))?;
    let mut builder = Client::builder()
        .user_agent(USER_AGENT)
        .redirect(redirects)
        .tls_backend_preconfigured(tls);
    if is_loopback(url) {
        builder = builder.no_proxy();
    }
    builder.build().map_err(|error| with_causes(&error))
}

/// Headers as a config gives them. Any may hold a secret.
pub(super) fn configured_headers<'a>(
    written: impl IntoIterator<Item = (&'a String, &'a String)>,
) -> Result<HeaderMap, String> {
    let mut headers = HeaderMap::new();
    for (name, value) in written {
        let parsed = (
            name.parse::<HeaderName>(),
            value.trim().parse::<HeaderValue>(),
        );
        let (Ok(header), Ok(mut value)) = parsed else {
            return Err(format!("its header `{name}` is not valid"));
        };
        value.set_sensitive(true);
        headers
            .try_insert(header, value)
            .map_err(|_| "it has too many headers")?;
    }
    Ok(headers)
}

pub(super) fn is_http(url: &Url) -> bool {
    ["http", "https"].contains(&url.scheme())
}

pub(super) fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    match host.parse::<IpAddr>() {
        Ok(address) => address.is_loopback(),
        Err(_) => host == "localhost",
    }
}

/// TLS settings, with the embedding program's choice of cryptography if it has made one.
fn tls(url: &Url) -> Result<rustls::ClientConfig, rustls::Error> {
    #[allow(
        deprecated,
        reason = "it lacks post-quantum key exchange, but the alternative is a large C build"
    )]
    let fallback = || Arc::new(rustls::crypto::ring::default_provider());
    let provider = rustls::crypto::CryptoProvider::get_default()
        .cloned()
        .unwrap_or_else(fallback);
    let builder = rustls::ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?;
    let builder = match builder.clone().with_platform_verifier() {
        // A bare container has no certificates, and plain HTTP needs none.
        Err(_) if url.scheme() == "http" => {
            builder.with_root_certificates(rustls::RootCertStore::empty())
        }
        verifying => verifying?,
    };
    Ok(builder.with_no_client_auth())
}

/// Why a request failed, without its address, which may hold a key.
pub(super) fn cause_of(error: reqwest::Error) -> String {
    with_causes(&error.without_url())
}

/// An error's text, followed by each of its causes that the text doesn't hold already.
pub(super) fn with_causes(error: &dyn Error) -> String {
    let mut text = error.to_string();
    let mut source = error.source();
    while let Some(cause) = source {
        let cause_text = cause.to_string();
        if !text.contains(&cause_text) {
            text = format!("{text}: {cause_text}");
        }
        source = cause.source();
    }
    text
}
