//! What a run gives back.

use serde::Serialize;

use crate::{Confinement, ErrorKind};

/// How a run went. One that failed or timed out still has its output so far, and its calls.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// Whether the process ended by itself with status 0.
    pub ok: bool,
    /// What it printed: all of it, or its head and tail.
    pub stdout: String,
    /// Its error output, with the traceback if it raised.
    pub stderr: String,
    /// `None` if it was killed, or never started.
    pub exit_code: Option<i32>,
    /// Whether it ran out of time.
    pub timed_out: bool,
    /// Whether it was cancelled.
    pub cancelled: bool,
    /// Whether either stream lost its middle.
    pub truncated: bool,
    /// What was enforced.
    pub sandbox: Confinement,
    /// Its calls, in the order they began.
    pub calls: Vec<CallRecord>,
    /// The size of all the results that it received.
    pub result_bytes: u64,
    /// How long it ran.
    pub duration_ms: f64,
    /// The id in its audit rows.
    pub run_id: String,
    /// For the operator, not the model: a skipped tool, a failed audit write, a protection that didn't hold.
    pub warnings: Vec<String>,
}

/// One call of a run.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CallRecord {
    /// The tool's name.
    pub tool: String,
    /// Whether the tool gave a result.
    pub success: bool,
    /// How long it took.
    pub duration_ms: f64,
    /// Why it failed. A call that was cut off has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<ErrorKind>,
    /// Whether dispatch let it through. A tool can fail with any kind, even after it has had an effect.
    #[serde(skip)]
    pub(crate) was_admitted: bool,
}

impl Outcome {
    /// A script that the type checker stopped.
    pub(super) fn refused(
        stderr: String,
        run_id: &str,
        sandbox: Confinement,
        warnings: Vec<String>,
    ) -> Self {
        Self {
            stderr,
            run_id: run_id.to_owned(),
            sandbox,
            warnings,
            ..Self::default()
        }
    }

    pub(super) fn cancelled_early(sandbox: Confinement) -> Self {
        Self {
            stderr: "Cancelled.\n".to_owned(),
            cancelled: true,
            sandbox,
            ..Self::default()
        }
    }

    /// What the model should read: the output and, after a failure, the error and the calls that already ran.
    pub fn for_model(&self) -> String {
        let (stdout, stderr) = (self.stdout.trim_end(), self.stderr.trim_end());
        let mut parts = vec![stdout.to_owned()];
        if !stderr.is_empty() {
            parts.push(if self.ok {
                format!("[stderr]\n{stderr}")
            } else {
                stderr.to_owned()
            });
        } else if let Some(code) = self.exit_code.filter(|code| *code != 0) {
            parts.push(format!("Exited with status {code}."));
        } else if stdout.is_empty() {
            parts.push("The script printed nothing. Only what it prints is returned.".to_owned());
        }
        // A script that printed nothing, or lost a thread, is as likely to be sent again as one that failed.
        let fell_short = stdout.is_empty() || stderr.contains("Traceback (most recent call last)");
        if !self.ok || (fell_short && !self.calls.is_empty()) {
            parts.push(self.tally());
        }
        parts.retain(|part| !part.is_empty());
        parts.join("\n\n")
    }

    /// After a failure, what a second attempt would repeat.
    pub(crate) fn calls_already_run(&self) -> Option<String> {
        (!self.ok).then(|| self.tally())
    }

    fn tally(&self) -> String {
        const MAX_SHOWN: usize = 20;
        let mut counts: Vec<(String, usize)> = Vec::new();
        for call in &self.calls {
            let label = match call.kind {
                _ if call.success => call.tool.clone(),
                _ if !call.was_admitted => continue,
                Some(ErrorKind::Timeout) | None => {
                    format!("{} (unfinished; it may have taken effect)", call.tool)
                }
                Some(_) => format!("{} (failed)", call.tool),
            };
            match counts.iter_mut().find(|(known, _)| *known == label) {
                Some((_, count)) => *count += 1,
                None => counts.push((label, 1)),
            }
        }
        if counts.is_empty() {
            return "No tool call ran.".to_owned();
        }
        let mut shown: Vec<_> = counts
            .iter()
            .take(MAX_SHOWN)
            .map(|(label, count)| format!("{count} x {label}"))
            .collect();
        shown.extend(
            (counts.len() > MAX_SHOWN)
                .then(|| format!("and {} more kinds", counts.len() - MAX_SHOWN)),
        );
        format!(
            "Calls that already ran, and would run again: {}.",
            shown.join(", ")
        )
    }
}
