//! The host's end of the bridge: one token, one connection, and calls answered side by side.

mod gate;
mod lines;
mod request;

use std::io;
use std::net::Ipv4Addr;

use futures_util::stream::{FuturesUnordered, StreamExt};
use serde::Serialize;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpListener;

use crate::frame::{FRAME_LIMIT, encode};
use crate::{Error, ErrorKind, Output};
use gate::Token;
use lines::LineReader;
pub use request::Request;

/// Past this many calls in flight, or a frame's worth of bytes held, the server stops reading
/// until it catches up.
const MAX_IN_FLIGHT: usize = 256;

/// A bridge for one run. Dropping it, or the future of [`Bridge::serve`], ends its token and its
/// calls.
pub struct Bridge {
    token: Token,
    address: String,
    endpoint: Endpoint,
}

enum Endpoint {
    #[cfg(unix)]
    Pair(tokio::net::UnixStream),
    Port(TcpListener),
}

impl Bridge {
    /// A bridge over a socket pair, and the end that the program must inherit under the same
    /// number.
    #[cfg(unix)]
    pub fn pair() -> io::Result<(Self, std::os::fd::OwnedFd)> {
        use std::os::fd::AsRawFd;
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        let bridge = Self {
            token: Token::mint()?,
            address: format!("fd:{}", theirs.as_raw_fd()),
            endpoint: Endpoint::Pair(tokio::net::UnixStream::from_std(ours)?),
        };
        Ok((bridge, theirs.into()))
    }

    /// A bridge on an ephemeral loopback port.
    pub fn tcp() -> io::Result<Self> {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let address = format!("tcp:{}", listener.local_addr()?);
        Ok(Self {
            token: Token::mint()?,
            address,
            endpoint: Endpoint::Port(TcpListener::from_std(listener)?),
        })
    }

    /// The value for [`TOKEN_VARIABLE`](crate::TOKEN_VARIABLE).
    pub fn token(&self) -> &str {
        self.token.as_str()
    }

    /// The value for [`BRIDGE_VARIABLE`](crate::BRIDGE_VARIABLE).
    pub fn address(&self) -> &str {
        &self.address
    }

    /// Answers calls until the client has closed its end and every call is done.
    pub async fn serve<F>(self, handle: impl Fn(Request) -> F) -> io::Result<()>
    where
        F: Future<Output = Result<Output, Error>>,
    {
        match self.endpoint {
            #[cfg(unix)]
            Endpoint::Pair(stream) => answer(self.token.admit(stream).await?, handle).await,
            Endpoint::Port(listener) => {
                answer(self.token.admit_first(listener).await, handle).await
            }
        }
    }
}

async fn answer<F>(
    stream: impl AsyncRead + AsyncWrite,
    handle: impl Fn(Request) -> F,
) -> io::Result<()>
where
    F: Future<Output = Result<Output, Error>>,
{
    let (reader, mut writer) = tokio::io::split(stream);
    let mut lines = LineReader::new(reader);
    let mut calls = FuturesUnordered::new();
    let mut replies = Vec::new();
    // How much of `replies` has been written.
    let mut sent = 0;
    let mut request_bytes = 0;
    let mut is_open = true;
    loop {
        let has_room = calls.len() < MAX_IN_FLIGHT && request_bytes + replies.len() <= FRAME_LIMIT;
        tokio::select! {
            biased;
            written = writer.write(&replies[sent..]), if sent < replies.len() => {
                sent += written?;
                if sent == replies.len() {
                    replies = Vec::new();
                    sent = 0;
                }
            }
            Some((size, line)) = calls.next() => {
                request_bytes -= size;
                if replies.is_empty() {
                    replies = line;
                } else {
                    replies.extend(line);
                }
            }
            line = lines.next(), if is_open && has_room => {
                let Some(line) = line? else {
                    is_open = false;
                    continue;
                };
                let (id, request) = request::parse(&line);
                let size = line.len();
                let call = request.map(&handle);
                request_bytes += size;
                calls.push(async move {
                    let outcome = match call {
                        Ok(call) => call.await,
                        Err(cause) => Err(Error::new(ErrorKind::Arguments, cause)),
                    };
                    (size, reply(&id, outcome))
                });
            }
            else => return Ok(()),
        }
    }
}

/// The frame that answers a call. A result that doesn't fit one becomes an error.
fn reply(id: &Value, outcome: Result<Output, Error>) -> Vec<u8> {
    let frame = match outcome {
        Ok(output) => encode_reply(id, true, output),
        Err(error) => encode_reply(id, false, error),
    };
    frame.unwrap_or_else(|cause| {
        let error = Error::tool(format!("the result is {cause}"));
        encode_reply(id, false, error).unwrap_or_default()
    })
}

fn encode_reply(id: &Value, ok: bool, body: impl Serialize) -> Result<Vec<u8>, String> {
    #[derive(Serialize)]
    struct ReplyFrame<'a, T> {
        id: &'a Value,
        ok: bool,
        #[serde(flatten)]
        body: T,
    }
    encode(&ReplyFrame { id, ok, body })
}
