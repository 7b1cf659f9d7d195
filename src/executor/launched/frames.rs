//! What travels between the host and the relay. docs/architecture.md describes it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::Stream;
use crate::executor::written::Omission;

/// The most that a frame from the relay may carry.
pub(super) const CHUNK_BYTES: usize = 64 << 10;

/// What a frame carries. The numbers are those of the relay's `link.py`.
#[derive(Clone, Copy)]
pub(super) enum Kind {
    Message = 0,
    Stdout = 1,
    Stderr = 2,
    Bridge = 3,
    Control = 4,
    File = 5,
}

pub(super) fn encode(kind: Kind, payload: &[u8]) -> Vec<u8> {
    let size = payload.len() as u32;
    [&[kind as u8][..], &size.to_be_bytes(), payload].concat()
}

/// What the host asks of the relay. Each has an `id`, and gets a [`Report::Answer`].
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Request<'a> {
    /// In place of any earlier process, in the same scratch folder.
    StartGuest {
        options: &'a [&'a str],
        module: &'a str,
        given: &'a Given,
    },
    StartProgram {
        command: &'a [String],
        given: &'a Given,
    },
    Ping,
    /// Lets the process be heard, on a bridge that no job has used.
    BeginJob,
    /// This and `Kill` are answered after all that the process had written.
    Pause,
    Resume,
    Interrupt {
        whole_group: bool,
    },
    Kill,
    /// The file's bytes come between these two.
    BeginFile,
    EndFile {
        name: &'a str,
    },
    ListFiles {
        max_entries: usize,
        max_depth: usize,
    },
    /// By its place among the files of the last list.
    ReadFile {
        number: usize,
        size: u64,
    },
}

/// What `script_grants` gives a process on the far side.
#[derive(Clone, PartialEq, Serialize)]
pub(super) struct Given {
    pub(super) read: Vec<String>,
    pub(super) write: Vec<String>,
    pub(super) variables: BTreeMap<String, String>,
    /// The variables that it gets from the far side's own environment, unless they are above.
    pub(super) inherited: Vec<String>,
}

/// What the relay says. None of it is trusted.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Report {
    Hello {
        minor_version: u32,
        notable_packages: Vec<String>,
    },
    Answer {
        id: u64,
        error: Option<String>,
    },
    /// The process has ended by itself. A negative code is a signal's number.
    Exited {
        code: i32,
    },
    File {
        name: String,
        size: u64,
    },
    PassedOver {
        name: String,
        reason: Omission,
    },
}

/// A frame from the relay. No bytes mean the end of that stream.
pub(super) enum Frame {
    Report(Report),
    Output(Stream, Vec<u8>),
    Bridge(Vec<u8>),
    Control(Vec<u8>),
    File(Vec<u8>),
}

impl Frame {
    pub(super) fn is_exit(&self) -> bool {
        matches!(self, Self::Report(Report::Exited { .. }))
    }
}

/// Why there are no more frames.
#[derive(Debug, PartialEq)]
pub(super) enum Break {
    Ended,
    Garbled,
}

pub(super) async fn read(stream: &mut (impl AsyncRead + Unpin)) -> Result<Frame, Break> {
    let kind = stream.read_u8().await.map_err(|_| Break::Ended)?;
    if kind > Kind::File as u8 {
        return Err(Break::Garbled);
    }
    let size = stream.read_u32().await.map_err(|_| Break::Ended)? as usize;
    if size > CHUNK_BYTES {
        return Err(Break::Garbled);
    }
    let mut payload = vec![0; size];
    let reading = stream.read_exact(&mut payload);
    reading.await.map_err(|_| Break::Ended)?;

    let is = |wanted: Kind| kind == wanted as u8;
    Ok(if is(Kind::Message) {
        Frame::Report(serde_json::from_slice(&payload).map_err(|_| Break::Garbled)?)
    } else if is(Kind::Stdout) {
        Frame::Output(Stream::Stdout, payload)
    } else if is(Kind::Stderr) {
        Frame::Output(Stream::Stderr, payload)
    } else if is(Kind::Bridge) {
        Frame::Bridge(payload)
    } else if is(Kind::Control) {
        Frame::Control(payload)
    } else {
        Frame::File(payload)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_a_whole_known_frame_is_read() {
        let whole = encode(Kind::Stderr, b"text");
        let frame = read(&mut &whole[..]).await;
        assert!(matches!(frame, Ok(Frame::Output(Stream::Stderr, bytes)) if bytes == b"text"));

        let too_large = encode(Kind::File, &[0; CHUNK_BYTES + 1]);
        let unknown = encode(Kind::Message, br#"{"type": "other"}"#);
        for (bytes, expected) in [
            (&whole[..7], Break::Ended),
            (b"logout\n", Break::Garbled),
            (&too_large, Break::Garbled),
            (&unknown, Break::Garbled),
        ] {
            assert_eq!(read(&mut &bytes[..]).await.err(), Some(expected));
        }
    }
}
