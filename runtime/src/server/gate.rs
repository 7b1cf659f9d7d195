//! The token, and who gets past it.

use std::collections::VecDeque;
use std::io;
use std::task::Poll;
use std::time::Duration;

use futures_util::future::BoxFuture;
use subtle::ConstantTimeEq;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::net::{TcpListener, TcpStream};

const TOKEN_BYTES: usize = 32;

/// The most connections that have yet to send a token. The oldest gives way, so that silent ones
/// can't shut the real one out.
const MAX_UNVERIFIED: usize = 64;

pub(super) struct Token(String);

impl Token {
    pub(super) fn mint() -> io::Result<Self> {
        let mut bytes = [0; TOKEN_BYTES];
        getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
        let hex = bytes.iter().map(|byte| format!("{byte:02x}"));
        Ok(Self(hex.collect()))
    }

    pub(super) fn as_str(&self) -> &str {
        &self.0
    }

    /// Returns the stream if its first line is the token.
    pub(super) async fn admit<S: AsyncRead + Unpin>(&self, mut stream: S) -> io::Result<S> {
        let mut line = [0; 2 * TOKEN_BYTES + 1];
        let mut length = 0;
        while length < line.len() && !line[..length].contains(&b'\n') {
            match stream.read(&mut line[length..]).await? {
                0 => break,
                count => length += count,
            }
        }
        // The carriage return's newline is left to the frame reader, which skips empty lines.
        if let [given @ .., b'\n' | b'\r'] = &line[..length]
            && bool::from(given.ct_eq(self.0.as_bytes()))
        {
            return Ok(stream);
        }
        let kind = io::ErrorKind::PermissionDenied;
        Err(io::Error::new(kind, "wrong token"))
    }

    /// Waits for the first connection that has the token, then closes the port and all the others.
    pub(super) async fn admit_first(&self, listener: TcpListener) -> TcpStream {
        let mut unverified: VecDeque<BoxFuture<'_, io::Result<TcpStream>>> = VecDeque::new();
        loop {
            let admitted = std::future::poll_fn(|context| {
                let mut found = None;
                unverified.retain_mut(|connection| {
                    let Poll::Ready(checked) = connection.as_mut().poll(context) else {
                        return true;
                    };
                    found = found.take().or(checked.ok());
                    false
                });
                found.map_or(Poll::Pending, Poll::Ready)
            });
            tokio::select! {
                biased;
                stream = admitted => {
                    _ = stream.set_nodelay(true);
                    return stream;
                }
                accepted = listener.accept() => match accepted {
                    Ok((stream, _)) => {
                        if unverified.len() == MAX_UNVERIFIED {
                            unverified.pop_front();
                        }
                        unverified.push_back(Box::pin(self.admit(stream)));
                        // Lets the runtime notice a token that has arrived before more are
                        // accepted.
                        tokio::task::yield_now().await;
                    }
                    // Neither a lack of descriptors nor an early reset should end the run.
                    Err(_) => tokio::time::sleep(Duration::from_millis(10)).await,
                },
            }
        }
    }
}
