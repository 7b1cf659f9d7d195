//! One live connection to an MCP server.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rmcp::model::{
    CallToolRequest, CallToolRequestParams, ClientRequest, ListToolsRequest,
    PaginatedRequestParams, PingRequest, SubscriptionFilter,
};
use rmcp::service::RunningService;
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::Value;
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::handshake::{self, CLOSED, Destination};
use super::inbox::Inbox;
use super::listener::{Listener, NEEDS_PERSON};
use super::outgoing::{Attached, EncodedArguments};
use super::pages::{self, AllPages};
use super::signals::Signals;
use super::stdio::ServerProcess;
use super::{http, message, pending};
use crate::call::ProgressReporter;
use crate::lock;
use crate::sources::web;

/// How long an HTTP session is trusted after its last answer.
const SESSION_TRUST: Duration = Duration::from_secs(1);
/// The time limit of a ping or a subscription, which a server answers without any work.
const PROMPT_ANSWER: Duration = Duration::from_secs(3);
/// How long an HTTP server's list is used by default. The server can be replaced with no sign.
const REMOTE_LIST_LIFE: Duration = Duration::from_secs(60);
/// How long an HTTP server gets to acknowledge the end of its session.
const SESSION_END_LIMIT: Duration = Duration::from_millis(500);

pub(super) struct Connection {
    peer: Peer<RoleClient>,
    /// Reads and writes the messages until it is dropped. `None` once closed.
    service: Mutex<Option<RunningService<RoleClient, Listener>>>,
    /// `None` for a server on HTTP.
    process: Option<ServerProcess>,
    inbox: Arc<Inbox>,
    signals: Arc<Signals>,
    /// For the calls that the transport can take at once. The rest wait with their callers, so
    /// that one which is dropped is gone.
    turns: Arc<Semaphore>,
    /// The task that listens for changes to the list, in the current protocol.
    subscription: Mutex<Option<AbortOnDropHandle<()>>>,
    /// When the latest request was answered. `None` if it failed.
    last_answer: Mutex<Option<Instant>>,
}

impl Connection {
    pub(super) async fn open(to: Destination<'_>) -> Result<Self, String> {
        let established = handshake::establish(to).await?;
        let at_once = match established.process {
            Some(_) => 1,
            None => http::MAX_REQUESTS,
        };
        Ok(Self {
            peer: established.service.peer().clone(),
            service: Mutex::new(Some(established.service)),
            process: established.process,
            signals: Arc::clone(&established.inbox.signals),
            inbox: established.inbox,
            turns: Arc::new(Semaphore::new(at_once)),
            subscription: Mutex::default(),
            last_answer: Mutex::new(Some(Instant::now())),
        })
    }

    /// False once the connection is known to be lost.
    pub(super) fn is_alive(&self) -> bool {
        let has_exited = self.process.as_ref().is_some_and(ServerProcess::has_exited);
        !has_exited && !self.peer.is_transport_closed() && !self.signals.lost.is_cancelled()
    }

    /// Whether a request can be sent. A call is never sent twice, so an idle HTTP session is pinged
    /// to find out first whether the server has dropped it.
    pub(super) async fn is_ready(&self) -> bool {
        if self.is_alive() && self.has_idle_session() {
            self.ping().await;
        }
        self.is_alive()
    }

    fn has_idle_session(&self) -> bool {
        let is_trusted = lock(&self.last_answer).is_some_and(|at| at.elapsed() < SESSION_TRUST);
        self.has_session() && !is_trusted && self.signals.calls_in_flight() == 0
    }

    /// If the answer says that the session has gone, the connection is lost. Silence says nothing.
    async fn ping(&self) {
        let ping = ClientRequest::PingRequest(PingRequest::default());
        let pinging = Box::pin(pending::send(&self.peer, &self.inbox, ping));
        _ = timeout(PROMPT_ANSWER, pinging).await;
        // Callers that waited for this ping needn't send one each.
        *lock(&self.last_answer) = Some(Instant::now());
    }

    /// Whether it is on HTTP, and the server has given it a session.
    pub(super) fn has_session(&self) -> bool {
        self.signals.has_session()
    }

    /// Whether the server could keep anything for this connection alone.
    pub(super) fn may_hold_state(&self) -> bool {
        !self.is_http() || self.has_session()
    }

    /// What the server said of how to use its tools.
    pub(super) fn instructions(&self) -> Option<String> {
        self.peer.peer_info()?.instructions.clone()
    }

    fn is_http(&self) -> bool {
        self.process.is_none()
    }

    /// The versions before 2026-07-28 have sessions, and announce changes unasked.
    fn speaks_older_protocol(&self) -> bool {
        let info = self.peer.peer_info();
        info.is_none_or(|info| info.protocol_version.has_initialize())
    }

    /// Whether a change was announced, or may have been, since the list was last asked for.
    pub(super) fn has_announced_change(&self) -> bool {
        self.signals.is_list_stale()
    }

    /// Whether a subscription to changes has ended, so that they would go unnoticed.
    pub(super) fn has_lost_subscription(&self) -> bool {
        let subscription = lock(&self.subscription);
        subscription.as_ref().is_some_and(|task| task.is_finished())
    }

