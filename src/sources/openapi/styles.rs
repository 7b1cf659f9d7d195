//! Writes a parameter's value as text, in each of OpenAPI's styles.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use protoagent_generator::internal::{Spelling, Style};
use serde_json::Value;

const ENCODED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');
/// What `allowReserved` leaves. Not `&`, `+` and `#`, which would end or change the value.
const RESERVED: &str = ":/?@!$'()*,;=";

/// How a part of a request escapes a name or a value.
pub(super) type Escape = fn(&str) -> String;

pub(super) fn percent_encoded(text: &str) -> String {
    utf8_percent_encode(text, ENCODED).to_string()
}

/// The same, but for reserved characters and for what is encoded already.
fn encoded_but_for_reserved(text: &str) -> String {
    let mut encoded = String::new();
    for (at, character) in text.char_indices() {
        let is_hex = |digits: &[u8]| digits.iter().all(u8::is_ascii_hexdigit);
        let is_escape = character == '%' && text.as_bytes().get(at + 1..at + 3).is_some_and(is_hex);
        if is_escape || RESERVED.contains(character) {
            encoded.push(character);
        } else {
            encoded += &percent_encoded(character.encode_utf8(&mut [0; 4]));
        }
    }
    encoded
}

/// How a value in a query or a form is escaped.
pub(super) fn query_escape(spelling: Spelling) -> Escape {
    if spelling.allow_reserved {
        encoded_but_for_reserved
    } else {
        percent_encoded
    }
}

/// A string as it is, and anything else as JSON.
pub(super) fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        // JSON Schema counts `1.0` as an integer, and a server that reads text doesn't.
        Value::Number(number) if let Some(float) = number.as_f64().filter(|_| number.is_f64()) => {
            float.to_string()
        }
        other => other.to_string(),
    }
}

/// The value as one text, for a path or a header.
pub(super) fn in_one_piece(
    name: &str,
    value: &Value,
    spelling: Spelling,
    escape: Escape,
) -> Result<String, String> {
    let (prefix, joint) = match spelling.style {
        Style::Matrix => {
            let pairs = pairs(name, value, spelling, escape)?.into_iter();
            let written = pairs.map(|(name, value)| match value.as_str() {
                "" => format!(";{}", escape(&name)),
                _ => format!(";{}={value}", escape(&name)),
            });
            return Ok(written.collect());
        }
        Style::Label => (".", "."),
        _ => ("", ","),
    };
    let text = match value {
        _ if !spelling.explode || spelling.style == Style::Json => {
            joined(value, spelling.style, escape)?
        }
        Value::Object(fields) => {
            let field =
                |(key, value): (&String, _)| format!("{}={}", escape(key), escape(&text_of(value)));
            let given = fields.iter().filter(|(_, value)| !value.is_null());
            Vec::from_iter(given.map(field)).join(joint)
        }
        _ => Vec::from_iter(members(value).iter().map(|text| escape(text))).join(joint),
    };
    Ok(format!("{prefix}{text}"))
}

/// The value as names with their values, for a query, a cookie or a form. Only values are escaped.
pub(super) fn pairs(
    name: &str,
    value: &Value,
    spelling: Spelling,
    escape: Escape,
) -> Result<Vec<(String, String)>, String> {
    let pair = |name: &str, text: &str| (name.to_owned(), escape(text));
    Ok(match (spelling.style, value) {
        (Style::Json, _) => vec![pair(name, &value.to_string())],
        (Style::DeepObject, _) => deep_pairs(name, value, escape),
        (_, Value::Object(fields)) if spelling.explode => {
            let given = fields.iter().flat_map(|(key, value)| match value {
                Value::Object(_) => vec![pair(key, &value.to_string())],
                _ => Vec::from_iter(members(value).iter().map(|text| pair(key, text))),
            });
            given.collect()
        }
        _ if spelling.explode => members(value).iter().map(|text| pair(name, text)).collect(),
        _ if members(value).is_empty() => Vec::new(),
        (style, _) => vec![(name.to_owned(), joined(value, style, escape)?)],
    })
}

/// OpenAPI defines one level. Deeper ones are written as Rails, PHP and `qs` read them.
fn deep_pairs(name: &str, value: &Value, escape: Escape) -> Vec<(String, String)> {
    let inner = |key: &str, value| deep_pairs(&format!("{name}[{key}]"), value, escape);
    match value {
        Value::Null => Vec::new(),
        Value::Object(fields) => (fields.iter())
            .flat_map(|(key, value)| inner(key, value))
            .collect(),
        Value::Array(items) if items.iter().any(|item| item.is_object() || item.is_array()) => {
            let items = items.iter().enumerate();
            items
                .flat_map(|(index, item)| inner(&index.to_string(), item))
                .collect()
        }
        Value::Array(items) => items.iter().flat_map(|item| inner("", item)).collect(),
        _ => vec![(name.to_owned(), escape(&text_of(value)))],
    }
}

