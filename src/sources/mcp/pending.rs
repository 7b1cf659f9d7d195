//! A request that awaits its answer.

use rmcp::model::{ClientRequest, ServerResult};
use rmcp::service::{PeerRequestOptions, RequestHandle};
use rmcp::{Peer, RoleClient, ServiceError};
use tokio::runtime::Handle;

/// Sends a request and waits for its answer. Dropping the future cancels it at the server.
pub(super) async fn send(
    peer: &Peer<RoleClient>,
    request: ClientRequest,
) -> Result<ServerResult, ServiceError> {
    let options = PeerRequestOptions::no_options();
    let sent = peer.send_cancellable_request(request, options).await?;
    let mut pending = CancelOnDrop(None);
    let answer = (&mut pending.0.insert(sent).rx).await;
    pending.0 = None;
    answer.unwrap_or(Err(ServiceError::TransportClosed))
}

struct CancelOnDrop(Option<RequestHandle<RoleClient>>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        if let Some(request) = self.0.take()
            && let Ok(runtime) = Handle::try_current()
        {
            runtime.spawn(request.cancel(None));
        }
    }
}
