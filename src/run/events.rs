//! The events of a run itself: its start, its output and its end.

use std::sync::Mutex;

use encoding_rs::{Decoder, UTF_8};
use tokio::time::Instant;

use crate::events::EventSender;
use crate::{EventKind, Stream, lock};

/// A listener may queue what it gets, and a script can print without end.
const MAX_OUTPUT_BYTES: usize = 1 << 20;
/// What an event counts as besides its text.
const EVENT_BYTES: usize = 100;
const REST_LEFT_OUT: &str = "\n[The run's later output has no events.]\n";

/// It tells of the run's end when it is dropped, so even a run that is abandoned has one.
pub(super) struct RunEvents {
    sender: EventSender,
    began: Instant,
    pub(super) success: bool,
    output: Mutex<SentOutput>,
}

/// A decoder for each stream, since a chunk can end inside a character.
struct SentOutput {
    stdout: Decoder,
    stderr: Decoder,
    bytes: usize,
}

impl RunEvents {
    pub(super) fn begin(sender: EventSender) -> Self {
        sender.send(EventKind::RunBegan {});
        Self {
            sender,
            began: Instant::now(),
            success: false,
            output: Mutex::new(SentOutput {
                stdout: UTF_8.new_decoder_without_bom_handling(),
                stderr: UTF_8.new_decoder_without_bom_handling(),
                bytes: 0,
            }),
        }
    }

    pub(super) fn duration_ms(&self) -> f64 {
        self.began.elapsed().as_micros() as f64 / 1000.0
    }

    pub(super) fn output(&self, stream: Stream, bytes: &[u8]) {
        let mut sent = lock(&self.output);
        if !self.sender.is_heard() || sent.bytes > MAX_OUTPUT_BYTES {
            return;
        }
        let decoder = match stream {
            Stream::Stdout => &mut sent.stdout,
            Stream::Stderr => &mut sent.stderr,
        };
        let room = decoder.max_utf8_buffer_length(bytes.len());
        let mut text = String::with_capacity(room.unwrap_or_default());
        _ = decoder.decode_to_string(bytes, &mut text, false);
        sent.bytes += bytes.len() + EVENT_BYTES;
        if sent.bytes > MAX_OUTPUT_BYTES {
            text += REST_LEFT_OUT;
        }
        drop(sent);
        if !text.is_empty() {
            self.sender.send(EventKind::Output { stream, text });
        }
    }
}

impl Drop for RunEvents {
    fn drop(&mut self) {
        self.sender.send(EventKind::RunEnded {
            success: self.success,
            duration_ms: self.duration_ms(),
        });
    }
}
