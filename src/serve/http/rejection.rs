//! The answer to a request that doesn't reach the MCP server.

use std::convert::Infallible;
use std::time::Duration;

use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use hyper::StatusCode;
use hyper::body::Bytes;
use hyper::header::{CONNECTION, CONTENT_TYPE, HeaderValue, RETRY_AFTER, WWW_AUTHENTICATE};
use rmcp::ErrorData;

use crate::serve::parse::Refusal;

pub(super) type Response = hyper::Response<BoxBody<Bytes, Infallible>>;

/// Its body is a JSON-RPC error, whose message clients show.
pub(super) struct Rejection {
    status: StatusCode,
    refusal: Refusal,
    retry_after: Option<Duration>,
}

impl Rejection {
    pub(super) fn new(status: StatusCode, cause: &str) -> Self {
        let error = ErrorData::invalid_request(cause.to_owned(), None);
        Self::of_message(status, Refusal::unread(error))
    }

    pub(super) fn of_message(status: StatusCode, refusal: Refusal) -> Self {
        Self {
            status,
            refusal,
            retry_after: None,
        }
    }

    pub(super) fn unavailable(cause: &str) -> Self {
        let cause = format!("{cause}. Nothing was run, so try again later");
        Self::new(StatusCode::SERVICE_UNAVAILABLE, &cause).retry_after(Duration::from_secs(5))
    }

    pub(super) fn retry_after(mut self, wait: Duration) -> Self {
        self.retry_after = Some(wait);
        self
    }

    pub(super) fn into_response(self) -> Response {
        let mut response = plain(self.status, self.refusal.body());
        let headers = response.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        // Part of the request may be unread.
        headers.insert(CONNECTION, HeaderValue::from_static("close"));
        if self.status == StatusCode::UNAUTHORIZED {
            headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        if let Some(wait) = self.retry_after {
            headers.insert(RETRY_AFTER, (wait.as_secs() + 1).into());
        }
        response
    }
}

pub(super) fn plain(status: StatusCode, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Full::new(body.into()).boxed());
    *response.status_mut() = status;
    response
}
