//! Reads a run's requests and writes its replies, counting their memory and sharing the thread.

use std::io;
use std::pin::pin;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use protoagent_runtime::server::{Bridge, FRAME_LIMIT, Line, Request, parse, reply};
use serde_json::Value;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::dispatch::{Answer, Arguments, failure};
use crate::resources::{
    Held, NoRoom, Reservation, Resources, is_large, memory_when_parsed, text_length,
};
use crate::{ErrorKind, ToolError, lock};

/// What is kept of a request that is refused: enough for its id and its tool's name.
const HEAD_BYTES: usize = 4 << 10;
/// How long one run's calls may keep the thread before others get it.
const TIME_SLICE: Duration = Duration::from_millis(2);

type Handle<'a> = dyn Fn(String, Arguments) -> BoxFuture<'a, Answer> + Sync + 'a;

/// Answers the bridge's calls with `handle`, which gets a tool's name and its arguments.
pub(super) async fn serve<'a>(
    bridge: Bridge,
    resources: &Resources,
    handle: &Handle<'a>,
) -> io::Result<()> {
    let slice_began = Mutex::new(Instant::now());
    let large_calls = LargeCalls::new(resources.limit());
    let answer = async |frame: Frame| {
        while lock(&slice_began).elapsed() > TIME_SLICE {
            tokio::task::yield_now().await;
        }
        let head = frame.bytes[..frame.bytes.len().min(HEAD_BYTES)].to_vec();
        let read = read(frame, resources, &large_calls).await;
        let unread = |no_thread| ((parse(&head, Some(String::new())).0, Err(no_thread)), None);
        let ((id, request), _turn) = read.unwrap_or_else(unread);
        let answer = match request {
            Ok((tool, arguments)) => handle(tool, arguments).await,
            Err(error) => failure(error),
        };
        write(id, answer, resources).await
    };
    let new_frame = || Frame::new(Vec::new(), resources.reservation());
    let mut serving = pin!(bridge.serve_lines(new_frame, &answer));
    std::future::poll_fn(|context| {
        *lock(&slice_began) = Instant::now();
        serving.as_mut().poll(context)
    })
    .await
}

/// A request or a reply, as text.
struct Frame {
    bytes: Vec<u8>,
    memory: Reservation,
    /// Why only the head of a request was kept, if so.
    refusal: Option<String>,
}

impl Frame {
    fn new(bytes: Vec<u8>, memory: Reservation) -> Self {
        Self {
            bytes,
            memory,
            refusal: None,
        }
    }

    async fn make_room(&mut self, length: usize) -> Result<(), String> {
        if length > FRAME_LIMIT {
            return Err("the request is over the 32 MiB limit of a frame".to_owned());
        }
        let capacity = self.bytes.capacity();
        if length > capacity {
            let capacity = length.max(capacity + capacity / 4).min(FRAME_LIMIT);
            // Growing it, parsing it and sending it on each make a copy, one after another.
            self.memory.resize(2 * capacity).await.map_err(no_room)?;
            self.bytes.reserve_exact(capacity - self.bytes.len());
        }
        Ok(())
    }
}

impl AsRef<[u8]> for Frame {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Line for Frame {
    async fn append(&mut self, bytes: &[u8]) {
        if self.refusal.is_some() {
            return;
        }
        match self.make_room(self.bytes.len() + bytes.len()).await {
            Ok(()) => self.bytes.extend_from_slice(bytes),
            Err(refusal) => {
                let head = self.bytes.iter().chain(bytes).take(HEAD_BYTES);
                self.bytes = head.copied().collect();
                self.memory.shrink_to(HEAD_BYTES);
                self.refusal = Some(refusal);
            }
        }
    }
}

fn no_room(cause: impl std::fmt::Display) -> String {
    format!("the call was not made, since {cause}")
}

/// A request's id, and its tool with its arguments.
type Read = (Value, Result<(String, Arguments), ToolError>);

/// The request, and the turn that a large one keeps until it is answered.
async fn read<'a>(
    frame: Frame,
    resources: &Resources,
    large_calls: &'a LargeCalls,
) -> Result<(Read, Option<SemaphorePermit<'a>>), ToolError> {
    let length = frame.bytes.len();
    let measure = move || (memory_when_parsed(&frame.bytes), frame);
    let (parsed_bytes, mut frame) = resources.work(is_large(length), measure).await?;
    let needed = frame.memory.bytes() + parsed_bytes;
    let mut turn = None;
    if frame.refusal.is_none() {
        turn = large_calls.turn(needed).await;
        frame.refusal = frame.memory.resize(needed).await.err().map(no_room);
    }
    let parsing = move || parse_frame(frame, parsed_bytes);
    Ok((resources.work(is_large(needed), parsing).await?, turn))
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

fn parse_frame(mut frame: Frame, parsed_bytes: usize) -> Read {
    let text = std::mem::take(&mut frame.bytes);
    let (id, request) = parse(&text, frame.refusal);
    // The text's room is kept for sending the arguments on.
    let still_needed = parsed_bytes + text.len();
    drop(text);
    frame.memory.shrink_to(still_needed);
    let call = match request {
        Ok(Request {
            tool, arguments, ..
        }) => Ok((tool, arguments.map(|value| Held::new(value, frame.memory)))),
        Err(cause) => Err(ToolError::new(ErrorKind::Arguments, cause)),
    };
    (id, call)
}

/// The reply, whose memory counts until the script has read it.
async fn write(id: Value, answer: Answer, resources: &Resources) -> Frame {
    let is_large = answer.is_large();
    let own_id = id.clone();
    let encoding = resources.work(is_large, move || encode(&own_id, answer));
    let encoded = encoding.await.unwrap_or_else(Err);
    encoded.unwrap_or_else(|error| Frame::new(reply(&id, Err(error)), Reservation::default()))
}

fn encode(id: &Value, answer: Answer) -> Result<Frame, ToolError> {
    let is_large = answer.is_large();
    let (outcome, mut memory) = answer.into_parts();
    if is_large {
        let length = match &outcome {
            Ok(output) => text_length(output),
            Err(error) => text_length(error),
        };
        if length > FRAME_LIMIT {
            let cause = "the result is over the 32 MiB limit of a frame";
            return Err(ToolError::tool(cause));
        }
        // Its buffer grows by doubling.
        memory.try_add(2 * length).map_err(NoRoom::lost_result)?;
    }
    let mut bytes = reply(id, outcome);
    bytes.shrink_to_fit();
    memory
        .try_resize(bytes.len())
        .map_err(NoRoom::lost_result)?;
    Ok(Frame::new(bytes, memory))
}
