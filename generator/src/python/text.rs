//! The only ways for a schema's text to reach Python source: as a literal, or in a docstring.

use std::borrow::Cow;
use std::fmt::Write;

use serde_json::Value;

/// The longest line of the stub, where it has a choice.
pub const WIDTH: usize = 100;
/// As deep as a docstring is indented, its own indentation aside.
const SPACES: &str = "                ";

/// Whether a character would end a line, reorder one, or not show in it.
pub fn is_invisible(c: char) -> bool {
    if c.is_ascii() {
        return c.is_ascii_control();
    }
    c.is_control()
        || matches!(c, '\u{ad}' | '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}')
        || matches!(c, '\u{feff}' | '\u{fff9}'..='\u{fffb}' | '\u{e0000}'..='\u{e007f}')
}

fn push_escaped(out: &mut String, c: char) {
    let _ = match (c, u32::from(c)) {
        ('\\' | '"', _) => write!(out, "\\{c}"),
        ('\n', _) => write!(out, "\\n"),
        ('\r', _) => write!(out, "\\r"),
        ('\t', _) => write!(out, "\\t"),
        (_, code @ ..0x100) => write!(out, "\\x{code:02x}"),
        (_, code @ ..0x1_0000) => write!(out, "\\u{code:04x}"),
        (_, code) => write!(out, "\\U{code:08x}"),
    };
}

/// How much of a text can be copied with no closer look, which is usually all of it.
fn plain_length(text: &str) -> usize {
    let is_plain = |byte: u8| matches!(byte, b' '..=b'~') & !matches!(byte, b'"' | b'#' | b'\\');
    // With no early exit, this is compiled to vector instructions.
    if text.bytes().fold(true, |all, byte| all & is_plain(byte)) {
        return text.len();
    }
    text.bytes().take_while(|byte| is_plain(*byte)).count()
}

pub fn string(text: &str) -> String {
    let mut literal = String::with_capacity(text.len() + 2);
    literal.push('"');
    let (plain, rest) = text.split_at(plain_length(text));
    literal.push_str(plain);
    for c in rest.chars() {
        if c == '"' || c == '\\' || is_invisible(c) {
            push_escaped(&mut literal, c)
        } else {
            literal.push(c)
        }
    }
    literal.push('"');
    literal
}

/// A JSON value in Python's spelling.
pub fn literal(value: &Value) -> String {
    match value {
        Value::Null => "None".to_owned(),
        Value::Bool(true) => "True".to_owned(),
        Value::Bool(false) => "False".to_owned(),
        Value::Number(number) => number.to_string(),
        Value::String(text) => string(text),
        Value::Array(items) => format!(
            "[{}]",
            items.iter().map(literal).collect::<Vec<_>>().join(", ")
        ),
        Value::Object(entries) => {
            let entries = entries
                .iter()
                .map(|(key, value)| format!("{}: {}", string(key), literal(value)));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
        }
    }
}

/// A description's lines, without the indentation that it had in its author's source, or runs of blank lines.
pub fn tidy_lines(text: &str) -> Vec<&str> {
    let indentation = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let mut lines: Vec<&str> = text.trim().lines().map(str::trim_end).collect();
    if lines.len() < 2 {
        return lines;
    }
    lines.dedup_by(|next, line| next.is_empty() && line.is_empty());
    let margin = lines
        .iter()
        .skip(1)
        .filter(|line| !line.is_empty())
        .map(|line| indentation(line))
        .min()
        .unwrap_or(0);
    lines
        .iter()
        .map(|line| &line[margin.min(indentation(line))..])
        .collect()
}

/// A docstring, built a paragraph at a time.
pub struct Docstring {
    /// The column at which it starts.
    indent: usize,
    text: String,
}

impl Docstring {
    pub fn new(indent: usize) -> Self {
        Self {
            indent,
            text: String::new(),
        }
    }

    pub fn paragraph(&mut self, text: &str) {
        if !text.trim().is_empty() {
            self.separate();
            self.lines(text, 0, 0);
        }
    }

