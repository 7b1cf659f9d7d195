//! Keeps one connection to a server, and opens another when that one is lost.

use std::sync::{Arc, Mutex};

use protoagent_generator::internal::Diagnostic;
use tokio::sync::Notify;

use super::config::{Launch, ServerConfig};
use super::connection::Connection;
use super::handshake::Destination;
use super::oauth::{Account, Authorizer, NEEDS_AUTHORIZATION};
use super::state_loss::StateLoss;
use crate::process::Capture;
use crate::resources::HostResources;
use crate::{Call, lock};

const MAX_CAUSE_CHARS: usize = 3000;

pub(super) struct Connector {
    pub(super) config: Arc<ServerConfig>,
    /// Notified when the list of tools has changed. It outlives each connection.
    pub(super) list_changed: Arc<Notify>,
    pub(super) state_loss: Mutex<StateLoss>,
    /// `None` for a server that has no use for OAuth.
    authorizer: Option<Arc<Authorizer>>,
    resources: HostResources,
    latest: Mutex<Option<Arc<Connection>>>,
    /// Held while a connection is checked or opened, so that a server isn't started twice.
    connecting: tokio::sync::Mutex<()>,
}

impl Connector {
    pub(super) fn new(config: Arc<ServerConfig>, resources: HostResources) -> Self {
        Self {
            authorizer: Account::of(&config).map(|account| Arc::new(Authorizer::new(account))),
            config,
            list_changed: Arc::default(),
            state_loss: Mutex::default(),
            resources,
            latest: Mutex::default(),
            connecting: tokio::sync::Mutex::default(),
        }
    }

    /// The latest connection, unless it is known to be lost.
    pub(super) fn live_connection(&self) -> Option<Arc<Connection>> {
        let latest = lock(&self.latest).clone();
        latest.filter(|connection| connection.is_alive())
    }

    /// A connection that is ready for a request.
    pub(super) async fn connect(&self) -> Result<Arc<Connection>, Diagnostic> {
        let _connecting = self.connecting.lock().await;
        if let Some(connection) = self.live_connection()
            && connection.is_ready().await
        {
            return Ok(connection);
        }
        *lock(&self.latest) = None;
        lock(&self.state_loss).note_loss();
        let connection = Arc::new(self.open().await?);
        *lock(&self.latest) = Some(Arc::clone(&connection));
        Ok(connection)
    }

    /// Notes that a run's failed call has told it of the loss of this connection.
    pub(super) fn note_loss_told(&self, connection: &Arc<Connection>, call: &Call) {
        let latest = lock(&self.latest);
        let mut state_loss = lock(&self.state_loss);
        // Otherwise the loss was noted when the connection was replaced.
        if latest
            .as_ref()
            .is_some_and(|latest| Arc::ptr_eq(latest, connection))
        {
            state_loss.note_loss();
        }
        state_loss.tell(call);
    }

    async fn open(&self) -> Result<Connection, Diagnostic> {
        let launch = self.config.launch.as_ref().map_err(Diagnostic::clone)?;
        let opening = Connection::open(Destination {
            launch,
            stderr_log: self.config.stderr_log.as_ref(),
            authorizer: self.authorizer.as_ref(),
            time_limit: self.config.startup_timeout,
            list_changed: &self.list_changed,
            resources: &self.resources,
        });
        Box::pin(opening).await.map_err(|cause| {
            // Such a cause says by itself what to do.
            if cause.starts_with(NEEDS_AUTHORIZATION) {
                return self.fault("can't be used", &cause);
            }
            let what = match launch {
                Launch::Http(_) => "can't be reached",
                Launch::Stdio(_) => "failed to start",
            };
            let help = format!("check its entry in {}", self.config.file.display());
            self.fault(what, &cause).with_help(help)
        })
    }

    /// Says what went wrong with this server, with `cause` masked and cut to a readable length.
    pub(super) fn fault(&self, what: &str, cause: &str) -> Diagnostic {
        // Masked first, since half a secret wouldn't be recognised.
        let masked = self.config.secrets.hide(cause.to_owned());
        let mut capture = Capture::new(MAX_CAUSE_CHARS);
        capture.push(masked.as_bytes());
        let cause = capture.text().text;
        Diagnostic::new(format!("MCP server `{}` {what}: {cause}", self.config.name))
    }

    /// Closes the latest connection. It doesn't wait for one that is being opened.
    pub(super) async fn close(&self) {
        let latest = lock(&self.latest).take();
        if let Some(connection) = latest {
            connection.close().await;
        }
        if let Some(authorizer) = &self.authorizer {
            authorizer.close().await;
        }
    }
}
