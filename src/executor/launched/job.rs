//! Serves the calls and output of a process on the far side, whether it is a guest or any program.

use std::convert::Infallible;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use protoagent_runtime::server::Bridge;
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, ReadHalf, WriteHalf};
use tokio::time::{Instant, timeout, timeout_at};

use super::frames::{CHUNK_BYTES, Frame, Kind, Report, Request};
use super::link::{LONGEST_SILENCE, Link, Lost};
use super::outbox::Outbox;
use crate::Error;
use crate::executor::serving::{INTERRUPTS, TIME_FOR_AN_INTERRUPT, beside, serve_calls};
use crate::executor::{Ending, JobHandler};
use crate::guest::{EarlierNames, GuestMessage};

/// How long the answer to a pause or a kill may take behind output.
const LONGEST_CATCHING_UP: Duration = Duration::from_secs(30);
/// How much output is then handed over without waiting for its reader. It is more than pipes and a
/// connection hold.
const MAX_HURRIED_BYTES: usize = 16 << 20;
/// The exit code of a process that got SIGKILL.
const KILLED: i32 = -9;

/// A bridge whose other end is carried by the link.
pub(super) struct RelayedBridge {
    pub(super) bridge: Bridge,
    far_end: DuplexStream,
}

impl RelayedBridge {
    pub(super) fn new() -> Result<Self, Error> {
        let (bridge, far_end) = Bridge::in_memory(CHUNK_BYTES)
            .map_err(|cause| Error::new(format!("can't open the bridge: {cause}")))?;
        Ok(Self { bridge, far_end })
    }
}

/// Serves the job that has begun on `link` to its end.
///
/// A process that is to serve more scripts is paused, after an interrupt if need be, and killed
/// only if that fails. If it lives on, the names that its scripts have defined are given too.
pub(super) async fn serve(
    link: &mut Link,
    RelayedBridge { bridge, far_end }: RelayedBridge,
    handler: &dyn JobHandler,
    in_session: bool,
) -> (Ending, Option<EarlierNames>) {
    let (replies, requests) = tokio::io::split(far_end);
    let replying = send_replies(replies, link.outbox.clone());
    let mut calls = Box::pin(beside(replying, serve_calls(bridge, handler)));
    let mut job = RelayedJob {
        link,
        handler,
        requests: Some(requests),
        frame: None,
        control_line: Some(Vec::new()),
        done: None,
        exit: None,
        last_answered: 0,
        hurried_bytes: 0,
    };

    let ending = beside(&mut calls, job.serve()).await;
    drop(calls);
    job.requests = None;
    // The relay keeps the bridge open until it is told, so each signal goes first. Otherwise the
    // script would see its call fail, and act on that.
    if in_session && matches!(ending, Ending::Stopped(_)) {
        job.interrupt().await;
    }
    let lives_on = in_session && job.done.is_some() && job.exit.is_none();
    let last_request = if lives_on {
        Request::Pause
    } else {
        Request::Kill
    };
    let id = job.link.request(&last_request);
    job.close_bridge();

    let lost = match job.catch_up(id).await {
        Ok(true) => {
            let survivor = job.done.filter(|_| lives_on && job.exit.is_none());
            return (ending, survivor.map(|(_, names)| names));
        }
        Ok(false) => job.link.too_slow(),
        Err(lost) => lost,
    };
    match ending {
        // Some of its output may be missing, so it is no success.
        Ending::Finished(_) => (ending_of_loss(&lost), None),
        ending => (ending, None),
    }
}

async fn send_replies(mut replies: ReadHalf<DuplexStream>, outbox: Outbox) -> Infallible {
    let mut chunk = Vec::with_capacity(CHUNK_BYTES);
    while let Ok(1..) = replies.read_buf(&mut chunk).await {
        outbox.send_in_turn(Kind::Bridge, &chunk).await;
        chunk.clear();
    }
    outbox.send(Kind::Bridge, &[]);
    std::future::pending().await
}

/// When a job's output is handed over.
#[derive(Clone, Copy)]
enum Pace {
    AsItIsRead,
    AtOnce,
    NotYet,
}

struct RelayedJob<'a> {
    link: &'a mut Link,
    handler: &'a dyn JobHandler,
    /// Where the process's requests go, while its calls are served.
    requests: Option<WriteHalf<DuplexStream>>,
    /// A frame that has yet to be handed over whole.
    frame: Option<Frame>,
    /// The start of the one line that the guest may send. `None` once it has.
    control_line: Option<Vec<u8>>,
    /// What the guest said when the script had ended.
    done: Option<(u8, EarlierNames)>,
    /// How the process ended, or was lost.
    exit: Option<Ending>,
    last_answered: u64,
    hurried_bytes: usize,
}

