//! Makes out who is waiting for an answer to a line, which may be broken or too long to keep.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde::de::IgnoredAny;

/// No key, id or method is longer.
const MAX_TOKEN_BYTES: usize = 1024;
const MAX_MESSAGES: usize = 1024;
pub(super) const NO_ID: &str = "null";

/// The outermost fields of each object in a line. It takes any bytes, in bounded memory.
#[derive(Default)]
pub(super) struct Outline {
    /// About how many keys and values the line has.
    pub(super) values: usize,
    messages: Vec<Message>,
    has_more_messages: bool,
    /// The brackets of a batch aren't counted.
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
    key: Vec<u8>,
    /// The outermost key or value so far.
    token: Vec<u8>,
    /// The end of the line.
    tail: Vec<u8>,
}

#[derive(Default)]
struct Message {
    /// As JSON.
    id: Option<String>,
    /// As JSON.
    method: Option<Vec<u8>>,
    is_response: bool,
}

impl Outline {
    pub(super) fn push(&mut self, bytes: &[u8]) {
        for byte in bytes {
            self.step(*byte);
        }
        self.tail.extend_from_slice(end_of(bytes));
        self.tail = end_of(&self.tail).to_vec();
    }

    /// The ids to answer under, as JSON. Notifications and responses have none.
    pub(super) fn ids(mut self) -> Vec<String> {
        self.end_field();
        let is_closed = self.depth == 0 && !self.is_in_string;
        let mut ids = Vec::new();
        let mut has_stranger = self.messages.is_empty();
        for (position, message) in self.messages.into_iter().enumerate() {
            match (message.id, message.method) {
                (_, None) if message.is_response => {}
                (Some(id), Some(_)) => ids.push(id),
                // A later one may be a piece of the first, set loose by a stray quote or bracket.
                (Some(id), None) if position == 0 => ids.push(id),
                (None, Some(method)) if method.starts_with(b"\"notifications/") => {}
                (None, Some(method)) if method.starts_with(b"\"") && is_closed => {}
                _ => has_stranger = true,
            }
        }
        if ids.is_empty() && has_stranger {
            ids.push(id_at_end(&self.tail));
        } else if self.has_more_messages {
            ids.push(NO_ID.to_owned());
        }
        ids
    }

    fn step(&mut self, byte: u8) {
        if self.is_in_string {
            self.is_in_string = self.is_escaped || byte != b'"';
            self.is_escaped = !self.is_escaped && byte == b'\\';
            return self.keep(byte);
        }
        if matches!(byte, b'{' | b'[' | b':' | b',') {
            self.values += 1;
        }
        match byte {
            b'[' if self.depth == 0 => {}
            b'{' if self.depth == 0 => self.begin_message(),
            b'{' | b'[' => {
                self.keep(byte);
                self.depth += 1;
            }
            b'}' | b']' => {
                self.end_field();
                self.depth = self.depth.saturating_sub(1);
            }
            b',' => self.end_field(),
            b':' if self.depth <= 1 => self.key = std::mem::take(&mut self.token),
            b'"' => {
                // A comma is missing.
                if !self.token.is_empty() {
                    self.end_field();
                }
                self.is_in_string = true;
                self.keep(byte);
            }
            _ if byte.is_ascii_whitespace() && self.token.is_empty() => {}
            _ => self.keep(byte),
        }
    }

    fn keep(&mut self, byte: u8) {
        if self.depth <= 1 && self.token.len() <= MAX_TOKEN_BYTES {
            self.token.push(byte);
        }
    }

    fn begin_message(&mut self) {
        self.key.clear();
        self.token.clear();
        self.depth = 1;
        if self.messages.len() < MAX_MESSAGES {
            self.messages.push(Message::default());
        } else {
            self.has_more_messages = true;
        }
    }

    fn end_field(&mut self) {
        if let Some(message) = self.messages.last_mut()
            && !self.has_more_messages
        {
            match self.key.trim_ascii() {
                b"\"id\"" if message.id.is_none() => message.id = Some(id_of(&self.token)),
                b"\"method\"" => message.method = Some(self.token.clone()),
                b"\"result\"" | b"\"error\"" => message.is_response = true,
                _ => {}
            }
        }
        self.key.clear();
        self.token.clear();
    }
}

