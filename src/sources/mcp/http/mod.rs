//! The way to a server over streamable HTTP.

mod body;
mod client;
mod events;
mod refusal;
mod stream;

use std::error::Error;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use reqwest::redirect::Policy;
use reqwest::{Client, Url};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::common::client_side_sse::SseRetryPolicy;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rustls_platform_verifier::BuilderVerifierExt;

use self::client::HttpClient;
use super::config::HttpEndpoint;
use super::inbox::Inbox;
use super::signals::Signals;

/// Firewalls refuse a request that has none. An entry's `headers` can replace it.
const USER_AGENT: &str = concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION"));
/// Headers that are not passed on. The protocol sets these itself, though configs often have them.
const OWN_HEADERS: [&str; 3] = ["accept", "content-type", "mcp-protocol-version"];
pub(super) const MAX_REQUESTS: usize = 256;
const MAX_REDIRECTS: usize = 5;
/// The pause before each attempt to resume a stream that was cut.
const RESUME_PAUSES: [Duration; 2] = [Duration::from_millis(250), Duration::from_millis(750)];

pub(super) fn transport(
    endpoint: &HttpEndpoint,
    inbox: Arc<Inbox>,
    probe_limit: Duration,
) -> Result<StreamableHttpClientTransport<HttpClient>, String> {
    let mut config = StreamableHttpClientTransportConfig::with_uri(endpoint.url.as_str())
        .max_concurrent_requests(MAX_REQUESTS)
        // Recovering a session would send the call again.
        .reinit_on_expired_session(false);
    config.retry_config = Arc::new(BriefRetries(Arc::clone(&inbox.signals)));
    for (name, value) in &endpoint.headers {
        if OWN_HEADERS.contains(&name.to_lowercase().as_str()) {
            continue;
        }
        let (Ok(header), Ok(value)) = (name.parse(), value.trim().parse()) else {
            return Err(format!("its header `{name}` is not valid"));
        };
        config.custom_headers.insert(header, value);
    }
    let client = HttpClient::new(client(&endpoint.url)?, inbox, probe_limit);
    Ok(StreamableHttpClientTransport::with_client(client, config))
}

fn client(url: &Url) -> Result<Client, String> {
    let tls = tls(url).map_err(|error| format!("can't set up TLS: {error}"))?;
    let mut builder = Client::builder()
        .user_agent(USER_AGENT)
        .redirect(redirects_within_origin(url))
        .tls_backend_preconfigured(tls);
    if is_loopback(url) {
        builder = builder.no_proxy();
    }
    builder.build().map_err(|error| with_causes(&error))
}

/// Follows a redirect only within the origin of `url`, since another must not get the headers.
fn redirects_within_origin(url: &Url) -> Policy {
    let origin = url.origin();
    Policy::custom(move |attempt| {
        let is_same_origin = attempt.url().origin() == origin;
        let keeps_body = [307, 308].contains(&attempt.status().as_u16());
        if is_same_origin && keeps_body && attempt.previous().len() <= MAX_REDIRECTS {
            attempt.follow()
        } else {
            attempt.stop()
        }
    })
}

fn is_loopback(url: &Url) -> bool {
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

/// Resumes a stream that was cut, but gives up soon. By default, a call would wait for ever on a
/// server that has died.
#[derive(Debug)]
struct BriefRetries(Arc<Signals>);

impl SseRetryPolicy for BriefRetries {
    fn retry(&self, failures: usize) -> Option<Duration> {
        // An announcement may be missed meanwhile.
        self.0.set_list_stale(true);
        RESUME_PAUSES.get(failures).copied()
    }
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
