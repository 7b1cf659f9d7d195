//! Starts or reaches a server, and agrees with it on a version of the protocol.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use rmcp::model::ProtocolVersion;
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::{ErrorData, RoleClient};
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use super::config::Launch;
use super::inbox::Inbox;
use super::lines::LineTransport;
use super::listener::Listener;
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

/// Tries the current protocol and then the older ones, all within `time_limit`.
pub(super) async fn establish(
    launch: &Launch,
    stderr_log: Option<&StderrLog>,
    time_limit: Duration,
    list_changed: &Arc<Notify>,
    resources: &HostResources,
) -> Result<Established, String> {
    let handshake = Handshake {
        launch,
        stderr_log,
        resources,
        time_limit,
        deadline: Instant::now() + time_limit,
    };
    let new_signals = || Arc::new(Signals::new(Arc::clone(list_changed)));
    let preferred_versions = vec![ProtocolVersion::LATEST];
    let any_version = ClientLifecycleMode::Auto {
        preferred_versions: preferred_versions.clone(),
        legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
    };
    let signals = new_signals();
    let probe_limit = MAX_PROBE.min(time_limit / 2);
    let first = handshake.attempt(any_version, &signals, probe_limit).await;
    let first_failure = match first {
        Err(failure) if Instant::now() < handshake.deadline => failure,
        outcome => return outcome,
    };
    let other_way = if signals.was_probe_ignored.load(Ordering::SeqCst) {
        // It may speak only the current protocol, and be slow to start.
        ClientLifecycleMode::Discover { preferred_versions }
    } else {
        // Some older servers crash at, or refuse, the probe.
        ClientLifecycleMode::Initialize
    };
    let signals = new_signals();
    let second = handshake.attempt(other_way, &signals, time_limit).await;
    second.map_err(|_| first_failure)
}

/// Notes that the probe ran out of time, and gives the error that sends rmcp on to `initialize`.
pub(super) fn probe_ignored(signals: &Signals) -> ErrorData {
    signals.was_probe_ignored.store(true, Ordering::SeqCst);
    message::failure("it didn't answer `server/discover`")
}

struct Handshake<'a> {
    launch: &'a Launch,
    stderr_log: Option<&'a StderrLog>,
    resources: &'a HostResources,
    time_limit: Duration,
    deadline: Instant,
}

impl Handshake<'_> {
    async fn attempt(
        &self,
        mode: ClientLifecycleMode,
        signals: &Arc<Signals>,
        probe_limit: Duration,
    ) -> Result<Established, String> {
        let inbox = Arc::new(Inbox::new(Arc::clone(signals), self.resources.clone()));
        let listener = Listener(Arc::clone(signals));
        let (service, process) = match self.launch {
            Launch::Http(endpoint) => {
                let transport = http::transport(endpoint, Arc::clone(&inbox), probe_limit)?;
                let serving = listener.serve_with_lifecycle(transport, mode);
                match timeout_at(self.deadline, serving).await {
                    Ok(Ok(service)) => (service, None),
                    Ok(Err(error)) => return Err(describe(error)),
                    Err(_) => return Err(self.too_slow()),
                }
            }
            Launch::Stdio(command) => {
                let (process, pipes) = ServerProcess::start(command, self.stderr_log)?;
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

    fn too_slow(&self) -> String {
        let limit = self.time_limit;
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
