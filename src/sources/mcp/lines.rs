//! Messages on a server's stdin and stdout.
//!
//! rmcp's own reader drops a line that it can't parse, which leaves a call waiting, and answers a line of JSON
//! logging with an error. This one mends what it can, fails the call that it can't, and passes over the rest.

use std::io;
use std::sync::{Arc, LazyLock};

use regex_lite::{Captures, Regex};
use rmcp::model::{
    ClientJsonRpcMessage, CustomResult, RequestId, ServerJsonRpcMessage, ServerResult,
};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ErrorData, RoleClient};
use serde::Deserialize;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader, Empty};
use tokio::process::{ChildStdin, ChildStdout};

use super::MESSAGE_LIMIT;
use super::listener::Signals;

/// A reply's id is this near to one of its ends.
const EDGE_BYTES: usize = 256;

pub(super) struct Lines {
    reader: BufReader<ChildStdout>,
    writer: AsyncRwTransport<RoleClient, Empty, ChildStdin>,
    /// Kept here because `receive` can be dropped in mid-line.
    line: Vec<u8>,
    is_too_long: bool,
    signals: Arc<Signals>,
}

impl Lines {
    pub(super) fn new(stdout: ChildStdout, stdin: ChildStdin, signals: Arc<Signals>) -> Self {
        let (reader, writer) = (
            BufReader::new(stdout),
            AsyncRwTransport::new(tokio::io::empty(), stdin),
        );
        Self {
            reader,
            writer,
            line: Vec::new(),
            is_too_long: false,
            signals,
        }
    }
}

fn typed(mut message: Value) -> Result<ServerJsonRpcMessage, String> {
    // Tools and content stay as they were sent: rmcp's types would drop fields and round numbers.
    let is_data = ["content", "tools"]
        .iter()
        .any(|key| message["result"][key].is_array());
    match RequestId::deserialize(&message["id"]) {
        Ok(id) if is_data => {
            let result = ServerResult::CustomResult(CustomResult(message["result"].take()));
            Ok(ServerJsonRpcMessage::response(result, id))
        }
        _ => serde_json::from_value(message)
            .map_err(|_| "its answer is not a JSON-RPC message".to_owned()),
    }
}

impl Transport<RoleClient> for Lines {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.writer.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            if self.line.len() > MESSAGE_LIMIT {
                self.line.drain(EDGE_BYTES..self.line.len() - EDGE_BYTES);
                self.is_too_long = true;
            }
            let room = (MESSAGE_LIMIT + 1 - self.line.len()) as u64;
            if (&mut self.reader)
                .take(room)
                .read_until(b'\n', &mut self.line)
                .await
                .ok()?
                == 0
            {
                return None;
            } else if !self.line.ends_with(b"\n") {
                continue;
            }
            let line = std::mem::take(&mut self.line);
            let parsed = if std::mem::take(&mut self.is_too_long) {
                Err("its answer is over the 64 MiB limit of an MCP message".to_owned())
            } else {
                serde_json::from_slice(&line)
                    .or_else(|_| mended(&line).parse())
                    .map_err(unreadable)
            };
            // Noted here, before the reply that follows it is delivered, which rmcp's handlers don't promise.
            if parsed.as_ref().is_ok_and(|message: &Value| {
                message["method"] == "notifications/tools/list_changed"
            }) {
                self.signals.announce_change();
                continue;
            }
            let fail = |cause| {
                Some(ServerJsonRpcMessage::error(
                    ErrorData::internal_error(cause, None),
                    Some(reply_id(&line)?),
                ))
            };
            if let Some(message) = parsed.and_then(typed).map_or_else(fail, Some) {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.writer.close().await
    }
}

fn unreadable(error: serde_json::Error) -> String {
    format!(
        "its answer is not valid JSON (NaN and Infinity aren't, nor is nesting past 128 levels): {error}"
    )
}

/// Without a banner that lacked its newline, and with U+FFFD for bad bytes and for halves of surrogate pairs,
/// which JavaScript makes whenever it cuts an emoji in two.
fn mended(line: &[u8]) -> String {
    static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
        constant(r"(?i)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})")
    });
    let text = String::from_utf8_lossy(line);
    let mend = |escape: &Captures| {
        if escape.get(1).is_some() {
            "\u{fffd}"
        } else {
            &escape[0]
        }
        .to_owned()
    };
    ESCAPES
        .replace_all(&text[text.find("{\"").unwrap_or(0)..], mend)
        .into_owned()
}

/// The request that an unreadable line was meant to answer.
fn reply_id(line: &[u8]) -> Option<RequestId> {
    static ENDS: LazyLock<Regex> = LazyLock::new(|| {
        let (version, id, body) = (
            r#""jsonrpc":"2\.0""#,
            r#""id":(\d+)"#,
            r#""(?:result|error)":"#,
        );
        let first = format!(r"^\{{(?:{version},{id}|{id},{version}),{body}");
        constant(&format!(
            r"{first}|^\{{(?:{version},)?{body}.*,{id}(?:,{version})?\}}$|^\{{{id},{body}.*{version}\}}$"
        ))
    });
    let (head, rest) = line.split_at(line.len().min(EDGE_BYTES));
    let mut edges = [head, &rest[rest.len().saturating_sub(EDGE_BYTES)..]].concat();
    edges.retain(|byte| !byte.is_ascii_whitespace());
    let edges = String::from_utf8_lossy(&edges);
    let id = ENDS
        .captures(&edges)?
        .iter()
        .skip(1)
        .flatten()
        .next()?
        .as_str()
        .parse()
        .ok()?;
    Some(RequestId::Number(id))
}

fn constant(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is constant, and tested")
}
