//! The way to a server over streamable HTTP.

use std::collections::BTreeMap;
use std::error::Error;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use reqwest::redirect::Policy;
use reqwest::{Client, Url};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::common::client_side_sse::SseRetryPolicy;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClientTransportConfig, StreamableHttpError,
};
use rustls_platform_verifier::BuilderVerifierExt;

use super::MESSAGE_LIMIT;
use super::listener::Signals;

/// The protocol sets these itself, though configs often have them.
const OWN_HEADERS: [&str; 3] = ["accept", "content-type", "mcp-protocol-version"];
const MAX_REDIRECTS: usize = 5;

pub(super) fn transport(
    url: &Url,
    headers: &BTreeMap<String, String>,
    signals: Arc<Signals>,
) -> Result<StreamableHttpClientTransport<Client>, String> {
    let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
        .max_concurrent_requests(256)
        .max_sse_event_size(MESSAGE_LIMIT)
        .max_json_response_size(MESSAGE_LIMIT)
        // Recovering a session would send the call again.
        .reinit_on_expired_session(false);
    config.retry_config = Arc::new(BriefRetries(signals));
    for (name, value) in headers
        .iter()
        .filter(|(name, _)| !OWN_HEADERS.contains(&name.to_lowercase().as_str()))
    {
        let header = name.parse().ok().zip(value.trim().parse().ok());
        config
            .custom_headers
            .extend([header.ok_or_else(|| format!("its header `{name}` is not valid"))?]);
    }
    Ok(StreamableHttpClientTransport::with_client(
        client(url)?,
        config,
    ))
}

fn client(url: &Url) -> Result<Client, String> {
    // Another origin must not get the headers. Only these two statuses keep the request's body.
    let origin = url.origin();
    let redirects = Policy::custom(move |attempt| {
        let is_safe =
            attempt.url().origin() == origin && [307, 308].contains(&attempt.status().as_u16());
        if is_safe && attempt.previous().len() <= MAX_REDIRECTS {
            attempt.follow()
        } else {
            attempt.stop()
        }
    });
    let tls = tls(url).map_err(|error| format!("can't set up TLS: {error}"))?;
    let builder = Client::builder()
        .redirect(redirects)
        .tls_backend_preconfigured(tls);
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let is_local = host == "localhost"
        || host
            .parse()
            .is_ok_and(|address: IpAddr| address.is_loopback());
    if is_local {
        builder.no_proxy()
    } else {
        builder
    }
    .build()
    .map_err(|error| with_causes(&error))
}

/// The embedding program's choice of cryptography, if it has made one.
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

/// Resumes a stream that was cut, but gives up soon: by default, a call waits for ever on a server that has died.
#[derive(Debug)]
struct BriefRetries(Arc<Signals>);

impl SseRetryPolicy for BriefRetries {
    fn retry(&self, failures: usize) -> Option<Duration> {
        // An announcement may be missed meanwhile.
        self.0.tools_changed.store(true, Ordering::SeqCst);
        let pause = [250, 750].get(failures).copied().map(Duration::from_millis);
        self.0.broken.fetch_or(pause.is_none(), Ordering::SeqCst);
        pause
    }
}

/// A transport's failure in plain words, and without the address, which may hold a key.
pub(super) fn describe(error: Box<dyn Error + Send + Sync>) -> String {
    match error
        .downcast::<StreamableHttpError<reqwest::Error>>()
        .map(|error| *error)
    {
        Ok(StreamableHttpError::Client(error)) => with_causes(&error.without_url()),
        Ok(StreamableHttpError::AuthRequired(_) | StreamableHttpError::InsufficientScope(_)) => {
            "it needs authorization: give a valid token in `headers`".to_owned()
        }
        Ok(StreamableHttpError::SessionExpired) => {
            "it has dropped the session; the next call opens another".to_owned()
        }
        Ok(error) => with_causes(&error),
        Err(error) => with_causes(&*error),
    }
}

fn with_causes(error: &dyn Error) -> String {
    let causes =
        std::iter::successors(error.source(), |error| (*error).source()).map(ToString::to_string);
    causes.fold(error.to_string(), |text, cause| {
        if text.contains(&cause) {
            text
        } else {
            format!("{text}: {cause}")
        }
    })
}
