//! Starts or reaches a server, and agrees with it on a version of the protocol.

use std::sync::Arc;
use std::time::Duration;

use rmcp::RoleClient;
use rmcp::model::ProtocolVersion;
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use super::config::Launch;
use super::http;
use super::lines::LineTransport;
use super::listener::Listener;
use super::signals::Signals;
use super::stdio::ServerProcess;

pub(super) const CLOSED: &str = "it closed the connection";

/// A server that has answered.
pub(super) struct Established {
    pub(super) service: RunningService<RoleClient, Listener>,
    /// `None` for a server on HTTP.
    pub(super) process: Option<ServerProcess>,
    pub(super) signals: Arc<Signals>,
}

/// Tries the current protocol and then the older ones, all within `time_limit`.
pub(super) async fn establish(
    launch: &Launch,
    time_limit: Duration,
    list_changed: &Arc<Notify>,
) -> Result<Established, String> {
    let handshake = Handshake {
        launch,
        time_limit,
        deadline: Instant::now() + time_limit,
        list_changed,
    };
    let any_version = ClientLifecycleMode::Auto {
        preferred_versions: vec![ProtocolVersion::LATEST],
        legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
    };
    match handshake.attempt(any_version).await {
        // Some older servers crash at, or refuse, the probe for the current protocol.
        Err(first_failure) if Instant::now() < handshake.deadline => {
            let older = handshake.attempt(ClientLifecycleMode::Initialize).await;
            older.map_err(|_| first_failure)
        }
        outcome => outcome,
    }
}

struct Handshake<'a> {
    launch: &'a Launch,
    time_limit: Duration,
    deadline: Instant,
    list_changed: &'a Arc<Notify>,
}

impl Handshake<'_> {
    async fn attempt(&self, mode: ClientLifecycleMode) -> Result<Established, String> {
        let signals = Arc::new(Signals::new(Arc::clone(self.list_changed)));
        let listener = Listener(Arc::clone(&signals));
        let (service, process) = match self.launch {
            Launch::Http(endpoint) => {
                let transport = http::transport(endpoint, Arc::clone(&signals))?;
                let serving = listener.serve_with_lifecycle(transport, mode);
                match timeout_at(self.deadline, serving).await {
                    Ok(Ok(service)) => (service, None),
                    Ok(Err(error)) => return Err(describe(error)),
                    Err(_) => return Err(self.too_slow()),
                }
            }
            Launch::Stdio(command) => {
                let (process, pipes) = ServerProcess::start(command)?;
                let transport = LineTransport::new(pipes, Arc::clone(&signals));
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
            signals,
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
        ClientInitializeError::TransportError { error, .. } => http::describe(error.error),
        error => error.to_string(),
    }
}
