//! Puts serde_json's errors in their place, with advice.

use crate::diagnostic::Diagnostic;

/// Shows in `text` an error found in `parsed`, which has the same offsets.
pub fn explain(label: &str, text: &str, parsed: &str, error: &serde_json::Error) -> Diagnostic {
    if error.is_eof() {
        if parsed.trim().is_empty() {
            return Diagnostic::new(format!("{label} is empty"));
        }
        let message = "the file ends in the middle of a JSON value";
        let help = "a bracket or a quotation mark is not closed, or the file was cut short";
        return Diagnostic::at(label, text, text.len()..text.len(), message).with_help(help);
    }
    let line_start: usize = parsed
        .split_inclusive('\n')
        .take(error.line().saturating_sub(1))
        .map(str::len)
        .sum();
    let offset = text.floor_char_boundary((line_start + error.column()).saturating_sub(1));
    let whole = error.to_string();
    let cause = whole
        .rsplit_once(" at line ")
        .map_or(whole.as_str(), |(cause, _)| cause);
    if error.is_data() {
        return Diagnostic::at(label, text, offset..offset + 1, cause);
    }
    let message = format!("invalid JSON: {cause}");
    let fault = Diagnostic::at(label, text, offset..offset + 1, message);
    match advice(cause, &text[offset..]) {
        Some(help) => fault.with_help(help),
        None => fault,
    }
}

/// What to do about an error, given the text from its place on.
fn advice(cause: &str, rest: &str) -> Option<&'static str> {
    let starts_with = |words: &[&str]| words.iter().any(|word| rest.starts_with(word));
    let help = if starts_with(&["'", "\u{201c}", "\u{201d}"]) || cause == "key must be a string" {
        "JSON puts keys and strings in straight double quotes"
    } else if starts_with(&["True", "False", "None"]) {
        "JSON spells these `true`, `false` and `null`; from Python, save with `json.dump`"
    } else if starts_with(&["NaN", "Infinity"]) {
        "JSON has no NaN or infinity; leave the field out"
    } else if cause.starts_with("expected `,`") {
        "a comma may be missing before this"
    } else if cause == "invalid escape" {
        "write a backslash as `\\\\`"
    } else if cause.starts_with("control character") {
        "close the string, or write a line break as `\\n` and a tab as `\\t`"
    } else {
        return None;
    };
    Some(help)
}
