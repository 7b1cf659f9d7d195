//! Records the calls of one run.

use std::io::{self, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use chrono::{SecondsFormat, Utc};
use serde_json::Value;

use super::log::{AuditLog, RowWriter};
use super::{AuditRow, masking};
use crate::secrets::Secrets;
use crate::text::shorten;
use crate::warnings::Warnings;
use crate::{CallRecord, Error, Grants, Output, ToolError, Via, lock};

/// Refused calls cost no budget, so a script could otherwise grow its outcome for as long as it runs.
const MAX_RECORDS_PAST_BUDGET: usize = 1000;

/// The calls and warnings of one run, or of one direct call.
pub(crate) struct Journal<'a> {
    pub(crate) via: Via,
    pub(crate) run_id: Arc<str>,
    pub(crate) session_id: Arc<str>,
    log: &'a AuditLog,
    writer: RowWriter<'a>,
    host_warnings: &'a Warnings,
    secrets: Secrets,
    /// Past this many records, only calls that reached a tool are added.
    room: usize,
    calls_begun: AtomicU64,
    entries: Mutex<Entries>,
}

#[derive(Default)]
struct Entries {
    /// The calls that have ended, each with its number in the order in which they began.
    calls: Vec<(u64, CallRecord)>,
    result_bytes: u64,
    warnings: Vec<String>,
}

/// What an outcome says of a run's calls.
pub(crate) struct RunRecord {
    pub(crate) calls: Vec<CallRecord>,
    pub(crate) result_bytes: u64,
    /// The run's own, and then those about the host that no outcome has carried.
    pub(crate) warnings: Vec<String>,
}

impl<'a> Journal<'a> {
    pub(crate) fn open(
        log: &'a AuditLog,
        host_warnings: &'a Warnings,
        session_id: Arc<str>,
        via: Via,
        call_budget: usize,
    ) -> Result<Self, Error> {
        Ok(Self {
            via,
            run_id: crate::call::new_id(),
            session_id,
            log,
            writer: log.writer()?,
            host_warnings,
            secrets: log.secrets.clone(),
            room: call_budget.saturating_add(MAX_RECORDS_PAST_BUDGET),
            calls_begun: AtomicU64::new(0),
            entries: Mutex::default(),
        })
    }

    /// Keeps `secret` out of this run's rows.
    pub(crate) fn add_secret(&mut self, secret: &str) {
        self.secrets.add(secret);
    }

    /// Keeps the secrets that these grants pass on out of this run's rows.
    pub(crate) fn add_granted_secrets(&mut self, grants: &Grants) {
        self.secrets.consider_grants(grants);
    }

    /// Begins the record of a call of a tool that exists. `hash` is its version, if it has one.
    pub(crate) fn begin(
        &self,
        tool: String,
        arguments: Option<&Value>,
        hash: Option<&str>,
    ) -> Attempt<'_> {
        let mut row = None;
        if self.writer.has_readers() {
            row = Some(Box::new(self.draft_row(&tool, arguments, hash)));
        }
        Attempt {
            journal: self,
            number: self.calls_begun.fetch_add(1, Ordering::Relaxed),
            started: Instant::now(),
            record: CallRecord {
                tool,
                success: false,
                duration_ms: 0.0,
                kind: None,
                name_for_caller: String::new(),
                was_admitted: false,
            },
            is_counted: true,
            result_bytes: 0,
            row,
        }
    }

    /// The same for a name that is no tool's, and so may be any text at all.
    pub(crate) fn begin_unknown(&self, name: &str, arguments: Option<&Value>) -> Attempt<'_> {
        let shown = shorten(&masking::text(name, &self.secrets), 100);
        let mut attempt = self.begin(shown, arguments, None);
        attempt.is_counted = false;
        attempt
    }

    /// A row as it stands if its call is cut off.
    fn draft_row(&self, tool: &str, arguments: Option<&Value>, hash: Option<&str>) -> DraftRow {
        let mut secrets = self.secrets.clone();
        let row = AuditRow {
            ts: Utc::now().to_rfc3339_opts(SecondsFormat::Millis, true),
            session_id: self.session_id.to_string(),
            run_id: self.run_id.to_string(),
            tool: match self.via {
                Via::Ptc => format!("ptc:{tool}"),
                Via::Direct => tool.to_owned(),
            },
            via: self.via,
            args: arguments.map_or(Value::Null, |value| masking::value(value, &mut secrets)),
            result_summary: "cut off before it finished".to_owned(),
            duration_ms: 0.0,
            success: false,
            kind: None,
            hash: hash.map(str::to_owned),
        };
        DraftRow { row, secrets }
    }

    /// Adds a warning that is about this run, and no other.
    pub(crate) fn warn(&self, warning: String) {
        let warnings = &mut lock(&self.entries).warnings;
        if !warnings.contains(&warning) {
            tracing::warn!("{warning}");
            warnings.push(warning);
        }
    }

    pub(crate) fn take_record(&self) -> RunRecord {
        let mut entries = std::mem::take(&mut *lock(&self.entries));
        entries
            .warnings
            .extend(self.host_warnings.take_about_host());
        entries.calls.sort_by_key(|(number, _)| *number);
        RunRecord {
            calls: entries.calls.into_iter().map(|(_, call)| call).collect(),
            result_bytes: entries.result_bytes,
            warnings: entries.warnings,
        }
    }
}

