//! Text as the words of an identifier. The result may be empty, start with a digit, or be a keyword.

use std::borrow::Cow;

use heck::{ToSnakeCase, ToUpperCamelCase};
use unicode_normalization::UnicodeNormalization;

pub fn snake_case(text: &str) -> String {
    if is_lower_case_words(text, b'_') {
        return text.to_owned();
    }
    fold(&fold(text).to_snake_case()).into_owned()
}

pub fn pascal_case(text: &str) -> String {
    if is_lower_case_words(text, b' ') {
        let before = [b' '].into_iter().chain(text.bytes());
        let letters = before.zip(text.bytes()).filter(|(_, byte)| *byte != b' ');
        return letters
            .map(|(before, byte)| {
                char::from(if before == b' ' {
                    byte.to_ascii_uppercase()
                } else {
                    byte
                })
            })
            .collect();
    }
    fold(&fold(text).to_upper_camel_case()).into_owned()
}

/// Most names are, and then need none of Unicode's rules.
pub fn is_lower_case_words(text: &str, separator: u8) -> bool {
    let is_word = |word: &[u8]| !word.is_empty() && word.iter().all(u8::is_ascii_lowercase);
    text.as_bytes()
        .split(|byte| *byte == separator)
        .all(is_word)
}

/// Compilers compare identifiers in a normal form, so names must be told apart in that form too.
fn fold(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        text.into()
    } else {
        text.nfkc().collect()
    }
}

/// Puts words for the symbols that carry a name's meaning: `+1` and `-1`, `<=`, `created>`.
pub fn spell_symbols(text: &str) -> String {
    let is_all_symbols = !text.chars().any(char::is_alphanumeric);
    let mut spelt = String::with_capacity(text.len());
    for (at, symbol) in text.char_indices() {
        let is_sign =
            at == 0 && text[symbol.len_utf8()..].starts_with(|next: char| next.is_ascii_digit());
        let word = match symbol {
            '+' => "plus",
            '<' => "lt",
            '>' => "gt",
            '-' if is_sign || is_all_symbols => "minus",
            '=' if is_all_symbols || text[..at].ends_with(['<', '>', '!']) => "eq",
            '!' if is_all_symbols || text[at..].starts_with("!=") => "not",
            '*' if is_all_symbols => "star",
            '/' if is_all_symbols => "slash",
            '%' if is_all_symbols => "percent",
            _ => {
                spelt.push(symbol);
                continue;
            }
        };
        spelt.extend([" ", word, " "]);
    }
    spelt
}

/// What one element of a list with this name is called, where English makes that plain.
pub fn singular(plural: &str) -> Option<String> {
    const ENDINGS: [(&str, &str); 16] = [
        ("children", "child"),
        ("people", "person"),
        ("indices", "index"),
        ("criteria", "criterion"),
        ("statuses", "status"),
        ("aliases", "alias"),
        ("analyses", "analysis"),
        ("cookies", "cookie"),
        ("movies", "movie"),
        ("caches", "cache"),
        ("ies", "y"),
        ("sses", "ss"),
        ("xes", "x"),
        ("ches", "ch"),
        ("shes", "sh"),
        ("s", ""),
    ];
    if ["ss", "us", "sis", "series", "news", "alias"]
        .iter()
        .any(|ending| plural.ends_with(ending))
    {
        return None;
    }
    let singular = ENDINGS
        .iter()
        .find_map(|(many, one)| Some(format!("{}{one}", plural.strip_suffix(many)?)));
    singular.filter(|word| word.len() > 1)
}
