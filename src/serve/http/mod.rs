//! The same server over streamable HTTP, for many callers at once.

mod body;
mod connections;
mod mcp_sessions;
mod origins;
mod rate;
mod rejection;
mod routes;
mod token;

use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use self::connections::Connections;
use self::routes::{Access, Routes};
use super::log::log;
use super::server::McpServer;
use crate::{Error, Host};

/// The most that runs get to finish in. Kubernetes kills a pod 30 s after it has asked it to stop.
const LONGEST_GRACE: Duration = Duration::from_secs(20);
/// How long callers then get to read their answers.
const LAST_ANSWERS: Duration = Duration::from_secs(3);

/// The steps of a shutdown, in their order.
#[derive(Clone, Default)]
struct Shutdown {
    /// No new work is taken.
    draining: CancellationToken,
    /// The runs have ended, so streams that only wait for news end too.
    closing: CancellationToken,
    /// What is still open is cut off.
    over: CancellationToken,
}

/// Serves until `interrupted`. Runs may then finish, unless it is `interrupted_again`.
pub(crate) async fn serve_http(
    host: &Host,
    address: &str,
    interrupted: impl Future<Output = ()>,
    interrupted_again: impl Future<Output = ()>,
) -> Result<(), Error> {
    let access = Access::new(host.settings())?;
    let shutdown = Shutdown::default();
    let mut interrupted = std::pin::pin!(interrupted);
    let starting = async {
        let listener = listen(address).await?;
        let server = McpServer::start(host, shutdown.closing.clone()).await?;
        Ok::<_, Error>((listener, Arc::new(server)))
    };
    // In this order, so that signals are handled before anything is started.
    let (listener, server) = tokio::select! {
        biased;
        () = &mut interrupted => return Ok(()),
        started = starting => started?,
    };
    announce(&listener)?;

    let routes = Routes::new(host, Arc::clone(&server), access, shutdown.clone());
    let connections = Connections::new(routes, shutdown.clone());
    let until_runs_end = async {
        interrupted.await;
        shutdown.draining.cancel();
        let grace = host.settings().timeout().min(LONGEST_GRACE);
        crate::stderr::log(format!("shutting down: runs have {grace:?} to finish\n"));
        tokio::select! {
            _ = timeout(grace, server.calls.all_ended()) => {}
            () = interrupted_again => crate::stderr::log("interrupted again: stopping the runs\n".to_owned()),
        }
        server.calls.stop_runs();
        _ = timeout(LAST_ANSWERS, server.calls.all_ended()).await;
    };
    // It listens to the last, since a run may need an answer that comes on a new connection.
    tokio::select! {
        () = until_runs_end => {}
        () = connections.accept_from(listener) => {}
        () = server.keep_current() => {}
    }
    shutdown.closing.cancel();
    _ = timeout(LAST_ANSWERS, connections.all_closed()).await;
    shutdown.over.cancel();
    server.calls.close().await;
    Ok(())
}

async fn listen(address: &str) -> Result<TcpListener, Error> {
    TcpListener::bind(address).await.map_err(|cause| {
        Error::new(format!("can't listen on `{address}`: {cause}"))
            .with_help("give an address of this machine and a free port, such as 127.0.0.1:8750")
    })
}

fn announce(listener: &TcpListener) -> Result<(), Error> {
    let address = listener.local_addr();
    let address = address.map_err(|cause| Error::new(format!("can't listen: {cause}")))?;
    if !address.ip().to_canonical().is_loopback() {
        log(&[format!(
            "other machines may reach {address}, and nothing is encrypted, not even the token. \
             Put a proxy with TLS in front of it"
        )]);
    }
    crate::stderr::log(format!("listening on http://{address}/mcp\n"));
    Ok(())
}
