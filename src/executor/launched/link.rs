//! A launcher with the relay on its far side.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::io::BufReader;
use tokio::process::ChildStdout;
use tokio::sync::mpsc;
use tokio::sync::mpsc::error::TryRecvError;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use super::frames::{self, Break, CHUNK_BYTES, Frame, Kind, Report, Request};
use super::greeting::{first_line, modules, skip_to_greeting};
use super::outbox::Outbox;
use super::printed::Printed;
use super::process::LauncherProcess;
use crate::interpreter::PythonSummary;
use crate::process::PIPE_LIMIT;
use crate::secrets::Secrets;
use crate::text::{printable, shorten};
use crate::{Error, HostErrorKind, Launcher, Settings};

/// How long a launcher gets to clean up once its input has closed, as by deleting a pod.
const TIME_TO_CLEAN_UP: Duration = Duration::from_secs(10);
/// The same for one that hasn't started Python, and may be stuck.
const TIME_TO_FINISH_STARTING: Duration = Duration::from_secs(1);
/// The least silence after which the relay takes the host for gone.
const LEAST_PATIENCE: Duration = Duration::from_secs(120);
/// How long the relay may be silent when it owes an answer that takes no work.
pub(super) const LONGEST_SILENCE: Duration = Duration::from_secs(5);
/// How many frames are read ahead of their use.
const MAX_FRAMES_AHEAD: usize = 4;
const MAX_PACKAGES: usize = 32;

const HELP_AFTER_EXIT: &str = "it must start Python 3.9 or later, which the `python` setting names, \
                               and pass on standard input and output, as `docker run -i` does";
const HELP_AFTER_TIME_OUT: &str = "see that it needs no answer at a prompt, and pull any image ahead, or raise `launcher_timeout`";

/// The link is gone. The words say why, and quote the launcher's stderr.
#[derive(Clone)]
pub(super) struct Lost(pub(super) String);

impl From<Lost> for Error {
    fn from(Lost(why): Lost) -> Self {
        Self::new(why).with_kind(HostErrorKind::Interpreter)
    }
}

/// Dropping it closes the launcher's input, which ends everything on the far side.
pub(super) struct Link {
    pub(super) outbox: Outbox,
    frames: mpsc::Receiver<Result<Frame, Break>>,
    last_id: u64,
    /// Whether the relay has said that its latest process has ended by itself.
    pub(super) process_has_exited: bool,
    state: Result<Open, Lost>,
    cleanup_tasks: TaskTracker,
}

struct Open {
    process: LauncherProcess,
    /// The task that reads frames, once the relay has greeted.
    reader: Option<AbortOnDropHandle<()>>,
    /// Its output until then. Closing that could end a launcher which is cleaning up.
    output: Option<BufReader<ChildStdout>>,
    /// The tasks that write to the launcher's input, which closes with them.
    writers: Vec<AbortOnDropHandle<()>>,
}

impl Link {
    /// Starts the launcher, and waits until the relay has said what its Python is.
    pub(super) async fn open(
        launcher: &Launcher,
        settings: &Settings,
        secrets: &Arc<Secrets>,
        cleanup_tasks: &TaskTracker,
    ) -> Result<(Self, PythonSummary), Error> {
        let (process, input, output) = LauncherProcess::start(launcher, settings, secrets)
            .map_err(|error| error.with_kind(HostErrorKind::Interpreter))?;
        let (outbox, writer) = Outbox::open(input);
        let (sender, frames) = mpsc::channel(MAX_FRAMES_AHEAD);
        let mut link = Self {
            outbox,
            frames,
            last_id: 0,
            process_has_exited: false,
            state: Ok(Open {
                process,
                reader: None,
                output: None,
                writers: vec![writer],
            }),
            cleanup_tasks: cleanup_tasks.clone(),
        };

        let mut banner = Printed::new(Arc::clone(secrets));
        let patience = settings.session_idle().max(LEAST_PATIENCE);
        let limit = settings.launcher_timeout();
        let starting = link.start_relay(output, &mut banner, sender, patience);
        let (Lost(why), mut help) = match timeout(limit, starting).await {
            Ok(Ok(python)) => return Ok((link, python)),
            Ok(Err(lost)) => (lost, HELP_AFTER_EXIT.to_owned()),
            Err(_) => (
                link.give_up(&format!("didn't start Python in {limit:?}")),
                HELP_AFTER_TIME_OUT.to_owned(),
            ),
        };
        if !launcher.takes_a_shell_line() {
            help += ". If it hands its words to a shell, as ssh does, end it with `{shell}`";
        }
        let output = banner.quoted("Its output");
        Err(Error::from(Lost(why + &output)).with_help(help))
    }

    async fn start_relay(
        &mut self,
        output: ChildStdout,
        banner: &mut Printed,
        sender: mpsc::Sender<Result<Frame, Break>>,
        patience: Duration,
    ) -> Result<PythonSummary, Lost> {
        let open = self.state.as_mut().map_err(|lost| lost.clone())?;
        let output = open
            .output
            .insert(BufReader::with_capacity(CHUNK_BYTES, output));
        self.outbox.send_unframed(first_line());
        // Something that the launcher left behind may hold its output open.
        let exit = async {
            open.process.exit().await;
            tokio::time::sleep(PIPE_LIMIT).await;
        };
        let has_greeted = tokio::select! {
            has_greeted = skip_to_greeting(output, banner) => has_greeted,
            () = exit => false,
        };
        if !has_greeted {
            let how = open.process.how_it_ended().await;
            return Err(self.give_up(&format!("{how} before Python answered")));
        }

        self.outbox.send_unframed(modules());
        open.writers.push(self.outbox.keep_alive(patience));
        let reading = open.output.take().map(|output| read_frames(output, sender));
        open.reader = reading.map(tokio::spawn).map(AbortOnDropHandle::new);
        match self.receive().await? {
            Frame::Report(Report::Hello {
                minor_version,
                notable_packages,
            }) => Ok(summary(minor_version, notable_packages)),
            _ => Err(self.garbled()),
        }
    }

