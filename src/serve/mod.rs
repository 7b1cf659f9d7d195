//! The host as an MCP server on stdio.

mod offer;

use std::sync::{Arc, Mutex, OnceLock};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig, SubscriptionFilter, Tool,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, Peer, RoleServer, ServerHandler, ServiceExt};
use tokio::sync::{Notify, watch};

use crate::sources::mcp::NESTING_MARK;
use crate::sources::watch::Fingerprint;
use crate::{Error, Host, RunOptions, lock};

struct Server {
    host: Host,
    seen: tokio::sync::Mutex<Fingerprint>,
    /// The list as last made, which stands while a source is broken.
    offered: watch::Sender<Vec<Tool>>,
    may_have_changed: Notify,
    /// A client of the older protocol, which is told of changes without asking.
    older_client: OnceLock<Peer<RoleServer>>,
    last_error: Mutex<String>,
}

pub(crate) async fn serve(host: &Host, interrupted: impl Future<Output = ()>) -> Result<(), Error> {
    if std::env::var_os(NESTING_MARK).is_some() {
        let error = Error::new("`serve` was started by another protoagent-tools, as one of its MCP servers");
        return Err(error.with_help("don't select this server there: it would only start the same servers again"));
    }
    tokio::select! {
        served = run(host) => served,
        () = interrupted => Ok(()),
    }
}

async fn run(host: &Host) -> Result<(), Error> {
    let seen = Fingerprint::of(&host.0.settings.tools_dir).into();
    host.prepare().await?;
    let offered = watch::Sender::new(offer::tools(host).await?);
    let (may_have_changed, older_client, last_error) = Default::default();
    let server = Arc::new(Server { host: host.clone(), seen, offered, may_have_changed, older_client, last_error });
    log(host.take_warnings());
    let service = match Arc::clone(&server).serve(rmcp::transport::io::stdio_pipes()).await {
        Ok(service) => service,
        Err(rmcp::service::ServerInitializeError::ConnectionClosed(_)) => return Ok(()),
        Err(error) => return Err(Error::new(format!("the client didn't start an MCP session: {error}"))),
    };
    tokio::select! {
        _ = service.waiting() => {}
        () = server.keep_current() => {}
    }
    Ok(())
}

fn log(warnings: Vec<String>) {
    use std::io::Write;
    warnings.iter().for_each(|warning| _ = writeln!(std::io::stderr(), "warning: {warning}"));
}

impl Server {
    async fn keep_current(&self) {
        let watches_files = !self.host.0.settings.tools_dir.is_empty();
        loop {
            tokio::select! {
                () = self.may_have_changed.notified() => {
                    // The answer that prompted this goes out first.
                    tokio::time::sleep(std::time::Duration::from_millis(20)).await;
                    self.refresh_offer().await;
                }
                () = tokio::time::sleep(Fingerprint::INTERVAL), if watches_files => self.pick_up_edits().await,
            }
        }
    }

    async fn pick_up_edits(&self) {
        let mut seen = self.seen.lock().await;
        let now = Fingerprint::of(&self.host.0.settings.tools_dir);
        if now != *seen {
            self.host.0.sources.forget_files().await;
            *seen = now;
            self.may_have_changed.notify_one();
        }
    }

    async fn refresh_offer(&self) {
        match offer::tools(&self.host).await {
            Ok(tools) => {
                lock(&self.last_error).clear();
                if *self.offered.borrow() != tools {
                    self.offered.send_replace(tools);
                    if let Some(client) = self.older_client.get() {
                        _ = client.notify_tool_list_changed().await;
                    }
                }
            }
            Err(error) => {
                let error = error.to_string();
                if std::mem::replace(&mut *lock(&self.last_error), error.clone()) != error {
                    log(vec![error]);
                }
            }
        }
        log(self.host.take_warnings());
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let mut info = ServerConfig::default();
        info.capabilities = ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build();
        info.server_info = Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
        info
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        _ = self.older_client.set(context.peer);
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        let mut accepted = SubscriptionFilter::default();
        accepted.tools_list_changed = requested.tools_list_changed;
        Some(accepted)
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let mut offered = self.offered.subscribe();
        loop {
            tokio::select! {
                () = context.cancelled() => return Ok(()),
                _ = offered.changed() => drop(context.sink().notify_tool_list_changed().await),
            }
        }
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        self.pick_up_edits().await;
        self.refresh_offer().await;
        Ok(ListToolsResult::with_all_items(self.offered.borrow().clone()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        self.pick_up_edits().await;
        let options = RunOptions::default().cancel_on(context.ct.cancelled_owned());
        let answer =
            offer::call(&self.host, &request.name, request.arguments.unwrap_or_default().into(), &options).await;
        self.may_have_changed.notify_one();
        answer.map(CallToolResponse::Complete)
    }
}
