//! Reads a request's message, in bounded time and memory.

use std::sync::Arc;
use std::time::Duration;

use http_body_util::BodyExt;
use hyper::StatusCode;
use hyper::body::{Body, Bytes, Incoming};
use rmcp::model::ClientJsonRpcMessage;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout_at};

use super::connections::PATIENCE;
use super::rejection::Rejection;
use crate::blocking::{QUICK_BYTES, off_thread_if};
use crate::serve::outline::Outline;
use crate::serve::parse::{MAX_MESSAGE_BYTES, MAX_VALUES, Refusal, parse, without_bom};

/// For all the requests that are being read or answered.
const TOTAL_BYTES: usize = 256 << 20;
/// About what a parsed key or value takes.
const BYTES_PER_VALUE: usize = 100;
/// What an open request counts as, however small. A client that hangs up may leave one behind.
const BYTES_PER_REQUEST: usize = 64 << 10;
/// A body that arrives more slowly runs out of time.
const MIN_BYTES_PER_SECOND: u64 = 64 << 10;
/// A body that is too long is read up to here, so that its sender gets to hear why it is refused.
const MAX_READ_BYTES: usize = 2 * MAX_MESSAGE_BYTES;

pub(super) struct BodyReader {
    room: Arc<Semaphore>,
}

pub(super) struct Received {
    pub(super) message: ClientJsonRpcMessage,
    pub(super) bytes: Bytes,
    /// To be held until the message has been dealt with.
    pub(super) room: OwnedSemaphorePermit,
}

impl BodyReader {
    pub(super) fn new() -> Self {
        let room = Arc::new(Semaphore::new(TOTAL_BYTES));
        Self { room }
    }

    pub(super) async fn read(&self, body: Incoming) -> Result<Received, Rejection> {
        let mut room = self.take_room(0)?;
        let (bytes, outline) = self.collect(body, &mut room).await?;
        room.merge(self.take_room(outline.values.min(MAX_VALUES) * BYTES_PER_VALUE)?);

        let bytes = bytes.slice_ref(without_bom(&bytes));
        let text = bytes.clone();
        let parsed = off_thread_if(text.len() > QUICK_BYTES, move || parse(&text, outline)).await;
        let message =
            parsed.map_err(|refusal| Rejection::of_message(StatusCode::BAD_REQUEST, refusal))?;
        if let ClientJsonRpcMessage::Request(_) = message {
            room.merge(self.take_room(BYTES_PER_REQUEST)?);
        }
        Ok(Received {
            message,
            bytes,
            room,
        })
    }

    async fn collect(
        &self,
        mut body: Incoming,
        room: &mut OwnedSemaphorePermit,
    ) -> Result<(Bytes, Outline), Rejection> {
        let mut outline = Outline::default();
        if body.size_hint().lower() > MAX_READ_BYTES as u64 {
            return Err(too_long(outline));
        }
        let began = Instant::now();
        let mut bytes = Vec::new();
        let mut count = 0;
        while count <= MAX_READ_BYTES {
            let earned = Duration::from_secs(count as u64 / MIN_BYTES_PER_SECOND);
            let Some(piece) = next_piece(&mut body, began + PATIENCE + earned).await? else {
                break;
            };
            outline.push(&piece);
            count += piece.len();
            if count <= MAX_MESSAGE_BYTES {
                room.merge(self.take_room(piece.len())?);
                bytes.extend_from_slice(&piece);
            }
        }
        if count > MAX_MESSAGE_BYTES {
            return Err(too_long(outline));
        }
        Ok((bytes.into(), outline))
    }

    fn take_room(&self, bytes: usize) -> Result<OwnedSemaphorePermit, Rejection> {
        let bytes = u32::try_from(bytes).unwrap_or(u32::MAX);
        let taken = Arc::clone(&self.room).try_acquire_many_owned(bytes);
        taken.map_err(|_| Rejection::unavailable("the server has no room for more open requests"))
    }
}

async fn next_piece(body: &mut Incoming, deadline: Instant) -> Result<Option<Bytes>, Rejection> {
    match timeout_at(deadline, body.frame()).await {
        Ok(None) => Ok(None),
        Ok(Some(Ok(frame))) => Ok(Some(frame.into_data().unwrap_or_default())),
        Ok(Some(Err(cause))) => {
            let cause = format!("the request's body can't be read: {cause}");
            Err(Rejection::new(StatusCode::BAD_REQUEST, &cause))
        }
        Err(_) => {
            let cause = "the request's body came too slowly";
            Err(Rejection::new(StatusCode::REQUEST_TIMEOUT, cause))
        }
    }
}

fn too_long(outline: Outline) -> Rejection {
    Rejection::of_message(StatusCode::PAYLOAD_TOO_LARGE, Refusal::too_long(outline))
}
