//! Starts or reaches a server, and agrees with it on a version of the protocol.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use rmcp::model::ProtocolVersion;
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::{ErrorData, RoleClient};
use tokio::sync::Notify;
use tokio::time::{Instant, timeout, timeout_at};

use super::config::{HttpEndpoint, Launch};
use super::http::{Sender, SseTransport};
use super::inbox::Inbox;
use super::lines::LineTransport;
use super::listener::Listener;
use super::oauth::{Authorizer, NEEDS_AUTHORIZATION};
use super::signals::Signals;
use super::stdio::ServerProcess;
use super::{http, message};
use crate::resources::HostResources;
use crate::sources::web;
use crate::stderr_log::StderrLog;

pub(super) const CLOSED: &str = "it closed the connection";
/// The most that the probe for the current protocol gets. It is below rmcp's own limit, past
/// which its HTTP transport would go on waiting.
const MAX_PROBE: Duration = Duration::from_secs(8);

/// A server that has answered.
pub(super) struct Established {
    pub(super) service: RunningService<RoleClient, Listener>,
    /// `None` for a server on HTTP.
    pub(super) process: Option<ServerProcess>,
    pub(super) inbox: Arc<Inbox>,
}

/// A server, and what each connection to it is opened with.
pub(super) struct Destination<'a> {
    pub(super) launch: &'a Launch,
    pub(super) stderr_log: Option<&'a StderrLog>,
    pub(super) authorizer: Option<&'a Arc<Authorizer>>,
    pub(super) time_limit: Duration,
    pub(super) list_changed: &'a Arc<Notify>,
    pub(super) resources: &'a HostResources,
}

/// Tries the current protocol and then the older ones, all within the time limit.
pub(super) async fn establish(to: Destination<'_>) -> Result<Established, String> {
    let time_limit = to.time_limit;
    let handshake = Handshake {
        deadline: Instant::now() + time_limit,
        to,
    };
    let on_http = match handshake.to.launch {
        Launch::Http(endpoint) => Some(endpoint),
        Launch::Stdio(_) => None,
    };
    if let Some(endpoint) = on_http.filter(|endpoint| endpoint.is_sse) {
        return handshake.over_sse(endpoint, &handshake.new_signals()).await;
    }
    let preferred_versions = vec![ProtocolVersion::LATEST];
    let any_version = ClientLifecycleMode::Auto {
        preferred_versions: preferred_versions.clone(),
        legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
    };
    let signals = handshake.new_signals();
    let probe_limit = MAX_PROBE.min(time_limit / 2);
    let first = handshake.attempt(any_version, &signals, probe_limit).await;
    let first_failure = match first {
        Err(failure) if Instant::now() < handshake.deadline => failure,
        outcome => return outcome,
    };
    // The `initialize` that followed a refused probe may have failed only for being too old.
    let first_failure = signals.unauthorized.get().cloned().unwrap_or(first_failure);
    let other_way = if signals.was_probe_ignored.load(Ordering::SeqCst) {
        // It may speak only the current protocol, and be slow to start.
        ClientLifecycleMode::Discover { preferred_versions }
    } else {
        // Some older servers crash at, or refuse, the probe.
        ClientLifecycleMode::Initialize
    };
    let signals = handshake.new_signals();
    let second = handshake.attempt(other_way, &signals, time_limit).await;
    if second.is_err()
        && let Some(endpoint) = on_http
        && signals.was_post_refused.load(Ordering::SeqCst)
        && let Some(outcome) = handshake.fall_back_to_sse(endpoint, probe_limit).await
    {
        return outcome;
    }
    second.map_err(|_| first_failure)
}

/// Notes that the probe ran out of time, and gives the error that sends rmcp on to `initialize`.
pub(super) fn probe_ignored(signals: &Signals) -> ErrorData {
    signals.was_probe_ignored.store(true, Ordering::SeqCst);
    message::failure("it didn't answer `server/discover`")
}