fn end_of(bytes: &[u8]) -> &[u8] {
    &bytes[bytes.len().saturating_sub(MAX_TOKEN_BYTES)..]
}

/// A string or a number is given back as it was written, even one that MCP doesn't allow.
fn id_of(token: &[u8]) -> String {
    let text = str::from_utf8(token.trim_ascii()).unwrap_or_default();
    let is_id = token.len() <= MAX_TOKEN_BYTES
        && text.starts_with(|first| matches!(first, '"' | '-' | '0'..='9'))
        && serde_json::from_str::<IgnoredAny>(text).is_ok();
    if is_id { text } else { NO_ID }.to_owned()
}

/// After a stray quote or bracket, depth means nothing. An `id` beside `jsonrpc` is no argument.
fn id_at_end(tail: &[u8]) -> String {
    static ENDING: LazyLock<Regex> = LazyLock::new(|| {
        let version = r#""jsonrpc"\s*:\s*"2\.0""#;
        let id = r#""id"\s*:\s*("[^"]*"|-?\d+)"#;
        let pattern = format!(r"(?:{version}\s*,\s*{id}|{id}\s*,\s*{version})\s*\}}\s*$");
        Regex::new(&pattern).expect("the pattern is constant, and tested")
    });
    let tail = String::from_utf8_lossy(tail);
    let groups = ENDING.captures(&tail);
    let id = groups.and_then(|groups| groups.get(1).or(groups.get(2)));
    id_of(id.map_or("", |id| id.as_str()).as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ids(line: &[u8], piece_bytes: usize) -> Vec<String> {
        let mut outline = Outline::default();
        for piece in line.chunks(piece_bytes) {
            outline.push(piece);
        }
        outline.ids()
    }

    #[test]
    fn a_request_gives_up_its_own_id_and_no_other() {
        for (line, expected) in [
            (r#"{"id": 7, "method":"#, "7"),
            (r#"{"method": "m", "id": 7"#, "7"),
            (r#"{"id" : 7 "method": "m"}"#, "7"),
            (r#"{"params": {"id": 1}, "id": "a\"}\\"}"#, r#""a\"}\\""#),
            (r#"{"params": "\"id\": 1", "id": -1e999}"#, "-1e999"),
            (r#"{"method": "m", "params": {}}, "id": 7}"#, "7"),
            (
                r#"{"params": {"a": "b"c"}, "jsonrpc": "2.0", "id": 7}"#,
                "7",
            ),
            (r#"{"params": {"a": [}, "id": 7, "jsonrpc": "2.0"}"#, "7"),
            (r#"{"method": "m", "params": {"id": 1}"#, "null"),
            (r#"{"method": "m", "id": [1]}"#, "null"),
            (r#"{"method": "m", "id": 1 2}"#, "null"),
            (r#"{"method": 1}"#, "null"),
            ("[]", "null"),
            ("hello", "null"),
            (r#"[{"id":1,"method":"m"}, {"method":"m"}]"#, "1"),
            (r#"{"id":1,"method":"m"}{"id":2,"method":"m"}"#, "1 2"),
            (r#"{"method": "m", "params": NaN}"#, ""),
            (r#"{"method": "notifications/cancelled", "params": {"#, ""),
            (r#"{"id": 7, "result": NaN}"#, ""),
            (r#"{"error": {"code": 1, "#, ""),
        ] {
            for piece_bytes in [1, line.len()] {
                let found = ids(line.as_bytes(), piece_bytes);
                assert_eq!(found.join(" "), expected, "{line}");
            }
        }
    }

    #[test]
    fn any_bytes_give_ids_that_are_json() {
        let words = [r#""id":"#, r#""method":"#, "{", "}", "[", "]", "\"", "\\"];
        let words = [&words[..], &[",", ":", "1", " ", "\r", "é"]].concat();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let line: String = (0..20).map(|_| *random.choice(&words).unwrap()).collect();
            for id in ids(line.as_bytes(), 3) {
                assert!(serde_json::from_str::<IgnoredAny>(&id).is_ok(), "{line}");
            }
        }
    }

    #[test]
    fn a_huge_batch_gets_a_bounded_number_of_answers() {
        let line = r#"{"id":1,"method":"m"},"#.repeat(2 * MAX_MESSAGES);
        assert_eq!(ids(line.as_bytes(), 100).len(), MAX_MESSAGES + 1);
    }
}
