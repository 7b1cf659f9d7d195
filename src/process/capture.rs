//! Keeps the head and tail of a stream, in bounded memory.
//!
//! Each gets half of the room. A cut falls at a line end, unless that would waste over half of
//! that half.

use encoding_rs::{Decoder, UTF_8};
use tokio::io::{AsyncRead, AsyncReadExt};

const MAX_CHAR_BYTES: usize = 4;

pub(crate) struct Capture {
    max_chars: usize,
    decoder: Decoder,
    /// What is sure to be shown, whatever follows.
    head: String,
    head_chars: usize,
    /// The number of characters before the head's last line, if that has begun.
    head_line_start: usize,
    is_head_complete: bool,
    /// All after the head, or the end of it.
    rest: String,
    /// What has been dropped between the two.
    dropped_bytes: u64,
    dropped_lines: u64,
}

/// What was left out of a stream.
pub(crate) struct Cut {
    pub(crate) bytes: u64,
    /// The first and the last line that aren't shown whole, counted from 1.
    pub(crate) lines: (u64, u64),
}

/// A stream's text, with a note in place of its middle if that was cut.
pub(crate) struct Captured {
    pub(crate) text: String,
    pub(crate) truncated: bool,
}

impl Capture {
    pub(crate) fn new(max_chars: usize) -> Self {
        Self {
            max_chars,
            decoder: UTF_8.new_decoder_without_bom_handling(),
            head: String::new(),
            head_chars: 0,
            head_line_start: 0,
            is_head_complete: false,
            rest: String::new(),
            dropped_bytes: 0,
            dropped_lines: 0,
        }
    }

    /// Reads to the end of the stream. Safe to cancel and to resume.
    pub(crate) async fn drain(&mut self, stream: &mut (impl AsyncRead + Unpin)) {
        let mut chunk = Vec::with_capacity(16 << 10);
        while let Ok(1..) = stream.read_buf(&mut chunk).await {
            self.push(&chunk);
            chunk.clear();
        }
    }

    pub(crate) fn push(&mut self, bytes: &[u8]) {
        self.decode(bytes, false);
        self.grow_head();
        self.drop_middle();
    }

    /// The start of the final text, as far as it is known. It only ever grows.
    pub(crate) fn head(&self) -> &str {
        &self.head
    }

    pub(crate) fn text(&mut self) -> Captured {
        self.text_with(|cut| format!("{} bytes left out", cut.bytes))
    }

    /// Ends the stream. The text has what `describe` says in place of a middle that was cut.
    pub(crate) fn text_with(&mut self, describe: impl FnOnce(Cut) -> String) -> Captured {
        self.decode(&[], true);
        if self.head_chars + self.rest.chars().count() <= self.max_chars {
            return Captured {
                text: format!("{}{}", self.head, self.rest),
                truncated: false,
            };
        }
        let (middle, tail) = self.rest.split_at(self.tail_start());
        let first_line = count_lines(&self.head) + 1;
        let unfinished = middle.strip_suffix('\n').unwrap_or(middle);
        let note = describe(Cut {
            bytes: self.dropped_bytes + middle.len() as u64,
            lines: (
                first_line,
                first_line + self.dropped_lines + count_lines(unfinished),
            ),
        });
        let line_end = if self.head.ends_with('\n') { "" } else { "\n" };
        Captured {
            text: format!("{}{line_end}[... {note} ...]\n{tail}", self.head),
            truncated: true,
        }
    }

    fn decode(&mut self, bytes: &[u8], is_last: bool) {
        let room = self.decoder.max_utf8_buffer_length(bytes.len());
        self.rest.reserve(room.unwrap_or_default());
        _ = self
            .decoder
            .decode_to_string(bytes, &mut self.rest, is_last);
    }