/// A direct call or a dropped run has no outcome to carry its warnings.
impl Drop for Journal<'_> {
    fn drop(&mut self) {
        for warning in lock(&self.entries).warnings.drain(..) {
            self.host_warnings.add_unclaimed(warning);
        }
    }
}

/// A call under way. It is recorded when it is dropped, so none goes missing.
pub(crate) struct Attempt<'a> {
    journal: &'a Journal<'a>,
    number: u64,
    started: Instant,
    record: CallRecord,
    /// Whether it goes into the host's totals, which made-up names mustn't grow.
    is_counted: bool,
    result_bytes: u64,
    /// Only if someone reads rows.
    row: Option<Box<DraftRow>>,
}

struct DraftRow {
    row: AuditRow,
    /// The run's, and those found in the call's arguments.
    secrets: Secrets,
}

impl Attempt<'_> {
    /// The name that the caller gave, made fit to show.
    pub(crate) fn tool(&self) -> &str {
        &self.record.tool
    }

    /// Notes that the call is about to reach its tool, which the caller knows by this name.
    pub(crate) fn admit(&mut self, name_for_caller: &str) {
        name_for_caller.clone_into(&mut self.record.name_for_caller);
        self.record.was_admitted = true;
    }

    /// Notes that it didn't reach the tool after all.
    pub(crate) fn withdraw(&mut self) {
        self.record.was_admitted = false;
    }

    pub(crate) fn end(mut self, outcome: Result<&Output, &ToolError>) {
        self.record.success = outcome.is_ok();
        self.record.kind = outcome.err().map(ToolError::kind);
        self.result_bytes = outcome.map_or(0, |output| size(&output.result));
        if let Some(DraftRow { row, secrets }) = self.row.as_deref_mut() {
            row.result_summary = match outcome.map(|output| &output.result) {
                Ok(Value::String(text)) => masking::text(text, secrets),
                Ok(value) => masking::text(&masking::value(value, secrets).to_string(), secrets),
                Err(error) => masking::text(error.message(), secrets),
            };
        }
    }
}

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        let journal = self.journal;
        let duration_ms = self.started.elapsed().as_micros() as f64 / 1000.0;
        self.record.duration_ms = duration_ms;
        let CallRecord {
            success,
            kind,
            was_admitted,
            ..
        } = self.record;
        tracing::debug!(tool = self.record.tool, success, duration_ms, "call ended");

        let mut entries = lock(&journal.entries);
        entries.result_bytes += self.result_bytes;
        if was_admitted || entries.calls.len() < journal.room {
            entries.calls.push((self.number, self.record.clone()));
        }
        drop(entries);

        if self.is_counted {
            journal
                .log
                .count(std::mem::take(&mut self.record.tool), success, duration_ms);
        }
        if let Some(DraftRow { row, .. }) = self.row.as_deref_mut() {
            row.success = success;
            row.kind = kind;
            row.duration_ms = duration_ms;
            for warning in journal.writer.write(row) {
                journal.warn(warning);
            }
        }
    }
}

/// The bytes that a direct call would have put in the model's context.
fn size(result: &Value) -> u64 {
    struct Counter(u64);

    impl Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len() as u64;
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    if let Value::String(text) = result {
        return text.len() as u64;
    }
    let mut counter = Counter(0);
    _ = serde_json::to_writer(&mut counter, result);
    counter.0
}
