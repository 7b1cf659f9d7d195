//! What a user tool's process gives back: a line with its reply, and one with what it compiled.

use std::path::PathBuf;

use serde_json::Value;
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::resources::{
    Held, NoRoom, Reservation, Resources, is_large, memory_when_parsed, parse_compact,
};

const RESULT_LIMIT: usize = 8 << 20;
/// A result, with the line of JSON around it.
const REPLY_LIMIT: usize = RESULT_LIMIT + "{\"result\":}\n".len();
const COMPILED_LIST_LIMIT: usize = 1 << 20;
const CHUNK_BYTES: u64 = 64 << 10;

/// The bytes so far, which count against the caller's run.
pub(super) struct ToolOutput {
    bytes: Vec<u8>,
    memory: Reservation,
    no_room: Option<NoRoom>,
}

pub(super) struct Printed {
    pub(super) reply: Reply,
    /// The source files that the tool had to compile.
    pub(super) compiled: Vec<PathBuf>,
}

pub(super) enum Reply {
    Missing,
    CutOff,
    Whole(Held<Value>),
}

impl ToolOutput {
    pub(super) fn new(resources: &Resources) -> Self {
        Self {
            bytes: Vec::new(),
            memory: resources.reservation(),
            no_room: None,
        }
    }

    /// Past a limit the pipe closes, which ends the tool's write.
    pub(super) async fn read_to_end(&mut self, stdout: impl AsyncRead + Unpin) {
        let mut stdout = stdout.take((REPLY_LIMIT + COMPILED_LIST_LIMIT) as u64);
        while self.no_room.is_none()
            && let Ok(1..) = (&mut stdout)
                .take(CHUNK_BYTES)
                .read_to_end(&mut self.bytes)
                .await
        {
            self.no_room = self.memory.try_resize(self.bytes.capacity()).err();
        }
    }

    /// An error is in words that follow the tool's name.
    pub(super) async fn parse(self, resources: &Resources) -> Result<Printed, String> {
        // Parsed, it may take many times its size.
        let parsing = resources.work(is_large(self.bytes.len() * 16), move || self.parse_now());
        parsing.await.map_err(|error| format!("ran, but {error}"))?
    }

    fn parse_now(self) -> Result<Printed, String> {
        let dropped = |no_room| format!("ran, but its result was dropped, since {no_room}");
        if let Some(no_room) = self.no_room {
            return Err(dropped(no_room));
        }
        let mut lines = self.bytes.split_inclusive(|byte| *byte == b'\n');
        let line = lines.next().unwrap_or_default();
        if line.len() > REPLY_LIMIT {
            return Err("returned a result over the 8 MiB limit".to_owned());
        }
        let mut memory = self.memory.another();
        memory
            .try_resize(memory_when_parsed(line))
            .map_err(dropped)?;
        let reply = match parse_compact(line) {
            Ok(reply) => Reply::Whole(Held::new(reply, memory)),
            Err(_) if line.is_empty() => Reply::Missing,
            Err(_) => Reply::CutOff,
        };
        let compiled = serde_json::from_slice(lines.next().unwrap_or_default());
        Ok(Printed {
            reply,
            compiled: compiled.unwrap_or_default(),
        })
    }
}