    /// The server's tools. They are read as plain JSON and past rmcp's cache, so that one bad tool
    /// spoils no other and no list is stale.
    pub(super) async fn list(&self) -> Result<AllPages, String> {
        let info = self.peer.peer_info();
        let capability = info.and_then(|info| info.capabilities.tools.clone());
        let announces_changes = capability
            .as_ref()
            .is_some_and(|tools| tools.list_changed == Some(true));
        let is_subscribed =
            announces_changes && !self.speaks_older_protocol() && self.subscribe().await;

        self.signals.set_list_stale(false);
        let gathered = tokio::select! {
            biased;
            listed = pages::gather(|cursor| self.list_page(cursor)) => listed,
            // A request that was sent before the loss may never be answered.
            () = self.signals.lost.cancelled(), if self.is_http() => Err(CLOSED.to_owned()),
        };
        let mut listed = match gathered {
            // It has only prompts or resources. It was asked since some with tools don't say so.
            Err(_) if capability.is_none() && self.is_alive() => AllPages::default(),
            gathered => gathered?,
        };
        if is_subscribed {
            listed.fresh_for = None;
        } else if self.is_http() {
            listed.fresh_for.get_or_insert(REMOTE_LIST_LIFE);
        }
        Ok(listed)
    }

    async fn list_page(&self, cursor: Option<String>) -> Result<Value, String> {
        let parameters = PaginatedRequestParams::default().with_cursor(cursor);
        let request = ListToolsRequest::with_param(parameters);
        self.request(ClientRequest::ListToolsRequest(request)).await
    }

    /// Subscribes to changes of the list, unless that is done already. Returns whether it holds.
    async fn subscribe(&self) -> bool {
        let was_subscribed = lock(&self.subscription).is_some();
        if was_subscribed && !self.has_lost_subscription() {
            return true;
        }
        let task = self.listen_for_changes().await;
        let is_subscribed = task.is_some();
        *lock(&self.subscription) = task;
        is_subscribed
    }

    async fn listen_for_changes(&self) -> Option<AbortOnDropHandle<()>> {
        let filter = SubscriptionFilter::builder().tools_list_changed().build();
        let Ok(Ok(mut subscription)) = timeout(PROMPT_ANSWER, self.peer.listen(filter)).await
        else {
            return None;
        };
        if subscription.acknowledged().tools_list_changed != Some(true) {
            return None;
        }
        let signals = Arc::clone(&self.signals);
        let task = tokio::spawn(async move {
            while let Ok(Some(_)) = subscription.next().await {
                signals.announce_change();
            }
        });
        Some(AbortOnDropHandle::new(task))
    }

    /// Calls a tool, and returns its result as JSON. Dropping the future cancels the request.
    pub(super) async fn call(
        &self,
        tool: &str,
        mut arguments: EncodedArguments,
        progress: Option<ProgressReporter>,
    ) -> Result<Value, String> {
        let turn = Arc::clone(&self.turns).acquire_owned().await.ok();
        let abandoned = CancellationToken::new();
        let _abandon_on_drop = abandoned.clone().drop_guard();
        let mut parameters = CallToolRequestParams::new(tool.to_owned());
        parameters.arguments = Some(std::mem::take(&mut arguments.for_headers));
        let mut request = CallToolRequest::new(parameters);
        let parcel = Attached::new(arguments, abandoned, turn);
        request.extensions.insert(parcel);
        if let Some(reporter) = progress {
            request.extensions.insert(reporter);
        }
        let request = ClientRequest::CallToolRequest(request);
        let _in_flight = self.signals.begin_call();
        let result = tokio::select! {
            biased;
            () = self.signals.asked_for_person.notified() => return Err(NEEDS_PERSON.to_owned()),
            result = self.request(request) => result?,
        };
        let has_result = result["content"].is_array() || !result["structuredContent"].is_null();
        let is_task = result["resultType"] == "task" || result["task"]["taskId"].is_string();
        if result["resultType"] == "input_required" {
            Err(NEEDS_PERSON.to_owned())
        } else if is_task && !has_result {
            Err(format!(
                "it began an MCP task, which isn't supported: {result}"
            ))
        } else {
            Ok(result)
        }
    }

    async fn request(&self, request: ClientRequest) -> Result<Value, String> {
        match pending::send(&self.peer, &self.inbox, request).await {
            Ok(result) => {
                *lock(&self.last_answer) = Some(Instant::now());
                Ok(result)
            }
            Err(error) => {
                *lock(&self.last_answer) = None;
                let is_in_doubt = self
                    .signals
                    .is_session_in_doubt
                    .swap(false, Ordering::SeqCst);
                if is_in_doubt && self.has_session() {
                    self.ping().await;
                }
                Err(self.handle_failure(error).await)
            }
        }
    }

    /// Puts a request's failure into words. If the transport failed, the connection is lost, unless
    /// it has a session, which outlives any one request.
    async fn handle_failure(&self, error: ServiceError) -> String {
        let cause = match error {
            ServiceError::McpError(error) => return message::words_of(&error),
            ServiceError::TransportSend(error) => web::with_causes(&*error.error),
            ServiceError::TransportClosed => CLOSED.to_owned(),
            error => return error.to_string(),
        };
        if !self.has_session() {
            self.signals.lost.cancel();
        }
        match &self.process {
            Some(process) => process.explain_failure(&cause).await,
            None => cause,
        }
    }

    /// Ends the process or the HTTP session, in order if the server is prompt.
    pub(super) async fn close(&self) {
        let Some(mut service) = lock(&self.service).take() else {
            return;
        };
        match &self.process {
            Some(process) => {
                // This closes its stdin.
                drop(service);
                process.stop().await;
            }
            None => _ = timeout(SESSION_END_LIMIT, service.close()).await,
        }
    }
}
