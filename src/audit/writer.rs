//! The audit file and the sinks as one run has them.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use super::file::AuditFile;
use super::pending::PendingCalls;
use super::{AuditRow, Sink};
use crate::lock;
use crate::paths::pending_folder;
use crate::spool::Spool;

pub(super) struct RowWriter<'a> {
    pub(super) target: Option<(Target<'a>, &'a Path)>,
    pub(super) sinks: Vec<Arc<dyn Sink>>,
    /// Whether a call is refused unless it can be recorded.
    pub(super) is_required: bool,
    /// Whether the host's latest row failed to reach the file.
    pub(super) is_failing: &'a AtomicBool,
}

pub(super) enum Target<'a> {
    File(Mutex<OpenFile>),
    Pipe(&'a Spool),
}

pub(super) struct OpenFile {
    rows: AuditFile,
    /// Made for the first call that starts.
    pending: Option<PendingCalls>,
}

/// How a call stands that is about to start.
pub(super) enum Noted {
    /// It will have a row however its host ends.
    Yes,
    /// There is nowhere to note it.
    No,
    /// Noting it failed, as this warning says.
    Failed(String),
}

impl Target<'_> {
    pub(super) fn file(rows: AuditFile) -> Self {
        let pending = None;
        Self::File(OpenFile { rows, pending }.into())
    }
}

impl OpenFile {
    fn note(&mut self, row: &AuditRow, path: &Path) -> io::Result<()> {
        let pending = match &mut self.pending {
            Some(pending) => pending,
            empty => empty.insert(PendingCalls::create(path, self.rows.length()?)?),
        };
        pending.began(row)
    }

    fn append(&mut self, line: &[u8], noted_number: Option<u64>) -> io::Result<()> {
        self.rows.append(line)?;
        if let (Some(pending), Some(number)) = (&mut self.pending, noted_number) {
            pending.recorded(number);
        }
        self.pending.take_if(|pending| pending.is_spent());
        Ok(())
    }
}

impl RowWriter<'_> {
    pub(super) fn has_readers(&self) -> bool {
        self.target.is_some() || !self.sinks.is_empty()
    }

    /// Completes when a slow reader of a pipe has caught up.
    pub(super) async fn room(&self) {
        if let Some((Target::Pipe(spool), _)) = &self.target {
            spool.room().await;
        }
    }

    /// Notes a call that is about to start. An error says why it mustn't.
    pub(super) fn note(&self, row: &AuditRow) -> Result<Noted, &'static str> {
        if self.is_required && self.is_failing.load(Ordering::Relaxed) {
            return Err("the audit file can't be written");
        }
        let noted = match &self.target {
            Some((Target::File(file), path)) => note_in(&mut lock(file), row, path),
            _ => Noted::No,
        };
        match noted {
            Noted::No if self.is_required => Err("the audit file is not a regular file"),
            noted => Ok(noted),
        }
    }

    /// Gives the row to every reader, and returns a warning for each that missed it.
    pub(super) fn write(&self, row: &AuditRow, was_noted: bool) -> Vec<String> {
        let mut warnings = Vec::new();
        if let Some((target, path)) = &self.target {
            let written = append(target, row, was_noted);
            self.is_failing.store(written.is_err(), Ordering::Relaxed);
            warnings.extend(written.err().map(|cause| missing_rows(path, &cause)));
        }
        for sink in &self.sinks {
            if catch_unwind(AssertUnwindSafe(|| sink.record(row))).is_err() {
                warnings.push("an audit sink panicked, so it may have missed calls".to_owned());
            }
        }
        warnings
    }
}

fn note_in(file: &mut OpenFile, row: &AuditRow, path: &Path) -> Noted {
    if !file.rows.is_regular() {
        return Noted::No;
    }
    match file.note(row, path) {
        Ok(()) => Noted::Yes,
        Err(cause) => Noted::Failed(format!(
            "calls in flight can't be noted in {}, so a killed host would leave them out of the \
             audit file: {}",
            pending_folder(path).display(),
            cause.kind()
        )),
    }
}

fn append(target: &Target, row: &AuditRow, was_noted: bool) -> io::Result<()> {
    let mut line = serde_json::to_vec(row)?;
    line.push(b'\n');
    match target {
        Target::File(file) => lock(file).append(&line, was_noted.then_some(row.call_number)),
        Target::Pipe(spool) => {
            spool.write(line);
            spool.take_error().map_or(Ok(()), Err)
        }
    }
}

pub(super) fn missing_rows(path: &Path, cause: &dyn std::fmt::Display) -> String {
    let path = path.display();
    format!("calls are missing from the audit file {path}: {cause}")
}
