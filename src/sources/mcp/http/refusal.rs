//! What an HTTP status other than success says.

use std::sync::atomic::Ordering;

use reqwest::StatusCode;
use reqwest::header::{HeaderMap, RETRY_AFTER};
use rmcp::ErrorData;
use rmcp::model::ErrorCode;

use super::super::inbox::Asked;
use super::super::message::{self, Incoming};
use super::super::signals::Signals;

pub(super) struct Refusal {
    status: StatusCode,
    retry_after: Option<String>,
    /// The server's own words: its JSON-RPC error, or else the whole body.
    error: ErrorData,
    /// Whether the error has a request's id, which shows that the server took the request in.
    is_reply: bool,
    /// What a person can do about it, if it is for want of authorization.
    pub(super) advice: Option<String>,
}

impl Refusal {
    pub(super) fn new(status: StatusCode, headers: &HeaderMap, body: &[u8]) -> Self {
        let retry_after = headers.get(RETRY_AFTER);
        let mut refusal = Self {
            status,
            retry_after: retry_after.map(|value| String::from_utf8_lossy(value.as_bytes()).into()),
            error: message::failure(String::from_utf8_lossy(body).trim()),
            is_reply: false,
            advice: None,
        };
        if let Some(Incoming::Reply {
            id,
            outcome: Err(error),
            ..
        }) = message::read(body).pop()
        {
            refusal.error = error;
            refusal.is_reply = id.is_some();
        }
        refusal
    }

    /// Tells the connection what this means for it.
    pub(super) fn tell(&self, signals: &Signals, asked: Asked) {
        if signals.has_session() && self.ends_session(asked) {
            signals.lost.cancel();
        } else if self.may_end_session() {
            signals.is_session_in_doubt.store(true, Ordering::SeqCst);
        }
        if self.advice.is_some() {
            signals.unauthorized.get_or_init(|| self.words());
        }
        if asked == Asked::Initialize && [400, 404, 405].contains(&self.status.as_u16()) {
            signals.was_post_refused.store(true, Ordering::SeqCst);
        }
    }

    /// Whether it says that the request's session has gone. The protocol has 404 for that, and many
    /// servers answer 400 or 401 with words to that effect.
    fn ends_session(&self, asked: Asked) -> bool {
        let names_lost_session = message::names_lost_session(&self.error);
        let code = self.error.code;
        let is_about_request =
            code == ErrorCode::METHOD_NOT_FOUND || code == ErrorCode::INVALID_PARAMS;
        match self.status {
            StatusCode::NOT_FOUND | StatusCode::GONE => {
                !is_about_request || (names_lost_session && asked == Asked::Ping)
            }
            // A ping has nothing but its session that could be wrong.
            StatusCode::BAD_REQUEST | StatusCode::UNAUTHORIZED if asked == Asked::Ping => {
                let is_bare =
                    self.status == StatusCode::BAD_REQUEST && self.error.message.is_empty();
                is_bare || names_lost_session || self.mentions_session()
            }
            StatusCode::BAD_REQUEST => names_lost_session && !self.is_reply,
            _ => false,
        }
    }

    /// Whether it may say so. It could be about a session of the tool's own, which a ping can tell.
    fn may_end_session(&self) -> bool {
        self.status.is_client_error()
            && (self.mentions_session() || message::names_lost_session(&self.error))
    }

    fn mentions_session(&self) -> bool {
        message::words_of(&self.error)
            .to_lowercase()
            .contains("session")
    }

    /// The server's error, with the status before it.
    pub(super) fn into_error(self) -> ErrorData {
        ErrorData::new(self.error.code, self.words(), self.error.data)
    }

    fn words(&self) -> String {
        let mut words = format!("HTTP {}", self.status);
        if let Some(wait) = &self.retry_after {
            words += &format!(" (Retry-After: {wait})");
        }
        if let Some(advice) = &self.advice {
            words = format!("{advice}. {words}");
        }
        if !self.error.message.is_empty() {
            words += &format!(": {}", self.error.message);
        }
        words
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_word_on_the_session_ends_it() {
        let reply =
            r#"{"jsonrpc": "2.0", "id": 3, "error": {"code": -32602, "message": "no tool"}}"#;
        for (status, body, ends_it) in [
            (404, "", true),
            (404, reply, false),
            (404, &reply.replace("-32602", "-32000"), true),
            (400, &reply.replace("no tool", "invalid session"), false),
            (400, "Bad Request: No valid session ID provided", true),
            (400, "Bad Request: Server not initialized", true),
            (400, "Invalid or missing session ID", true),
            (400, r#"{"error": "Session 12ab has expired"}"#, true),
            (401, "Unauthorized: Session not found", false),
            (400, "invalid session_name", false),
            (400, "", false),
            (401, "the token has expired", false),
            (429, "invalid session", false),
            (502, "", false),
        ] {
            let status = StatusCode::from_u16(status).unwrap();
            let refusal = Refusal::new(status, &HeaderMap::new(), body.as_bytes());
            assert_eq!(
                refusal.ends_session(Asked::Call),
                ends_it,
                "{status} {body}"
            );
        }
    }
}
