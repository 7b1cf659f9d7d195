//! What crosses the wire: one JSON object a line.

use std::collections::BTreeMap;
use std::fmt;
use std::pin::Pin;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The most bytes in a frame.
#[doc(hidden)]
pub const FRAME_LIMIT: usize = 32 << 20;

/// A call that has yet to end.
pub type Reply<'a, T = Output> = Pin<Box<dyn Future<Output = Result<T, Error>> + Send + 'a>>;

/// What a successful call returned.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Output {
    /// The tool's value.
    #[serde(default)]
    pub result: Value,
    /// MCP content blocks, where the result is more than one piece of text.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blocks: Vec<Value>,
    /// The structured content that came beside a text result, where no schema announced any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub structured: Option<Value>,
    /// The reply that the result came in, if the tool is an operation of an HTTP API.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub http: Option<Box<HttpResponse>>,
}

/// What an HTTP API answered.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct HttpResponse {
    /// The status code.
    pub status: u16,
    /// By their names in lower case. The values of one name are joined by commas.
    pub headers: BTreeMap<String, String>,
    /// The parsed body, in an [`Error`]. In an [`Output`], the body is the call's result.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub body: Value,
}

impl From<Value> for Output {
    fn from(result: Value) -> Self {
        Self {
            result,
            ..Self::default()
        }
    }
}

/// Why a call failed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ErrorKind {
    /// The arguments don't fit the tool's schema, so it was not called.
    Arguments,
    /// The host's policy refused the call.
    Blocked,
    /// The call ran out of time. The tool may have done part of its work.
    Timeout,
    /// The tool, or the way to it, failed. A kind from a later host reads as this one.
    #[default]
    #[serde(other)]
    Tool,
}

/// A failed call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error {
    #[serde(rename = "error", default)]
    message: String,
    #[serde(default)]
    kind: ErrorKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    http: Option<Box<HttpResponse>>,
}

impl Error {
    /// A failure of the kind given.
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self {
            kind,
            message: message.to_string(),
            http: None,
        }
    }

    /// A failure of the tool itself.
    pub fn tool(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Tool, message)
    }

    /// Why the call failed.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What happened, in words for the caller.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The reply behind it, if an HTTP API answered.
    pub fn http(&self) -> Option<&HttpResponse> {
        self.http.as_deref()
    }

    /// The same failure, with this reply behind it.
    #[doc(hidden)]
    #[must_use]
    pub fn with_http(self, http: Option<HttpResponse>) -> Self {
        let http = http.map(Box::new);
        Self { http, ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// One frame, with its newline, in an empty `line` that may have room for it.
pub(crate) fn encode(frame: &impl Serialize, mut line: Vec<u8>) -> Result<Vec<u8>, String> {
    serde_json::to_writer(&mut line, frame).map_err(|error| format!("not JSON: {error}"))?;
    if line.len() > FRAME_LIMIT {
        return Err("over the 32 MiB limit of a frame".to_owned());
    }
    line.push(b'\n');
    Ok(line)
}
