//! The record of one call, from its start.

use std::time::Instant;

use serde_json::Value;

use super::journal::Journal;
use super::writer::Noted;
use super::{AuditRow, masking, progress};
use crate::call::ProgressReporter;
use crate::secrets::Secrets;
use crate::{Approval, CallRecord, EventKind, Output, ToolError};

/// A call under way. It is recorded when it is dropped, so none goes missing.
pub(crate) struct Attempt<'a> {
    journal: &'a Journal<'a>,
    started: Instant,
    ended: EndedCall,
    /// Those of the run, and those found in the call's arguments.
    secrets: Secrets,
    /// Whether listeners have been told that it began.
    is_announced: bool,
}

/// What is known of a call when it ends.
pub(super) struct EndedCall {
    pub(super) number: u64,
    pub(super) record: CallRecord,
    /// Whether its name is a tool's. Made-up names mustn't grow what is kept by name.
    pub(super) is_of_a_tool: bool,
    pub(super) result_bytes: u64,
    /// Only if someone reads rows or listens to events.
    pub(super) row: Option<Box<AuditRow>>,
    /// Whether it was noted as in flight, so that it must have its row.
    pub(super) was_noted: bool,
}

impl<'a> Attempt<'a> {
    pub(super) fn begin(
        journal: &'a Journal<'a>,
        tool: String,
        is_of_a_tool: bool,
        arguments: Option<&Value>,
        hash: Option<&str>,
    ) -> Self {
        let number = journal.next_number();
        let mut row = None;
        let mut secrets = Secrets::default();
        if journal.writer.has_readers() || journal.events.is_heard() {
            secrets = journal.secrets.clone();
            let mut draft = journal.draft_row(&tool, number);
            draft.args = arguments.map_or(Value::Null, |value| masking::value(value, &mut secrets));
            draft.hash = hash.map(str::to_owned);
            row = Some(Box::new(draft));
        }
        let record = CallRecord {
            tool,
            success: false,
            duration_ms: 0.0,
            kind: None,
            name_for_caller: String::new(),
            was_admitted: false,
        };
        let mut attempt = Self {
            journal,
            started: Instant::now(),
            ended: EndedCall {
                number,
                record,
                is_of_a_tool,
                result_bytes: 0,
                row,
                was_noted: false,
            },
            secrets,
            is_announced: false,
        };
        // Refused calls have no limit. Past this room, only one that goes further has events.
        if number < journal.room as u64 {
            attempt.announce();
        }
        attempt
    }

    fn announce(&mut self) {
        let events = &self.journal.events;
        let Some(row) = &self.ended.row else { return };
        if events.is_heard() && !self.is_announced {
            self.is_announced = true;
            events.send(EventKind::CallBegan {
                call_number: row.call_number,
                tool: self.tool().to_owned(),
                via: row.via,
                arguments: row.args.clone(),
            });
        }
    }

    pub(crate) fn number(&self) -> u64 {
        self.ended.number
    }

    /// Where its backend is to report progress, if anyone listens.
    pub(crate) fn progress_reporter(&self) -> Option<ProgressReporter> {
        let events = &self.journal.events;
        events.is_heard().then(|| {
            let (tool, secrets) = (self.tool().to_owned(), self.secrets.clone());
            progress::reporter(events.clone(), self.number(), tool, secrets)
        })
    }

    /// Notes that it waits for a person.
    pub(crate) fn note_waiting(&mut self) {
        self.announce();
        self.journal.events.send(EventKind::CallWaits {
            call_number: self.number(),
            tool: self.tool().to_owned(),
        });
    }

    pub(crate) fn note_approval(&mut self, approval: Approval) {
        if let Some(row) = &mut self.ended.row {
            row.approval = Some(approval);
        }
    }

    /// The name that the caller gave, made fit to show.
    pub(crate) fn tool(&self) -> &str {
        &self.ended.record.tool
    }

    /// Notes that the call is about to reach its tool, which the caller knows by this name.
    ///
    /// An error says why it mustn't, since it couldn't be recorded.
    pub(crate) fn admit(&mut self, name_for_caller: &str) -> Result<(), String> {
        let refusal =
            |cause| format!("every call must be recorded (`audit_required`), and {cause}");
        self.announce();
        // A call that was given back for approval has been noted already.
        if let Some(row) = self.ended.row.as_ref().filter(|_| !self.ended.was_noted) {
            let writer = &self.journal.writer;
            match writer.note(row).map_err(refusal)? {
                Noted::Yes => self.ended.was_noted = true,
                Noted::No => {}
                Noted::Failed(warning) => {
                    self.journal.warn(warning);
                    if writer.is_required {
                        return Err(refusal("this one can't be"));
                    }
                }
            }
        }
        let record = &mut self.ended.record;
        name_for_caller.clone_into(&mut record.name_for_caller);
        record.was_admitted = true;
        Ok(())
    }

    /// Notes that it didn't reach the tool after all.
    pub(crate) fn withdraw(&mut self) {
        self.ended.record.was_admitted = false;
    }

    /// `result_bytes` is what a direct call would have put in the model's context.
    pub(crate) fn end(mut self, outcome: Result<&Output, &ToolError>, result_bytes: u64) {
        let Self { ended, secrets, .. } = &mut self;
        ended.record.success = outcome.is_ok();
        ended.record.kind = outcome.err().map(ToolError::kind);
        ended.result_bytes = result_bytes;
        if let Some(row) = &mut ended.row {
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
        let record = &mut self.ended.record;
        record.duration_ms = self.started.elapsed().as_micros() as f64 / 1000.0;
        tracing::debug!(
            tool = record.tool,
            success = record.success,
            duration_ms = record.duration_ms,
            "call ended"
        );
        if let Some(row) = &mut self.ended.row {
            row.success = record.success;
            row.kind = record.kind;
            row.duration_ms = record.duration_ms;
        }
        self.journal.add(&self.ended);
        if let Some(row) = self.ended.row.take().filter(|_| self.is_announced) {
            self.journal.events.send(EventKind::CallEnded {
                call_number: row.call_number,
                tool: self.tool().to_owned(),
                success: row.success,
                error_kind: row.kind,
                approval: row.approval,
                summary: row.result_summary,
                duration_ms: row.duration_ms,
            });
        }
    }
}
