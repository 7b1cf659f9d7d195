//! Reads an HTTP reply as a call's result. Nothing is refused for not fitting the document.

use std::collections::BTreeMap;
use std::sync::Arc;

use data_encoding::BASE64;
use encoding_rs::{Encoding, UTF_8};
use mime_guess::mime::{CHARSET, JSON, Mime, TEXT};
use protoagent_generator::internal::{Operation, ReplyKind, only_reads};
use protoagent_runtime::server::FRAME_LIMIT;
use reqwest::header::{CONTENT_TYPE, HeaderMap, LOCATION, RETRY_AFTER, SET_COOKIE};
use reqwest::{Response, StatusCode};
use serde_json::{Value, json};

use super::config::ApiConfig;
use super::reply_body::read_body;
use crate::resources::{is_large, memory_when_parsed, parse_compact};
use crate::secrets::Secrets;
use crate::text::shorten;
use crate::{Call, HttpResponse, Output, ToolError};

const MAX_ERROR_BYTES: usize = 1 << 20;
/// How much of a failure's body its message has.
const QUOTED_CHARS: usize = 2000;

pub(super) async fn read(
    response: Response,
    operation: &Operation,
    config: &Arc<ApiConfig>,
    call: Call,
) -> Result<Output, ToolError> {
    let status = response.status();
    let mut http = HttpResponse::default();
    http.status = status.as_u16();
    http.headers = headers_of(response.headers());
    let mut heading = format!("{}: {}", call.tool, status_line(&response));
    if matches!(http.status, 301..=303) && !only_reads(&operation.method) {
        heading += ". The server may have done what was asked";
    }
    let failure =
        |http, cause: &str| ToolError::tool(format!("{heading}{cause}")).with_http(Some(http));

    let expected = if status.is_success() {
        operation.reply
    } else {
        ReplyKind::Json
    };
    let body = match value_of(response, expected, config, &call).await {
        Ok(body) => body,
        Err(cause) => return Err(failure(http, &format!(", but {cause}"))),
    };
    if status.is_success() {
        let mut output = Output::from(body);
        output.http = Some(Box::new(http));
        return Ok(output);
    }
    let quoted = quote(&body, &config.secrets);
    http.body = body;
    Err(failure(http, &quoted))
}

/// The status, and the headers that say what to do about it.
pub(super) fn status_line(response: &Response) -> String {
    let status = response.status();
    let reason = status.canonical_reason().unwrap_or_default();
    let mut line = format!("HTTP {} {reason}", status.as_u16());
    line.truncate(line.trim_end().len());
    let header = |name| response.headers().get(name)?.to_str().ok();
    if let Some(wait) = header(RETRY_AFTER) {
        line += &format!(" (Retry-After: {wait})");
    }
    if let Some(location) = header(LOCATION).filter(|_| status.is_redirection()) {
        line += &format!(" (a redirect to {location}, which is not followed)");
    }
    if status == StatusCode::UNAUTHORIZED {
        line += " (the host gives credentials in this API's `headers`)";
    }
    line
}

/// A cookie is a credential, so it stays on the host.
fn headers_of(headers: &HeaderMap) -> BTreeMap<String, String> {
    let mut by_name = BTreeMap::new();
    for name in headers.keys().filter(|name| *name != SET_COOKIE) {
        let values = headers.get_all(name).iter();
        let values = values.map(|value| String::from_utf8_lossy(value.as_bytes()));
        by_name.insert(name.to_string(), Vec::from_iter(values).join(", "));
    }
    by_name
}

