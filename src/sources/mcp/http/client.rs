//! The requests that rmcp's HTTP transport makes. Its own client would read the answers with
//! rmcp's types, and lose the words of most failures.

use std::collections::HashMap;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderName, HeaderValue};
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode, Url};
use rmcp::ErrorData;
use rmcp::model::ClientJsonRpcMessage;
use rmcp::transport::common::http_header::{HEADER_LAST_EVENT_ID, HEADER_SESSION_ID};
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse as Posted,
};

use super::super::inbox::{Asked, Inbox};
use super::super::message::{self, MESSAGE_LIMIT, TOO_LONG};
use super::super::{handshake, outgoing, reading};
use super::refusal::Refusal;
use super::stream::{self, SseStream};
use crate::lock;
use crate::sources::web::{self, with_causes};

type Headers = HashMap<HeaderName, HeaderValue>;
type HttpError = StreamableHttpError<io::Error>;

#[derive(Clone)]
pub(in super::super) struct HttpClient {
    client: Client,
    inbox: Arc<Inbox>,
    probe_limit: Duration,
    /// Whether the server has refused the stream on which it could answer later.
    lacks_stream: Arc<AtomicBool>,
    /// Where the latest request that succeeded went, after any redirects.
    last_url: Arc<Mutex<Option<Url>>>,
}

impl HttpClient {
    pub(super) fn new(client: Client, inbox: Arc<Inbox>, probe_limit: Duration) -> Self {
        Self {
            client,
            inbox,
            probe_limit,
            lacks_stream: Arc::default(),
            last_url: Arc::default(),
        }
    }

    fn request(
        &self,
        method: Method,
        uri: &str,
        session: Option<&str>,
        headers: Headers,
    ) -> RequestBuilder {
        let request = self.client.request(method, uri);
        let request = request.headers(headers.into_iter().collect());
        let request = request.header(ACCEPT, "application/json, text/event-stream");
        match session {
            Some(session) => request.header(HEADER_SESSION_ID, session),
            None => request,
        }
    }

    /// Sends the probe for the current protocol, and reads all of its answer within its limit.
    async fn probe(&self, post: RequestBuilder, id: i64) -> Result<Posted, ErrorData> {
        let probing = async {
            let Posted::Sse(mut events, _) = self.ask(post, id, Asked::Discover).await? else {
                return Err(message::failure(handshake::CLOSED));
            };
            let mut read = Vec::new();
            while let Ok(Some(event)) = events.try_next().await {
                let is_reply = event.data.is_some() && !self.inbox.is_awaited(id);
                read.push(Ok(event));
                if is_reply {
                    break;
                }
            }
            Ok(Posted::Sse(futures_util::stream::iter(read).boxed(), None))
        };
        match tokio::time::timeout(self.probe_limit, probing).await {
            Ok(answer) => answer,
            Err(_) => Err(handshake::probe_ignored(&self.inbox.signals)),
        }
    }

    async fn ask(&self, post: RequestBuilder, id: i64, asked: Asked) -> Result<Posted, ErrorData> {
        let signals = &self.inbox.signals;
        let response = post.send().await.map_err(|error| self.broken(error))?;
        let status = response.status();
        if !status.is_success() {
            let refusal = read_refusal(response).await;
            if signals.has_session() && refusal.ends_session(asked) {
                signals.lost.cancel();
            } else if refusal.may_end_session() {
                signals.is_session_in_doubt.store(true, Ordering::SeqCst);
            }
            return Err(refusal.into_error());
        }

        *lock(&self.last_url) = Some(response.url().clone());
        let session = response.headers().get(HEADER_SESSION_ID);
        let session = session.and_then(|id| id.to_str().ok()).map(str::to_owned);
        if asked == Asked::Initialize && session.is_some() {
            signals.note_session();
        }
        if is_event_stream(&response) {
            let events = stream::of_body(response, Arc::clone(&self.inbox), Some(id));
            return Ok(Posted::Sse(events, session));
        }
        let body = self.read_body(response).await?;
        let read = reading::read(body, self.inbox.resources.clone()).await;
        let told = self.inbox.deliver(read.messages.into_value(), Some(id));
        if !self.inbox.is_awaited(id) {
            return Ok(Posted::Sse(stream::of_messages(told), session));
        }
        let may_answer_later = asked != Asked::Initialize
            && signals.has_session()
            && !self.lacks_stream.load(Ordering::SeqCst);
        if status == StatusCode::ACCEPTED && may_answer_later {
            return Ok(Posted::Accepted);
        }
        Err(message::failure(
            match String::from_utf8_lossy(&read.start).trim() {
                "" => format!("its answer is empty (HTTP {status})"),
                shown => format!("its answer is not a reply to the request: {shown}"),
            },
        ))
    }

