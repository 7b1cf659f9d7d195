//! Reads a line or a body as a message, or says why it is none.

use rmcp::ErrorData;
use rmcp::model::{
    ClientJsonRpcMessage, ClientRequest, GetMeta, InitializeRequestParams, RequestId,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::outline::{NO_ID, Outline};
use crate::run::SCRIPT_LIMIT;
use crate::text::shorten;

pub(super) const MAX_MESSAGE_BYTES: usize = 16 << 20;
/// Parsed, a value can take hundreds of times the room of its text.
pub(super) const MAX_VALUES: usize = 200_000;
/// serde quotes a wrong value whole.
const MAX_CAUSE_CHARS: usize = 200;

/// The answer to a line or a body which held no message.
pub(super) struct Refusal {
    /// Of the requests that wait for it, as JSON.
    ids: Vec<String>,
    error: Box<ErrorData>,
}

impl Refusal {
    fn new(outline: Outline, error: ErrorData) -> Self {
        Self {
            ids: outline.ids(),
            error: Box::new(error),
        }
    }

    /// For a request whose id isn't known.
    pub(super) fn unread(error: ErrorData) -> Self {
        Self {
            ids: Vec::new(),
            error: Box::new(error),
        }
    }

    /// For stdio. There are none if nobody is waiting.
    pub(super) fn lines(&self) -> String {
        self.ids.iter().map(|id| self.answer(id) + "\n").collect()
    }

    /// For HTTP, where every request is answered.
    pub(super) fn body(&self) -> String {
        match &self.ids[..] {
            [] => self.answer(NO_ID),
            [id] => self.answer(id),
            batch => {
                let answers: Vec<_> = batch.iter().map(|id| self.answer(id)).collect();
                format!("[{}]", answers.join(","))
            }
        }
    }

    fn answer(&self, id: &str) -> String {
        let error = json!(self.error);
        format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"error\":{error}}}")
    }

    pub(super) fn too_long(outline: Outline) -> Self {
        let cause = format!(
            "the request is over the limit of {} MiB, and a script in it has a limit of {} MiB",
            MAX_MESSAGE_BYTES >> 20,
            SCRIPT_LIMIT >> 20
        );
        Self::new(outline, ErrorData::invalid_request(cause, None))
    }
}

pub(super) fn parse(line: &[u8], outline: Outline) -> Result<ClientJsonRpcMessage, Refusal> {
    if outline.values > MAX_VALUES {
        let cause = format!(
            "the request is over the limit of {MAX_VALUES} keys and values: send the data in parts, or as a string"
        );
        let error = ErrorData::invalid_request(cause, None);
        return Err(Refusal::new(outline, error));
    }
    let line = without_bom(line);
    match serde_json::from_slice(line) {
        Ok(message) if !is_broken_greeting(&message) => Ok(message),
        _ => Err(Refusal::new(outline, explain(line))),
    }
}

pub(super) fn without_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

/// rmcp takes this for a method that it doesn't know. In the stateless protocol, it is one.
fn is_broken_greeting(message: &ClientJsonRpcMessage) -> bool {
    let ClientJsonRpcMessage::Request(message) = message else {
        return false;
    };
    let version = message.request.get_meta().protocol_version();
    if version.is_some_and(|version| !version.has_initialize()) {
        return false;
    }
    matches!(&message.request, ClientRequest::CustomRequest(request) if request.method == "initialize")
}

/// rmcp's own error says only that the message is unrecognized.
fn explain(line: &[u8]) -> ErrorData {
    let message: Value = match serde_json::from_slice(line.trim_ascii_end()) {
        Ok(message) => message,
        Err(cause) => {
            let cause = format!(
                "the request is not valid JSON: {cause}. It must be UTF-8, and on stdio one line, with no \
                 NaN or Infinity, no half of a surrogate pair, and no nesting past 128 levels"
            );
            return ErrorData::parse_error(cause, None);
        }
    };
    if let Some(cause) = fault_outside_params(&message) {
        return ErrorData::invalid_request(cause, None);
    }
    let params = &message["params"];
    if message["method"] == "initialize"
        && let Err(cause) = InitializeRequestParams::deserialize(params)
    {
        let cause = shorten(&cause.to_string(), MAX_CAUSE_CHARS);
        let cause = format!("invalid parameters for initialize: {cause}");
        return ErrorData::invalid_params(cause, None);
    }
    if !params.is_object() && !params.is_null() {
        return ErrorData::invalid_params("`params` must be an object", None);
    }
    if params.get("_meta").is_some_and(|meta| !meta.is_object()) {
        return ErrorData::invalid_params("`params._meta` must be an object", None);
    }
    let cause = "a request has `jsonrpc`, `id`, `method` and perhaps `params`, each once, and no `result` or `error`";
    ErrorData::invalid_request(cause, None)
}

fn fault_outside_params(message: &Value) -> Option<&'static str> {
    if message.is_array() {
        Some("batches aren't supported: send each request by itself")
    } else if !message.is_object() {
        Some("a request must be a JSON object")
    } else if message["jsonrpc"] != "2.0" {
        Some("`jsonrpc` must be \"2.0\"")
    } else if !message["method"].is_string() {
        Some("`method` must be a string")
    } else if RequestId::deserialize(&message["id"]).is_err() {
        Some("`id` must be a string or a 64-bit integer")
    } else {
        None
    }
}
