//! What a launcher has printed, for an error to quote.

use std::sync::Arc;

use crate::process::Capture;
use crate::secrets::Secrets;
use crate::stderr_log::MaskedLines;
use crate::text::printable;

const QUOTED_CHARS: usize = 2000;

/// It is masked before its middle is cut, since half of a secret wouldn't be recognised.
pub(super) struct Printed {
    lines: MaskedLines,
    kept: Capture,
}

impl Printed {
    pub(super) fn new(secrets: Arc<Secrets>) -> Self {
        Self {
            lines: MaskedLines::new(secrets),
            kept: Capture::new(QUOTED_CHARS),
        }
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        for line in self.lines.finished_by(bytes) {
            self.kept.push((line + "\n").as_bytes());
        }
    }

    /// A sentence that follows another and quotes what was printed, unless nothing was.
    pub(super) fn quoted(&mut self, what: &str) -> String {
        self.push(b"\n");
        let text = self.kept.text().text;
        let lines: Vec<_> = text.trim().lines().map(printable).collect();
        if lines.is_empty() {
            return String::new();
        }
        format!("\n{what}:\n  {}", lines.join("\n  "))
    }
}
