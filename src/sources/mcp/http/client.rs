//! The requests that rmcp's HTTP transport makes. Its own client would read the answers with
//! rmcp's types, and lose the words of most failures.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{StreamExt, TryStreamExt};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Response, StatusCode};
use rmcp::ErrorData;
use rmcp::model::ClientJsonRpcMessage;
use rmcp::transport::common::http_header::{HEADER_LAST_EVENT_ID, HEADER_SESSION_ID};
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse as Posted,
};

use super::super::inbox::{Asked, Inbox};
use super::super::message::{self, MESSAGE_LIMIT, TOO_LONG};
use super::super::{handshake, outgoing, reading};
use super::sender::{Sender, Unanswered};
use super::stream::{self, SseStream, is_event_stream};

type Headers = HashMap<HeaderName, HeaderValue>;
type Posting<'a> = BoxFuture<'a, Result<Response, Unanswered>>;
type HttpError = StreamableHttpError<io::Error>;

#[derive(Clone)]
pub(in super::super) struct HttpClient {
    sender: Arc<Sender>,
    inbox: Arc<Inbox>,
    probe_limit: Duration,
    /// Whether the server has refused the stream on which it could answer later.
    lacks_stream: Arc<AtomicBool>,
}

impl HttpClient {
    pub(super) fn new(sender: Sender, inbox: Arc<Inbox>, probe_limit: Duration) -> Self {
        Self {
            sender: Arc::new(sender),
            inbox,
            probe_limit,
            lacks_stream: Arc::default(),
        }
    }

    /// Sends the probe for the current protocol, and reads all of its answer within its limit.
    async fn probe(&self, post: Posting<'_>, id: i64) -> Result<Posted, ErrorData> {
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

    async fn ask(&self, post: Posting<'_>, id: i64, asked: Asked) -> Result<Posted, ErrorData> {
        let signals = &self.inbox.signals;
        let response = post.await.map_err(|cause| self.unanswered(cause))?;
        let status = response.status();
        if !status.is_success() {
            let refusal = self.sender.read_refusal(response).await;
            refusal.tell(signals, asked);
            return Err(refusal.into_error());
        }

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
        let broken = |error: reqwest::Error| self.unanswered(error.into());
        while let Some(chunk) = response.chunk().await.map_err(broken)? {
            if body.len() + chunk.len() > MESSAGE_LIMIT {
                return Err(message::failure(TOO_LONG));
            }
            body.extend(chunk);
            let counted = memory.resize(body.capacity()).await;
            counted.map_err(|no_room| message::failure(no_room.words_for_lost_result()))?;
        }
        Ok(body)
    }

    fn unanswered(&self, cause: Unanswered) -> ErrorData {
        let signals = &self.inbox.signals;
        match &cause {
            // With no session nothing is lost by starting over, and the server may have been replaced.
            Unanswered::Broken(_) if !signals.has_session() => signals.lost.cancel(),
            Unanswered::NoToken(words) => _ = signals.unauthorized.set(words.clone()),
            _ => {}
        }
        message::failure(cause.into_words())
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
        let headers = with_ids(headers, session.as_deref(), None)?;
        let post = Box::pin(self.sender.post(&uri, headers, body, parcel.as_ref()));
        let Some((id, asked)) = self.inbox.note_sent(&message) else {
            // Nothing waits on this. If the server has a fault, the next request meets it.
            _ = post.await;
            return Ok(Posted::Accepted);
        };
        let answer = match (asked, &parcel) {
            (Asked::Discover, _) => self.probe(post, id).await,
            (_, Some(parcel)) => {
                let asking = parcel
                    .abandoned
                    .run_until_cancelled(self.ask(post, id, asked));
                asking
                    .await
                    .unwrap_or_else(|| Err(self.unanswered(Unanswered::Abandoned)))
            }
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
        let is_resuming = last_event_id.is_some();
        let headers = with_ids(headers, session.as_deref(), last_event_id.as_deref())?;
        let response = self.sender.fetch(Method::GET, &uri, headers).await;
        let response = response.map_err(passing_failure)?;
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
        let headers = with_ids(headers, Some(&session), None)?;
        let deleted = self.sender.fetch(Method::DELETE, &uri, headers).await;
        deleted.map(drop).map_err(passing_failure)
    }
}

/// The protocol's headers, with the ids of the session and of the last event that was read.
fn with_ids(
    headers: Headers,
    session: Option<&str>,
    last_event: Option<&str>,
) -> io::Result<HeaderMap> {
    let mut headers = HeaderMap::from_iter(headers);
    for (name, id) in [
        (HEADER_SESSION_ID, session),
        (HEADER_LAST_EVENT_ID, last_event),
    ] {
        if let Some(id) = id {
            let name: HeaderName = name.parse().map_err(io::Error::other)?;
            headers.insert(name, id.parse().map_err(io::Error::other)?);
        }
    }
    Ok(headers)
}

fn passing_failure(cause: Unanswered) -> HttpError {
    HttpError::Client(io::Error::other(cause.into_words()))
}
