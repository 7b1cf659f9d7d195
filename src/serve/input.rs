//! Standard input that says when it has ended. rmcp would let requests run on for five seconds, and tell no one.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use rmcp::transport::io::StdioReader;
use tokio::io::{AsyncRead, ReadBuf};
use tokio_util::sync::CancellationToken;

pub(super) struct Input {
    stdin: StdioReader,
    ended: CancellationToken,
}

impl Input {
    pub(super) fn new(stdin: StdioReader, ended: CancellationToken) -> Self {
        Self { stdin, ended }
    }
}

impl AsyncRead for Input {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let room = buffer.remaining();
        let read = ready!(Pin::new(&mut self.stdin).poll_read(context, buffer));
        if buffer.remaining() == room {
            self.ended.cancel();
        }
        Poll::Ready(read)
    }
}
