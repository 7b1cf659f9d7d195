//! Values from a schema, as a message shows them.

use serde_json::Value;

use crate::text::is_invisible;

const CHARACTER_LIMIT: usize = 80;
const LIST_LIMIT: usize = 8;

/// The start of a value's JSON.
pub fn literal(value: &Value) -> String {
    let json = value.to_string();
    match json.char_indices().nth(CHARACTER_LIMIT) {
        Some((end, _)) => visible(&json[..end]) + "...",
        None => visible(&json),
    }
}

/// A text with an escape for each character that a terminal would act on.
pub fn visible(text: &str) -> String {
    let mut shown = String::new();
    for c in text.chars() {
        if is_invisible(c) {
            shown.extend(c.escape_unicode());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// The first few of these with commas between them, and how many more there are.
pub fn listed(words: impl IntoIterator<Item = String>) -> String {
    let mut words = words.into_iter();
    let shown: Vec<String> = words.by_ref().take(LIST_LIMIT).collect();
    match words.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

pub fn literals<'a>(values: impl IntoIterator<Item = &'a Value>) -> String {
    listed(values.into_iter().map(literal))
}
