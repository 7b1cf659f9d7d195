//! One live connection to an MCP server.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ClientConfig, ClientRequest, ElicitRequestParams, ElicitResult,
    Implementation, ListToolsRequest, PaginatedRequestParams, ProtocolVersion, SubscriptionFilter,
};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, NotificationContext, RequestContext, RunningService};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{IntoTransport, StreamableHttpClientTransport};
use rmcp::{ClientHandler, ErrorData, RoleClient, ServiceError};
use rustls_platform_verifier::BuilderVerifierExt;
use serde_json::Value;
use tokio::sync::Notify;
use tokio_util::task::AbortOnDropHandle;

use super::config::{Launch, ServerConfig};
use super::stdio::ServerProcess;

pub(super) const MESSAGE_LIMIT: usize = 64 << 20;
const MAX_PAGES: usize = 10_000;
const NEEDS_PERSON: &str = "it asked for a person's input, which a call from here can't give";

pub(super) struct Connection {
    service: RunningService<RoleClient, Listener>,
    process: Option<ServerProcess>,
    signals: Arc<Signals>,
    _subscription: Option<AbortOnDropHandle<()>>,
    announces_changes: bool,
}

#[derive(Default)]
struct Signals {
    tools_changed: AtomicBool,
    broken: AtomicBool,
    in_flight: AtomicUsize,
    asked_for_person: Notify,
}

struct Listener(Arc<Signals>);

impl ClientHandler for Listener {
    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::default();
        info.client_info = Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
        info
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.tools_changed.store(true, Ordering::SeqCst);
    }

    async fn create_elicitation(
        &self,
        _: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        // The older protocol doesn't say which call is asking. Among several, the error fails the right one.
        if self.0.in_flight.load(Ordering::SeqCst) == 1 {
            self.0.asked_for_person.notify_waiters();
        }
        Err(ErrorData::invalid_request(NEEDS_PERSON, None))
    }
}

/// Every page of a tool list, and how long the server says that it stays true.
pub(super) struct Listed {
    pub(super) tools: Vec<Value>,
    pub(super) fresh_for: Option<Duration>,
}

