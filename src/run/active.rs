//! A run from the moment that its clock starts.

use std::sync::Mutex;

use futures_util::future::BoxFuture;
use protoagent_runtime::server::Request;
use tokio::time::Instant;
use tracing::Instrument;

use super::Outcome;
use crate::dispatch::CallScope;
use crate::executor::{Ending, Job, JobHandler, StopReason, Stream};
use crate::process::Capture;
use crate::{Confinement, Output, RunOptions, Settings, ToolError, lock};

pub(super) struct ActiveRun<'a> {
    settings: &'a Settings,
    calls: CallScope<'a>,
    /// Empty for a program.
    script: &'a str,
    options: &'a RunOptions,
    confinement: Confinement,
    began: Instant,
    stdout: Mutex<Capture>,
    stderr: Mutex<Capture>,
}

impl<'a> ActiveRun<'a> {
    pub(super) fn begin(
        settings: &'a Settings,
        calls: CallScope<'a>,
        script: &'a str,
        options: &'a RunOptions,
        confinement: Confinement,
    ) -> Self {
        let max_chars = calls.limits.output_truncate;
        Self {
            settings,
            calls,
            script,
            options,
            confinement,
            began: Instant::now(),
            stdout: Capture::new(max_chars).into(),
            stderr: Capture::new(max_chars).into(),
        }
    }

    /// The work's result, unless the run is cancelled or out of time first.
    pub(super) async fn unless_stopped<T>(
        &self,
        work: impl Future<Output = T>,
    ) -> Result<T, StopReason> {
        tokio::select! {
            biased;
            reason = self.stop_signal() => Err(reason),
            result = work => Ok(result),
        }
    }

    /// Serves the job to its end.
    pub(super) async fn serve(mut self, job: Box<dyn Job + '_>) -> Outcome {
        self.calls.journal.add_secret(job.token());
        let journal = &self.calls.journal;
        let span = tracing::info_span!(
            "run",
            run_id = &*journal.run_id,
            session_id = &*journal.session_id
        );
        let ending = job.finish(&self).instrument(span).await;
        self.end(ending).await
    }

    pub(super) async fn end(self, ending: Ending) -> Outcome {
        let duration_ms = self.began.elapsed().as_micros() as f64 / 1000.0;
        let stdout = lock(&self.stdout).text();
        let mut stderr = lock(&self.stderr).text();
        let (exit_code, notice) = match &ending {
            Ending::Finished(code) => (Some(*code), None),
            Ending::Died(how) => (None, Some(format!("The process {how}."))),
            Ending::Stopped(StopReason::Cancelled) => (None, Some("Cancelled.".to_owned())),
            Ending::Stopped(StopReason::TimedOut) => (
                None,
                Some(format!("Timed out after {:?}.", self.calls.limits.timeout)),
            ),
        };
        self.append_notices(&mut stderr.text);
        if let Some(notice) = notice {
            append_line(&mut stderr.text, &notice);
        }

        self.calls.save_shapes().await;
        let mut record = self.calls.journal.take_record();
        record
            .warnings
            .extend(self.confinement.warning(self.settings.sandbox()));
        Outcome {
            ok: exit_code == Some(0),
            stdout: stdout.text,
            stderr: stderr.text,
            exit_code,
            timed_out: ending == Ending::Stopped(StopReason::TimedOut),
            cancelled: ending == Ending::Stopped(StopReason::Cancelled),
            truncated: stdout.truncated || stderr.truncated,
            sandbox: self.confinement,
            calls: record.calls,
            result_bytes: record.result_bytes,
            duration_ms,
            run_id: self.calls.journal.run_id.to_string(),
            warnings: record.warnings,
        }
    }

    fn append_notices(&self, stderr: &mut String) {
        for notice in self.calls.take_notices(self.script) {
            append_line(stderr, &format!("Note: {notice}"));
        }
    }

    /// The outcome of a script that the type checker stopped.
    pub(super) fn refuse(self, mut report: String) -> Outcome {
        self.append_notices(&mut report);
        Outcome {
            stderr: report,
            sandbox: self.confinement,
            run_id: self.calls.journal.run_id.to_string(),
            warnings: self.calls.journal.take_record().warnings,
            ..Outcome::default()
        }
    }
}

impl JobHandler for ActiveRun<'_> {
    fn call(&self, request: Request) -> BoxFuture<'_, Result<Output, ToolError>> {
        Box::pin(self.calls.dispatch(request.tool, request.arguments))
    }

    fn output(&self, stream: Stream, bytes: &[u8]) {
        match stream {
            Stream::Stdout => lock(&self.stdout).push(bytes),
            Stream::Stderr => lock(&self.stderr).push(bytes),
        }
    }

    fn stop_signal(&self) -> BoxFuture<'_, StopReason> {
        let time_left = self
            .calls
            .limits
            .timeout
            .saturating_sub(self.began.elapsed());
        Box::pin(async move {
            tokio::select! {
                () = self.options.cancelled() => StopReason::Cancelled,
                () = tokio::time::sleep(time_left) => StopReason::TimedOut,
            }
        })
    }
}

fn append_line(text: &mut String, line: &str) {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    text.push_str(line);
    text.push('\n');
}
