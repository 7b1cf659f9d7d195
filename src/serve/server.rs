//! Answers a client's requests, and keeps the list of tools current.

use std::sync::{Arc, Mutex, OnceLock, Weak};

use futures_util::stream::{FuturesUnordered, StreamExt};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, SubscriptionFilter, Tool,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, Peer, RoleServer, ServerHandler};
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;

use super::{log, offer};
use crate::host::Need;
use crate::sources::watch::Fingerprint;
use crate::toolbox::Toolbox;
use crate::{Error, Host, RunOptions, lock};

pub(super) struct Server {
    host: Host,
    seen: tokio::sync::Mutex<Fingerprint>,
    /// The list as last made, which stands while a source is broken.
    offered: watch::Sender<Vec<Tool>>,
    offered_from: tokio::sync::Mutex<Weak<Toolbox>>,
    may_have_changed: Notify,
    /// A client of the older protocol, which is told of changes without asking.
    older_client: OnceLock<Peer<RoleServer>>,
    last_error: Mutex<String>,
    input_ended: CancellationToken,
}

pub(super) fn info() -> ServerConfig {
    let mut info = ServerConfig::default();
    info.capabilities = ServerCapabilities::builder()
        .enable_tools()
        .enable_tool_list_changed()
        .build();
    info.server_info = Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
    info
}

impl Server {
    pub(super) async fn start(host: &Host, input_ended: CancellationToken) -> Result<Self, Error> {
        let seen = Fingerprint::of(&host.0.settings.tools_dir).into();
        host.prepare().await?;
        let (offered, offered_from, may_have_changed, older_client, last_error) =
            Default::default();
        let host = host.clone();
        let server = Self {
            host,
            seen,
            offered,
            offered_from,
            may_have_changed,
            older_client,
            last_error,
            input_ended,
        };
        server.update_offer().await?;
        log(server.host.take_warnings());
        Ok(server)
    }

    pub(super) async fn keep_current(&self) {
        let watches_files = !self.host.0.settings.tools_dir.is_empty();
        loop {
            let servers = self.host.0.sources.servers.iter();
            let mut announcements: FuturesUnordered<_> =
                servers.map(|server| server.announced_change()).collect();
            tokio::select! {
                Some(()) = announcements.next() => self.may_have_changed.notify_one(),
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

    /// Whether the list has changed.
    async fn update_offer(&self) -> Result<bool, Error> {
        let mut offered_from = self.offered_from.lock().await;
        let toolbox = Arc::downgrade(&self.host.0.toolbox(Need::Run).await?);
        if toolbox.ptr_eq(&offered_from) {
            return Ok(false);
        }
        let tools = offer::tools(&self.host).await?;
        *offered_from = toolbox;
        Ok(self
            .offered
            .send_if_modified(|offered| std::mem::replace(offered, tools) != *offered))
    }

    async fn refresh_offer(&self) {
        match self.update_offer().await {
            Ok(has_changed) => {
                lock(&self.last_error).clear();
                if let Some(client) = self.older_client.get().filter(|_| has_changed) {
                    _ = client.notify_tool_list_changed().await;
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
        info()
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        _ = self.older_client.set(context.peer);
    }

    fn accepted_subscription_filter(
        &self,
        requested: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        let mut accepted = SubscriptionFilter::default();
        accepted.tools_list_changed = requested.tools_list_changed;
        Some(accepted)
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let mut offered = self.offered.subscribe();
        loop {
            tokio::select! {
                () = context.cancelled() => return Ok(()),
                () = self.input_ended.cancelled() => return Ok(()),
                _ = offered.changed() => drop(context.sink().notify_tool_list_changed().await),
            }
        }
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        self.pick_up_edits().await;
        context.ct.run_until_cancelled(self.refresh_offer()).await;
        Ok(ListToolsResult::with_all_items(
            self.offered.borrow().clone(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        self.pick_up_edits().await;
        let options = RunOptions::default().cancel_on(context.ct.cancelled_owned());
        let answer = offer::call(
            &self.host,
            &request.name,
            request.arguments.unwrap_or_default().into(),
            &options,
        )
        .await;
        self.may_have_changed.notify_one();
        answer.map(CallToolResponse::Complete)
    }
}
