//! Gets a server's first list in the background, trying until it comes, for a front end that goes
//! on without it meanwhile.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use protoagent_generator::internal::Diagnostic;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::task::AbortOnDropHandle;

/// How long after its start an attempt is waited for, by those who need this very server.
const MAX_WAIT: Duration = Duration::from_secs(10);
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const MAX_PAUSE: Duration = Duration::from_secs(60);

/// What gives the list.
pub(super) trait Startable: Send + Sync + 'static {
    fn try_to_start(&self) -> BoxFuture<'_, Result<(), Diagnostic>>;

    /// Whether its fault lasts until the config is read again.
    fn is_misconfigured(&self) -> bool;

    /// Tells those who watch its tools that an attempt has ended.
    fn announce(&self);
}

pub(super) struct Starter {
    progress: watch::Receiver<Progress>,
    try_now: Arc<Notify>,
    _task: AbortOnDropHandle<()>,
}

#[derive(Clone)]
struct Progress {
    /// Why there is no list. `None` once there is one.
    fault: Option<Diagnostic>,
    /// When the latest attempt began.
    began: Instant,
    attempts_ended: u32,
    is_trying: bool,
    /// Whether the latest attempt to fail took longer than anyone would wait.
    has_hung: bool,
}

impl Starter {
    /// `meanwhile` is its fault until the first attempt ends.
    pub(super) fn spawn(server: Arc<impl Startable>, meanwhile: Diagnostic) -> Self {
        let (report, progress) = watch::channel(Progress {
            fault: Some(meanwhile),
            began: Instant::now(),
            attempts_ended: 0,
            is_trying: true,
            has_hung: false,
        });
        let try_now = Arc::new(Notify::new());
        let task = tokio::spawn(keep_trying(server, report, Arc::clone(&try_now)));
        Self {
            progress,
            try_now,
            _task: AbortOnDropHandle::new(task),
        }
    }

    /// Why the server has given no list yet, if it hasn't.
    pub(super) fn fault(&self) -> Option<Diagnostic> {
        self.progress.borrow().fault.clone()
    }

    /// Cuts any pause short, and waits for an attempt while there is hope of it.
    pub(super) async fn hurry(&self) {
        let before = self.progress.borrow().clone();
        let began = if before.is_trying {
            before.began
        } else {
            Instant::now()
        };
        let waiting = async {
            // One that is under way may have begun just too early.
            if before.is_trying && before.attempts_ended > 0 {
                self.await_attempt().await;
            }
            self.await_attempt().await;
        };
        // Even with no time to wait, this begins an attempt.
        let wait = if before.has_hung {
            Duration::ZERO
        } else {
            MAX_WAIT
        };
        _ = timeout_at(began + wait, waiting).await;
    }

    /// Waits for the attempt that is under way, or else for a new one, unless there is a list.
    async fn await_attempt(&self) {
        let mut progress = self.progress.clone();
        let before = progress.borrow().clone();
        if before.fault.is_none() {
            return;
        }
        if !before.is_trying {
            self.try_now.notify_one();
        }
        _ = progress
            .wait_for(|now| now.attempts_ended > before.attempts_ended)
            .await;
    }
}

async fn keep_trying(
    server: Arc<impl Startable>,
    report: watch::Sender<Progress>,
    try_now: Arc<Notify>,
) {
    let mut pause = FIRST_PAUSE;
    loop {
        let fault = server.try_to_start().await.err();
        let is_final = fault.is_none() || server.is_misconfigured();
        report.send_modify(|progress| {
            progress.fault = fault;
            progress.attempts_ended += 1;
            progress.is_trying = false;
            progress.has_hung = progress.began.elapsed() > MAX_WAIT;
        });
        server.announce();
        if is_final {
            return;
        }
        _ = timeout(pause, try_now.notified()).await;
        pause = MAX_PAUSE.min(pause * 2);
        report.send_modify(|progress| {
            progress.began = Instant::now();
            progress.is_trying = true;
        });
    }
}