struct Handshake<'a> {
    to: Destination<'a>,
    deadline: Instant,
}

impl Handshake<'_> {
    fn new_signals(&self) -> Arc<Signals> {
        Arc::new(Signals::new(Arc::clone(self.to.list_changed)))
    }

    async fn attempt(
        &self,
        mode: ClientLifecycleMode,
        signals: &Arc<Signals>,
        probe_limit: Duration,
    ) -> Result<Established, String> {
        let inbox = Arc::new(Inbox::new(Arc::clone(signals), self.to.resources.clone()));
        let listener = Listener(Arc::clone(signals));
        let (service, process) = match self.to.launch {
            Launch::Http(endpoint) => {
                let sender = Sender::new(endpoint, self.to.authorizer)?;
                let transport =
                    http::transport(&endpoint.url, sender, Arc::clone(&inbox), probe_limit);
                let serving = listener.serve_with_lifecycle(transport, mode);
                match timeout_at(self.deadline, serving).await {
                    Ok(Ok(service)) => (service, None),
                    Ok(Err(error)) => return Err(describe(error)),
                    Err(_) => return Err(self.too_slow()),
                }
            }
            Launch::Stdio(command) => {
                let (process, pipes) = ServerProcess::start(command, self.to.stderr_log)?;
                let transport = LineTransport::new(pipes, Arc::clone(&inbox), probe_limit);
                let serving = listener.serve_with_lifecycle(transport, mode);
                match timeout_at(self.deadline, serving).await {
                    Ok(Ok(service)) => (service, Some(process)),
                    Ok(Err(error)) => return Err(process.explain_failure(&describe(error)).await),
                    Err(_) => return Err(process.with_stderr_tail(self.too_slow())),
                }
            }
        };
        Ok(Established {
            service,
            process,
            inbox,
        })
    }

    /// `None` if the server shows no sign of that transport.
    async fn fall_back_to_sse(
        &self,
        endpoint: &HttpEndpoint,
        limit: Duration,
    ) -> Option<Result<Established, String>> {
        let signals = self.new_signals();
        // Another kind of stream may stay silent.
        match timeout(limit, self.over_sse(endpoint, &signals))
            .await
            .ok()?
        {
            Err(failure) if !signals.has_session() && !failure.starts_with(NEEDS_AUTHORIZATION) => {
                None
            }
            outcome => Some(outcome),
        }
    }

    /// The older HTTP+SSE transport, whose versions all begin with `initialize`.
    async fn over_sse(
        &self,
        endpoint: &HttpEndpoint,
        signals: &Arc<Signals>,
    ) -> Result<Established, String> {
        let inbox = Arc::new(Inbox::new(Arc::clone(signals), self.to.resources.clone()));
        let sender = Sender::new(endpoint, self.to.authorizer)?;
        let serving = async {
            let transport = SseTransport::open(&endpoint.url, sender, Arc::clone(&inbox)).await?;
            let mode = ClientLifecycleMode::Initialize;
            let serving = Listener(Arc::clone(signals)).serve_with_lifecycle(transport, mode);
            serving.await.map_err(describe)
        };
        let service = timeout_at(self.deadline, Box::pin(serving)).await;
        Ok(Established {
            service: service.map_err(|_| self.too_slow())??,
            process: None,
            inbox,
        })
    }

    fn too_slow(&self) -> String {
        let limit = self.to.time_limit;
        format!("it didn't answer within {limit:?} (`startup_timeout_sec` allows longer)")
    }
}

fn describe(error: ClientInitializeError) -> String {
    match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => describe(*fallback),
        ClientInitializeError::ConnectionClosed(_) => CLOSED.to_owned(),
        ClientInitializeError::TransportError { error, .. } => web::with_causes(&*error.error),
        ClientInitializeError::JsonRpcError(error) => message::words_of(&error),
        error => error.to_string(),
    }
}
