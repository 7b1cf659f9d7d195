//! The host's end of the bridge: one token, one connection, and calls answered side by side.

mod gate;
mod lines;
mod request;

use std::collections::VecDeque;
use std::io;
use std::net::Ipv4Addr;

use futures_util::{FutureExt, StreamExt, stream::FuturesUnordered};
use serde::Serialize;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, BufReader, DuplexStream};
use tokio::net::TcpListener;

pub use crate::frame::FRAME_LIMIT;
use crate::frame::encode;
use crate::{Error, ErrorKind, Output};
use gate::Token;
pub use lines::Line;
pub use request::{Request, parse};

/// Past either of these, or a frame's worth of bytes held, the server stops reading for a while.
const MAX_IN_FLIGHT: usize = 256;
const MAX_UNREAD: usize = 16_384;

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
    Memory(DuplexStream),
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

    /// A bridge with no address, and its other end, for a host that carries the bytes itself.
    #[doc(hidden)]
    pub fn in_memory(buffer_bytes: usize) -> io::Result<(Self, DuplexStream)> {
        let (ours, theirs) = tokio::io::duplex(buffer_bytes);
        let bridge = Self {
            token: Token::mint()?,
            address: String::new(),
            endpoint: Endpoint::Memory(ours),
        };
        Ok((bridge, theirs))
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
        let answer = |line: Vec<u8>| {
            let (id, request) = parse::<Value>(&line);
            let call = request.map(&handle);
            async move {
                let outcome = match call {
                    Ok(call) => call.await,
                    Err(cause) => Err(Error::new(ErrorKind::Arguments, cause)),
                };
                reply(&id, outcome, Vec::new())
            }
        };
        self.serve_lines(Vec::new, answer).await
    }

    /// The same for a host that calls [`parse`] and [`reply`] itself.
    #[doc(hidden)]
    pub async fn serve_lines<L: Line, F: Future<Output: AsRef<[u8]>>>(
        self,
        new_line: impl Fn() -> L,
        answer: impl Fn(L) -> F,
    ) -> io::Result<()> {
        match self.endpoint {
            #[cfg(unix)]
            Endpoint::Pair(stream) => {
                exchange(self.token.admit(stream).await?, new_line, answer).await
            }
            Endpoint::Memory(stream) => {
                exchange(self.token.admit(stream).await?, new_line, answer).await
            }
            Endpoint::Port(port) => {
                exchange(self.token.admit_first(port).await, new_line, answer).await
            }
        }
    }
}

async fn exchange<L: Line, F: Future<Output: AsRef<[u8]>>>(
    stream: impl AsyncRead + AsyncWrite,
    new_line: impl Fn() -> L,
    answer: impl Fn(L) -> F,
) -> io::Result<()> {
    let (reader, mut writer) = tokio::io::split(stream);
    let mut reader = BufReader::with_capacity(64 << 10, reader);
    let mut line = new_line();
    let mut calls = FuturesUnordered::new();
    let mut replies = VecDeque::<F::Output>::new();
    // How much of the first reply has been written.
    let mut sent = 0;
    let mut held_bytes = 0;
    let mut is_open = true;
    loop {
        let has_room =
            calls.len() < MAX_IN_FLIGHT && replies.len() < MAX_UNREAD && held_bytes <= FRAME_LIMIT;
        let unsent = replies.front().map(|first| &first.as_ref()[sent..]);
        tokio::select! {
            biased;
            written = writer.write(unsent.unwrap_or_default()), if unsent.is_some() => {
                sent += written?;
                if replies.pop_front_if(|first| first.as_ref().len() == sent).is_some() {
                    held_bytes -= std::mem::take(&mut sent);
                }
            }
            Some((size, reply)) = calls.next() => {
                held_bytes = held_bytes - size + F::Output::as_ref(&reply).len();
                replies.push_back(reply);
            }
            is_whole = lines::fill(&mut line, &mut reader), if is_open && has_room => {
                is_open = is_whole?;
                let request = std::mem::replace(&mut line, new_line());
                if is_open && let size @ 1.. = request.length() {
                    held_bytes += size;
                    calls.push(answer(request).map(move |reply| (size, reply)));
                }
            }
            else => return Ok(()),
        }
    }
}

/// The frame that answers a call. A result that doesn't fit one becomes an error.
#[doc(hidden)]
pub fn reply(id: &Value, outcome: Result<Output, Error>, line: Vec<u8>) -> Vec<u8> {
    #[derive(Serialize)]
    struct ReplyFrame<'a, T> {
        id: &'a Value,
        ok: bool,
        #[serde(flatten)]
        body: T,
    }
    let ok = outcome.is_ok();
    let frame = match outcome {
        Ok(body) => encode(&ReplyFrame { id, ok, body }, line),
        Err(body) => encode(&ReplyFrame { id, ok, body }, line),
    };
    frame.unwrap_or_else(|cause| {
        let (ok, body) = (false, Error::tool(format!("the result is {cause}")));
        encode(&ReplyFrame { id, ok, body }, Vec::new()).unwrap_or_default()
    })
}
