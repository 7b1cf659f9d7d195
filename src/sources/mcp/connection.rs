//! One live connection to an MCP server.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rmcp::model::{
    CallToolRequest, CallToolRequestParams, ClientRequest, ErrorCode, ListToolsRequest,
    PaginatedRequestParams, PingRequest, ProtocolVersion, ServerResult, SubscriptionFilter,
};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, ClientServiceExt, PeerRequestOptions,
    RequestHandle, RunningService,
};
use rmcp::{ErrorData, RoleClient, ServiceError};
use serde_json::Value;
use tokio::sync::Notify;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::config::Launch;
use super::http;
use super::lines::Lines;
use super::listener::{Listener, NEEDS_PERSON, Signals};
use super::pages::{self, Listed};
use super::stdio::ServerProcess;
use crate::lock;

/// How long an HTTP session is trusted after its last answer.
const SESSION_TRUST: Duration = Duration::from_secs(1);
/// For a ping or a subscription, which a server answers without any work.
const PROMPT_ANSWER: Duration = Duration::from_secs(3);
/// A remote server can be replaced with no sign on our side.
const REMOTE_LIST_LIFE: Duration = Duration::from_secs(60);

pub(super) struct Connection {
    service: RunningService<RoleClient, Listener>,
    process: Option<ServerProcess>,
    signals: Arc<Signals>,
    subscription: Mutex<Option<AbortOnDropHandle<()>>>,
    /// `None` after a failure.
    last_answer: Mutex<Option<Instant>>,
}

