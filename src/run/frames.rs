//! Reads a run's requests and writes its replies, counting their memory and sharing the thread.

use std::io;
use std::pin::pin;
use std::sync::Mutex;
use std::task::Poll;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use protoagent_runtime::server::{Bridge, FRAME_LIMIT, Line, Request, parse, reply};
use serde_json::Value;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::request_text::RequestText;
use crate::dispatch::{Answer, Arguments, failure};
use crate::resources::{
    Compact, Held, IntakeTurn, NoRoom, Reservation, Resources, block, buffer_for, is_large,
    memory_when_pieces_are_parsed, text_length,
};
use crate::{ErrorKind, ToolError, lock};

/// What a reply has around its result, with the longest id.
const ENVELOPE_BYTES: usize = 512;
/// How long one run's calls may keep the thread before others get it.
const TIME_SLICE: Duration = Duration::from_millis(2);
/// After a turn this long, a run rests. Tokio looks at timers and sockets only every 61 turns while
/// any task is ready, so yielding isn't enough.
const LONG_TURN: Duration = Duration::from_millis(10);
const REST: Duration = Duration::from_millis(1);

type Handle<'a> = dyn Fn(String, Arguments) -> BoxFuture<'a, Answer> + Sync + 'a;

/// Answers the bridge's calls with `handle`, which gets a tool's name and its arguments.
pub(super) async fn serve<'a>(
    bridge: Bridge,
    resources: &Resources,
    handle: &Handle<'a>,
) -> io::Result<()> {
    let slice_began = Mutex::new(Instant::now());
    let large_calls = LargeCalls::new(resources.limit());
    let answer = async |text: RequestText| {
        while lock(&slice_began).elapsed() > TIME_SLICE {
            tokio::task::yield_now().await;
        }
        let head = text.head();
        let read = read(text, resources, &large_calls).await;
        let unread = |no_thread| ((parse::<Compact>(&head).0, Err(no_thread)), None);
        let ((id, request), _turn) = read.unwrap_or_else(unread);
        let answer = match request {
            Ok((tool, arguments)) => handle(tool, arguments).await,
            Err(error) => failure(error),
        };
        write(id, answer, resources).await
    };
    let new_text = || RequestText::new(resources);
    let mut serving = pin!(bridge.serve_lines(new_text, &answer));
    loop {
        let served = std::future::poll_fn(|context| {
            *lock(&slice_began) = Instant::now();
            match serving.as_mut().poll(context) {
                Poll::Pending if lock(&slice_began).elapsed() > LONG_TURN => Poll::Ready(None),
                polled => polled.map(Some),
            }
        });
        match served.await {
            Some(ending) => return ending,
            None => tokio::time::sleep(REST).await,
        }
    }
}

/// A request's id, and its tool with its arguments.
type Read = (Value, Result<(String, Arguments), ToolError>);

/// The request, and the turn that a large one keeps until it is answered.
async fn read<'a>(
    text: RequestText,
    resources: &Resources,
    large_calls: &'a LargeCalls,
) -> Result<(Read, Option<SemaphorePermit<'a>>), ToolError> {
    let length = text.length();
    let measure = move || (memory_when_pieces_are_parsed(text.pieces()), text);
    let (parsed_bytes, mut text) = resources.work(is_large(length), measure).await?;
    // Joining its pieces makes a copy, and they have gone before it is parsed.
    let needed = block(length) + parsed_bytes.max(length);
    let mut turn = None;
    if text.refusal.is_none() {
        turn = large_calls.turn(needed).await;
        let _intake = text.turn.take().map(IntakeTurn::stop_clock);
        if let Err(no_room) = text.memory.resize(needed).await {
            text.refuse_for(no_room);
        }
    }
    let may_be_slow = is_large(text.memory.bytes());
    let parsing = move || parse_request(text, parsed_bytes);
    Ok((resources.work(may_be_slow, parsing).await?, turn))
}

fn parse_request(mut text: RequestText, parsed_bytes: usize) -> Read {
    let whole = text.take_whole();
    let (id, request) = parse::<Compact>(&whole);
    // The text's room is kept for sending the arguments on.
    let still_needed = parsed_bytes + block(whole.len());
    drop(whole);
    text.memory.shrink_to(still_needed);
    let call = match (request, text.refusal) {
        (Ok(Request { tool, .. }), Some(refusal)) => Ok((tool, Err(refusal))),
        (
            Ok(Request {
                tool, arguments, ..
            }),
            None,
        ) => Ok((tool, arguments.map(|value| Held::new(value, text.memory)))),
        (Err(cause), refusal) => Err(ToolError::new(
            ErrorKind::Arguments,
            refusal.unwrap_or(cause),
        )),
    };
    (id, call)
}

/// Has a run's large calls take turns, so that half of its memory is left for their results.
struct LargeCalls {
    run_limit: usize,
    /// A permit for each hundredth of the run's limit.
    turns: Semaphore,
}

impl LargeCalls {
    const PERCENT: u32 = 50;

    fn new(run_limit: usize) -> Self {
        let turns = Semaphore::new(Self::PERCENT as usize);
        Self { run_limit, turns }
    }

    /// A small call needs none, and one that can never fit mustn't wait to be refused.
    async fn turn(&self, bytes: usize) -> Option<SemaphorePermit<'_>> {
        let percent = bytes / (self.run_limit / 100);
        if percent == 0 || bytes > self.run_limit {
            return None;
        }
        let permits = (percent as u32).min(Self::PERCENT);
        self.turns.acquire_many(permits).await.ok()
    }
}

/// A reply, whose memory counts until the script has read it.
struct ReplyText {
    bytes: Vec<u8>,
    _memory: Reservation,
}

impl AsRef<[u8]> for ReplyText {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

async fn write(id: Value, answer: Answer, resources: &Resources) -> ReplyText {
    let is_large = answer.is_large();
    let own_id = id.clone();
    let encoding = resources.work(is_large, move || encode(&own_id, answer));
    let encoded = encoding.await.unwrap_or_else(Err);
    encoded.unwrap_or_else(|error| ReplyText {
        bytes: reply(&id, Err(error), Vec::new()),
        _memory: Reservation::default(),
    })
}

fn encode(id: &Value, answer: Answer) -> Result<ReplyText, ToolError> {
    let (outcome, mut memory) = answer.into_parts();
    let mut buffer = Vec::with_capacity(ENVELOPE_BYTES);
    if is_large(memory.bytes()) {
        let length = match &outcome {
            Ok(output) => text_length(output),
            Err(error) => text_length(error),
        };
        if length > FRAME_LIMIT {
            let cause = "the call was made, but its result is over the 32 MiB limit of a frame";
            return Err(ToolError::tool(cause));
        }
        let length = length + ENVELOPE_BYTES;
        memory.try_add(block(length)).map_err(NoRoom::lost_result)?;
        buffer = buffer_for(length).map_err(NoRoom::lost_result)?;
    }
    let bytes = reply(id, outcome, buffer);
    let counted = memory.try_resize(block(bytes.capacity()));
    counted.map_err(NoRoom::lost_result)?;
    Ok(ReplyText {
        bytes,
        _memory: memory,
    })
}
