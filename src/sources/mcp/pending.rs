//! A request that awaits its answer.

use rmcp::model::{ClientRequest, ServerResult};
use rmcp::service::{PeerRequestOptions, RequestHandle};
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::Value;
use tokio::runtime::Handle;

use super::inbox::Inbox;
use super::stand_in;

/// Sends a request and waits for its result. Dropping the future cancels it at the server.
pub(super) async fn send(
    peer: &Peer<RoleClient>,
    inbox: &Inbox,
    request: ClientRequest,
) -> Result<Value, ServiceError> {
    let options = PeerRequestOptions::no_options();
    let sent = peer.send_cancellable_request(request, options).await?;
    let id = sent.id.clone();
    let mut pending = CancelOnDrop {
        request: None,
        inbox,
    };
    let answer = (&mut pending.request.insert(sent).rx).await;
    pending.request = None;
    let mut result = inbox.take(&id).unwrap_or_default();
    let answer = answer.unwrap_or(Err(ServiceError::TransportClosed))?;
    if let ServerResult::ListToolsResult(kept) = &answer {
        stand_in::note_dropped_tools(&mut result, kept);
    }
    Ok(result)
}

struct CancelOnDrop<'a> {
    request: Option<RequestHandle<RoleClient>>,
    inbox: &'a Inbox,
}

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        let Some(request) = self.request.take() else {
            return;
        };
        self.inbox.take(&request.id);
        if let Ok(runtime) = Handle::try_current() {
            runtime.spawn(request.cancel(None));
        }
    }
}