    fn grow_head(&mut self) {
        if self.is_head_complete {
            return;
        }
        let room = self.max_chars / 2;
        let past_room = self.rest.char_indices().nth(room - self.head_chars);
        let fitting = &self.rest[..past_room.map_or(self.rest.len(), |(at, _)| at)];
        self.is_head_complete = past_room.is_some();

        let whole_lines = &fitting[..fitting.rfind('\n').map_or(0, |at| at + 1)];
        if !whole_lines.is_empty() {
            self.head_line_start = self.head_chars + whole_lines.chars().count();
        }
        let taken = if self.head_line_start < room / 2 {
            fitting
        } else {
            whole_lines
        };
        self.head_chars += taken.chars().count();
        self.head += taken;
        self.rest.drain(..taken.len());
    }

    fn drop_middle(&mut self) {
        // More characters than may be shown, so that what is left is still seen to be too long.
        let enough = self.max_chars.saturating_add(2);
        let enough = enough.saturating_mul(MAX_CHAR_BYTES);
        if self.rest.len() / 2 > enough {
            let end = self.rest.floor_char_boundary(self.rest.len() - enough);
            self.dropped_bytes += end as u64;
            self.dropped_lines += count_lines(&self.rest[..end]);
            self.rest.drain(..end);
        }
    }

    /// Where in `rest` the tail begins, if there is too much to show.
    fn tail_start(&self) -> usize {
        let room = self.max_chars.div_ceil(2);
        let fitting = self.rest.char_indices().rev().take(room);
        let earliest = fitting.last().map_or(self.rest.len(), |(at, _)| at);
        if self.rest[..earliest].ends_with('\n') {
            return earliest;
        }
        let mut may_be_skipped = self.rest[earliest..].char_indices().take(room / 2);
        match may_be_skipped.find(|(_, character)| *character == '\n') {
            Some((at, _)) => earliest + at + 1,
            None => earliest,
        }
    }
}

fn count_lines(text: &str) -> u64 {
    text.matches('\n').count() as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    fn captured(text: &[u8], limit: usize, chunk_size: usize) -> String {
        let mut capture = Capture::new(limit);
        for chunk in text.chunks(chunk_size) {
            capture.push(chunk);
        }
        let head = capture.head().to_owned();
        let describe = |Cut { bytes, lines }| format!("{bytes} {} {}", lines.0, lines.1);
        let whole = capture.text_with(describe).text;
        assert!(whole.starts_with(&head));
        whole
    }

    #[test]
    fn cuts_fall_at_line_ends() {
        let text: String = (1..=1000).map(|n| format!("row {n}\n")).collect();
        assert_eq!(
            captured(text.as_bytes(), 40, 7),
            "row 1\nrow 2\nrow 3\n[... 7858 4 998 ...]\nrow 999\nrow 1000\n"
        );
    }

    #[test]
    fn a_long_line_is_cut_within() {
        let text = format!("a\n{}\nb\n", "語".repeat(100));
        assert_eq!(
            captured(text.as_bytes(), 12, 5),
            "a\n語語語語\n[... 279 2 2 ...]\n語語語\nb\n"
        );
    }

    #[test]
    fn half_a_character_at_the_end_is_shown_as_a_replacement() {
        assert_eq!(captured(b"a\xe8", 10, 1), "a\u{fffd}");
    }

    #[test]
    fn any_chunking_gives_the_same_ends_and_an_exact_count_of_the_rest() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let length = random.usize(..400);
            let text: String = (0..length)
                .map(|_| random.choice(['a', 'é', '語', '😀', '\n']).unwrap())
                .collect();
            let limit = random.usize(..40);
            let got = captured(text.as_bytes(), limit, random.usize(1..200));
            assert_eq!(got, captured(text.as_bytes(), limit, usize::MAX));
            if length <= limit {
                assert_eq!(got, text);
                continue;
            }
            let (head, rest) = got.split_once("[... ").unwrap();
            let (note, tail) = rest.split_once(" ...]\n").unwrap();
            let left_out: usize = note.split(' ').next().unwrap().parse().unwrap();
            let head_bytes = text.len() - left_out - tail.len();
            assert!(head.starts_with(&text[..head_bytes]) && head.len() <= head_bytes + 1);
            assert!(text.ends_with(tail));
            assert!(text[..head_bytes].chars().count() + tail.chars().count() <= limit);
        }
    }
}
