//! Bytes to text, in the encodings that editors and shells write.

use std::{fs::File, io, io::Read, path::Path};

use super::{MAX_BYTES, MAX_BYTES_IN_WORDS};
use crate::diagnostic::Diagnostic;

/// Reads a text file as [`decode_text`] does.
pub fn read_text(path: &Path) -> Result<String, Diagnostic> {
    let label = path.display().to_string();
    let file = File::open(path).map_err(|error| unreadable(&label, &error))?;
    let size = file.metadata().map_or(0, |metadata| metadata.len());
    read_all(&label, file, size)
}

/// Decodes UTF-8, UTF-16 or UTF-32, and drops a byte-order mark. Line ends stay as they are.
pub fn decode_text(label: &str, bytes: &[u8]) -> Result<String, Diagnostic> {
    check_size(label, bytes.len() as u64)?;
    decode(label, bytes.to_vec())
}

pub(super) fn read_all(
    label: &str,
    reader: impl Read,
    expected_size: u64,
) -> Result<String, Diagnostic> {
    check_size(label, expected_size)?;
    let mut bytes = Vec::with_capacity(expected_size as usize);
    reader
        .take(MAX_BYTES + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| unreadable(label, &error))?;
    check_size(label, bytes.len() as u64)?;
    decode(label, bytes)
}

/// Drops a Markdown fence around the whole text, as a chat or a wiki leaves it. Every line keeps its number.
pub(super) fn without_fence(text: String) -> String {
    let Some(fenced) = text
        .trim()
        .strip_prefix("```")
        .and_then(|rest| rest.strip_suffix("```"))
    else {
        return text;
    };
    let Some(language_end) = fenced.find(['\r', '\n']) else {
        return text;
    };
    let lines_before = &text[..text.len() - text.trim_start().len()];
    [lines_before, fenced[language_end..].trim_end_matches('`')].concat()
}

pub(super) fn unreadable(label: &str, error: &io::Error) -> Diagnostic {
    Diagnostic::new(format!("cannot read {label}: {error}"))
}

fn check_size(label: &str, size: u64) -> Result<(), Diagnostic> {
    if size > MAX_BYTES {
        return Err(Diagnostic::new(format!(
            "{label} is larger than the limit of {MAX_BYTES_IN_WORDS}"
        )));
    }
    Ok(())
}

/// On failure, a decoder gives the text before the first bad byte.
type Decoded = Result<String, String>;

fn decode(label: &str, bytes: Vec<u8>) -> Result<String, Diagnostic> {
    // With no mark, the zero bytes of a first character in ASCII tell the encoding (RFC 4627, section 3).
    let (encoding, decoded) = match bytes[..] {
        [0xff, 0xfe, 0, 0, ..] | [1..=0x7f, 0, 0, 0, ..] => {
            ("UTF-32", utf32(&bytes, u32::from_le_bytes))
        }
        [0, 0, 0xfe, 0xff, ..] | [0, 0, 0, 1..=0x7f, ..] => {
            ("UTF-32", utf32(&bytes, u32::from_be_bytes))
        }
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => ("UTF-16", utf16(&bytes, u16::from_le_bytes)),
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => ("UTF-16", utf16(&bytes, u16::from_be_bytes)),
        _ => ("UTF-8", utf8(bytes)),
    };
    decoded.map(without_mark).map_err(|before| {
        let mut text = without_mark(before);
        let start = text.len();
        text.push(char::REPLACEMENT_CHARACTER);
        Diagnostic::at(
            label,
            &text,
            start..text.len(),
            format!("this is not valid {encoding}"),
        )
        .with_help("save the file as UTF-8")
    })
}

fn without_mark(mut text: String) -> String {
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    text
}

fn utf8(bytes: Vec<u8>) -> Decoded {
    String::from_utf8(bytes).map_err(|error| {
        String::from_utf8_lossy(&error.as_bytes()[..error.utf8_error().valid_up_to()]).into_owned()
    })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Decoded {
    let (units, rest) = bytes.as_chunks();
    collect(
        char::decode_utf16(units.iter().copied().map(unit)).map(Result::ok),
        rest,
    )
}

fn utf32(bytes: &[u8], unit: fn([u8; 4]) -> u32) -> Decoded {
    let (units, rest) = bytes.as_chunks();
    collect(units.iter().copied().map(unit).map(char::from_u32), rest)
}

fn collect(characters: impl Iterator<Item = Option<char>>, left_over: &[u8]) -> Decoded {
    let mut text = String::new();
    for character in characters {
        match character {
            Some(character) => text.push(character),
            None => return Err(text),
        }
    }
    if left_over.is_empty() {
        Ok(text)
    } else {
        Err(text)
    }
}
