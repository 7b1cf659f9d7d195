//! Finds what people add to JSON: comments, trailing commas and stray marks.

use std::iter::repeat_n;
use std::ops::Range;

use jsonc_parser::tokens::Token;
use jsonc_parser::{Scanner, ScannerOptions};

/// A text's tokens and their bytes, without comments, up to the first that is malformed.
pub struct Tokens<'a> {
    text: &'a str,
    scanner: Scanner<'a>,
    /// Where in `text` the scanner began.
    start: usize,
    /// The end of the last token or comment.
    scanned: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Self {
        Self::starting_at(text, 0)
    }

    fn starting_at(text: &'a str, start: usize) -> Self {
        Self {
            text,
            scanner: Scanner::new(&text[start..], &ScannerOptions::default()),
            start,
            scanned: start,
        }
    }

    /// The text that is not yet scanned, from its first character that is no space.
    fn rest(&self) -> &'a str {
        self.text[self.scanned..].trim_start()
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = (Token<'a>, Range<usize>);

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let Ok(token) = self.scanner.scan() else {
                let rest = self.rest();
                let noise_end = self.text.len() - rest.len() + noise_length(rest)?;
                *self = Self::starting_at(self.text, noise_end);
                continue;
            };
            let token = token?;
            self.scanned = self.start + self.scanner.token_end();
            if !matches!(token, Token::CommentLine(_) | Token::CommentBlock(_)) {
                return Some((token, self.start + self.scanner.token_start()..self.scanned));
            }
        }
    }
}

/// The length of what opens `text`, if it is something to pass over that the scanner doesn't know:
/// a `#` comment, the byte-order mark of a file that was appended, a zero-width space, or padding
/// at the end.
fn noise_length(text: &str) -> Option<usize> {
    match text.chars().next()? {
        '#' => Some(text.find(['\r', '\n']).unwrap_or(text.len())),
        mark @ ('\u{feff}' | '\u{200b}' | '\x1a' | '\0') => Some(mark.len_utf8()),
        _ => None,
    }
}

/// The text with spaces for its comments, trailing commas and unusual white space. No byte moves.
pub fn without_extras(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut depth = 0_usize;
    let mut follows_value = false;
    // The offset of the last token, if that was a comma after a value.
    let mut last_comma = None;
    let mut tokens = Tokens::new(text);
    for (token, span) in &mut tokens {
        pad_to(&mut plain, span.start);
        plain.push_str(&text[span.clone()]);
        let comma_before = last_comma.take();
        match token {
            Token::OpenBrace | Token::OpenBracket => depth += 1,
            Token::CloseBrace | Token::CloseBracket => {
                depth = depth.saturating_sub(1);
                if let Some(comma) = comma_before {
                    plain.replace_range(comma..=comma, " ");
                }
            }
            // Between documents, a comma means that JSON Lines were cut from a list.
            Token::Comma if follows_value && depth == 0 => plain.replace_range(span, " "),
            Token::Comma if follows_value => last_comma = Some(span.start),
            _ => {}
        }
        follows_value = !matches!(
            token,
            Token::OpenBrace | Token::OpenBracket | Token::Comma | Token::Colon
        );
    }
    // Whatever is malformed stays, for serde_json to report.
    let rest = tokens.rest();
    pad_to(&mut plain, text.len() - rest.len());
    plain + rest
}

fn pad_to(text: &mut String, length: usize) {
    text.extend(repeat_n(' ', length - text.len()));
}

#[cfg(test)]
mod tests {
    use super::without_extras;

    #[test]
    fn extras_become_spaces_and_no_byte_moves() {
        for (text, plain) in [
            ("[1, /*é*/]", "[1        ]"),
            ("{}, # a\n{}", "{}      {}"),
            (r#"["//,]"]"#, r#"["//,]"]"#),
            ("[,]", "[,]"),
            ("[/**/ @ // a", "[     @ // a"),
        ] {
            assert_eq!(without_extras(text), plain);
        }
    }
}
