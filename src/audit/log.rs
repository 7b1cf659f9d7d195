//! Where a host's rows go.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::file::{AuditFile, Pipe, check_pipe};
use super::writer::{RowWriter, Target, missing_rows};
use super::{Sink, ToolStats, recovery};
use crate::blocking::off_thread;
use crate::paths::pending_folder;
use crate::secrets::Secrets;
use crate::spool::Spool;
use crate::warnings::Warnings;
use crate::{Error, Settings, lock};

/// How often a host in use looks for the calls of others that have died.
const RECOVERY_INTERVAL: Duration = Duration::from_secs(5);
/// How long closing waits for a pipe's reader that takes nothing.
const PIPE_PATIENCE: Duration = Duration::from_secs(5);

/// A host's audit file, sinks and totals.
pub(crate) struct AuditLog {
    path: Option<PathBuf>,
    /// The way to the file, if that is a pipe, whose reader may be slow.
    pipe: Option<Spool>,
    is_required: bool,
    is_failing: AtomicBool,
    last_recovery: Mutex<Option<Instant>>,
    /// What no row may show.
    pub(crate) secrets: Secrets,
    sinks: Mutex<Vec<Arc<dyn Sink>>>,
    stats: Mutex<BTreeMap<String, ToolStats>>,
}

impl AuditLog {
    pub(crate) fn new(settings: &Settings, secrets: Secrets) -> Result<Self, Error> {
        let path = settings.audit.clone();
        if settings.audit_required && path.is_none() {
            let error = Error::new("`audit_required` is set, but there is no audit file");
            return Err(error.with_help("name one with `--audit FILE`, or the `audit` setting"));
        }
        Ok(Self {
            pipe: path.as_deref().and_then(Pipe::at).map(Spool::new),
            path,
            is_required: settings.audit_required,
            is_failing: AtomicBool::new(false),
            last_recovery: Mutex::default(),
            secrets,
            sinks: Mutex::default(),
            stats: Mutex::default(),
        })
    }

    pub(crate) fn add_sink(&self, sink: Arc<dyn Sink>) {
        lock(&self.sinks).push(sink);
    }

    pub(crate) fn stats(&self) -> BTreeMap<String, ToolStats> {
        lock(&self.stats).clone()
    }

    pub(super) fn count(&self, tool: String, success: bool, duration_ms: f64) {
        let mut all = lock(&self.stats);
        let stats = all.entry(tool).or_default();
        stats.calls += 1;
        stats.failures += u64::from(!success);
        stats.total_ms += duration_ms;
        stats.max_ms = stats.max_ms.max(duration_ms);
    }

    /// Opens the file anew, which follows a rotated log.
    pub(super) fn writer(&self) -> Result<RowWriter<'_>, Error> {
        let mut target = None;
        if let Some(path) = self.path.as_deref() {
            let unusable = |cause| Error::io("can't open the audit file", path, &cause);
            let opened = match &self.pipe {
                Some(spool) => check_pipe(path).map(|()| Target::Pipe(spool)),
                None => AuditFile::open(path).map(Target::file),
            };
            target = Some((opened.map_err(unusable)?, path));
        }
        Ok(RowWriter {
            target,
            sinks: lock(&self.sinks).clone(),
            is_required: self.is_required,
            is_failing: &self.is_failing,
        })
    }

    /// Writes the rows that dead hosts left unwritten, unless that was tried a moment ago.
    pub(crate) async fn recover(&self, warnings: &Warnings) {
        let Some(path) = self.path.clone() else {
            return;
        };
        if !self.is_recovery_due() || !pending_folder(&path).exists() {
            return;
        }
        let shown = path.display().to_string();
        let recovered = match off_thread(move || recovery::recover(&path)).await {
            Ok(recovered) => recovered,
            Err(error) => return warnings.add(error.to_string()),
        };
        if recovered.rows > 0 {
            warnings.add(format!(
                "a host ended with calls unrecorded, so {shown} has new rows of unknown outcome: {}",
                recovered.rows
            ));
        }
        for fault in recovered.faults {
            warnings.add_once(fault);
        }
    }

    fn is_recovery_due(&self) -> bool {
        let mut last = lock(&self.last_recovery);
        let is_due = last.is_none_or(|last| last.elapsed() >= RECOVERY_INTERVAL);
        if is_due {
            *last = Some(Instant::now());
        }
        is_due
    }

    /// Waits for the rows that are on their way to a pipe, and tidies up.
    pub(crate) async fn close(&self, warnings: &Warnings) {
        let Some(path) = &self.path else { return };
        if let Some(spool) = &self.pipe {
            if !spool.flush(PIPE_PATIENCE).await {
                warnings.add(missing_rows(path, &"nothing reads it"));
            } else if let Some(cause) = spool.take_error() {
                warnings.add(missing_rows(path, &cause));
            }
        }
        // This fails unless it is empty.
        _ = std::fs::remove_dir(pending_folder(path));
    }
}
