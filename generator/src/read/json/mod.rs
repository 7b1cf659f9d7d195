//! JSON and JSON Lines, with comments and trailing commas.
//!
//! serde_json does all the parsing. Only if it refuses the text does a scanner blank out the extras
//! for a second try.
//!
//! Not `jsonc_parser`'s own parser: it refuses `#` comments, and JSON Lines may have comments too.

mod errors;
mod extras;
mod value;

use jsonc_parser::tokens::Token;
use serde::Deserialize;
use serde_json::Value;

use self::errors::explain;
use self::extras::{Tokens, without_extras};
use self::value::Document;
use crate::diagnostic::{Diagnostic, Spans};

/// Parses one JSON value, which may have comments and trailing commas.
pub fn parse_json(label: &str, text: &str) -> Result<Value, Diagnostic> {
    parse_leniently(label, text, |text| {
        let mut deserializer = deserializer(text);
        let Document(value) = Document::deserialize(&mut deserializer)?;
        deserializer.end()?;
        Ok(value)
    })
}

/// Parses any number of values, one after another.
pub fn parse_documents(label: &str, text: &str) -> Result<Vec<Value>, Diagnostic> {
    parse_leniently(label, text, |text| {
        deserializer(text)
            .into_iter()
            .map(|parsed| parsed.map(|Document(value)| value))
            .collect()
    })
}

/// Where each value of a text that has parsed was written.
pub fn find_spans(text: &str) -> Spans {
    let mut spans = Spans::new();
    for (token, span) in Tokens::new(text) {
        match token {
            Token::OpenBrace => spans.open_object(span),
            Token::OpenBracket => spans.open_array(span),
            Token::CloseBrace | Token::CloseBracket => spans.close(span.end),
            Token::String(string) => spans.scalar(&string, span),
            Token::Comma | Token::Colon => {}
            _ => spans.scalar("", span),
        }
    }
    spans
}

fn parse_leniently<T>(
    label: &str,
    text: &str,
    parse: fn(&str) -> serde_json::Result<T>,
) -> Result<T, Diagnostic> {
    match parse(text) {
        Ok(parsed) => Ok(parsed),
        // One of our own refusals, which no blanking would mend.
        Err(error) if error.is_data() => Err(explain(label, text, text, &error)),
        Err(_) => {
            let plain = without_extras(text);
            parse(&plain).map_err(|error| explain(label, text, &plain, &error))
        }
    }
}

fn deserializer(text: &str) -> serde_json::Deserializer<serde_json::de::StrRead<'_>> {
    let mut deserializer = serde_json::Deserializer::from_str(text);
    // `Document` keeps the limit, which is one more than serde_json's own.
    deserializer.disable_recursion_limit();
    deserializer
}