async fn value_of(
    response: Response,
    expected: ReplyKind,
    config: &Arc<ApiConfig>,
    call: &Call,
) -> Result<Value, String> {
    let status = response.status();
    let media_type = response.headers().get(CONTENT_TYPE);
    let media_type = media_type.and_then(|value| value.to_str().ok()?.parse::<Mime>().ok());
    let limit = if status.is_success() {
        FRAME_LIMIT
    } else {
        MAX_ERROR_BYTES
    };
    let mut memory = call.resources.reservation();
    let bytes = read_body(response, limit, &mut memory).await?;
    if bytes.is_empty() && (expected == ReplyKind::Json || status == StatusCode::NO_CONTENT) {
        return Ok(Value::Null);
    }

    let (length, config) = (bytes.len(), Arc::clone(config));
    let decoding = move || Decoded::new(bytes, media_type.as_ref(), expected, &config.secrets);
    let decoded = call.resources.work(is_large(length), decoding).await;
    let (text, parsed_bytes) = match decoded.map_err(|error| error.to_string())? {
        Decoded::Value(value) => return Ok(value),
        Decoded::Json { text, parsed_bytes } => (text, parsed_bytes),
    };
    let counted = memory.resize(text.len() + parsed_bytes).await;
    counted.map_err(|no_room| no_room.words_for_lost_result())?;
    let parsing = move || parse_compact(&text).map_err(|cause| (cause, text));
    let parsed = call.resources.work(is_large(parsed_bytes), parsing).await;
    Ok(parsed
        .map_err(|error| error.to_string())?
        .unwrap_or_else(|(cause, text)| {
            if status.is_success() {
                let function = &call.name_for_caller;
                call.notices.add(format!(
                    "{function} gave a string, since its reply is not valid JSON: {cause}."
                ));
            }
            text.into()
        }))
}

enum Decoded {
    Value(Value),
    /// Text that is still to be parsed, and the memory that will take.
    Json {
        text: String,
        parsed_bytes: usize,
    },
}

impl Decoded {
    fn new(
        bytes: Vec<u8>,
        media_type: Option<&Mime>,
        expected: ReplyKind,
        secrets: &Secrets,
    ) -> Self {
        let says_bytes = media_type.is_some_and(|kind| !is_textual(kind));
        if expected == ReplyKind::Binary || (expected == ReplyKind::Json && says_bytes) {
            return Self::Value(binary(&bytes, secrets));
        }
        let charset = media_type.and_then(|kind| kind.get_param(CHARSET));
        let encoding = charset.and_then(|label| Encoding::for_label(label.as_str().as_bytes()));
        let (text, _, is_malformed) = encoding.unwrap_or(UTF_8).decode(&bytes);
        if is_malformed {
            return Self::Value(binary(&bytes, secrets));
        }
        let text = text.into_owned();
        let says_json = |kind: &Mime| kind.subtype() == JSON || kind.suffix() == Some(JSON);
        let is_json =
            media_type.is_some_and(says_json) || text.trim_start().starts_with(['{', '[']);
        if expected == ReplyKind::Json && is_json {
            let parsed_bytes = memory_when_parsed(text.as_bytes());
            Self::Json { text, parsed_bytes }
        } else {
            Self::Value(text.into())
        }
    }
}

fn is_textual(kind: &Mime) -> bool {
    const FORMATS: [&str; 6] = ["json", "xml", "yaml", "javascript", "urlencoded", "toml"];
    let is_text_format = FORMATS
        .iter()
        .any(|name| kind.essence_str().ends_with(name));
    kind.type_() == TEXT || is_text_format || kind.get_param(CHARSET).is_some()
}

/// Secrets are masked here, since dispatch can't see them in base64.
fn binary(bytes: &[u8], secrets: &Secrets) -> Value {
    let mut masked = Vec::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        masked.extend(secrets.hide_in_prose(chunk.valid().to_owned()).bytes());
        masked.extend(chunk.invalid());
    }
    json!({"base64": BASE64.encode(&masked)})
}

/// A failure's body for its message. It is masked first, since the cut could split a secret.
fn quote(body: &Value, secrets: &Secrets) -> String {
    let text = match body {
        Value::Null => return String::new(),
        Value::String(text) => text.trim().to_owned(),
        other => other.to_string(),
    };
    format!(": {}", shorten(&secrets.hide(text), QUOTED_CHARS))
}
