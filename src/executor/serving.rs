//! What the serving of a job is like wherever it runs.

use std::convert::Infallible;
use std::time::Duration;

use protoagent_runtime::server::Bridge;

use super::JobHandler;

/// A script may catch an interrupt, or wait for its threads on the way out, so it gets several.
pub(super) const INTERRUPTS: usize = 5;
pub(super) const TIME_FOR_AN_INTERRUPT: Duration = Duration::from_millis(400);

/// A bridge that closes doesn't end its job, so this never completes.
pub(super) async fn serve_calls(bridge: Bridge, handler: &dyn JobHandler) -> Infallible {
    if let Err(error) = handler.serve(bridge).await {
        tracing::debug!(%error, "the bridge closed");
    }
    std::future::pending().await
}

/// Polls `endless` for as long as `work` takes.
pub(super) async fn beside<T>(
    endless: impl Future<Output = Infallible>,
    work: impl Future<Output = T>,
) -> T {
    tokio::select! {
        result = work => result,
        never = endless => match never {},
    }
}
