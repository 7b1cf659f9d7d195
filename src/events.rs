//! What happens in a run, told as it happens.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use crate::text::short_line;
use crate::{Approval, ErrorKind, Via};

/// One thing that happened in a run or a direct call.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Event {
    /// The run. A direct call has an id of its own.
    pub run_id: String,
    /// The session that the run was given, or else the host's own.
    pub session_id: String,
    /// What happened.
    #[serde(flatten)]
    pub kind: EventKind,
}

/// What happened. A call's arguments and texts are masked and shortened, as in an audit row.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum EventKind {
    /// A run's clock has started.
    #[non_exhaustive]
    RunBegan {},
    /// The script has written something.
    #[non_exhaustive]
    Output {
        /// Where.
        stream: Stream,
        /// What, which needn't be whole lines.
        text: String,
    },
    /// A call has come. It may yet be refused.
    #[non_exhaustive]
    CallBegan {
        /// Its number in the run, as in its audit row.
        call_number: u64,
        /// The tool's name.
        tool: String,
        /// Which way it came.
        via: Via,
        /// Its arguments.
        arguments: Value,
    },
    /// A call waits for a person.
    #[non_exhaustive]
    CallWaits {
        /// Its number in the run.
        call_number: u64,
        /// The tool's name.
        tool: String,
    },
    /// An MCP server has said how far it is with a call.
    #[non_exhaustive]
    CallProgress {
        /// Its number in the run.
        call_number: u64,
        /// The tool's name.
        tool: String,
        /// How much is done.
        progress: f64,
        /// Out of how much.
        total: Option<f64>,
        /// The server's own words.
        message: Option<String>,
    },
    /// A call has ended, in any way.
    #[non_exhaustive]
    CallEnded {
        /// Its number in the run.
        call_number: u64,
        /// The tool's name.
        tool: String,
        /// Whether the tool gave a result.
        success: bool,
        /// Why not. A call that was cut off has none.
        error_kind: Option<ErrorKind>,
        /// What a person said, if one was asked.
        approval: Option<Approval>,
        /// The start of its result or its error.
        summary: String,
        /// How long it took, with any wait for a person.
        duration_ms: f64,
    },
    /// A run has ended, in any way. This is its last event.
    #[non_exhaustive]
    RunEnded {
        /// As in its outcome.
        success: bool,
        /// How long it took, with any wait for a person.
        duration_ms: f64,
    },
}

/// One of a script's two streams of output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stream {
    /// Standard output.
    Stdout,
    /// Standard error.
    Stderr,
}

/// A call's progress on one line, such as "3 of 10, reading".
pub(crate) fn describe_progress(
    progress: f64,
    total: Option<f64>,
    message: Option<&str>,
) -> String {
    let mut words = progress.to_string();
    if let Some(total) = total {
        words += &format!(" of {total}");
    }
    if let Some(message) = message {
        words += &format!(", {}", short_line(message, 200));
    }
    words
}

type Listener = Arc<dyn Fn(&Event) + Send + Sync>;

/// Those who are told of events.
#[derive(Clone, Default)]
pub(crate) struct Listeners(Vec<Listener>);

impl Listeners {
    pub(crate) fn add(&mut self, listener: impl Fn(&Event) + Send + Sync + 'static) {
        self.0.push(Arc::new(listener));
    }

    pub(crate) fn and(&self, others: &Self) -> Self {
        Self([&self.0[..], &others.0].concat())
    }
}

impl std::fmt::Debug for Listeners {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Listeners").finish_non_exhaustive()
    }
}

/// Sends the events of one run.
#[derive(Clone)]
pub(crate) struct EventSender {
    pub(crate) listeners: Listeners,
    pub(crate) run_id: Arc<str>,
    pub(crate) session_id: Arc<str>,
}

impl EventSender {
    pub(crate) fn is_heard(&self) -> bool {
        !self.listeners.0.is_empty()
    }

    pub(crate) fn send(&self, kind: EventKind) {
        if !self.is_heard() {
            return;
        }
        let event = Event {
            run_id: self.run_id.to_string(),
            session_id: self.session_id.to_string(),
            kind,
        };
        for listener in &self.listeners.0 {
            if catch_unwind(AssertUnwindSafe(|| listener(&event))).is_err() {
                tracing::warn!("a listener to events panicked");
            }
        }
    }
}