impl Connection {
    pub(super) async fn open(config: &ServerConfig, launch: &Launch) -> Result<Self, String> {
        let auto = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
        };
        // Some older servers crash at, or refuse, the probe for the current protocol.
        let attempts = async {
            match Self::open_in(launch, auto).await {
                Err(first) => Self::open_in(launch, ClientLifecycleMode::Initialize).await.map_err(|_| first),
                opened => opened,
            }
        };
        let patience = config.startup_timeout;
        let timed_out = |_| format!("it didn't answer within {patience:?} (`startup_timeout_sec` allows longer)");
        tokio::time::timeout(patience, attempts).await.map_err(timed_out)?
    }

    async fn open_in(launch: &Launch, mode: ClientLifecycleMode) -> Result<Self, String> {
        let signals = Arc::<Signals>::default();
        let listener = Listener(Arc::clone(&signals));
        let (service, process) = match launch {
            Launch::Http { url, headers } => (handshake(listener, http(url, headers)?, mode).await?, None),
            Launch::Stdio { command, args, env, cwd } => {
                let (process, transport) = ServerProcess::start(command, args, env, cwd.as_deref())?;
                let service = tokio::select! {
                    service = handshake(listener, transport, mode) => service,
                    () = process.ended() => Err(String::new()),
                };
                match service {
                    Ok(service) => (service, Some(process)),
                    Err(cause) => return Err(process.post_mortem(&cause).await),
                }
            }
        };
        let info = service.peer_info();
        let announces_changes =
            info.as_ref().and_then(|info| info.capabilities.tools.as_ref()?.list_changed) == Some(true);
        let must_subscribe = announces_changes && info.is_some_and(|info| !info.protocol_version.has_initialize());
        let mut connection = Self { service, process, signals, _subscription: None, announces_changes };
        if must_subscribe {
            connection._subscription = connection.subscribe().await;
            connection.announces_changes = connection._subscription.is_some();
        }
        Ok(connection)
    }

    async fn subscribe(&self) -> Option<AbortOnDropHandle<()>> {
        let listening = self.service.listen(SubscriptionFilter::builder().tools_list_changed().build());
        let mut subscription = tokio::time::timeout(Duration::from_secs(5), listening).await.ok()?.ok()?;
        let signals = Arc::clone(&self.signals);
        Some(AbortOnDropHandle::new(tokio::spawn(async move {
            while let Ok(Some(_)) = subscription.next().await {
                signals.tools_changed.store(true, Ordering::SeqCst);
            }
        })))
    }

    pub(super) fn is_alive(&self) -> bool {
        let has_ended = self.process.as_ref().is_some_and(ServerProcess::has_ended);
        !(has_ended || self.service.is_transport_closed() || self.signals.broken.load(Ordering::SeqCst))
    }

    /// Whether the list may have changed since this was last asked.
    pub(super) fn take_change(&self) -> bool {
        let has_gone_deaf = self._subscription.as_ref().is_some_and(AbortOnDropHandle::is_finished);
        self.signals.tools_changed.swap(false, Ordering::SeqCst) || has_gone_deaf
    }

    /// Read as plain JSON and past rmcp's cache, so that one bad tool spoils no other and no list is stale.
    pub(super) async fn list(&self) -> Result<Listed, String> {
        let mut listed = Listed { tools: Vec::new(), fresh_for: None };
        let (mut cursor, mut seen) = (None, HashSet::new());
        while seen.len() < MAX_PAGES {
            let request = ListToolsRequest::with_param(PaginatedRequestParams::default().with_cursor(cursor));
            let page = match self.guarded(self.service.send_request(ClientRequest::ListToolsRequest(request))).await {
                Err(_) if self.service.peer_info().is_some_and(|info| info.capabilities.tools.is_none()) => {
                    return Ok(listed);
                }
                page => page?,
            };
            let mut page = serde_json::to_value(page).unwrap_or_default();
            let Some(Value::Array(tools)) = page.get_mut("tools").map(Value::take) else {
                return Err("its answer to tools/list has no `tools`".to_owned());
            };
            listed.tools.extend(tools);
            let stated = page["ttlMs"].as_u64().filter(|_| !self.announces_changes).map(Duration::from_millis);
            listed.fresh_for = listed.fresh_for.into_iter().chain(stated).min();
            cursor = page["nextCursor"].as_str().map(str::to_owned);
            match &cursor {
                None => return Ok(listed),
                Some(next) if seen.insert(next.clone()) => {}
                // An older server may mean "no more" by an empty cursor, and has then repeated its first page.
                Some(next) if next.is_empty() => return Ok(listed),
                Some(_) => break,
            }
        }
        Err("its tool list never ends: the cursor doesn't advance".to_owned())
    }

    /// The result as JSON. Dropping the future cancels the request.
    pub(super) async fn call(&self, tool: &str, arguments: Value) -> Result<Value, String> {
        let mut request = CallToolRequestParams::new(tool.to_owned());
        if let Value::Object(arguments) = arguments {
            request.arguments = Some(arguments);
        }
        let _counted = InFlight::new(&self.signals.in_flight);
        let response = tokio::select! {
            biased;
            () = self.signals.asked_for_person.notified() => return Err(NEEDS_PERSON.to_owned()),
            response = self.guarded(self.service.call_tool_once(request)) => response?,
        };
        match response {
            CallToolResponse::Complete(result) => serde_json::to_value(result).map_err(|error| error.to_string()),
            CallToolResponse::InputRequired(_) => Err(NEEDS_PERSON.to_owned()),
            _ => Err("it answered with a task, which wasn't asked for".to_owned()),
        }
    }

    /// Fails at once if the process ends, even while a child of its own holds the pipes.
    async fn guarded<T>(&self, request: impl Future<Output = Result<T, ServiceError>>) -> Result<T, String> {
        let ended = async {
            match &self.process {
                Some(process) => process.ended().await,
                None => std::future::pending().await,
            }
        };
        let error = tokio::select! {
            biased;
            result = request => match result {
                Ok(answer) => return Ok(answer),
                Err(error) => error,
            },
            () = ended => ServiceError::TransportClosed,
        };
        Err(match (error, &self.process) {
            (ServiceError::McpError(ErrorData { message, data: Some(data), .. }), _) => format!("{message} {data}"),
            (ServiceError::McpError(error), _) => error.message.into_owned(),
            (ServiceError::ResponseTooLarge { .. }, _) => {
                "its answer is over the 64 MiB limit of an MCP message".to_owned()
            }
            (error @ (ServiceError::TransportClosed | ServiceError::TransportSend(_)), process) => {
                self.signals.broken.store(true, Ordering::SeqCst);
                match process {
                    Some(process) => process.post_mortem("it closed the connection").await,
                    None => with_causes(&error),
                }
            }
            (error, _) => error.to_string(),
        })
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

async fn handshake<E: std::error::Error + Send + Sync + 'static, A>(
    listener: Listener,
    transport: impl IntoTransport<RoleClient, E, A>,
    mode: ClientLifecycleMode,
) -> Result<RunningService<RoleClient, Listener>, String> {
    use rmcp::service::ClientInitializeError::{LegacyFallbackFailed, TransportError};
    listener.serve_with_lifecycle(transport, mode).await.map_err(|error| match error {
        error if error.is_authorization_required() => "it needs authorization: give a token in `headers`".to_owned(),
        LegacyFallbackFailed { fallback, .. } => with_causes(&*fallback),
        TransportError { error, .. } => with_causes(&*error.error),
        error => with_causes(&error),
    })
}

fn http(
    url: &str,
    headers: &BTreeMap<String, String>,
) -> Result<StreamableHttpClientTransport<reqwest::Client>, String> {
    // A redirect would carry the headers to another host.
    let client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    let client = client.tls_backend_preconfigured(tls().map_err(|error| format!("can't set up TLS: {error}"))?).build();
    let mut config = StreamableHttpClientTransportConfig::with_uri(url)
        .max_concurrent_requests(256)
        .max_sse_event_size(MESSAGE_LIMIT)
        .max_json_response_size(MESSAGE_LIMIT)
        // Recovering a session would send the call again.
        .reinit_on_expired_session(false);
    for (name, value) in headers {
        let header = name
            .parse()
            .ok()
            .zip(value.trim().parse().ok())
            .ok_or_else(|| format!("its header `{name}` is not valid"))?;
        config.custom_headers.extend([header]);
    }
    Ok(StreamableHttpClientTransport::with_client(client.map_err(|error| with_causes(&error))?, config))
}

/// The embedding program's choice of cryptography, if it has made one.
fn tls() -> Result<rustls::ClientConfig, rustls::Error> {
    #[allow(deprecated, reason = "it lacks post-quantum key exchange, but the alternative is a large C build")]
    let fallback = || Arc::new(rustls::crypto::ring::default_provider());
    let provider = rustls::crypto::CryptoProvider::get_default().cloned().unwrap_or_else(fallback);
    let builder = rustls::ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    Ok(builder.with_platform_verifier()?.with_no_client_auth())
}

fn with_causes(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(error.source(), |error| error.source()).map(ToString::to_string);
    causes.fold(error.to_string(), |text, cause| if text.contains(&cause) { text } else { format!("{text}: {cause}") })
}
