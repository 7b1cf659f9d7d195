//! The way to a server over streamable HTTP.

mod client;
mod events;
mod refusal;
mod stream;

use std::sync::Arc;
use std::time::Duration;

use reqwest::Url;
use reqwest::redirect::Policy;
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::common::client_side_sse::SseRetryPolicy;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;

use self::client::HttpClient;
use super::config::HttpEndpoint;
use super::inbox::Inbox;
use super::signals::Signals;
use crate::sources::web;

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
    let client = web::client(&endpoint.url, redirects_within_origin(&endpoint.url))?;
    let client = HttpClient::new(client, inbox, probe_limit);
    Ok(StreamableHttpClientTransport::with_client(client, config))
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
