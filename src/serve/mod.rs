//! The host as an MCP server on stdio, or over HTTP.

mod caller;
mod calls;
mod elicitation;
mod http;
mod input;
mod log;
mod nesting;
mod offer;
mod outline;
mod parse;
mod preparing;
mod progress;
mod running;
mod server;
mod transport;

use std::sync::Arc;
use std::time::Duration;

use rmcp::service::ServerInitializeError;
use rmcp::{ServerHandler, ServiceExt};
use tokio_util::sync::CancellationToken;

use crate::{Error, Host};
pub(crate) use http::serve_http;
use log::log;
use server::McpServer;
use transport::StdioTransport;

/// How long requests may go on once the client has closed stdin. It may have piped them in, and
/// still be reading.
const LAST_ANSWERS: Duration = Duration::from_millis(500);

pub(crate) async fn serve(host: &Host, interrupted: impl Future<Output = ()>) -> Result<(), Error> {
    let stop = CancellationToken::new();
    let input_ended = CancellationToken::new();
    let stopping = async {
        let abandoned = async {
            input_ended.cancelled().await;
            tokio::time::sleep(LAST_ANSWERS).await;
        };
        tokio::select! { () = interrupted => {}, () = abandoned => {} }
        // Cancels every request, and the session ends once their runs have cleaned up.
        stop.cancel();
        std::future::pending().await
    };
    let serving = async {
        if nesting::is_nested() {
            log(&["`serve` was started as its own MCP server, so this copy offers no tools"]);
            return session(nesting::NoTools, &stop, &input_ended).await;
        }
        let Some(server) = stop
            .run_until_cancelled(McpServer::start(host, input_ended.clone()))
            .await
        else {
            return Ok(());
        };
        let server = Arc::new(server?);
        let ended = tokio::select! {
            ended = session(Arc::clone(&server), &stop, &input_ended) => ended,
            () = server.keep_current() => Ok(()),
        };
        stop.cancel();
        server.calls.close().await;
        ended
    };
    // In this order, so that signals are handled before anything is started.
    tokio::select! {
        biased;
        never = stopping => never,
        served = serving => served,
    }
}

async fn session(
    handler: impl ServerHandler,
    stop: &CancellationToken,
    input_ended: &CancellationToken,
) -> Result<(), Error> {
    let transport = StdioTransport::open(input_ended.clone());
    match handler.serve_with_ct(transport, stop.child_token()).await {
        Ok(service) => _ = service.waiting().await,
        Err(ServerInitializeError::ConnectionClosed(_) | ServerInitializeError::Cancelled) => {}
        Err(error) => {
            return Err(Error::new(format!(
                "the client didn't start an MCP session: {error}"
            )));
        }
    }
    Ok(())
}
