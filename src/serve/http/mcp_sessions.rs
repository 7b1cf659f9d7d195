//! The MCP sessions of the handshake protocols. Each is a caller, and rmcp keeps its streams.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::Stream;
use hyper::HeaderMap;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::common::http_header::HEADER_SESSION_ID;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::session::{
    ServerSseMessage, SessionId, SessionManager,
};

use super::rate::{Allowance, Rate};
use super::rejection::Rejection;
use crate::call::new_id;
use crate::serve::caller::Caller;
use crate::{Host, lock};

const MAX_MCP_SESSIONS: usize = 1024;
/// However low `session_idle` is, a client has time for its next request.
const LEAST_IDLE: Duration = Duration::from_secs(5);
/// How long an answer is kept for a client whose stream broke. It is told to come back in 3 s.
const TIME_TO_RESUME: Duration = Duration::from_secs(15);
/// The `session_id` of all callers that have no MCP session. Nothing tells them apart.
const STATELESS: &str = "stateless";

pub(super) struct McpSessions {
    host: Host,
    rate: Rate,
    streams: LocalSessionManager,
    accounts: Mutex<HashMap<SessionId, Arc<Account>>>,
    stateless: Arc<Account>,
}

pub(super) struct Account {
    pub(super) caller: Arc<Caller>,
    pub(super) allowance: Allowance,
}

impl Account {
    fn new(id: Arc<str>, rate: Rate) -> Arc<Self> {
        Arc::new(Self {
            caller: Caller::with_id(id),
            allowance: rate.allowance(),
        })
    }
}

impl McpSessions {
    pub(super) fn new(host: &Host, rate: Rate) -> Self {
        let mut streams = LocalSessionManager::default();
        streams.session_config.keep_alive = Some(host.settings().session_idle().max(LEAST_IDLE));
        streams.session_config.completed_cache_ttl = TIME_TO_RESUME;
        Self {
            host: host.clone(),
            rate,
            streams,
            accounts: Mutex::default(),
            stateless: Account::new(STATELESS.into(), rate),
        }
    }

    pub(super) fn account_of(&self, headers: &HeaderMap) -> Arc<Account> {
        let accounts = lock(&self.accounts);
        let id = headers.get(HEADER_SESSION_ID);
        let account = id.and_then(|id| accounts.get(id.to_str().ok()?));
        Arc::clone(account.unwrap_or(&self.stateless))
    }

    /// A newcomer is refused, since no caller may end another's session.
    pub(super) fn check_room(&self) -> Result<(), Rejection> {
        if lock(&self.accounts).len() < MAX_MCP_SESSIONS {
            return Ok(());
        }
        let cause = format!("the server has no room for more than {MAX_MCP_SESSIONS} MCP sessions");
        Err(Rejection::unavailable(&cause))
    }
}

impl SessionManager for McpSessions {
    type Error = <LocalSessionManager as SessionManager>::Error;
    type Transport = <LocalSessionManager as SessionManager>::Transport;

    async fn create_session(&self) -> Result<(SessionId, Self::Transport), Self::Error> {
        let (id, transport) = self.streams.create_session().await?;
        // Audit rows show a caller's id, so it isn't the one that opens its MCP session.
        let account = Account::new(new_id(), self.rate);
        lock(&self.accounts).insert(Arc::clone(&id), account);
        Ok((id, transport))
    }

    async fn close_session(&self, id: &SessionId) -> Result<(), Self::Error> {
        // First, so that no request is let into it as a stateless caller's.
        let closed = self.streams.close_session(id).await;
        let account = lock(&self.accounts).remove(id);
        if let Some(account) = account {
            let host = self.host.clone();
            account.caller.gone.cancel();
            // A task, since this future is dropped if the client hangs up.
            let forgetting = tokio::spawn(async move {
                if let Some(id) = &account.caller.id {
                    host.forget_caller(id).await;
                }
            });
            _ = forgetting.await;
        }
        closed
    }

    async fn initialize_session(
        &self,
        id: &SessionId,
        message: ClientJsonRpcMessage,
    ) -> Result<ServerJsonRpcMessage, Self::Error> {
        self.streams.initialize_session(id, message).await
    }

    async fn has_session(&self, id: &SessionId) -> Result<bool, Self::Error> {
        self.streams.has_session(id).await
    }

    async fn create_stream(
        &self,
        id: &SessionId,
        message: ClientJsonRpcMessage,
    ) -> Result<impl Stream<Item = ServerSseMessage> + Send + Sync + 'static, Self::Error> {
        self.streams.create_stream(id, message).await
    }

    async fn accept_message(
        &self,
        id: &SessionId,
        message: ClientJsonRpcMessage,
    ) -> Result<(), Self::Error> {
        self.streams.accept_message(id, message).await
    }

    async fn create_standalone_stream(
        &self,
        id: &SessionId,
    ) -> Result<impl Stream<Item = ServerSseMessage> + Send + Sync + 'static, Self::Error> {
        self.streams.create_standalone_stream(id).await
    }

    async fn resume(
        &self,
        id: &SessionId,
        last_event_id: String,
    ) -> Result<impl Stream<Item = ServerSseMessage> + Send + Sync + 'static, Self::Error> {
        self.streams.resume(id, last_event_id).await
    }
}
