//! JSON and JSON Lines, with comments and trailing commas.
//!
//! serde_json does all the parsing. Only if it refuses the text does a scanner blank out the extras for a second try.

use std::{fmt, ops::Range};

use jsonc_parser::{Scanner, ScannerOptions, tokens::Token};
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use super::{
    MAX_NESTING, too_deep,
    values::{Object, insert_once},
};
use crate::diagnostic::{Diagnostic, Spans};

/// Parses one JSON value, which may have comments and trailing commas.
pub fn parse_json(label: &str, text: &str) -> Result<Value, Diagnostic> {
    parse_leniently(label, text, |text| {
        let mut deserializer = deserializer(text);
        let value = Nested(0).deserialize(&mut deserializer)?;
        deserializer.end().map(|()| value)
    })
}

/// Parses any number of values, one after another.
pub(super) fn parse_documents(label: &str, text: &str) -> Result<Vec<Value>, Diagnostic> {
    parse_leniently(label, text, |text| {
        deserializer(text)
            .into_iter()
            .map(|parsed| parsed.map(|Root(v)| v))
            .collect()
    })
}

pub(super) fn find_spans(text: &str) -> Spans {
    let mut spans = Spans::new();
    for (token, span) in tokens(text) {
        match token {
            Token::OpenBrace => spans.open_object(span),
            Token::OpenBracket => spans.open_array(span),
            Token::CloseBrace | Token::CloseBracket => spans.close(span.end),
            Token::String(string) => spans.scalar(&string, span),
            Token::Comma | Token::Colon | Token::CommentLine(_) | Token::CommentBlock(_) => {}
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
    // `Nested` keeps the limit, which is one more than serde_json's own.
    deserializer.disable_recursion_limit();
    deserializer
}

/// The tokens before the first that is malformed.
fn tokens(text: &str) -> impl Iterator<Item = (Token<'_>, Range<usize>)> {
    let scan_from = move |start: usize| {
        (
            start,
            Scanner::new(&text[start..], &ScannerOptions::default()),
        )
    };
    let (mut start, mut scanner) = scan_from(0);
    std::iter::from_fn(move || {
        let previous_end = start + scanner.token_end();
        if let Ok(token) = scanner.scan() {
            return Some((
                token?,
                start + scanner.token_start()..start + scanner.token_end(),
            ));
        }
        let rest = text[previous_end..].trim_start();
        let noise_start = text.len() - rest.len();
        (start, scanner) = scan_from(noise_start + noise_length(rest)?);
        Some((Token::CommentLine(""), noise_start..start))
    })
}

/// The length of what opens `text`, if it is something to pass over that the scanner doesn't know: a `#` comment, the
/// byte-order mark of a file that was appended, a zero-width space, or padding at the end.
fn noise_length(text: &str) -> Option<usize> {
    match text.chars().next()? {
        '#' => Some(text.find(['\r', '\n']).unwrap_or(text.len())),
        mark @ ('\u{feff}' | '\u{200b}' | '\x1a' | '\0') => Some(mark.len_utf8()),
        _ => None,
    }
}

/// The text with spaces for its comments, trailing commas and unusual white space. No byte moves.
fn without_extras(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let blank_to =
        |plain: &mut String, end: usize| plain.extend(std::iter::repeat_n(' ', end - plain.len()));
    let mut depth = 0_usize;
    let mut follows_value = false;
    let mut last_comma = None;
    let mut trailing_commas = Vec::new();
    for (token, span) in tokens(text) {
        if matches!(token, Token::CommentLine(_) | Token::CommentBlock(_)) {
            blank_to(&mut plain, span.end);
            continue;
        }
        blank_to(&mut plain, span.start);
        let is_separator = token == Token::Comma && follows_value;
        // Between documents, a comma means that JSON Lines were cut from a list.
        plain.push_str(if is_separator && depth == 0 {
            " "
        } else {
            &text[span.clone()]
        });
        match token {
            Token::OpenBrace | Token::OpenBracket => depth += 1,
            Token::CloseBrace | Token::CloseBracket => {
                depth = depth.saturating_sub(1);
                trailing_commas.extend(last_comma);
            }
            _ => {}
        }
        last_comma = is_separator.then_some(span.start);
        follows_value = !matches!(
            token,
            Token::OpenBrace | Token::OpenBracket | Token::Comma | Token::Colon
        );
    }
    let unscanned = text[plain.len()..].trim_start();
    blank_to(&mut plain, text.len() - unscanned.len());
    plain.push_str(unscanned);
    for comma in trailing_commas {
        plain.replace_range(comma..=comma, " ");
    }
    plain
}

/// Shows in `text` an error found in `parsed`, which has the same offsets.
fn explain(label: &str, text: &str, parsed: &str, error: &serde_json::Error) -> Diagnostic {
    if error.is_eof() {
        if parsed.trim().is_empty() {
            return Diagnostic::new(format!("{label} is empty"));
        }
        return Diagnostic::at(
            label,
            text,
            text.len()..text.len(),
            "the file ends in the middle of a JSON value",
        )
        .with_help("a bracket or a quotation mark is not closed, or the file was cut short");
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
    let fault = Diagnostic::at(
        label,
        text,
        offset..offset + 1,
        format!("invalid JSON: {cause}"),
    );
    match advice(cause, &text[offset..]) {
        Some(help) => fault.with_help(help),
        None => fault,
    }
}

fn advice(cause: &str, rest: &str) -> Option<&'static str> {
    let starts_with = |words: &[&str]| words.iter().any(|word| rest.starts_with(word));
    Some(
        if starts_with(&["'", "\u{201c}", "\u{201d}"]) || cause == "key must be a string" {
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
        },
    )
}

struct Root(Value);

impl<'de> de::Deserialize<'de> for Root {
    fn deserialize<D: de::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Nested(0).deserialize(deserializer).map(Self)
    }
}

/// Builds a value that lies inside this many others. Unlike `Value`'s own visitor, it notices a repeated key.
#[derive(Clone, Copy)]
struct Nested(usize);

impl Nested {
    fn deeper<E: de::Error>(self) -> Result<Self, E> {
        if self.0 < MAX_NESTING {
            Ok(Self(self.0 + 1))
        } else {
            Err(E::custom(too_deep()))
        }
    }
}

impl<'de> DeserializeSeed<'de> for Nested {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! visit_scalars {
    ($($method:ident: $scalar:ty),*) => {$(
        fn $method<E>(self, scalar: $scalar) -> Result<Value, E> {
            Ok(scalar.into())
        }
    )*};
}

impl<'de> Visitor<'de> for Nested {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a JSON value")
    }

    visit_scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let inner = self.deeper()?;
        let items: Result<_, _> =
            std::iter::from_fn(|| access.next_element_seed(inner).transpose()).collect();
        items.map(Value::Array)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let inner = self.deeper()?;
        let mut object = Object::new();
        while let Some(key) = access.next_key::<String>()? {
            // How serde_json hands over a number when another crate in the build turns on `arbitrary_precision`.
            if key == "$serde_json::private::Number" {
                return access
                    .next_value::<String>()?
                    .parse()
                    .map(Value::Number)
                    .map_err(de::Error::custom);
            }
            insert_once(&mut object, key, access.next_value_seed(inner)?)
                .map_err(de::Error::custom)?;
        }
        Ok(Value::Object(object))
    }
}
