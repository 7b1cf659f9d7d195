//! A stream of events from a server, read through the inbox and handed on to rmcp.

use std::io;
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use reqwest::Response;
use reqwest::header::CONTENT_TYPE;
use rmcp::ErrorData;
use rmcp::model::ServerJsonRpcMessage;
use rmcp::transport::streamable_http_client::SseError;
use sse_stream::Sse;

use super::super::handshake::CLOSED;
use super::super::inbox::Inbox;
use super::super::message::{self, MESSAGE_LIMIT, TOO_LONG};
use super::super::reading;
use super::events::{Event, EventSplitter};
use crate::resources::{NoRoom, Reservation};

pub(super) type SseStream = BoxStream<'static, Result<Sse, SseError>>;

/// On the older transport, the event whose data is the address to post to.
pub(super) const ENDPOINT_EVENT: &str = "endpoint";

pub(super) fn is_event_stream(response: &Response) -> bool {
    let kind = response.headers().get(CONTENT_TYPE);
    let kind = kind.map(|kind| kind.as_bytes().to_ascii_lowercase());
    kind.is_some_and(|kind| kind.starts_with(b"text/event-stream"))
}

/// Messages that have been read already, as a stream.
pub(super) fn of_messages(messages: impl IntoIterator<Item = ServerJsonRpcMessage>) -> SseStream {
    let events: Vec<_> = messages.into_iter().map(as_event).collect();
    stream::iter(events).boxed()
}

/// The events of a body. `answering` is the request whose POST it answers.
pub(super) fn of_body(response: Response, inbox: Arc<Inbox>, answering: Option<i64>) -> SseStream {
    let reader = EventReader {
        response: Some(response),
        splitter: EventSplitter::default(),
        memory: inbox.resources.for_message().reservation(),
        inbox,
        answering,
        can_resume: false,
        last_unread: Vec::new(),
    };
    let batches = stream::unfold(reader, async |mut reader| {
        let batch = reader.next_batch().await?;
        Some((stream::iter(batch), reader))
    });
    batches.flatten().boxed()
}

fn as_event(message: ServerJsonRpcMessage) -> Result<Sse, SseError> {
    let data = serde_json::to_string(&message).map_err(|error| SseError::Body(error.into()))?;
    Ok(Sse::default().data(data))
}

struct EventReader {
    /// `None` once the body has ended.
    response: Option<Response>,
    splitter: EventSplitter,
    /// What the splitter holds.
    memory: Reservation,
    inbox: Arc<Inbox>,
    answering: Option<i64>,
    /// Whether an event had an id, from which rmcp can resume the stream.
    can_resume: bool,
    /// The latest data that held no message, which may be all that the server says.
    last_unread: Vec<u8>,
}

type Batch = Vec<Result<Sse, SseError>>;

impl EventReader {
    async fn next_batch(&mut self) -> Option<Batch> {
        let chunk = self.response.as_mut()?.chunk().await;
        let Ok(Some(chunk)) = chunk else {
            self.response = None;
            return Some(self.end().await);
        };
        let mut batch = Vec::new();
        for event in self.splitter.feed(&chunk) {
            batch.extend(self.read(event).await);
        }
        if let Err(cause) = self.count_unfinished_event().await {
            self.response = None;
            batch.extend(self.fail(message::failure(&cause)));
            batch.push(Err(SseError::Body(io::Error::other(cause).into())));
        }
        Some(batch)
    }

    async fn count_unfinished_event(&mut self) -> Result<(), String> {
        let bytes = self.splitter.bytes_held();
        if bytes > MESSAGE_LIMIT {
            return Err(TOO_LONG.to_owned());
        }
        // Its buffer grows by doubling.
        let counted = self.memory.resize(2 * bytes).await;
        counted.map_err(NoRoom::words_for_lost_result)
    }

    async fn read(&mut self, event: Event) -> Batch {
        if event.name == ENDPOINT_EVENT.as_bytes() && self.answering.is_none() {
            let address = String::from_utf8_lossy(event.data.trim_ascii());
            return vec![Ok(Sse::default().event(ENDPOINT_EVENT).data(address))];
        }
        self.can_resume |= event.id.is_some();
        let position = Sse {
            id: event.id,
            retry: event.retry,
            ..Sse::default()
        };
        let read = reading::read(event.data, self.inbox.resources.clone()).await;
        let messages = read.messages.into_value();
        let told = self.inbox.deliver(messages, self.answering);
        let is_unread = told.is_empty() && !read.start.trim_ascii().is_empty();
        let mut batch = vec![Ok(position)];
        batch.extend(told.into_iter().map(as_event));
        if is_unread && event.name == b"error" {
            let words = String::from_utf8_lossy(read.start.trim_ascii());
            batch.extend(self.fail(message::failure(words)));
        } else if is_unread {
            self.last_unread = read.start;
        }
        batch
    }

    async fn end(&mut self) -> Batch {
        let mut batch = Vec::new();
        // An event that was cut short comes again on a stream that is resumed.
        if self.can_resume {
            return batch;
        }
        if let Some(event) = self.splitter.finish() {
            batch = self.read(event).await;
        }
        let cause = match String::from_utf8_lossy(self.last_unread.trim_ascii()) {
            said if said.is_empty() => CLOSED.to_owned(),
            said => format!("{CLOSED}, after saying: {said}"),
        };
        batch.extend(self.fail(message::failure(cause)));
        batch
    }

    fn fail(&self, error: ErrorData) -> Option<Result<Sse, SseError>> {
        self.inbox.fail(self.answering?, error).map(as_event)
    }
}
