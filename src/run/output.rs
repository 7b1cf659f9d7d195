//! One stream of a run's output: the ends that are shown, and the whole for `read_output`.

use super::kept_output::MAX_STREAM_BYTES;
use crate::process::{Capture, Captured, Cut};

pub(super) struct RunOutput {
    capture: Capture,
    /// Its start, if a later run could read it.
    whole: Option<Vec<u8>>,
    is_whole_cut: bool,
}

impl RunOutput {
    pub(super) fn new(max_chars: usize, may_be_read_later: bool) -> Self {
        Self {
            capture: Capture::new(max_chars),
            whole: may_be_read_later.then(Vec::new),
            is_whole_cut: false,
        }
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.capture.push(bytes);
        if let Some(whole) = &mut self.whole {
            let room = MAX_STREAM_BYTES - whole.len();
            whole.extend_from_slice(&bytes[..bytes.len().min(room)]);
            self.is_whole_cut |= bytes.len() > room;
        }
    }

    /// Its text. If that is cut, `keep` gets the whole and gives the call that reads it.
    pub(super) fn finish(&mut self, keep: impl FnOnce(Vec<u8>) -> String) -> Captured {
        let Some(whole) = self.whole.take() else {
            return self.capture.text();
        };
        let what = if self.is_whole_cut {
            format!("the first {} MiB", MAX_STREAM_BYTES >> 20)
        } else {
            "all".to_owned()
        };
        self.capture.text_with(|Cut { bytes, lines }| {
            let place = match lines {
                (first, last) if first == last => format!("in line {first}"),
                (first, last) => format!("lines {first} to {last}"),
            };
            format!(
                "{bytes} bytes left out, {place}. In a script, {} gives {what} of this output as a str, to search or slice",
                keep(whole)
            )
        })
    }
}
