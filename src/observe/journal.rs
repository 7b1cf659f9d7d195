//! Records the calls of one run.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::Value;

use super::{AuditRow, Sink, masking};
use crate::host::Shared;
use crate::secrets::Secrets;
use crate::text::shorten;
use crate::toolbox::Entry;
use crate::{CallRecord, Error, Output, ToolError, Via, lock};

/// Refused calls cost no budget, so a script could otherwise grow its outcome for as long as it runs.
const MAX_RECORDS_PAST_BUDGET: usize = 1000;

pub(crate) struct Journal<'a> {
    host: &'a Shared,
    pub(crate) via: Via,
    pub(crate) run_id: Arc<str>,
    pub(crate) session_id: Arc<str>,
    pub(crate) secrets: Secrets,
    file: Option<File>,
    sinks: Vec<Arc<dyn Sink>>,
    notes: Mutex<Notes>,
}

#[derive(Default)]
pub(crate) struct Notes {
    pub(crate) calls: Vec<CallRecord>,
    pub(crate) result_bytes: u64,
    pub(crate) warnings: Vec<String>,
}

/// A call under way. It is recorded when it is dropped, so none goes missing.
pub(crate) struct Attempt<'a> {
    journal: &'a Journal<'a>,
    tool: String,
    is_known: bool,
    started: Instant,
    place: usize,
    success: bool,
    result_bytes: u64,
    /// Only if someone reads rows.
    row: Option<Box<(AuditRow, Secrets)>>,
}

pub(crate) fn new_id() -> Arc<str> {
    uuid::Uuid::new_v4().simple().to_string().into()
}

impl<'a> Journal<'a> {
    /// Opens the audit file anew, which follows a rotated log.
    pub(crate) fn open(host: &'a Shared, session_id: Arc<str>, via: Via) -> Result<Self, Error> {
        let open = |path| {
            open_for_rows(path)
                .map_err(|cause| Error::io("can't open the audit file", path, &cause))
        };
        let file = host.settings.audit.as_deref().map(open).transpose()?;
        let (secrets, sinks) = (host.sources.secrets.clone(), lock(&host.sinks).clone());
        Ok(Self {
            host,
            via,
            run_id: new_id(),
            session_id,
            secrets,
            file,
            sinks,
            notes: Mutex::default(),
        })
    }

    pub(crate) fn begin(
        &self,
        tool: &str,
        arguments: Option<&Value>,
        entry: Option<&Entry>,
    ) -> Attempt<'_> {
        let tool = if entry.is_some() {
            tool.to_owned()
        } else {
            shorten(&masking::text(tool, &self.secrets), 100)
        };
        let row = (self.file.is_some() || !self.sinks.is_empty()).then(|| {
            let mut secrets = self.secrets.clone();
            let row = AuditRow {
                ts: format!("{:.3}", jiff::Timestamp::now()),
                session_id: self.session_id.to_string(),
                run_id: self.run_id.to_string(),
                tool: if self.via == Via::Ptc {
                    format!("ptc:{tool}")
                } else {
                    tool.clone()
                },
                via: self.via,
                args: arguments
                    .map(|arguments| masking::value(arguments, &mut secrets))
                    .unwrap_or_default(),
                result_summary: "cut off before it finished".to_owned(),
                duration_ms: 0.0,
                success: false,
                kind: None,
                hash: entry.and_then(Entry::hash).map(str::to_owned),
            };
            Box::new((row, secrets))
        });
        let calls = &mut lock(&self.notes).calls;
        let place = calls.len();
        if place
            < self
                .host
                .settings
                .max_calls()
                .saturating_add(MAX_RECORDS_PAST_BUDGET)
        {
            calls.push(CallRecord {
                tool: tool.clone(),
                success: false,
                duration_ms: 0.0,
                kind: None,
                was_admitted: false,
            });
        }
        Attempt {
            journal: self,
            tool,
            is_known: entry.is_some(),
            started: Instant::now(),
            place,
            success: false,
            result_bytes: 0,
            row,
        }
    }

    pub(crate) fn take_notes(&self) -> Notes {
        std::mem::take(&mut lock(&self.notes))
    }

    fn publish(&self, row: &AuditRow) {
        if let Some((mut file, path)) = self.file.as_ref().zip(self.host.settings.audit.as_ref()) {
            // One unbuffered append: rows of concurrent hosts stay whole, and a killed host loses none.
            let line = serde_json::to_string(row).map_err(io::Error::other);
            if let Err(cause) = line.and_then(|line| file.write_all((line + "\n").as_bytes())) {
                self.warn(format!(
                    "calls are missing from the audit file {}: {cause}",
                    path.display()
                ));
            }
        }
        for sink in &self.sinks {
            if catch_unwind(AssertUnwindSafe(|| sink.record(row))).is_err() {
                self.warn("an audit sink panicked, so it may have missed calls".to_owned());
            }
        }
    }

    fn warn(&self, warning: String) {
        let warnings = &mut lock(&self.notes).warnings;
        if !warnings.contains(&warning) {
            tracing::error!("{warning}");
            warnings.push(warning);
        }
    }
}

/// A direct call or a dropped run has no outcome to carry its warnings.
impl Drop for Journal<'_> {
    fn drop(&mut self) {
        self.take_notes()
            .warnings
            .into_iter()
            .for_each(|warning| self.host.warn(warning));
    }
}

fn open_for_rows(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.append(true).create(true).open(path)
}

impl Attempt<'_> {
    /// The name that the caller gave, made fit to show.
    pub(crate) fn tool(&self) -> &str {
        &self.tool
    }

    pub(crate) fn admit(&self) {
        if let Some(record) = lock(&self.journal.notes).calls.get_mut(self.place) {
            record.was_admitted = true;
        }
    }

    pub(crate) fn end(mut self, outcome: Result<&Output, &ToolError>) {
        let kind = outcome.err().map(ToolError::kind);
        self.success = outcome.is_ok();
        self.result_bytes = outcome.map_or(0, |output| size(&output.result));
        if kind.is_some()
            && let Some(record) = lock(&self.journal.notes).calls.get_mut(self.place)
        {
            record.kind = kind;
        }
        if let Some((row, secrets)) = self.row.as_deref_mut() {
            row.kind = kind;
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
        let (success, duration_ms) = (
            self.success,
            self.started.elapsed().as_micros() as f64 / 1000.0,
        );
        tracing::debug!(tool = self.tool, success, duration_ms, "call ended");
        {
            let mut notes = lock(&self.journal.notes);
            notes.result_bytes += self.result_bytes;
            if let Some(record) = notes.calls.get_mut(self.place) {
                (record.success, record.duration_ms) = (success, duration_ms);
            }
        }
        if self.is_known {
            let mut all = lock(&self.journal.host.stats);
            let stats = all.entry(std::mem::take(&mut self.tool)).or_default();
            stats.calls += 1;
            stats.failures += u64::from(!success);
            stats.total_ms += duration_ms;
            stats.max_ms = stats.max_ms.max(duration_ms);
        }
        if let Some((row, _)) = self.row.as_deref_mut() {
            (row.success, row.duration_ms) = (success, duration_ms);
            self.journal.publish(row);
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
    let mut counter = Counter(0);
    _ = match result {
        Value::String(text) => counter.write_all(text.as_bytes()),
        value => serde_json::to_writer(&mut counter, value).map_err(io::Error::other),
    };
    counter.0
}