    /// Sends a request, and gives the id that its answer will have.
    pub(super) fn request(&mut self, request: &Request) -> u64 {
        self.last_id += 1;
        let mut message = serde_json::json!(request);
        message["id"] = self.last_id.into();
        let message = message.to_string();
        self.outbox.send(Kind::Message, message.as_bytes());
        self.last_id
    }

    /// The next frame. No frame is lost if this is cancelled.
    pub(super) async fn receive(&mut self) -> Result<Frame, Lost> {
        let open = self.state.as_mut().map_err(|lost| lost.clone())?;
        match self.frames.recv().await {
            Some(Ok(frame)) => {
                self.process_has_exited |= frame.is_exit();
                Ok(frame)
            }
            Some(Err(Break::Garbled)) => Err(self.garbled()),
            Some(Err(Break::Ended)) | None => {
                let how = open.process.how_it_ended().await;
                Err(self.give_up(&how))
            }
        }
    }

    /// The same, except that the link is given up at `deadline`.
    pub(super) async fn receive_by(&mut self, deadline: Instant) -> Result<Frame, Lost> {
        match timeout_at(deadline, self.receive()).await {
            // A time-out can't strike while there is always a frame to take.
            Ok(received) if Instant::now() < deadline => received,
            _ => Err(self.too_slow()),
        }
    }

    /// Waits for the answer to a request, with the relay's words if that failed. Other frames are
    /// left over from work that was cancelled.
    pub(super) async fn answer_by(
        &mut self,
        wanted: u64,
        deadline: Instant,
    ) -> Result<Result<(), String>, Lost> {
        loop {
            if let Frame::Report(Report::Answer { id, error }) = self.receive_by(deadline).await?
                && id == wanted
            {
                return Ok(error.map_or(Ok(()), |error| Err(relays_words(&error))));
            }
        }
    }

    /// Whether word has come that the process or the link has ended.
    pub(super) fn has_news_of_an_end(&mut self) -> bool {
        for _ in 0..=MAX_FRAMES_AHEAD {
            match self.frames.try_recv() {
                Ok(Ok(frame)) => self.process_has_exited |= frame.is_exit(),
                Err(TryRecvError::Empty) => break,
                Ok(Err(_)) | Err(TryRecvError::Disconnected) => _ = self.give_up("ended"),
            }
        }
        self.process_has_exited || self.is_lost()
    }

    pub(super) fn is_lost(&self) -> bool {
        self.state.is_err()
    }

    pub(super) fn too_slow(&mut self) -> Lost {
        self.give_up("was too slow, or stopped answering")
    }

    pub(super) fn garbled(&mut self) -> Lost {
        self.give_up("sent something that can't be understood")
    }

    /// Stops the launcher for what it `did`. The first reason stands.
    fn give_up(&mut self, did: &str) -> Lost {
        let lost = match &self.state {
            Ok(open) => Lost(open.process.report(did)),
            Err(lost) => lost.clone(),
        };
        drop(self.end(lost.clone(), Duration::ZERO));
        lost
    }

    /// Closes the launcher's input now. The future completes when it has exited or been killed.
    pub(super) fn close(&mut self) -> BoxFuture<'static, ()> {
        let has_greeted = self.state.as_ref().is_ok_and(|open| open.reader.is_some());
        let grace = if has_greeted {
            TIME_TO_CLEAN_UP
        } else {
            TIME_TO_FINISH_STARTING
        };
        self.end(Lost("the launcher has been closed".to_owned()), grace)
    }

    /// Outside a runtime, the launcher is killed at once.
    fn end(&mut self, why: Lost, grace: Duration) -> BoxFuture<'static, ()> {
        let open = std::mem::replace(&mut self.state, Err(why));
        let (Ok(mut open), Ok(runtime)) = (open, tokio::runtime::Handle::try_current()) else {
            return Box::pin(std::future::ready(()));
        };
        open.writers.clear();
        self.frames.close();
        let stopping = async move {
            open.process.stop_after(grace).await;
            drop(open);
        };
        let cleaning = self.cleanup_tasks.spawn_on(stopping, &runtime);
        Box::pin(async { drop(cleaning.await) })
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        drop(self.close());
    }
}

async fn read_frames(
    mut output: BufReader<ChildStdout>,
    sender: mpsc::Sender<Result<Frame, Break>>,
) {
    loop {
        let frame = frames::read(&mut output).await;
        let is_last = frame.is_err();
        if sender.send(frame).await.is_err() || is_last {
            break;
        }
    }
    drop(sender);
    // A launcher that is cleaning up mustn't be stopped by what it prints.
    _ = tokio::io::copy_buf(&mut output, &mut tokio::io::sink()).await;
}

/// This goes into a model's instructions, so the far side gets to say no more than modules' names.
fn summary(minor_version: u32, mut notable_packages: Vec<String>) -> PythonSummary {
    let is_name = |name: &String| {
        (1..=16).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_alphanumeric())
    };
    notable_packages.retain(is_name);
    notable_packages.truncate(MAX_PACKAGES);
    PythonSummary {
        minor_version,
        notable_packages,
    }
}

pub(super) fn relays_words(words: &str) -> String {
    printable(&shorten(words, 300))
}
