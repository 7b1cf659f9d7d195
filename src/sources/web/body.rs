//! A request's body that stops when its call is abandoned.
//!
//! The HTTP library goes on sending a whole body after its request has been dropped.

use std::io;

use reqwest::header::CONTENT_LENGTH;
use reqwest::{Body, RequestBuilder};
use tokio_util::bytes::Bytes;
use tokio_util::sync::CancellationToken;

/// A socket takes this much at once, even if its reader has stalled.
pub(crate) const PIECE_BYTES: usize = 64 << 10;

/// Such a request can't follow a redirect, since its body can be sent only once.
pub(crate) fn in_pieces(
    request: RequestBuilder,
    mut rest: Bytes,
    abandoned: CancellationToken,
) -> RequestBuilder {
    let length = rest.len();
    let pieces = std::iter::from_fn(move || match rest.len().min(PIECE_BYTES) {
        0 => None,
        _ if abandoned.is_cancelled() => Some(Err(io::Error::other("it was abandoned"))),
        count => Some(Ok(rest.split_to(count))),
    });
    let body = Body::wrap_stream(futures_util::stream::iter(pieces));
    request.header(CONTENT_LENGTH, length).body(body)
}
