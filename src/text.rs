//! Other people's text: finds it in a value, and fits it into our messages.

use serde_json::Value;

/// How much of a wrong value an error quotes.
pub(crate) const QUOTED_CHARS: usize = 80;

/// `text`, or its first `max_chars` characters and an ellipsis.
pub(crate) fn shorten(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

/// The words of `text` on one line, [shortened](shorten).
pub(crate) fn short_line(text: &str, max_chars: usize) -> String {
    let words: Vec<_> = text.split_whitespace().collect();
    shorten(&words.join(" "), max_chars)
}

/// The first `limit` items with commas between them, then "and N `more`" if there are others.
pub(crate) fn list_some(items: &[String], limit: usize, more: &str) -> String {
    let shown = items[..items.len().min(limit)].join(", ");
    match items.len().saturating_sub(limit) {
        0 => shown,
        rest => format!("{shown}, and {rest} {more}"),
    }
}

/// Whether it would move the cursor, start a command or reorder a line.
pub(crate) fn acts_on_a_terminal(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// A line with an escape in place of each such character but the tab.
pub(crate) fn printable(line: &str) -> String {
    let mut shown = String::with_capacity(line.len());
    for character in line.chars() {
        if character != '\t' && acts_on_a_terminal(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Adds a line, on a line of its own.
pub(crate) fn append_line(text: &mut String, line: &str) {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    text.push_str(line);
    text.push('\n');
}

/// Whether `test` holds of any string or key in a value.
pub(crate) fn any_text(value: &Value, test: &impl Fn(&str) -> bool) -> bool {
    match value {
        Value::String(text) => test(text),
        Value::Array(items) => items.iter().any(|item| any_text(item, test)),
        Value::Object(fields) => {
            let mut fields = fields.iter();
            fields.any(|(key, field)| test(key) || any_text(field, test))
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shortening_counts_characters() {
        assert_eq!(shorten("語語語", 3), "語語語");
        assert_eq!(shorten("語語語", 2), "語語...");
    }

    #[test]
    fn a_long_list_says_how_much_is_left_out() {
        let items = ["a", "b", "c"].map(str::to_owned);
        assert_eq!(list_some(&items, 3, "more"), "a, b, c");
        assert_eq!(list_some(&items, 1, "more"), "a, and 2 more");
    }
}
