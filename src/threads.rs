//! Threads that wait a moment for more work, since every run and many calls need one.
//!
//! Tokio's pool won't do: it belongs to the embedding program, which sets its stacks and its size.

use std::io;
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::ThreadId;
use std::time::Duration;

const IDLE_LIMIT: Duration = Duration::from_millis(300);

type Work = Box<dyn FnOnce() + Send>;

/// Threads of one kind. Work never waits for one: if none is idle, another is started.
pub(crate) struct Threads {
    name: &'static str,
    stack_size: usize,
    /// It is only ever tried, since in a forked child it may be held for good.
    idle: Mutex<Vec<IdleThread>>,
}

struct IdleThread {
    id: ThreadId,
    /// A forked child has this list, but none of its threads.
    process: u32,
    inbox: Sender<Work>,
}

impl Threads {
    pub(crate) const fn new(name: &'static str, stack_size: usize) -> Self {
        Self {
            name,
            stack_size,
            idle: Mutex::new(Vec::new()),
        }
    }

    pub(crate) fn spawn(&'static self, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
        let mut work: Work = Box::new(work);
        while let Some(thread) = self.take_idle() {
            match thread.inbox.send(work) {
                Ok(()) => return Ok(()),
                Err(unsent) => work = unsent.0,
            }
        }
        let builder = std::thread::Builder::new().name(self.name.to_owned());
        let serve = move || {
            work();
            while let Some(work) = self.wait_for_work() {
                work();
            }
        };
        builder.stack_size(self.stack_size).spawn(serve).map(drop)
    }

    /// The latest to become idle, so that the others end.
    fn take_idle(&self) -> Option<IdleThread> {
        let mut idle = self.idle.try_lock().ok()?;
        idle.pop_if(|thread| thread.process == std::process::id())
    }

    fn wait_for_work(&self) -> Option<Work> {
        let id = std::thread::current().id();
        let (inbox, works): (_, Receiver<Work>) = mpsc::channel();
        self.idle.try_lock().ok()?.push(IdleThread {
            id,
            process: std::process::id(),
            inbox,
        });
        loop {
            match works.recv_timeout(IDLE_LIMIT) {
                Ok(work) => return Some(work),
                Err(mpsc::RecvTimeoutError::Disconnected) => return None,
                // If it has been taken meanwhile, its work is on the way. If not, this disconnects it.
                Err(mpsc::RecvTimeoutError::Timeout) => {
                    if let Ok(mut idle) = self.idle.try_lock() {
                        idle.retain(|thread| thread.id != id);
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Barrier};

    use super::*;

    #[test]
    fn work_never_waits_for_other_work_and_idle_threads_end() {
        static THREADS: Threads = Threads::new("test", 64 << 10);
        for _ in 0..50 {
            let all_running = Arc::new(Barrier::new(5));
            for _ in 0..4 {
                let all_running = Arc::clone(&all_running);
                THREADS.spawn(move || _ = all_running.wait()).unwrap();
            }
            all_running.wait();
        }
        while !THREADS.idle.lock().unwrap().is_empty() {
            std::thread::sleep(IDLE_LIMIT / 10);
        }
    }
}
