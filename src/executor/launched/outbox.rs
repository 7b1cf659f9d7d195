//! Frames on their way to the relay, in order. A relay that is slow to read holds nothing else up.

use std::sync::Arc;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::process::ChildStdin;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio_util::task::AbortOnDropHandle;

use super::frames::{Kind, encode};

/// How many frames of a file or of a bridge may wait.
const MAX_BULK_FRAMES: usize = 8;
/// Short enough, too, to keep a proxy from taking the connection for idle.
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(15);

type Queued = (Vec<u8>, Option<OwnedSemaphorePermit>);

#[derive(Clone)]
pub(super) struct Outbox {
    queue: mpsc::UnboundedSender<Queued>,
    room: Arc<Semaphore>,
}

impl Outbox {
    /// The outbox, and the task that writes it out. Ending that closes the launcher's input.
    pub(super) fn open(mut input: ChildStdin) -> (Self, AbortOnDropHandle<()>) {
        let (queue, mut queued) = mpsc::unbounded_channel::<Queued>();
        let writing = tokio::spawn(async move {
            while let Some((bytes, _room)) = queued.recv().await {
                // If the launcher has gone, the reader of its output finds out why.
                _ = input.write_all(&bytes).await;
            }
        });
        let room = Arc::new(Semaphore::new(MAX_BULK_FRAMES));
        (Self { queue, room }, AbortOnDropHandle::new(writing))
    }

    pub(super) fn send_unframed(&self, bytes: Vec<u8>) {
        _ = self.queue.send((bytes, None));
    }

    pub(super) fn send(&self, kind: Kind, payload: &[u8]) {
        self.send_unframed(encode(kind, payload));
    }

    /// The same for bytes of which there may be any amount, so it waits for room.
    pub(super) async fn send_in_turn(&self, kind: Kind, payload: &[u8]) {
        let room = Arc::clone(&self.room).acquire_owned().await.ok();
        _ = self.queue.send((encode(kind, payload), room));
    }

    /// Keeps telling the relay that the host is there, and to end after `patience` without that.
    /// A connection that is cut may never be closed.
    pub(super) fn keep_alive(&self, patience: Duration) -> AbortOnDropHandle<()> {
        let outbox = self.clone();
        let message = serde_json::json!({"type": "heartbeat", "patience": patience.as_secs_f64()});
        AbortOnDropHandle::new(tokio::spawn(async move {
            loop {
                outbox.send(Kind::Message, message.to_string().as_bytes());
                tokio::time::sleep(HEARTBEAT_INTERVAL).await;
            }
        }))
    }
}
