//! Variants for values that only their punctuation describes, or tells apart.

use super::identifiers::camel;
use crate::names::spell_symbols;

/// The variant for a value, with all its punctuation in words: `Comma` for `,`, `CHash` for `C#`.
pub fn spelt_variant(value: &str) -> String {
    let mut words = String::new();
    let is_all_symbols = !value.contains(char::is_alphanumeric);
    for symbol in value.chars() {
        if symbol.is_alphanumeric() {
            words.push(symbol);
        } else if symbol == '-' && !is_all_symbols {
            words.push_str(" dash ");
        } else {
            words.extend([" ", &symbol_words(symbol), " "]);
        }
    }
    camel(&words, "V")
}

fn symbol_words(symbol: char) -> String {
    let word = match symbol {
        ' ' => "space",
        '\t' => "tab",
        '\n' => "newline",
        '\r' => "return",
        '"' => "double quote",
        '\'' => "single quote",
        '`' => "backtick",
        '#' => "hash",
        '$' => "dollar",
        '&' => "ampersand",
        '(' => "left paren",
        ')' => "right paren",
        '[' => "left bracket",
        ']' => "right bracket",
        '{' => "left brace",
        '}' => "right brace",
        ',' => "comma",
        '.' => "dot",
        ':' => "colon",
        ';' => "semicolon",
        '?' => "question",
        '@' => "at",
        '\\' => "backslash",
        '^' => "caret",
        '_' => "underscore",
        '|' => "pipe",
        '~' => "tilde",
        '+' | '-' | '*' | '/' | '%' | '<' | '=' | '>' | '!' => {
            return spell_symbols(&symbol.to_string());
        }
        _ => return foreign_symbol_words(symbol),
    };
    word.to_owned()
}

/// Its transliteration if that is a word, as for most emoji, or else its code point.
fn foreign_symbol_words(symbol: char) -> String {
    match deunicode::deunicode_char(symbol) {
        Some(text) if text.contains(|c: char| c.is_ascii_alphabetic()) => text.to_owned(),
        _ => format!("u{:04x}", u32::from(symbol)),
    }
}

#[cfg(test)]
mod tests {
    use super::spelt_variant;

    #[test]
    fn every_symbol_gets_a_word() {
        for (value, variant) in [
            (",", "Comma"),
            ("||", "PipePipe"),
            ("\r\n", "ReturnNewline"),
            ("<=", "LtEq"),
            ("./", "DotSlash"),
            ("C#", "CHash"),
            ("a-b", "ADashB"),
            ("…", "U2026"),
        ] {
            assert_eq!(spelt_variant(value), variant);
        }
    }
}
