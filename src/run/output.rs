//! One stream of a run's output: the ends that are shown, and the whole for `read_output`.

use super::kept_output::MAX_STREAM_BYTES;
use crate::process::{Capture, Captured, Cut};
use crate::resources::Reservation;

pub(super) struct RunOutput {
    capture: Capture,
    /// Its start, if a later run could read it.
    whole: Option<Whole>,
}

struct Whole {
    bytes: Vec<u8>,
    memory: Reservation,
    is_cut: bool,
}

impl Whole {
    fn push(&mut self, bytes: &[u8]) {
        let fitting = &bytes[..bytes.len().min(MAX_STREAM_BYTES - self.bytes.len())];
        let capacity = (self.bytes.len() + fitting.len()).next_power_of_two();
        self.is_cut = self.is_cut || self.memory.try_resize(capacity).is_err();
        if !self.is_cut {
            self.bytes.reserve_exact(capacity - self.bytes.len());
            self.bytes.extend_from_slice(fitting);
            self.is_cut = fitting.len() < bytes.len();
        }
    }

    /// How much of the stream it is.
    fn extent(&self) -> String {
        match self.bytes.len() {
            _ if !self.is_cut => "all".to_owned(),
            MAX_STREAM_BYTES => format!("the first {} MiB", MAX_STREAM_BYTES >> 20),
            length => format!("the first {length} bytes (`max_call_memory` had no room for more)"),
        }
    }
}

impl RunOutput {
    /// With `memory`, the whole is kept in it.
    pub(super) fn new(max_chars: usize, memory: Option<Reservation>) -> Self {
        let whole = memory.map(|memory| Whole {
            bytes: Vec::new(),
            memory,
            is_cut: false,
        });
        let capture = Capture::new(max_chars);
        Self { capture, whole }
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.capture.push(bytes);
        if let Some(whole) = &mut self.whole {
            whole.push(bytes);
        }
    }

    /// Its text. If that is cut, `keep` gets the whole and gives the call that reads it.
    pub(super) fn finish(&mut self, keep: impl FnOnce(Vec<u8>) -> String) -> Captured {
        let Some(whole) = self.whole.take() else {
            return self.capture.text();
        };
        let what = whole.extent();
        self.capture.text_with(|Cut { bytes, lines }| {
            let place = match lines {
                (first, last) if first == last => format!("in line {first}"),
                (first, last) => format!("lines {first} to {last}"),
            };
            format!(
                "{bytes} bytes left out, {place}. In a script, {} gives {what} of this output as a str, to search or slice",
                keep(whole.bytes)
            )
        })
    }
}
