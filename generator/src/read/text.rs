//! Bytes to text: UTF-8, or UTF-16 with a byte-order mark.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::limits::{MAX_BYTES, too_large};
use crate::diagnostic::Diagnostic;

const HOW_TO_SAVE: &str = "save the file as UTF-8";

/// Reads a text file as [`decode_text`] does.
pub fn read_text(path: &Path) -> Result<String, Diagnostic> {
    let label = path.display().to_string();
    let file = File::open(path).map_err(|error| unreadable(&label, &error))?;
    read_all(&label, file)
}

/// Decodes UTF-8, or UTF-16 with a byte-order mark, and drops the mark. Line ends stay as they are.
pub fn decode_text(label: &str, bytes: &[u8]) -> Result<String, Diagnostic> {
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Diagnostic::new(too_large(label)));
    }
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    // A program that converts a file may put its own mark before the old one.
    let text = text.trim_start_matches('\u{feff}');
    // UTF-32, and UTF-16 with no mark, can decode without an error, but with a NUL beside each
    // letter.
    if text.chars().take(2).any(|c| c == '\0') {
        let message = format!("{label} is not UTF-8, or UTF-16 with a byte-order mark");
        return Err(Diagnostic::new(message).with_help(HOW_TO_SAVE));
    }
    if is_malformed {
        let start = text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
        let end = text.ceil_char_boundary(start + 1);
        let message = format!("this is not valid {}", encoding.name());
        let fault = Diagnostic::at(label, &text[..end], start..end, message);
        return Err(fault.with_help(HOW_TO_SAVE));
    }
    Ok(text.to_owned())
}

/// Reads and decodes a stream, or as much of it as shows that it is too large.
pub fn read_all(label: &str, reader: impl Read) -> Result<String, Diagnostic> {
    let mut bytes = Vec::new();
    reader
        .take(MAX_BYTES + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| unreadable(label, &error))?;
    decode_text(label, &bytes)
}

pub fn unreadable(label: &str, error: &io::Error) -> Diagnostic {
    Diagnostic::new(format!("cannot read {label}: {error}"))
}
