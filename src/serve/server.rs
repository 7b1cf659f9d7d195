//! Answers clients' requests, and keeps the list of tools current.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Extensions, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, SubscriptionFilter, Tool,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;

use super::caller::Caller;
use super::calls::Calls;
use super::log::log;
use super::offer;
use super::preparing::Preparing;
use crate::watch::{Fingerprint, Version};
use crate::{Error, Host, lock};

/// How long the greeting, and then the first list, each wait for servers and a launcher. Codex may give
/// up on either after 3 s, yet clients keep the first description that they get.
const START_PATIENCE: Duration = Duration::from_millis(2500);

pub(super) struct McpServer {
    host: Host,
    pub(super) calls: Calls,
    last_walk: tokio::sync::Mutex<Walk>,
    /// The tools that the list was made from.
    offered_version: tokio::sync::Mutex<Version>,
    /// The list as last made, which stands while a source is broken.
    offered: watch::Sender<Vec<Tool>>,
    instructions: Mutex<String>,
    has_listed: AtomicBool,
    may_have_changed: Notify,
    stdio_caller: Arc<Caller>,
    /// So that an error that lasts is logged once.
    last_error: Mutex<String>,
    preparing: Preparing,
    /// Ends the telling of changes.
    closing: CancellationToken,
}

/// One look at the tools' folders.
struct Walk {
    began: Instant,
    seen: Fingerprint,
}

impl Walk {
    async fn of(host: &Host) -> Self {
        let began = Instant::now();
        let seen = Fingerprint::of(&host.settings().tools_dir).await;
        Self { began, seen }
    }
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

impl McpServer {
    pub(super) async fn start(host: &Host, closing: CancellationToken) -> Result<Self, Error> {
        let walk = Walk::of(host).await;
        host.start_servers_in_background();
        let preparing = Preparing::start(host, START_PATIENCE).await?;
        let server = Self {
            host: host.clone(),
            calls: Calls::new(host.clone()),
            last_walk: walk.into(),
            offered_version: tokio::sync::Mutex::default(),
            offered: watch::Sender::default(),
            instructions: Mutex::default(),
            has_listed: AtomicBool::new(false),
            may_have_changed: Notify::new(),
            stdio_caller: Arc::default(),
            last_error: Mutex::default(),
            preparing,
            closing,
        };
        server.update_offer().await?;
        log(&host.take_warnings());
        Ok(server)
    }

    /// Follows servers' announcements and edits to files, for as long as it is polled.
    pub(super) async fn keep_current(&self) {
        tokio::join!(self.follow_changes(), self.await_launcher());
    }

    /// The description says which Python a launcher starts, so it is made again once that is known.
    async fn await_launcher(&self) {
        if self.preparing.succeeds_late().await {
            *self.offered_version.lock().await = Version::default();
            self.may_have_changed.notify_one();
        }
    }

    async fn follow_changes(&self) {
        let watches_files = !self.host.settings().tools_dir.is_empty();
        loop {
            tokio::select! {
                () = self.host.announced_change() => self.may_have_changed.notify_one(),
                () = self.may_have_changed.notified() => {
                    // Tasks that are ready, such as the one that sends an answer, go first.
                    tokio::task::yield_now().await;
                    self.refresh_offer().await;
                }
                () = tokio::time::sleep(Fingerprint::INTERVAL), if watches_files => {
                    self.pick_up_edits().await;
                }
            }
        }
    }

    async fn pick_up_edits(&self) {
        let asked = Instant::now();
        let mut last_walk = self.last_walk.lock().await;
        // That walk saw every edit that came before this request, so a burst shares it.
        if last_walk.began > asked {
            return;
        }
        let walk = Walk::of(&self.host).await;
        if walk.seen != last_walk.seen {
            self.host.forget_files();
            self.may_have_changed.notify_one();
        }
        *last_walk = walk;
    }

    /// Makes the list from the tools as they are now.
    async fn update_offer(&self) -> Result<(), Error> {
        let mut version = self.offered_version.lock().await;
        let Some((model_tools, newer)) = self.host.model_tools_since(&version).await? else {
            return Ok(());
        };
        let tools = offer::mcp_tools(&model_tools)?;
        *version = newer;
        *lock(&self.instructions) = model_tools.instructions;
        if *self.offered.borrow() != tools {
            self.offered.send_replace(tools);
        }
        Ok(())
    }

    /// Updates the list, or tells the log of an error.
    async fn refresh_offer(&self) {
        match self.update_offer().await {
            Ok(()) => lock(&self.last_error).clear(),
            Err(error) => {
                let error = error.to_string();
                let mut last_error = lock(&self.last_error);
                if *last_error != error {
                    log(&[&error]);
                    *last_error = error;
                }
            }
        }
        log(&self.host.take_warnings());
    }

    fn caller_of(&self, extensions: &Extensions) -> Arc<Caller> {
        Arc::clone(Caller::over_http(extensions).unwrap_or(&self.stdio_caller))
    }
}

impl ServerHandler for McpServer {
    fn get_info(&self) -> ServerConfig {
        let mut info = info();
        info.instructions = Some(lock(&self.instructions).clone());
        info
    }

    /// A client of the older protocol is told of changes without asking.
    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let caller = self.caller_of(&context.extensions);
        if !caller.is_first_greeting() {
            return;
        }
        let (client, mut offered) = (context.peer, self.offered.subscribe());
        let telling = async move {
            while offered.changed().await.is_ok() {
                _ = client.notify_tool_list_changed().await;
            }
        };
        // A task for each, so that one which doesn't read holds up no other.
        tokio::spawn(caller.gone.clone().run_until_cancelled_owned(telling));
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
                () = self.closing.cancelled() => return Ok(()),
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
        let refreshing = async {
            if !self.has_listed.swap(true, Ordering::SeqCst) {
                _ = tokio::join!(
                    self.host.await_starting_servers(START_PATIENCE),
                    tokio::time::timeout(START_PATIENCE, self.await_launcher()),
                );
            }
            self.refresh_offer().await;
        };
        context.ct.run_until_cancelled(refreshing).await;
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
        let caller = self.caller_of(&context.extensions);
        let answer = self.calls.answer(request, caller, &context).await;
        // The call may have taught us the shape of a result.
        self.may_have_changed.notify_one();
        answer
    }
}
