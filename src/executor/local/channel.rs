//! The host's end of a local control channel, which is the guest's standard input, used both ways.

use std::io;
use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, ReadHalf};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use crate::guest::GuestMessage;

pub(super) struct ControlChannel {
    outgoing: mpsc::UnboundedSender<Vec<u8>>,
    incoming: BufReader<ReadHalf<Duplex>>,
    _writer: AbortOnDropHandle<()>,
}

impl ControlChannel {
    /// The channel, and the standard input to start the guest with.
    pub(super) async fn open() -> io::Result<(Self, Stdio)> {
        let (ours, theirs) = duplex().await?;
        let (reader, mut writer) = tokio::io::split(ours);
        let (outgoing, mut queued) = mpsc::unbounded_channel::<Vec<u8>>();
        let writing = async move {
            while let Some(message) = queued.recv().await {
                // If the guest has died, its stderr will say why.
                _ = writer.write_all(&message).await;
            }
        };
        let channel = Self {
            outgoing,
            incoming: BufReader::new(reader),
            _writer: AbortOnDropHandle::new(tokio::spawn(writing)),
        };
        Ok((channel, theirs))
    }

    /// Queues a message, so that a guest that is slow to read can't hold the host up.
    pub(super) fn send(&self, message: Vec<u8>) {
        _ = self.outgoing.send(message);
    }

    /// The next message, or `None` if the channel has ended or carries anything else.
    pub(super) async fn receive(&mut self) -> Option<GuestMessage> {
        let mut line = Vec::new();
        let mut bounded = (&mut self.incoming).take(GuestMessage::LIMIT);
        bounded.read_until(b'\n', &mut line).await.ok()?;
        GuestMessage::decode(&line)
    }
}

#[cfg(unix)]
type Duplex = tokio::net::UnixStream;

#[cfg(unix)]
async fn duplex() -> io::Result<(Duplex, Stdio)> {
    let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
    ours.set_nonblocking(true)?;
    let theirs = std::os::fd::OwnedFd::from(theirs);
    Ok((Duplex::from_std(ours)?, theirs.into()))
}

#[cfg(windows)]
type Duplex = tokio::net::windows::named_pipe::NamedPipeServer;

/// Windows has no socket pairs, but a named pipe with one instance is as private once it is open.
#[cfg(windows)]
async fn duplex() -> io::Result<(Duplex, Stdio)> {
    let name = format!(r"\\.\pipe\protoagent-{}", uuid::Uuid::new_v4());
    let ours = tokio::net::windows::named_pipe::ServerOptions::new()
        .first_pipe_instance(true)
        .max_instances(1)
        .create(&name)?;
    let theirs = std::fs::File::options()
        .read(true)
        .write(true)
        .open(&name)?;
    ours.connect().await?;
    Ok((ours, theirs.into()))
}
