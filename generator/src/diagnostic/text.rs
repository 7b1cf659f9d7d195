//! Text from input, made fit for a terminal.

/// A character that neither moves the cursor nor reorders what follows it.
pub(super) fn visible(character: char) -> char {
    const CONTROL_PICTURES: u32 = 0x2400;
    match character {
        '\t' => ' ',
        '\0'..='\x1f' => char::from_u32(CONTROL_PICTURES + u32::from(character))
            .unwrap_or(char::REPLACEMENT_CHARACTER),
        '\x7f'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
            char::REPLACEMENT_CHARACTER
        }
        _ => character,
    }
}

/// Prose with its line breaks, and no other control character.
pub(super) fn harmless(text: &str) -> String {
    let keep_line_break = |c| if c == '\n' { c } else { visible(c) };
    text.chars().map(keep_line_break).collect()
}

/// One harmless line: the first `limit` characters.
pub(super) fn shortened(text: &str, limit: usize) -> String {
    let mut characters = text.chars();
    let mut line: String = characters.by_ref().take(limit).map(visible).collect();
    if characters.next().is_some() {
        line.push_str("...");
    }
    line
}

/// A name or a key from input, as a message shows it.
pub(crate) fn quoted(word: &str) -> String {
    format!("`{}`", shortened(word, 128))
}
