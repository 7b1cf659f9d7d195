//! Keeps the head and tail of a stream, in bounded memory.

use std::collections::VecDeque;

use tokio::io::{AsyncRead, AsyncReadExt};

const MAX_CHAR_BYTES: usize = 4;

pub(crate) struct Capture {
    max_chars: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    total_bytes: u64,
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
            head: Vec::new(),
            tail: VecDeque::new(),
            total_bytes: 0,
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
        // Each end has a character to spare, so that one split by the cut is never shown.
        let room = (self.max_chars / 2 + 2).saturating_mul(MAX_CHAR_BYTES);
        self.total_bytes += bytes.len() as u64;
        let (first, rest) = bytes.split_at(bytes.len().min(room - self.head.len()));
        self.head.extend(first);
        self.tail.extend(&rest[rest.len().saturating_sub(room)..]);
        self.tail.drain(..self.tail.len().saturating_sub(room));
    }

    pub(crate) fn text(&self) -> Captured {
        let kept: Vec<u8> = self.head.iter().chain(&self.tail).copied().collect();
        let text = String::from_utf8_lossy(&kept);
        let count = text.chars().count();
        if count <= self.max_chars {
            return Captured {
                text: text.into_owned(),
                truncated: false,
            };
        }
        let head: String = text.chars().take(self.max_chars / 2).collect();
        let tail: String = text
            .chars()
            .skip(count - self.max_chars.div_ceil(2))
            .collect();
        let left_out = self
            .total_bytes
            .saturating_sub((head.len() + tail.len()) as u64);
        Captured {
            text: format!("{head}\n[... {left_out} bytes left out ...]\n{tail}"),
            truncated: true,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Capture;

    #[test]
    fn any_chunking_keeps_whole_characters_from_both_ends() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let chars: Vec<char> = (0..random.usize(..80))
                .map(|_| random.choice("aé語😀".chars().collect::<Vec<_>>()).unwrap())
                .collect();
            let text = String::from_iter(&chars);
            let limit = random.usize(..40);
            let mut capture = Capture::new(limit);
            for chunk in text.as_bytes().chunks(random.usize(1..200)) {
                capture.push(chunk);
            }
            let got = capture.text();
            assert_eq!(got.truncated, chars.len() > limit);
            if got.truncated {
                let head = String::from_iter(&chars[..limit / 2]);
                let tail = String::from_iter(&chars[chars.len() - limit.div_ceil(2)..]);
                let left_out = text.len() - head.len() - tail.len();
                assert_eq!(
                    got.text,
                    format!("{head}\n[... {left_out} bytes left out ...]\n{tail}")
                );
            } else {
                assert_eq!(got.text, text);
            }
        }
    }
}
