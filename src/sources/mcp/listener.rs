//! What a server says unasked.

use std::sync::Arc;

use rmcp::model::{
    ClientConfig, ClientResult, ErrorCode, Implementation, ServerNotification, ServerRequest,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ErrorData, RoleClient, Service};

use super::signals::Signals;

pub(super) const NEEDS_PERSON: &str =
    "it asked for a person's input, which a call from here can't give";

/// Handles the notifications and requests of one connection.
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
        if let ServerNotification::ToolListChangedNotification(_) = notification {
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
                // The older protocol doesn't say which call is asking. Among several calls, the
                // server fails the right one when it gets this error.
                if self.0.calls_in_flight() == 1 {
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
