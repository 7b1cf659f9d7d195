//! Records the calls of one run.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use chrono::{SecondsFormat, Utc};
use serde_json::Value;

use super::attempt::{Attempt, EndedCall};
use super::log::AuditLog;
use super::refusals::Refusals;
use super::writer::RowWriter;
use super::{AuditRow, masking};
use crate::events::EventSender;
use crate::secrets::Secrets;
use crate::text::shorten;
use crate::warnings::Warnings;
use crate::{CallRecord, Error, ErrorKind, Grants, Via, lock};

/// Refused calls cost no budget, so a script could otherwise grow its outcome for as long as it runs.
const MAX_RECORDS_PAST_BUDGET: usize = 1000;

/// The calls and warnings of one run, or of one direct call.
pub(crate) struct Journal<'a> {
    pub(crate) via: Via,
    pub(crate) run_id: Arc<str>,
    pub(crate) session_id: Arc<str>,
    pub(crate) events: EventSender,
    log: &'a AuditLog,
    pub(super) writer: RowWriter<'a>,
    host_warnings: &'a Warnings,
    pub(super) secrets: Secrets,
    /// Past this many records, only calls that reached a tool are added.
    pub(super) room: usize,
    calls_begun: AtomicU64,
    entries: Mutex<Entries>,
    refusals: Mutex<Refusals>,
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
        events: EventSender,
        via: Via,
        call_budget: usize,
    ) -> Result<Self, Error> {
        Ok(Self {
            via,
            run_id: Arc::clone(&events.run_id),
            session_id: Arc::clone(&events.session_id),
            events,
            log,
            writer: log.writer()?,
            host_warnings,
            secrets: log.secrets.clone(),
            room: call_budget.saturating_add(MAX_RECORDS_PAST_BUDGET),
            calls_begun: AtomicU64::new(0),
            entries: Mutex::default(),
            refusals: Mutex::default(),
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
        Attempt::begin(self, tool, true, arguments, hash)
    }

    /// The same for a name that is no tool's, and so may be any text at all.
    pub(crate) fn begin_unknown(&self, name: &str, arguments: Option<&Value>) -> Attempt<'_> {
        let shown = shorten(&masking::text(name, &self.secrets), 100);
        Attempt::begin(self, shown, false, arguments, None)
    }

    /// Completes when the audit file can take another row. Only a pipe makes it wait.
    pub(crate) async fn room_for_rows(&self) {
        self.writer.room().await;
    }

    pub(super) fn next_number(&self) -> u64 {
        self.calls_begun.fetch_add(1, Ordering::Relaxed)
    }

    /// A row as it stands if its call is cut off.
    pub(super) fn draft_row(&self, tool: &str, call_number: u64) -> AuditRow {
        AuditRow {
            ts: Utc::now().to_rfc3339_opts(SecondsFormat::Millis, true),
            session_id: self.session_id.to_string(),
            run_id: self.run_id.to_string(),
            call_number,
            tool: match self.via {
                Via::Ptc => format!("ptc:{tool}"),
                Via::Direct => tool.to_owned(),
            },
            via: self.via,
            args: Value::Null,
            result_summary: "cut off before it finished".to_owned(),
            duration_ms: 0.0,
            success: false,
            kind: None,
            hash: None,
            approval: None,
        }
    }

    pub(super) fn add(&self, call: &EndedCall) {
        let record = &call.record;
        let mut entries = lock(&self.entries);
        entries.result_bytes += call.result_bytes;
        if record.was_admitted || entries.calls.len() < self.room {
            entries.calls.push((call.number, record.clone()));
        }
        drop(entries);

        let tool = call.is_of_a_tool.then_some(record.tool.as_str());
        if let Some(tool) = tool {
            let tool = tool.to_owned();
            self.log.count(tool, record.success, record.duration_ms);
        }
        let Some(row) = &call.row else { return };
        if !self.writer.has_readers() {
            return;
        }
        let must_have_row = record.was_admitted || call.was_noted || row.approval.is_some();
        if must_have_row || lock(&self.refusals).admit(row, tool) {
            self.write(row, call.was_noted);
        }
    }

    fn write(&self, row: &AuditRow, was_noted: bool) {
        for warning in self.writer.write(row, was_noted) {
            self.warn(warning);
        }
    }

    /// Writes the one row that stands for the refused calls which got none.
    fn sum_up_refusals(&self) {
        let Some((counts, summary)) = lock(&self.refusals).take_left_out() else {
            return;
        };
        let mut row = self.draft_row("*", self.next_number());
        row.args = counts;
        row.result_summary = summary;
        row.kind = Some(ErrorKind::Blocked);
        self.write(&row, false);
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
        self.sum_up_refusals();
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
        self.sum_up_refusals();
        for warning in lock(&self.entries).warnings.drain(..) {
            self.host_warnings.add_unclaimed(warning);
        }
    }
}