impl Connection {
    pub(super) async fn open(
        launch: &Launch,
        patience: Duration,
        news: &Arc<Notify>,
    ) -> Result<Self, String> {
        let auto = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
        };
        let deadline = tokio::time::Instant::now() + patience;
        let attempt = |mode| Self::open_in(launch, mode, (deadline, patience), news);
        match attempt(auto).await {
            // Some older servers crash at, or refuse, the probe for the current protocol.
            Err(first) if tokio::time::Instant::now() < deadline => {
                attempt(ClientLifecycleMode::Initialize)
                    .await
                    .map_err(|_| first)
            }
            opened => opened,
        }
    }

    async fn open_in(
        launch: &Launch,
        mode: ClientLifecycleMode,
        (deadline, patience): (tokio::time::Instant, Duration),
        news: &Arc<Notify>,
    ) -> Result<Self, String> {
        let signals = Arc::new(Signals {
            news: Arc::clone(news),
            ..Signals::default()
        });
        let listener = Listener(Arc::clone(&signals));
        let too_slow = async {
            tokio::time::sleep_until(deadline).await;
            format!("it didn't answer within {patience:?} (`startup_timeout_sec` allows longer)")
        };
        let (service, process) = match launch {
            Launch::Http { url, headers } => {
                let transport = http::transport(url, headers, Arc::clone(&signals))?;
                tokio::select! {
                    service = listener.serve_with_lifecycle(transport, mode) => (service.map_err(refusal)?, None),
                    cause = too_slow => return Err(cause),
                }
            }
            Launch::Stdio {
                command,
                args,
                env,
                cwd,
            } => {
                let (process, stdout, stdin) =
                    ServerProcess::start(command, args, env, cwd.as_deref())?;
                let transport = Lines::new(stdout, stdin, Arc::clone(&signals));
                let service = tokio::select! {
                    service = listener.serve_with_lifecycle(transport, mode) => service,
                    () = process.ended() => Err(ClientInitializeError::ConnectionClosed(String::new())),
                    cause = too_slow => return Err(process.with_last_words(cause)),
                };
                match service {
                    Ok(service) => (service, Some(process)),
                    Err(error) => return Err(process.post_mortem(&refusal(error)).await),
                }
            }
        };
        Ok(Self {
            service,
            process,
            signals,
            subscription: Mutex::default(),
            last_answer: Some(Instant::now()).into(),
        })
    }

    pub(super) fn is_alive(&self) -> bool {
        let has_ended = self.process.as_ref().is_some_and(ServerProcess::has_ended);
        !(has_ended
            || self.service.is_transport_closed()
            || self.signals.broken.load(Ordering::SeqCst))
    }

    /// Whether a request can be sent. A call is never sent twice, so a ping finds out first if a session has gone.
    pub(super) async fn is_ready(&self) -> bool {
        let is_trusted = || lock(&self.last_answer).is_some_and(|at| at.elapsed() < SESSION_TRUST);
        let is_busy = || self.signals.in_flight.load(Ordering::SeqCst) > 0;
        if !self.is_alive()
            || self.process.is_some()
            || !self.has_handshake()
            || is_trusted()
            || is_busy()
        {
            return self.is_alive();
        }
        let ping = Box::pin(
            self.service
                .send_request(ClientRequest::PingRequest(PingRequest::default())),
        );
        let answer = timeout(PROMPT_ANSWER, ping).await;
        let has_answered = matches!(
            answer,
            Ok(Ok(_)
                | Err(ServiceError::McpError(ErrorData {
                    code: ErrorCode::METHOD_NOT_FOUND,
                    ..
                })))
        );
        *lock(&self.last_answer) = has_answered.then(Instant::now);
        self.signals
            .broken
            .fetch_or(!has_answered, Ordering::SeqCst);
        has_answered
    }

    fn has_handshake(&self) -> bool {
        self.service
            .peer_info()
            .is_none_or(|info| info.protocol_version.has_initialize())
    }

    /// Whether the list may have changed since it was last read.
    pub(super) fn may_have_changed(&self) -> bool {
        let has_gone_deaf = lock(&self.subscription)
            .as_ref()
            .is_some_and(AbortOnDropHandle::is_finished);
        has_gone_deaf || self.signals.tools_changed.load(Ordering::SeqCst)
    }

    /// Read as plain JSON and past rmcp's cache, so that one bad tool spoils no other and no list is stale.
    pub(super) async fn list(&self) -> Result<Listed, String> {
        let capability = self
            .service
            .peer_info()
            .and_then(|info| info.capabilities.tools.clone());
        let announces = capability
            .as_ref()
            .is_some_and(|tools| tools.list_changed == Some(true));
        let is_subscribed = announces && !self.has_handshake() && self.subscribe().await;
        self.signals.tools_changed.store(false, Ordering::SeqCst);
        let page = |cursor| {
            let request =
                ListToolsRequest::with_param(PaginatedRequestParams::default().with_cursor(cursor));
            self.request(ClientRequest::ListToolsRequest(request))
        };
        // rmcp can leave a request waiting when its HTTP stream is cut, and every run waits for the list.
        let lost = async {
            while !self.signals.broken.load(Ordering::SeqCst) || self.process.is_some() {
                tokio::time::sleep(Duration::from_millis(250)).await;
            }
            Err("it closed the connection".to_owned())
        };
        let gathered =
            tokio::select! { biased; listed = pages::gather(page) => listed, lost = lost => lost };
        let mut listed = match gathered {
            // It has only prompts or resources. Some that do have tools don't say so, hence the attempt.
            Err(_) if capability.is_none() && self.is_alive() => Listed::default(),
            listed => listed?,
        };
        let unstated = self.process.is_none().then_some(REMOTE_LIST_LIFE);
        listed.fresh_for = listed.fresh_for.or(unstated).filter(|_| !is_subscribed);
        Ok(listed)
    }

    /// Whether changes will be heard of, in the protocol that announces them only on request.
    async fn subscribe(&self) -> bool {
        if lock(&self.subscription)
            .as_ref()
            .is_some_and(|listening| !listening.is_finished())
        {
            return true;
        }
        let asking = self
            .service
            .listen(SubscriptionFilter::builder().tools_list_changed().build());
        let granted = timeout(PROMPT_ANSWER, asking)
            .await
            .ok()
            .and_then(Result::ok);
        let granted = granted
            .filter(|subscription| subscription.acknowledged().tools_list_changed == Some(true));
        let signals = Arc::clone(&self.signals);
        let mut slot = lock(&self.subscription);
        *slot = granted.map(|mut subscription| {
            AbortOnDropHandle::new(tokio::spawn(async move {
                while let Ok(Some(_)) = subscription.next().await {
                    signals.announce_change();
                }
            }))
        });
        slot.is_some()
    }

    /// The result as JSON. Dropping the future cancels the request.
    pub(super) async fn call(&self, tool: &str, arguments: Value) -> Result<Value, String> {
        let mut request = CallToolRequestParams::new(tool.to_owned());
        if let Value::Object(arguments) = arguments {
            request.arguments = Some(arguments);
        }
        let _counted = InFlight::new(&self.signals.in_flight);
        let result = tokio::select! {
            biased;
            () = self.signals.asked_for_person.notified() => return Err(NEEDS_PERSON.to_owned()),
            result = self.request(ClientRequest::CallToolRequest(CallToolRequest::new(request))) => result?,
        };
        match result["resultType"].as_str() {
            Some("input_required") => Err(NEEDS_PERSON.to_owned()),
            None | Some("complete")
                if result.is_object() && !result["task"]["taskId"].is_string() =>
            {
                Ok(result)
            }
            _ => Err("its answer is not a tool's result".to_owned()),
        }
    }

    /// Fails at once if the process ends, even while a child of its own holds the pipes.
    async fn request(&self, request: ClientRequest) -> Result<Value, String> {
        let exchange = async {
            let sent = self
                .service
                .send_cancellable_request(request, PeerRequestOptions::no_options())
                .await?;
            Pending(Some(sent)).answer().await
        };
        let ended = async {
            match &self.process {
                Some(process) => process.ended().await,
                None => std::future::pending().await,
            }
        };
        let answer = tokio::select! {
            biased;
            answer = exchange => answer,
            () = ended => Err(ServiceError::TransportClosed),
        };
        *lock(&self.last_answer) = answer.is_ok().then(Instant::now);
        match answer {
            Ok(ServerResult::CustomResult(result)) => Ok(result.0),
            Ok(result) => serde_json::to_value(result).map_err(|error| error.to_string()),
            Err(error) => Err(self.explain(error).await),
        }
    }

    async fn explain(&self, error: ServiceError) -> String {
        let cause = match error {
            ServiceError::McpError(ErrorData {
                message,
                data: Some(data),
                ..
            }) => return format!("{message} {data}"),
            ServiceError::McpError(error) => return error.message.into_owned(),
            ServiceError::TransportSend(error) => http::describe(error.error),
            ServiceError::TransportClosed => "it closed the connection".to_owned(),
            error => return error.to_string(),
        };
        self.signals.broken.store(true, Ordering::SeqCst);
        match &self.process {
            Some(process) => process.post_mortem(&cause).await,
            None => cause,
        }
    }

    pub(super) async fn close(&self) {
        self.service.cancellation_token().cancel();
        match &self.process {
            Some(process) => process.stop().await,
            // The session's end is sent in the background.
            None => tokio::time::sleep(Duration::from_millis(20)).await,
        }
    }
}

fn refusal(error: ClientInitializeError) -> String {
    match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => refusal(*fallback),
        ClientInitializeError::ConnectionClosed(_) => "it closed the connection".to_owned(),
        ClientInitializeError::TransportError { error, .. } => http::describe(error.error),
        error => error.to_string(),
    }
}

/// A request that is cancelled at the server if nobody waits for its answer any more.
struct Pending(Option<RequestHandle<RoleClient>>);

impl Pending {
    async fn answer(mut self) -> Result<ServerResult, ServiceError> {
        let answer = match &mut self.0 {
            Some(request) => (&mut request.rx).await.ok(),
            None => None,
        };
        self.0 = None;
        answer.unwrap_or(Err(ServiceError::TransportClosed))
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        if let (Some(request), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current())
        {
            runtime.spawn(request.cancel(None));
        }
    }
}

struct InFlight<'a>(&'a AtomicUsize);

impl<'a> InFlight<'a> {
    fn new(count: &'a AtomicUsize) -> Self {
        count.fetch_add(1, Ordering::SeqCst);
        Self(count)
    }
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::SeqCst);
    }
}
