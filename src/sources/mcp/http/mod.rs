//! The way to a server over streamable HTTP, or over the older `sse`.

mod client;
mod events;
mod refusal;
mod sender;
mod sse;
mod stream;

use std::sync::Arc;
use std::time::Duration;

use reqwest::Url;
use reqwest::header::HeaderMap;
use reqwest::redirect::Policy;
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::common::client_side_sse::SseRetryPolicy;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;

use self::client::HttpClient;
pub(super) use self::sender::Sender;
pub(super) use self::sse::SseTransport;
use super::config::HttpEndpoint;
use super::inbox::Inbox;
use super::signals::Signals;
use crate::sources::web::{MAX_REDIRECTS, configured_headers};

/// Headers that are not passed on. The protocol sets these itself, though configs often have them.
const OWN_HEADERS: [&str; 3] = ["accept", "content-type", "mcp-protocol-version"];
pub(super) const ACCEPTED: &str = "application/json, text/event-stream";
pub(super) const MAX_REQUESTS: usize = 256;
/// The pause before each attempt to resume a stream that was cut.
const RESUME_PAUSES: [Duration; 2] = [Duration::from_millis(250), Duration::from_millis(750)];

pub(super) fn transport(
    url: &Url,
    sender: Sender,
    inbox: Arc<Inbox>,
    probe_limit: Duration,
) -> StreamableHttpClientTransport<HttpClient> {
    let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
        .max_concurrent_requests(MAX_REQUESTS)
        // Recovering a session would send the call again.
        .reinit_on_expired_session(false);
    config.retry_config = Arc::new(BriefRetries(Arc::clone(&inbox.signals)));
    let client = HttpClient::new(sender, inbox, probe_limit);
    StreamableHttpClientTransport::with_client(client, config)
}

pub(super) fn entry_headers(endpoint: &HttpEndpoint) -> Result<HeaderMap, String> {
    let is_own = |name: &str| OWN_HEADERS.contains(&name.to_lowercase().as_str());
    configured_headers(endpoint.headers.iter().filter(|(name, _)| !is_own(name)))
}

/// Follows a redirect only within the origin of `url`, since another must not get the headers.
pub(super) fn redirects_within_origin(url: &Url) -> Policy {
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
