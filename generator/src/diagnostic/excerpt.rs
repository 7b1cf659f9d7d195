//! The piece of a line that a diagnostic shows.

use std::ops::Range;

use super::text::{shortened, visible};

/// The most characters shown before the mark, in it, and in all.
const BEFORE: usize = 56;
const MARKED: usize = 40;
const WIDTH: usize = 108;
const CUT: &str = "...";

/// A line and a column in characters, both counted from 1.
#[derive(Clone, Copy, Debug)]
pub(super) struct Position {
    pub line: usize,
    pub column: usize,
}

impl Position {
    pub const START: Self = Self { line: 1, column: 1 };

    /// The position reached by passing over `range` of `text`, which may begin or end inside a
    /// character.
    pub fn after(mut self, text: &str, range: Range<usize>) -> Self {
        let bytes = text.as_bytes();
        for offset in range {
            match bytes[offset] {
                b'\r' if bytes.get(offset + 1) == Some(&b'\n') => {}
                b'\r' | b'\n' => {
                    self.line += 1;
                    self.column = 1;
                }
                _ if text.is_char_boundary(offset) => self.column += 1,
                _ => {}
            }
        }
        self
    }
}

/// Part of one line. Its size doesn't depend on the line's, which in a minified file is the file's.
#[derive(Clone, Debug)]
pub(super) struct Excerpt {
    pub label: String,
    pub position: Position,
    pub line: String,
    /// The marked bytes of `line`.
    pub span: Range<usize>,
}

impl Excerpt {
    pub fn new(
        label: &str,
        text: &str,
        span: Range<usize>,
        position_of: impl FnOnce(usize) -> Position,
    ) -> Self {
        let mut start = text.floor_char_boundary(span.start);
        if start == text.len() {
            // The end of the file is best shown on the last line that has something on it.
            start = text.trim_end().len();
        }
        let end = text.ceil_char_boundary(span.end).max(start);
        let in_line = |character: &char| !matches!(character, '\r' | '\n');

        let before: Vec<char> = text[..start]
            .chars()
            .rev()
            .take_while(in_line)
            .take(BEFORE + 1)
            .collect();
        let mut line = String::from(if before.len() > BEFORE { CUT } else { "" });
        line.extend(before.into_iter().take(BEFORE).rev().map(visible));

        let mut rest = text[start..]
            .chars()
            .take_while(in_line)
            .fuse()
            .map(visible);
        let marked = text[start..end].chars().take(MARKED).count();
        let mark_start = line.len();
        line.extend(rest.by_ref().take(marked));
        let span = mark_start..line.len();

        let room = WIDTH.saturating_sub(line.chars().count());
        line.extend(rest.by_ref().take(room));
        if rest.next().is_some() {
            line.push_str(CUT);
        }
        Self {
            label: shortened(label, 1000),
            position: position_of(start),
            line,
            span,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Position;

    #[test]
    fn any_line_end_counts_once_and_columns_count_characters() {
        let text = "a\r\nb\rc\né名";
        let end = Position::START.after(text, 0..text.len());
        assert_eq!((end.line, end.column), (4, 3));
    }
}