    /// A heading over `label: text` entries, of which those with no text are left out.
    pub fn section(&mut self, heading: &str, entries: impl IntoIterator<Item = (String, String)>) {
        let mut entries = entries
            .into_iter()
            .filter(|(_, text)| !text.is_empty())
            .peekable();
        if entries.peek().is_some() {
            self.paragraph(heading);
        }
        for (label, text) in entries {
            self.lines(&[&label, ": ", &text].concat(), 4, 8);
        }
    }

    /// The literal, with its quotes, and without indentation before the first. Empty if there is no text.
    pub fn finish(self) -> String {
        let text = self.text.trim();
        if text.is_empty() {
            String::new()
        } else if text.contains('\n') || self.indent + text.chars().count() + 6 > WIDTH {
            ["\"\"\"", text, "\n", &SPACES[..self.indent], "\"\"\""].concat()
        } else {
            let open_quote = text
                .strip_suffix('"')
                .filter(|rest| (rest.len() - rest.trim_end_matches('\\').len()) % 2 == 0);
            open_quote.map_or_else(
                || format!("\"\"\"{text}\"\"\""),
                |rest| format!("\"\"\"{rest}\\\"\"\"\""),
            )
        }
    }

    fn separate(&mut self) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
    }

    fn lines(&mut self, text: &str, first_indent: usize, later_indent: usize) {
        // Most texts are one short line, with nothing to tidy, wrap or escape.
        let (column, quotes) = (self.indent + first_indent, 3);
        if column + quotes + text.len() <= WIDTH
            && plain_length(text) == text.len()
            && text.trim().len() == text.len()
        {
            self.text.extend([&SPACES[..column], text, "\n"]);
            return;
        }
        let mut indent = first_indent;
        let mut is_code = false;
        for line in tidy_lines(text) {
            is_code ^= line.trim_start().starts_with("```");
            let mut rest = line.trim_start_matches(' ');
            let own_indent = line.len() - rest.len();
            loop {
                let quotes = if self.text.is_empty() { 3 } else { 0 };
                let column = self.indent + indent + own_indent;
                let room = if is_code {
                    usize::MAX
                } else {
                    WIDTH.saturating_sub(column + quotes)
                };
                // A line that is indented past the width stays whole, or each word would repeat the indentation.
                let (head, tail) = if room < 20 {
                    (rest, "")
                } else {
                    split_at_space(rest, room)
                };
                self.line(head, column);
                (rest, indent) = (tail, later_indent);
                if rest.is_empty() {
                    break;
                }
            }
        }
    }

    fn line(&mut self, line: &str, column: usize) {
        if !line.is_empty() {
            self.text.push_str(
                &SPACES
                    .get(..column)
                    .map_or_else(|| Cow::Owned(" ".repeat(column)), Cow::Borrowed),
            );
        }
        let (plain, line) = line.split_at(plain_length(line));
        self.text.push_str(plain);
        let mut copied = 0;
        for (at, c) in line
            .char_indices()
            .filter(|(_, c)| !matches!(c, ' '..='!' | '$'..='[' | ']'..='~' | '\t'))
        {
            let needs_escape = match c {
                '\\' => true,
                '"' => line[at..].starts_with("\"\"\""),
                // Some tools find their directives by searching the whole file.
                '#' => ["mypy:", "type:"]
                    .iter()
                    .any(|word| line[at + 1..].trim_start().starts_with(word)),
                _ => is_invisible(c),
            };
            if needs_escape {
                self.text.push_str(&line[copied..at]);
                push_escaped(&mut self.text, c);
                copied = at + c.len_utf8();
            }
        }
        self.text.push_str(&line[copied..]);
        self.text.push('\n');
    }
}

/// As much of a line as fits in `room` characters, and the rest. A word is never broken.
fn split_at_space(line: &str, room: usize) -> (&str, &str) {
    let limit = match line.as_bytes().get(..=room) {
        Some(start) if start.is_ascii() => Some(room),
        Some(_) => line.char_indices().nth(room).map(|(at, _)| at),
        None => None,
    };
    let Some(limit) = limit else {
        return (line, "");
    };
    let before = line.as_bytes()[..=limit]
        .iter()
        .rposition(|byte| *byte == b' ');
    match before.or_else(|| Some(limit + line[limit..].find(' ')?)) {
        Some(at) => (line[..at].trim_end(), line[at..].trim_start()),
        None => (line, ""),
    }
}
