//! The record of every call: audit rows, sinks and counts.

mod attempt;
mod file;
mod journal;
mod log;
mod masking;
mod pending;
mod progress;
mod recovery;
mod refusals;
mod writer;

use serde::Serialize;
use serde_json::Value;

pub(crate) use self::attempt::Attempt;
pub(crate) use self::journal::Journal;
pub(crate) use self::log::AuditLog;

use crate::{Approval, ErrorKind, Via};

/// One call, however it ended. Secrets in it are masked, and long values shortened.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AuditRow {
    /// When the call began, in RFC 3339.
    pub ts: String,
    /// The session that the run was given, or else the host's own.
    pub session_id: String,
    /// The run that made the call. A direct call has an id of its own.
    pub run_id: String,
    /// Its number in that run, from 0, in the order in which the calls began.
    pub call_number: u64,
    /// `ptc:NAME` from a script, `NAME` for a direct call.
    pub tool: String,
    /// Which way it came.
    pub via: Via,
    /// Its arguments; null if they couldn't be read.
    pub args: Value,
    /// The start of its result or its error.
    pub result_summary: String,
    /// How long it took, with any wait for a person.
    pub duration_ms: f64,
    /// Whether the tool gave a result.
    pub success: bool,
    /// Why not. A call that was cut off has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<ErrorKind>,
    /// The hash of a user tool's folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hash: Option<String>,
    /// What a person said, if one was asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval: Option<Approval>,
}

/// Receives a row for every call, as it ends. Closures that take `&AuditRow` are sinks.
pub trait Sink: Send + Sync + 'static {
    /// The call's reply waits for this, so hand slow work to another task.
    fn record(&self, row: &AuditRow);
}

impl<F: Fn(&AuditRow) + Send + Sync + 'static> Sink for F {
    fn record(&self, row: &AuditRow) {
        self(row);
    }
}

/// One tool's totals over a host's life.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ToolStats {
    /// Every call, refused ones included.
    pub calls: u64,
    /// The calls that gave no result.
    pub failures: u64,
    /// The time that all took.
    pub total_ms: f64,
    /// The time that the slowest took.
    pub max_ms: f64,
}
