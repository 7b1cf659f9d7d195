//! Checks a request, and then hands it to rmcp. No body is read before the token has been seen.

use std::sync::Arc;

use http_body_util::{Empty, Full};
use hyper::body::{Bytes, Incoming};
use hyper::header::AUTHORIZATION;
use hyper::http::request::Parts;
use hyper::{Method, Request, StatusCode};
use rmcp::model::{ClientJsonRpcMessage, ClientRequest};
use rmcp::transport::common::http_header::HEADER_LAST_EVENT_ID;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};

use super::Shutdown;
use super::body::{BodyReader, Received};
use super::connections::Connection;
use super::mcp_sessions::McpSessions;
use super::origins::{self, Origins};
use super::rate::Rate;
use super::rejection::{Rejection, Response, plain};
use super::token::Token;
use crate::serve::parse::MAX_MESSAGE_BYTES;
use crate::serve::server::McpServer;
use crate::{Error, Host, Settings};

/// An MCP session keeps what its client says of itself.
const MAX_GREETING_BYTES: usize = 64 << 10;

/// Who may call, and how often.
pub(super) struct Access {
    token: Token,
    origins: Origins,
    rate: Rate,
}

impl Access {
    pub(super) fn new(settings: &Settings) -> Result<Self, Error> {
        Ok(Self {
            token: Token::from_environment()?,
            origins: Origins::new(&settings.allow_origin)?,
            rate: Rate::new(settings)?,
        })
    }
}

pub(super) struct Routes {
    access: Access,
    server: Arc<McpServer>,
    mcp_sessions: Arc<McpSessions>,
    mcp: StreamableHttpService<Arc<McpServer>, McpSessions>,
    bodies: BodyReader,
    shutdown: Shutdown,
}

impl Routes {
    pub(super) fn new(
        host: &Host,
        server: Arc<McpServer>,
        access: Access,
        shutdown: Shutdown,
    ) -> Self {
        let mcp_sessions = Arc::new(McpSessions::new(host, access.rate));
        let config = StreamableHttpServerConfig::default()
            .disable_allowed_hosts()
            .with_max_request_body_bytes(MAX_MESSAGE_BYTES)
            .with_cancellation_token(shutdown.over.clone());
        let shared = Arc::clone(&server);
        let handler = move || Ok(Arc::clone(&shared));
        Self {
            mcp: StreamableHttpService::new(handler, Arc::clone(&mcp_sessions), config),
            access,
            server,
            mcp_sessions,
            bodies: BodyReader::new(),
            shutdown,
        }
    }

    pub(super) async fn answer(&self, request: Request<Incoming>, from: &Connection) -> Response {
        let origin = match self.access.origins.check(request.headers()) {
            Ok(origin) => origin,
            Err(rejection) => return rejection.into_response(),
        };
        let answered = match (request.uri().path(), request.method()) {
            ("/health", &Method::GET | &Method::HEAD) => Ok(self.health()),
            ("/mcp", &Method::OPTIONS) if origin.is_some() => {
                Ok(origins::preflight(request.headers()))
            }
            ("/mcp", _) => self.answer_mcp(request, from).await,
            _ => Err(Rejection::new(StatusCode::NOT_FOUND, "MCP is at /mcp")),
        };
        let mut response = answered.unwrap_or_else(Rejection::into_response);
        if let Some(origin) = origin {
            origins::share_with(origin, &mut response);
        }
        response
    }

    fn health(&self) -> Response {
        if self.shutdown.draining.is_cancelled() {
            return plain(StatusCode::SERVICE_UNAVAILABLE, "stopping\n");
        }
        plain(StatusCode::OK, "ok\n")
    }

    async fn answer_mcp(
        &self,
        request: Request<Incoming>,
        from: &Connection,
    ) -> Result<Response, Rejection> {
        let (mut head, body) = request.into_parts();
        if !self.access.token.is_in(&head.headers) {
            let cause = if head.headers.contains_key(AUTHORIZATION) {
                "`Authorization` is not `Bearer` followed by this server's token"
            } else {
                "this server needs its token, as `Authorization: Bearer TOKEN`"
            };
            return Err(Rejection::new(StatusCode::UNAUTHORIZED, cause));
        }
        from.take_seat()?;
        let account = self.mcp_sessions.account_of(&head.headers);
        // A caller may always leave.
        if head.method != Method::DELETE {
            account.allowance.spend()?;
        }
        head.extensions.insert(Arc::clone(&account.caller));
        if head.method == Method::POST {
            return self.post(head, self.bodies.read(body).await?).await;
        }

        let mut mcp = self.mcp.clone();
        // A stream that is resumed may have an answer to deliver. A new one only waits for news.
        if !head.headers.contains_key(HEADER_LAST_EVENT_ID) {
            mcp.config.cancellation_token = self.shutdown.closing.clone();
        }
        let request = Request::from_parts(head, Empty::<Bytes>::new());
        let mut response = mcp.handle(request).await;
        // rmcp's answer to a `DELETE`, which the Python SDK reports as a failure.
        if response.status() == StatusCode::ACCEPTED {
            *response.status_mut() = StatusCode::NO_CONTENT;
        }
        Ok(response)
    }

    async fn post(&self, mut head: Parts, received: Received) -> Result<Response, Rejection> {
        let Received {
            message,
            bytes,
            room,
        } = received;
        // rmcp keeps the head, and so these, until the message's handler has returned.
        head.extensions.insert(Arc::new(room));
        if let ClientJsonRpcMessage::Request(message) = &message {
            self.check_room_for(&message.request, bytes.len())?;
            if let ClientRequest::CallToolRequest(_) = message.request {
                head.extensions.insert(self.server.calls.expect_one());
            }
        }
        // rmcp takes only bytes, and parses them again.
        drop(message);
        let request = Request::from_parts(head, Full::new(bytes));
        Ok(self.mcp.handle(request).await)
    }

    fn check_room_for(&self, request: &ClientRequest, bytes: usize) -> Result<(), Rejection> {
        match request {
            // It brings a person's answer to a run that is under way.
            ClientRequest::CallToolRequest(call) if call.params.request_state.is_some() => Ok(()),
            // Clients list the tools to check a result, and fail the call if they can't.
            ClientRequest::ListToolsRequest(_) => Ok(()),
            _ if self.shutdown.draining.is_cancelled() => {
                Err(Rejection::unavailable("the server is shutting down"))
            }
            ClientRequest::InitializeRequest(_) if bytes > MAX_GREETING_BYTES => {
                let limit = MAX_GREETING_BYTES >> 10;
                let cause = format!("`initialize` is over its limit of {limit} KiB");
                Err(Rejection::new(StatusCode::PAYLOAD_TOO_LARGE, &cause))
            }
            ClientRequest::InitializeRequest(_) => self.mcp_sessions.check_room(),
            _ => Ok(()),
        }
    }
}
