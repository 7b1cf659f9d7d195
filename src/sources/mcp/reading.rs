//! Reads a server's bytes as messages in bounded memory, and off the serving thread if they are many.

use super::message::{self, Incoming};
use crate::resources::{Held, HostResources, block, is_large, memory_when_parsed};

/// The messages in `bytes`, and the start of those bytes, for an error to quote.
pub(super) struct Read {
    pub(super) messages: Held<Vec<Incoming>>,
    pub(super) start: Vec<u8>,
}

/// How much of an answer that isn't understood is kept.
const QUOTED_BYTES: usize = 64 << 10;

/// A reply that there is no room for fails its own call.
pub(super) async fn read(bytes: Vec<u8>, host: HostResources) -> Read {
    let start = bytes[..bytes.len().min(QUOTED_BYTES)].to_vec();
    let edges = message::edges(&bytes);
    let messages = parse(bytes, &host).await.unwrap_or_else(|cause| {
        let failure = message::unreadable_reply(&edges, cause);
        Held::uncounted(Vec::from_iter(failure), 0)
    });
    Read { messages, start }
}

async fn parse(bytes: Vec<u8>, host: &HostResources) -> Result<Held<Vec<Incoming>>, String> {
    let resources = host.for_message();
    let length = bytes.len();
    let measure = move || (memory_when_parsed(&bytes), bytes);
    let measured = resources.work(is_large(length), measure).await;
    let (parsed_bytes, bytes) = measured.map_err(|error| error.to_string())?;

    let mut memory = resources.reservation();
    let needed = block(length) + parsed_bytes;
    let reserved = memory.resize(needed).await;
    reserved.map_err(|no_room| no_room.words_for_lost_result())?;
    let parse = move || Held::new(message::read(&bytes), memory);
    let parsed = resources.work(is_large(needed), parse).await;
    parsed.map_err(|error| error.to_string())
}
