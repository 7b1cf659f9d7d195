//! Fits other people's text into our messages.

pub(crate) fn shorten(text: &str, max_chars: usize) -> String {
    text.char_indices().nth(max_chars).map_or_else(
        || text.to_owned(),
        |(end, _)| format!("{}...", &text[..end]),
    )
}
