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

/// Connections that haven't sent a token yet. The oldest gives way, so silent ones can't shut the real one out.
const MAX_STRANGERS: usize = 64;

pub(super) struct Token(String);

impl Token {
    pub(super) fn mint() -> io::Result<Self> {
        let mut bytes = [0; TOKEN_BYTES];
        getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
        Ok(Self(
            bytes.iter().map(|byte| format!("{byte:02x}")).collect(),
        ))
    }

    pub(super) fn as_str(&self) -> &str {
        &self.0
    }

    /// Returns the stream if its first line is the token.
    pub(super) async fn admit<S: AsyncRead + Unpin>(&self, mut stream: S) -> io::Result<S> {
        let (mut line, mut length) = ([0; 2 * TOKEN_BYTES + 1], 0);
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
        Err(io::Error::new(
            io::ErrorKind::PermissionDenied,
            "wrong token",
        ))
    }

    /// Waits for the first connection that has the token, then closes the port and every other connection.
    pub(super) async fn admit_first(&self, listener: TcpListener) -> TcpStream {
        let mut strangers: VecDeque<BoxFuture<'_, io::Result<TcpStream>>> = VecDeque::new();
        loop {
            let admitted = std::future::poll_fn(|context| {
                let mut found = None;
                strangers.retain_mut(|stranger| {
                    let Poll::Ready(verdict) = stranger.as_mut().poll(context) else {
                        return true;
                    };
                    found = found.take().or(verdict.ok());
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
                        if strangers.len() == MAX_STRANGERS {
                            strangers.pop_front();
                        }
                        strangers.push_back(Box::pin(self.admit(stream)));
                        // Lets the runtime notice a token that has arrived before more strangers are let in.
                        tokio::task::yield_now().await;
                    }
                    // Out of descriptors, or reset before it was accepted: neither should end the run.
                    Err(_) => tokio::time::sleep(Duration::from_millis(10)).await,
                },
            }
        }
    }
}
