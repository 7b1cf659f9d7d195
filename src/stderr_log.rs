//! Masks what a server or a launcher prints, a line at a time, and copies it to our stderr for `--verbose`.

use std::sync::Arc;

use encoding_rs::{Decoder, UTF_8};

use crate::secrets::{Secrets, mask_lookalikes};
use crate::text::printable;

/// A longer line is shown in pieces, so that one with no end takes bounded memory.
const MAX_LINE_BYTES: usize = 64 << 10;
/// How much of such a line waits for the next piece, since it may be the start of a secret.
const HELD_BYTES: usize = 16 << 10;

/// How the lines of one server or launcher are shown.
#[derive(Clone)]
pub(crate) struct StderrLog {
    label: String,
    /// All of the host's, since a server can come upon another's.
    secrets: Arc<Secrets>,
}

impl StderrLog {
    pub(crate) fn new(label: &str, secrets: Arc<Secrets>) -> Self {
        let label = printable(label);
        Self { label, secrets }
    }

    /// The lines of one process.
    pub(crate) fn lines(&self) -> LoggedLines {
        LoggedLines {
            label: self.label.clone(),
            lines: MaskedLines::new(Arc::clone(&self.secrets)),
        }
    }
}

/// Dropping it shows a last line that has no end.
pub(crate) struct LoggedLines {
    label: String,
    lines: MaskedLines,
}

impl LoggedLines {
    /// Shows the lines that these bytes finish. It never waits for a reader.
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        let shown = self.finished_by(bytes);
        if !shown.is_empty() {
            crate::stderr::log(shown);
        }
    }

    fn finished_by(&mut self, bytes: &[u8]) -> String {
        let labelled = |line: &String| format!("[{}] {}\n", self.label, printable(line));
        self.lines.finished_by(bytes).iter().map(labelled).collect()
    }
}

impl Drop for LoggedLines {
    fn drop(&mut self) {
        if !self.lines.unfinished.is_empty() {
            self.push(b"\n");
        }
    }
}

/// Cuts a stream into lines, so that a secret is masked however its bytes arrive.
pub(crate) struct MaskedLines {
    secrets: Arc<Secrets>,
    decoder: Decoder,
    unfinished: String,
}

impl MaskedLines {
    pub(crate) fn new(secrets: Arc<Secrets>) -> Self {
        Self {
            secrets,
            decoder: UTF_8.new_decoder_without_bom_handling(),
            unfinished: String::new(),
        }
    }

    /// The lines that these bytes finish, without their ends.
    pub(crate) fn finished_by(&mut self, bytes: &[u8]) -> Vec<String> {
        let room = self.decoder.max_utf8_buffer_length(bytes.len());
        self.unfinished.reserve(room.unwrap_or_default());
        _ = (self.decoder).decode_to_string(bytes, &mut self.unfinished, false);

        let mut lines = Vec::new();
        if let Some(end) = self.unfinished.rfind('\n') {
            for line in self.unfinished[..=end].lines() {
                lines.push(self.masked(line));
            }
            self.unfinished.drain(..=end);
        }
        if self.unfinished.len() > MAX_LINE_BYTES {
            let mut masked = self.masked(&self.unfinished);
            let cut = masked.floor_char_boundary(masked.len().saturating_sub(HELD_BYTES));
            self.unfinished = masked.split_off(cut);
            lines.push(masked);
        }
        lines
    }

    fn masked(&self, text: &str) -> String {
        mask_lookalikes(&self.secrets.hide(text.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECRET: &str = "dummy-sécret-0123";

    fn shown(text: &str, chunk_size: usize) -> String {
        let mut secrets = Secrets::default();
        secrets.add(SECRET);
        let mut lines = StderrLog::new("s", Arc::new(secrets)).lines();
        let chunks = text.as_bytes().chunks(chunk_size);
        chunks.map(|chunk| lines.finished_by(chunk)).collect()
    }

    #[test]
    fn lines_are_labelled_masked_and_harmless_however_they_arrive() {
        let text = format!("a {SECRET}\r\n\n\x1b[2Jb\n");
        for chunk_size in 1..=text.len() {
            let expected = "[s] a [masked]\n[s] \n[s] \\u{1b}[2Jb\n";
            assert_eq!(shown(&text, chunk_size), expected);
        }
    }

    #[test]
    fn a_long_line_is_whole_and_is_never_cut_inside_a_secret() {
        let text = format!("{SECRET} ").repeat(20_000) + "\n";
        let shown = shown(&text, 4093);
        assert!(shown.lines().count() > 1);
        let joined = shown.replace("[s] ", "").replace('\n', "");
        assert!(joined == "[masked] ".repeat(20_000));
    }
}
