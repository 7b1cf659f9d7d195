//! The HTTP+SSE transport of MCP 2024-11-05.
//!
//! One stream carries all that the server says. Its first event names the address to post to.

use std::io;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt};
use reqwest::header::{ACCEPT, HeaderMap, HeaderValue};
use reqwest::{Method, Url};
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;

use super::super::inbox::Inbox;
use super::super::{message, outgoing};
use super::sender::{Sender, Unanswered};
use super::stream::{self, ENDPOINT_EVENT, SseStream};

pub(in super::super) struct SseTransport {
    events: SseStream,
    outbox: Arc<Outbox>,
}

struct Outbox {
    sender: Sender,
    url: Url,
    inbox: Arc<Inbox>,
}

impl SseTransport {
    pub(in super::super) async fn open(
        url: &Url,
        sender: Sender,
        inbox: Arc<Inbox>,
    ) -> Result<Self, String> {
        let headers =
            HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static("text/event-stream"))]);
        let response = sender.fetch(Method::GET, url.as_str(), headers).await;
        let response = response.map_err(Unanswered::into_words)?;
        if !response.status().is_success() {
            let refusal = sender.read_refusal(response).await;
            return Err(message::words_of(&refusal.into_error()));
        }
        if !stream::is_event_stream(&response) {
            return Err("its answer is not a stream of events".to_owned());
        }
        // All that the server keeps for us goes with the stream.
        inbox.signals.note_session();
        let stream_url = response.url().clone();
        let mut events = stream::of_body(response, Arc::clone(&inbox), None);
        let named = first_endpoint(&mut events).await;
        let named = named.ok_or("its stream ended with no `endpoint` event")?;
        let posted_to = stream_url.join(&named).ok();
        // Another origin must not get the headers, the token or the calls.
        let url = posted_to
            .filter(|posted_to| posted_to.origin() == url.origin())
            .ok_or(
                "its `endpoint` event is refused, since it names no address of the same origin",
            )?;
        let outbox = Arc::new(Outbox { sender, url, inbox });
        Ok(Self { events, outbox })
    }
}

async fn first_endpoint(events: &mut SseStream) -> Option<String> {
    loop {
        let event = events.try_next().await.ok()??;
        if event.event.as_deref() == Some(ENDPOINT_EVENT) {
            return event.data;
        }
    }
}

impl Outbox {
    /// An error fails this message alone.
    async fn post(self: Arc<Self>, message: ClientJsonRpcMessage) -> io::Result<()> {
        let (body, parcel) = outgoing::encode(&message)?;
        let request = self.inbox.note_sent(&message);
        let (url, headers) = (self.url.as_str(), HeaderMap::new());
        let response = self.sender.post(url, headers, body, parcel.as_ref()).await;
        let Some((_, asked)) = request else {
            // Nothing waits on this. If the server has a fault, the next request meets it.
            return Ok(());
        };
        let response = response.map_err(|cause| io::Error::other(cause.into_words()))?;
        if response.status().is_success() {
            return Ok(());
        }
        let refusal = self.sender.read_refusal(response).await;
        refusal.tell(&self.inbox.signals, asked);
        Err(io::Error::other(message::words_of(&refusal.into_error())))
    }
}

impl Transport<RoleClient> for SseTransport {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        Arc::clone(&self.outbox).post(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        while let Ok(Some(event)) = self.events.try_next().await {
            // The inbox has read it, and this is its stand-in.
            if let (None, Some(data)) = (event.event, event.data)
                && let Ok(message) = serde_json::from_str(&data)
            {
                return Some(message);
            }
        }
        self.outbox.inbox.signals.lost.cancel();
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        self.events = futures_util::stream::empty().boxed();
        Ok(())
    }
}
