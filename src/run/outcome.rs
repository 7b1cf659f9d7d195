//! What a run gives back.

use serde::Serialize;
use serde_json::Value;

use crate::files::{WrittenFiles, describe_size};
use crate::text::{append_line, list_some, shorten};
use crate::{CallRecord, Confinement, ErrorKind, OutputFile};

const MAX_KINDS_OF_CALL_SHOWN: usize = 20;
const MAX_FILES_SHOWN: usize = 10;

/// How a run went. One that failed or timed out still has its output so far, and its calls.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// Whether it ended by itself with status 0.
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
    /// The script's final expression, or else its variable `result`, if that is JSON of up to 1 MiB.
    pub value: Option<Value>,
    /// The regular files that it wrote or changed in its scratch folder.
    pub files: Vec<OutputFile>,
    /// The images and other MCP content blocks that it displayed.
    pub blocks: Vec<Value>,
    /// Whether its session's variables were lost in this run, or it is the first since they were.
    pub state_lost: bool,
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
    /// For the operator, not the model: a skipped tool, a failed audit write, a protection that
    /// didn't hold.
    pub warnings: Vec<String>,
    #[serde(skip)]
    pub(crate) in_session: bool,
    /// Sentences for the model alone.
    #[serde(skip)]
    pub(crate) remarks: Vec<String>,
    /// The run's `output_truncate`.
    #[serde(skip)]
    pub(crate) output_room: usize,
}

impl Outcome {
    pub(super) fn cancelled_early(sandbox: Confinement) -> Self {
        Self {
            stderr: "Cancelled.\n".to_owned(),
            cancelled: true,
            sandbox,
            ..Self::default()
        }
    }

    pub(super) fn add_files(&mut self, written: WrittenFiles) {
        self.files = written.files;
        for loss in written.losses {
            append_line(&mut self.stderr, &format!("Note: {loss}"));
        }
    }

    /// What the model should read: the output, the files and, after a failure, the error and the
    /// calls that already ran. It should also be shown [`Outcome::blocks`].
    pub fn for_model(&self) -> String {
        let stdout = self.stdout.trim_end();
        let mut parts = Vec::new();
        if !stdout.is_empty() {
            parts.push(stdout.to_owned());
        }
        parts.extend(self.error_output().or_else(|| self.in_place_of_output()));
        // A script that showed nothing, or lost a thread, is as likely to be sent again as one
        // that failed.
        let fell_short = (stdout.is_empty() && self.blocks.is_empty())
            || self.stderr.contains("Traceback (most recent call last)");
        if !self.ok || (fell_short && !self.calls.is_empty()) {
            parts.push(self.calls_already_run());
        }
        let mut remarks = self.describe_files();
        remarks.extend_from_slice(&self.remarks);
        if !remarks.is_empty() {
            parts.push(remarks.join("\n"));
        }
        parts.join("\n\n")
    }

    /// The error output, or what explains a failure that has none.
    fn error_output(&self) -> Option<String> {
        let stderr = self.stderr.trim_end();
        match self.exit_code {
            _ if !stderr.is_empty() && self.ok => Some(format!("[stderr]\n{stderr}")),
            _ if !stderr.is_empty() => Some(stderr.to_owned()),
            Some(code) if code != 0 => Some(format!("Exited with status {code}.")),
            _ => None,
        }
    }

    /// What to say of a script that printed nothing.
    fn in_place_of_output(&self) -> Option<String> {
        if !self.stdout.trim_end().is_empty() {
            return None;
        }
        let value = self.value.as_ref().map(Value::to_string);
        let value = value.filter(|value| value.chars().count() <= self.output_room);
        Some(match (value, self.blocks.len()) {
            (Some(value), _) => format!("The script printed nothing. Its value is: {value}"),
            (None, 0) => "The script printed nothing. Only what it prints is returned.".to_owned(),
            (None, _) => "The script printed nothing besides what it displayed.".to_owned(),
        })
    }

    /// A sentence on the files that were kept, and one on the rest.
    fn describe_files(&self) -> Vec<String> {
        let unkept = if self.in_session {
            "Files that last only as long as the session"
        } else {
            "Files that were not kept, and are gone"
        };
        let mut sentences = Vec::new();
        for (heading, is_kept) in [("Files kept for the user", true), (unkept, false)] {
            let files = self.list_files(is_kept);
            if !files.is_empty() {
                sentences.push(format!("{heading}: {files}."));
            }
        }
        sentences
    }

    /// The files that were kept, or those that weren't, in a line. It is empty if there are none.
    pub(crate) fn list_files(&self, are_kept: bool) -> String {
        let mut shown = Vec::new();
        for file in &self.files {
            if file.path.is_some() == are_kept {
                let path = file.path.as_ref().map(|path| path.to_string_lossy());
                let name = shorten(path.as_deref().unwrap_or(&file.name), 300);
                shown.push(format!("{name:?} ({})", describe_size(file.size)));
            }
        }
        list_some(&shown, MAX_FILES_SHOWN, "more")
    }

    /// A sentence on what a second attempt would repeat.
    pub(crate) fn calls_already_run(&self) -> String {
        let mut counts: Vec<(String, usize)> = Vec::new();
        for call in self.calls.iter().filter(|call| call.was_admitted) {
            let label = label(call);
            match counts.iter_mut().find(|(known, _)| *known == label) {
                Some((_, count)) => *count += 1,
                None => counts.push((label, 1)),
            }
        }
        if counts.is_empty() {
            return "No tool call ran.".to_owned();
        }
        let kinds: Vec<_> = counts
            .iter()
            .map(|(label, count)| format!("{count} x {label}"))
            .collect();
        let kinds = list_some(&kinds, MAX_KINDS_OF_CALL_SHOWN, "more kinds");
        format!("Calls that already ran, and would run again: {kinds}.")
    }
}

fn label(call: &CallRecord) -> String {
    let tool = &call.name_for_caller;
    match call.kind {
        _ if call.success => tool.clone(),
        Some(ErrorKind::Timeout) | None => format!("{tool} (unfinished; it may have taken effect)"),
        Some(_) => format!("{tool} (failed)"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(tool: &str, kind: Option<ErrorKind>, was_admitted: bool) -> CallRecord {
        CallRecord {
            tool: tool.to_uppercase(),
            name_for_caller: tool.to_owned(),
            success: kind.is_none(),
            duration_ms: 0.0,
            kind,
            was_admitted,
        }
    }

    #[test]
    fn a_failure_lists_only_the_calls_that_reached_a_tool() {
        let outcome = Outcome {
            exit_code: Some(3),
            calls: vec![
                call("a", None, true),
                call("b", Some(ErrorKind::Blocked), false),
                call("c", Some(ErrorKind::Timeout), true),
                call("a", None, true),
            ],
            ..Outcome::default()
        };
        assert_eq!(
            outcome.for_model(),
            "Exited with status 3.\n\nCalls that already ran, and would run again: \
             2 x a, 1 x c (unfinished; it may have taken effect)."
        );
    }

    #[test]
    fn a_success_gives_its_output_with_stderr_marked() {
        let outcome = Outcome {
            ok: true,
            stdout: "1\n".to_owned(),
            stderr: "note\n".to_owned(),
            calls: vec![call("a", None, true)],
            ..Outcome::default()
        };
        assert_eq!(outcome.for_model(), "1\n\n[stderr]\nnote");
    }
}