    async fn read_body(&self, mut response: Response) -> Result<Vec<u8>, ErrorData> {
        let mut body = Vec::new();
        let mut memory = self.inbox.resources.for_message().reservation();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.broken(error))? {
            if body.len() + chunk.len() > MESSAGE_LIMIT {
                return Err(message::failure(TOO_LONG));
            }
            body.extend(chunk);
            let counted = memory.resize(body.capacity()).await;
            counted.map_err(|no_room| message::failure(no_room.words_for_lost_result()))?;
        }
        Ok(body)
    }

    /// A failure of the connection, without the address, which may hold a key.
    fn broken(&self, error: reqwest::Error) -> ErrorData {
        let signals = &self.inbox.signals;
        // With no session nothing is lost by starting over, and the server may have been replaced.
        if !signals.has_session() {
            signals.lost.cancel();
        }
        message::failure(with_causes(&error.without_url()))
    }
}

impl StreamableHttpClient for HttpClient {
    type Error = io::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _token: Option<String>,
        headers: Headers,
    ) -> Result<Posted, HttpError> {
        let (body, parcel) = outgoing::encode(&message)?;
        let post_to = |uri: &str| {
            let post = self.request(Method::POST, uri, session.as_deref(), headers);
            post.header(CONTENT_TYPE, "application/json")
        };
        let post = match &parcel {
            Some(parcel) if body.len() > web::PIECE_BYTES => {
                let redirected = lock(&self.last_url).clone();
                let post = post_to(redirected.as_ref().map_or(&uri, Url::as_str));
                web::in_pieces(post, body.into(), parcel.abandoned.clone())
            }
            _ => post_to(&uri).body(body),
        };
        let Some((id, asked)) = self.inbox.note_sent(&message) else {
            // Nothing waits on this. If the server has a fault, the next request meets it.
            _ = post.send().await;
            return Ok(Posted::Accepted);
        };
        let answer = match (asked, &parcel) {
            (Asked::Discover, _) => self.probe(post, id).await,
            // Dropping a request that is still connecting keeps it from its server.
            (_, Some(parcel)) => tokio::select! {
                biased;
                () = parcel.abandoned.cancelled() => Err(message::failure("it was abandoned")),
                answer = self.ask(post, id, asked) => answer,
            },
            (_, None) => self.ask(post, id, asked).await,
        };
        Ok(answer.unwrap_or_else(|error| {
            Posted::Sse(stream::of_messages(self.inbox.fail(id, error)), None)
        }))
    }

    /// Its failure never ends the session, since many servers simply have no route for it.
    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event_id: Option<String>,
        _token: Option<String>,
        headers: Headers,
    ) -> Result<SseStream, HttpError> {
        let mut get = self.request(Method::GET, &uri, session.as_deref(), headers);
        let is_resuming = last_event_id.is_some();
        if let Some(id) = last_event_id {
            get = get.header(HEADER_LAST_EVENT_ID, id);
        }
        let response = get.send().await.map_err(passing_failure)?;
        let status = response.status();
        if status.is_success() && is_event_stream(&response) {
            return Ok(stream::of_body(response, Arc::clone(&self.inbox), None));
        }
        if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS {
            return Err(HttpError::Client(io::Error::other(status.to_string())));
        }
        let flag = if is_resuming {
            &self.inbox.signals.is_session_in_doubt
        } else {
            &*self.lacks_stream
        };
        flag.store(true, Ordering::SeqCst);
        Err(HttpError::ServerDoesNotSupportSse)
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        _token: Option<String>,
        headers: Headers,
    ) -> Result<(), HttpError> {
        let delete = self.request(Method::DELETE, &uri, Some(&session), headers);
        delete.send().await.map(drop).map_err(passing_failure)
    }
}

fn passing_failure(error: reqwest::Error) -> HttpError {
    HttpError::Client(io::Error::other(error.without_url()))
}

fn is_event_stream(response: &Response) -> bool {
    let kind = response.headers().get(CONTENT_TYPE);
    let kind = kind.map(|kind| kind.as_bytes().to_ascii_lowercase());
    kind.is_some_and(|kind| kind.starts_with(b"text/event-stream"))
}

/// The status is the answer, so a body that is slow or endless is read only in part.
async fn read_refusal(mut response: Response) -> Refusal {
    const MAX_BYTES: usize = 1 << 20;
    const MAX_WAIT: Duration = Duration::from_secs(1);
    let mut body = Vec::new();
    let reading = async {
        while body.len() < MAX_BYTES
            && let Ok(Some(chunk)) = response.chunk().await
        {
            body.extend(chunk);
        }
    };
    _ = tokio::time::timeout(MAX_WAIT, reading).await;
    Refusal::new(response.status(), response.headers(), &body)
}