/// Its members with their style's mark between them.
fn joined(value: &Value, style: Style, escape: Escape) -> Result<String, String> {
    let members = members(value);
    match style {
        Style::Json => Ok(escape(&value.to_string())),
        Style::Delimited(mark) => {
            // The mark is escaped as its members are, so a server couldn't tell the two apart.
            if !value.is_string() && members.iter().any(|member| member.contains(mark)) {
                return Err(format!("an item can't hold {mark:?}, which separates them"));
            }
            Ok(escape(&members.join(&mark.to_string())))
        }
        _ => Ok(Vec::from_iter(members.iter().map(|text| escape(text))).join(",")),
    }
}

/// A list's items, an object's keys and values in turn, or the value itself. Nulls are left out.
fn members(value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::Array(items) => (items.iter())
            .filter(|item| !item.is_null())
            .map(text_of)
            .collect(),
        Value::Object(fields) => (fields.iter())
            .filter(|(_, value)| !value.is_null())
            .flat_map(|(key, value)| [key.clone(), text_of(value)])
            .collect(),
        _ => vec![text_of(value)],
    }
}

/// Pairs as a query or a form.
pub(super) fn query_of(pairs: &[(String, String)]) -> String {
    let pair = |(name, value): &(String, String)| format!("{}={value}", percent_encoded(name));
    Vec::from_iter(pairs.iter().map(pair)).join("&")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn spelt(style: Style, explode: bool) -> Spelling {
        Spelling {
            style,
            explode,
            allow_reserved: false,
        }
    }

    fn samples() -> [Value; 3] {
        [json!("a b"), json!(["x", "y,"]), json!({"k": 1, "n": true})]
    }

    #[test]
    fn each_style_of_a_path() {
        for (style, explode, expected) in [
            (Style::Simple, false, "a%20b x,y%2C k,1,n,true"),
            (Style::Simple, true, "a%20b x,y%2C k=1,n=true"),
            (Style::Label, false, ".a%20b .x,y%2C .k,1,n,true"),
            (Style::Label, true, ".a%20b .x.y%2C .k=1.n=true"),
            (Style::Matrix, false, ";p=a%20b ;p=x,y%2C ;p=k,1,n,true"),
            (Style::Matrix, true, ";p=a%20b ;p=x;p=y%2C ;k=1;n=true"),
        ] {
            let write = |value| in_one_piece("p", &value, spelt(style, explode), percent_encoded);
            assert_eq!(samples().map(write).map(Result::unwrap).join(" "), expected);
        }
    }

    fn query(value: &Value, spelling: Spelling) -> String {
        query_of(&pairs("p", value, spelling, query_escape(spelling)).unwrap())
    }

    #[test]
    fn each_style_of_a_query() {
        let piped = "p=a%20b p=x%7Cy%2C p=k%7C1%7Cn%7Ctrue";
        let deep = "p=a%20b p%5B%5D=x&p%5B%5D=y%2C p%5Bk%5D=1&p%5Bn%5D=true";
        for (style, explode, expected) in [
            (Style::Form, false, "p=a%20b p=x,y%2C p=k,1,n,true"),
            (Style::Form, true, "p=a%20b p=x&p=y%2C k=1&n=true"),
            (Style::Delimited('|'), false, piped),
            (Style::DeepObject, true, deep),
        ] {
            let write = |value| query(&value, spelt(style, explode));
            assert_eq!(samples().map(write).join(" "), expected);
        }
    }

    #[test]
    fn nothing_is_written_for_null_or_an_empty_list_but_an_empty_string_is_sent() {
        for explode in [false, true] {
            let write = |value| query(&value, spelt(Style::Form, explode));
            let values = [json!(null), json!([]), json!(""), json!(2.0), json!(0.5)];
            assert_eq!(values.map(write), ["", "", "p=", "p=2", "p=0.5"]);
        }
    }

    #[test]
    fn reserved_characters_that_would_start_another_parameter_are_still_encoded() {
        let spelling = Spelling {
            allow_reserved: true,
            ..spelt(Style::Form, true)
        };
        let written = query(&json!("a/b:c&d=e#f+%2F%é"), spelling);
        assert_eq!(written, "p=a/b:c%26d=e%23f%2B%2F%25%C3%A9");
    }

    #[test]
    fn an_item_with_the_delimiter_in_it_is_refused() {
        let spelling = spelt(Style::Delimited(' '), false);
        assert!(pairs("p", &json!(["a b"]), spelling, percent_encoded).is_err());
    }
}
