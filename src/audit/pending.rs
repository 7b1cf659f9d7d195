//! Notes each call before it starts, so that it gets a row even if its host is killed.
//!
//! A run has one file of notes, in a folder beside the audit file. It holds the file's lock, which
//! the system takes back when the host dies. A note is a line of JSON.

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::file::private_options;
use crate::call::new_id;
use crate::paths::pending_folder;

pub(super) const VERSION: u64 = 1;
pub(super) const EXTENSION: &str = "jsonl";
/// Past this, a file in which no call is open is replaced.
const REPLACE_AT_BYTES: usize = 1 << 20;
/// Another host may remove the empty folder, or a new and still empty file.
const ATTEMPTS: usize = 8;

/// The first line.
#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    pub(super) version: u64,
    /// The audit file's length when this began. Rows of these calls come after it.
    #[serde(default)]
    pub(super) audit_length: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Note<Row> {
    /// A call is about to start. This is its row, should it get no other.
    Began(Row),
    /// The call of this number has its row.
    Recorded(u64),
}

/// One run's notes. Its file stays only if a call is left with no row.
pub(super) struct PendingCalls {
    path: PathBuf,
    file: File,
    written_bytes: usize,
    open_calls: usize,
}

impl PendingCalls {
    pub(super) fn create(audit_file: &Path, audit_length: u64) -> io::Result<Self> {
        let folder = pending_folder(audit_file);
        let mut created = create_locked(&folder);
        for _ in 1..ATTEMPTS {
            match &created {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                    created = create_locked(&folder);
                }
                _ => break,
            }
        }
        let (path, file) = created?;
        let mut pending = Self {
            path,
            file,
            written_bytes: 0,
            open_calls: 0,
        };
        let header = Header {
            version: VERSION,
            audit_length,
        };
        pending.file.write_all(&serde_json::to_vec(&header)?)?;
        Ok(pending)
    }

    pub(super) fn began(&mut self, row: &impl Serialize) -> io::Result<()> {
        self.write(&Note::Began(row))?;
        self.open_calls += 1;
        Ok(())
    }

    pub(super) fn recorded(&mut self, call_number: u64) {
        // Without this note, the row is looked for in the audit file.
        _ = self.write(&Note::<()>::Recorded(call_number));
        self.open_calls -= 1;
    }

    /// Whether it has grown large, and nothing in it is needed any more.
    pub(super) fn is_spent(&self) -> bool {
        self.open_calls == 0 && self.written_bytes > REPLACE_AT_BYTES
    }

    /// The newline goes first, so that a note that was cut short spoils no other.
    fn write(&mut self, note: &impl Serialize) -> io::Result<()> {
        let mut line = vec![b'\n'];
        serde_json::to_writer(&mut line, note)?;
        self.written_bytes += line.len();
        self.file.write_all(&line)
    }
}

impl Drop for PendingCalls {
    fn drop(&mut self) {
        if self.open_calls == 0 {
            _ = std::fs::remove_file(&self.path);
        }
    }
}

/// A new file that is ours. `NotFound` means that another host removed it, or its folder.
fn create_locked(folder: &Path) -> io::Result<(PathBuf, File)> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    let path = folder.join(&*new_id()).with_extension(EXTENSION);
    let file = private_options().write(true).create_new(true).open(&path)?;
    match file.try_lock() {
        Ok(()) => _ = path.metadata()?,
        Err(TryLockError::WouldBlock) => return Err(io::ErrorKind::NotFound.into()),
        Err(TryLockError::Error(cause)) => {
            _ = std::fs::remove_file(&path);
            return Err(cause);
        }
    }
    Ok((path, file))
}
