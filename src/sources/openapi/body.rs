//! Writes the argument `body` as its operation's media type.

use std::collections::BTreeMap;

use data_encoding::BASE64;
use futures_util::{FutureExt, TryStreamExt};
use protoagent_generator::internal::{Body, BodyKind, BodyPart, Spelling, Style};
use reqwest::multipart::{Form, Part};
use serde_json::{Map, Value};
use tokio_util::bytes::Bytes;

use super::styles::{pairs, percent_encoded, query_escape, query_of, text_of};

/// The body's `Content-Type` and its bytes.
pub(super) fn write(body: &Body, value: &Value) -> Result<(String, Bytes), String> {
    let bytes = match &body.kind {
        BodyKind::Json => value.to_string().into(),
        BodyKind::Form(spellings) => form(fields_of(value)?, spellings)?.into(),
        BodyKind::Multipart(parts) => return multipart(&body.media_type, fields_of(value)?, parts),
        BodyKind::Raw => bytes_of(value)?.into(),
    };
    Ok((body.media_type.clone(), bytes))
}

fn fields_of(value: &Value) -> Result<&Map<String, Value>, String> {
    let fields = value.as_object();
    fields.ok_or_else(|| "it is sent as a form, so it must be an object".to_owned())
}

/// A list's items, or else the value alone. Nulls are left out.
fn each_of(value: &Value) -> impl Iterator<Item = &Value> {
    let all = value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice);
    all.iter().filter(|item| !item.is_null())
}

fn form(
    fields: &Map<String, Value>,
    spellings: &BTreeMap<String, Spelling>,
) -> Result<String, String> {
    let mut all = Vec::new();
    for (name, value) in fields {
        match spellings.get(name) {
            Some(spelling) => all.extend(pairs(name, value, *spelling, query_escape(*spelling))?),
            None => {
                let texts = each_of(value).map(|item| percent_encoded(&text_of(item)));
                all.extend(texts.map(|text| (name.clone(), text)));
            }
        }
    }
    Ok(query_of(&all))
}

fn multipart(
    media_type: &str,
    fields: &Map<String, Value>,
    declared: &BTreeMap<String, BodyPart>,
) -> Result<(String, Bytes), String> {
    let mut form = Form::new().percent_encode_noop();
    let default = BodyPart::default();
    for (name, value) in fields {
        let parts = parts_of(name, value, declared.get(name).unwrap_or(&default));
        for (name, part) in parts.map_err(|problem| format!("`{name}`: {problem}"))? {
            form = form.part(quotable(&name), part);
        }
    }
    let essence = media_type.split(';').next().unwrap_or_default();
    let media_type = format!("{essence}; boundary={}", form.boundary());
    // Every part is in memory, so nothing is waited for.
    let pieces = form.into_stream().try_collect::<Vec<_>>().now_or_never();
    let pieces = pieces.and_then(Result::ok).ok_or("it can't be written")?;
    Ok((media_type, pieces.concat().into()))
}

/// The parts that one field becomes, each with its name.
fn parts_of(name: &str, value: &Value, declared: &BodyPart) -> Result<Vec<(String, Part)>, String> {
    let spelling = declared.spelling.filter(|one| one.style != Style::Json);
    if let Some(spelling) = spelling.filter(|_| !declared.is_file) {
        let pairs = pairs(name, value, spelling, str::to_owned)?.into_iter();
        return Ok(pairs.map(|(name, text)| (name, Part::text(text))).collect());
    }
    let mut parts = Vec::new();
    for item in each_of(value) {
        let part = if declared.is_file {
            file_part(name, item, declared)?
        } else {
            value_part(item, declared)?
        };
        parts.push((name.to_owned(), part));
    }
    Ok(parts)
}

fn value_part(value: &Value, declared: &BodyPart) -> Result<Part, String> {
    let part = Part::text(text_of(value));
    match &declared.media_type {
        Some(media_type) => typed(part, media_type),
        None if value.is_object() || value.is_array() => typed(part, "application/json"),
        None => Ok(part),
    }
}

/// Servers take a part for a file only if it has a file's name.
fn file_part(field: &str, file: &Value, declared: &BodyPart) -> Result<Part, String> {
    let name = file["filename"].as_str().unwrap_or(field);
    let media_type = (file["content_type"].as_str())
        .or(declared.media_type.as_deref())
        .or(mime_guess::from_path(name).first_raw())
        .unwrap_or("application/octet-stream");
    let name = name.replace(['\r', '\n'], " ");
    typed(Part::bytes(bytes_of(file)?).file_name(name), media_type)
}

fn typed(part: Part, media_type: &str) -> Result<Part, String> {
    let problem = |_| format!("{media_type:?} is not a media type");
    part.mime_str(media_type).map_err(problem)
}

/// A field's name as browsers put it between quotes.
fn quotable(name: &str) -> String {
    let name = name.replace('"', "%22").replace('\\', "%5C");
    name.replace('\r', "%0D").replace('\n', "%0A")
}

/// Text as UTF-8, or the bytes in `{"base64": ...}`.
fn bytes_of(value: &Value) -> Result<Vec<u8>, String> {
    match (value, &value["base64"]) {
        (Value::String(text), _) => Ok(text.clone().into_bytes()),
        (_, Value::String(encoded)) => (BASE64.decode(encoded.as_bytes()))
            .map_err(|error| format!("its `base64` is not valid: {error}")),
        _ => Err(r#"it must be text, bytes or {"base64": ...}"#.to_owned()),
    }
}