impl RelayedJob<'_> {
    /// Serves it until it exits, is done or is stopped, pausing it whenever a person is asked.
    async fn serve(&mut self) -> Ending {
        let handler = self.handler;
        loop {
            // In sets, these are polled only when they have news, and not for every call.
            let mut stop = FuturesUnordered::from_iter([handler.stop_signal()]);
            let mut pause = FuturesUnordered::from_iter([handler.clock().pause_wanted()]);
            tokio::select! {
                biased;
                reason = stop.select_next_some() => return Ending::Stopped(reason),
                () = pause.select_next_some() => {}
                ending = self.own_ending(Pace::AsItIsRead) => return ending,
            }
            let ending = tokio::select! {
                biased;
                reason = stop.select_next_some() => Some(Ending::Stopped(reason)),
                ending = self.sit_out_question() => ending,
            };
            self.link.request(&Request::Resume);
            if let Some(ending) = ending {
                return ending;
            }
        }
    }

    async fn own_ending(&mut self, pace: Pace) -> Ending {
        loop {
            if let Some((status, _)) = self.done {
                return Ending::Finished(status.into());
            }
            if let Some(ending) = &self.exit {
                return ending.clone();
            }
            if let Err(lost) = self.take_frame(pace).await {
                self.exit = Some(ending_of_loss(&lost));
            }
        }
    }

    /// Its output so far goes before the question, and none can be drawn over that.
    async fn sit_out_question(&mut self) -> Option<Ending> {
        let clock = self.handler.clock();
        let id = self.link.request(&Request::Pause);
        // The answer may be behind calls that aren't read until the question has been answered.
        _ = self.catch_up(id).await;
        tokio::select! {
            biased;
            ending = self.own_ending(Pace::NotYet) => Some(ending),
            () = clock.stay_paused() => None,
        }
    }

    /// Interrupts the script until it comes to its end, or has had its chances. Further interrupts
    /// reach its children too, which may be what earlier scripts left for later ones.
    async fn interrupt(&mut self) {
        for attempt in 0..INTERRUPTS {
            let whole_group = attempt > 0;
            self.link.request(&Request::Interrupt { whole_group });
            self.close_bridge();
            let ending = self.own_ending(Pace::AtOnce);
            if timeout(TIME_FOR_AN_INTERRUPT, ending).await.is_ok() {
                return;
            }
        }
    }

    fn close_bridge(&self) {
        self.link.outbox.send(Kind::Bridge, &[]);
    }

    /// Hands over all that comes before the answer to a request. Says whether that came in time.
    async fn catch_up(&mut self, id: u64) -> Result<bool, Lost> {
        let deadline = Instant::now() + LONGEST_CATCHING_UP;
        while self.last_answered != id {
            let next = deadline.min(Instant::now() + LONGEST_SILENCE);
            match timeout_at(next, self.take_frame(Pace::AtOnce)).await {
                // A time-out can't strike while there is always a frame to take.
                Ok(taken) if Instant::now() < deadline => taken?,
                _ => return Ok(false),
            }
        }
        Ok(true)
    }

    /// Hands over one frame. Safe to cancel and to call again.
    async fn take_frame(&mut self, pace: Pace) -> Result<(), Lost> {
        let frame = match &mut self.frame {
            Some(frame) => frame,
            empty => empty.insert(self.link.receive().await?),
        };
        match frame {
            Frame::Output(_, bytes) if bytes.is_empty() => {}
            Frame::Output(stream, bytes) => {
                match pace {
                    Pace::NotYet => std::future::pending().await,
                    Pace::AtOnce if self.hurried_bytes < MAX_HURRIED_BYTES => {
                        self.hurried_bytes += bytes.len();
                    }
                    _ => self.handler.room_for_output(*stream).await,
                }
                self.handler.output(*stream, bytes);
            }
            Frame::Bridge(bytes) => {
                if let Some(requests) = &mut self.requests {
                    pass_on(bytes, requests).await;
                }
            }
            Frame::Control(bytes) => {
                let bytes = std::mem::take(bytes);
                self.take_control(&bytes);
            }
            Frame::Report(Report::Answer { id, .. }) => self.last_answered = *id,
            Frame::Report(Report::Exited { code }) => self.exit = Some(ending_of_exit(*code)),
            // Left over from a look at the files that was cancelled.
            Frame::Report(_) | Frame::File(_) => {}
        }
        self.frame = None;
        Ok(())
    }

    fn take_control(&mut self, bytes: &[u8]) {
        let Some(line) = &mut self.control_line else {
            return;
        };
        line.extend_from_slice(bytes);
        let is_whole = bytes.is_empty() || bytes.contains(&b'\n');
        if !is_whole && (line.len() as u64) < GuestMessage::LIMIT {
            return;
        }
        let first_line = line.split(|byte| *byte == b'\n').next();
        match first_line.and_then(GuestMessage::decode) {
            Some(GuestMessage::Done { status, names }) => self.done = Some((status, names)),
            // The exit of the process is then the end, so it mustn't be left to wait for us.
            None => self.link.outbox.send(Kind::Control, &[]),
        }
        self.control_line = None;
    }
}

/// Takes from `bytes` what it has written, so that it is safe to cancel. Errors mean that the
/// bridge has closed, which the process is told in its turn.
async fn pass_on(bytes: &mut Vec<u8>, requests: &mut WriteHalf<DuplexStream>) {
    if bytes.is_empty() {
        _ = requests.shutdown().await;
    }
    while !bytes.is_empty()
        && let Ok(count @ 1..) = requests.write(bytes).await
    {
        bytes.drain(..count);
    }
}

fn ending_of_exit(code: i32) -> Ending {
    match code {
        0.. => Ending::Finished(code),
        KILLED => Ending::Died("was ended by SIGKILL, as when its memory runs out".to_owned()),
        _ => Ending::Died(format!("was ended by signal {}", code.unsigned_abs())),
    }
}

fn ending_of_loss(Lost(why): &Lost) -> Ending {
    Ending::Died(format!("was lost, since {}", why.trim_end_matches('.')))
}
