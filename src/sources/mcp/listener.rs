//! What a server says unasked.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use rmcp::model::{
    ClientConfig, ClientResult, ErrorCode, Implementation, ServerNotification, ServerRequest,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ErrorData, RoleClient, Service};
use tokio::sync::Notify;

pub(super) const NEEDS_PERSON: &str =
    "it asked for a person's input, which a call from here can't give";

/// What the parts of one connection tell each other.
#[derive(Debug, Default)]
pub(super) struct Signals {
    pub(super) tools_changed: AtomicBool,
    pub(super) broken: AtomicBool,
    pub(super) in_flight: AtomicUsize,
    pub(super) asked_for_person: Notify,
    /// Outlives the connection.
    pub(super) news: Arc<Notify>,
}

impl Signals {
    pub(super) fn announce_change(&self) {
        self.tools_changed.store(true, Ordering::SeqCst);
        self.news.notify_one();
    }
}

pub(super) struct Listener(pub(super) Arc<Signals>);

// Not a `ClientHandler`, which refuses an elicitation before its implementation hears of it.
impl Service<RoleClient> for Listener {
    /// Declares no capability, so that a server that can do without a person does.
    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::default();
        info.client_info = Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
        info
    }

    async fn handle_notification(
        &self,
        notification: ServerNotification,
        _: NotificationContext<RoleClient>,
    ) -> Result<(), ErrorData> {
        if matches!(
            notification,
            ServerNotification::ToolListChangedNotification(_)
        ) {
            self.0.announce_change();
        }
        Ok(())
    }

    async fn handle_request(
        &self,
        request: ServerRequest,
        _: RequestContext<RoleClient>,
    ) -> Result<ClientResult, ErrorData> {
        match request.method() {
            "ping" => Ok(ClientResult::empty(())),
            "elicitation/create" => {
                // The older protocol doesn't say which call is asking. Among several, the error fails the right one.
                if self.0.in_flight.load(Ordering::SeqCst) == 1 {
                    self.0.asked_for_person.notify_waiters();
                }
                Err(ErrorData::invalid_params(NEEDS_PERSON, None))
            }
            method => Err(ErrorData::new(
                ErrorCode::METHOD_NOT_FOUND,
                format!("{method} isn't supported"),
                None,
            )),
        }
    }
}
