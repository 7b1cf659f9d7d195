//! Shows a person a run's calls as they happen.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use tokio_util::task::AbortOnDropHandle;

use super::terminal::{self, one_line};
use crate::events::describe_progress;
use crate::text::shorten;
use crate::{Event, EventKind, lock, stderr};

/// A call that takes longer gets a line before it ends.
const SLOW: Duration = Duration::from_secs(1);

/// The calls that are under way, by number.
#[derive(Default)]
pub(super) struct LiveCalls(Mutex<HashMap<u64, OpenCall>>);

struct OpenCall {
    /// The tool, and the start of the arguments.
    label: String,
    /// The task that says when it is slow.
    slow_notice: Option<AbortOnDropHandle<()>>,
}

impl LiveCalls {
    pub(super) fn show(&self, event: &Event) {
        let mut open = lock(&self.0);
        match &event.kind {
            EventKind::CallBegan {
                call_number,
                tool,
                arguments,
                ..
            } => {
                let label = format!("{tool} {}", shorten(&arguments.to_string(), 80));
                open.insert(*call_number, OpenCall::new(label));
            }
            // The question will show it.
            EventKind::CallWaits { .. } => {
                open.values_mut().for_each(|call| call.slow_notice = None);
            }
            EventKind::CallProgress {
                call_number,
                progress,
                total,
                message,
                ..
            } => {
                if let Some(OpenCall { label, .. }) = open.get(call_number) {
                    let words = describe_progress(*progress, *total, message.as_deref());
                    show_line(&format!("> {label}: {words}"));
                }
            }
            EventKind::CallEnded {
                call_number,
                success,
                summary,
                duration_ms,
                ..
            } => {
                if let Some(OpenCall { label, .. }) = open.remove(call_number) {
                    let ending = if *success { "ok" } else { summary };
                    let ending = shorten(&one_line(ending), 100);
                    show_line(&format!("> {label} ({duration_ms:.1} ms): {ending}"));
                }
            }
            EventKind::RunBegan {} | EventKind::Output { .. } | EventKind::RunEnded { .. } => {}
        }
    }
}

impl OpenCall {
    fn new(label: String) -> Self {
        let line = format!("> {label}: still running");
        let task = tokio::spawn(async move {
            tokio::time::sleep(SLOW).await;
            show_line(&line);
        });
        let slow_notice = Some(AbortOnDropHandle::new(task));
        Self { label, slow_notice }
    }
}

/// Lines are dropped once too many are unread.
fn show_line(line: &str) {
    stderr::log(terminal::dimmed(&one_line(line)) + "\n");
}
