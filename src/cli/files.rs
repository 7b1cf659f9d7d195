//! Writes the files that a command makes, whole and only on change.

use std::io::{self, Write};
use std::path::Path;

use super::status::Status;
use super::terminal;
use crate::Error;
use crate::watch::FileStamps;

/// Brings files up to date, or only says which are stale.
pub(super) struct FileUpdater {
    only_checks: bool,
    has_stale_file: bool,
    /// The files that it wrote, as it left them, so that `--watch` can tell them from edits.
    pub(super) written: FileStamps,
}

impl FileUpdater {
    pub(super) fn new(only_checks: bool) -> Self {
        Self {
            only_checks,
            has_stale_file: false,
            written: FileStamps::default(),
        }
    }

    /// Makes `text` the file's content, and says what that took.
    pub(super) fn update(&mut self, path: &Path, text: &str) -> Result<(), Error> {
        let shown = path.display();
        if is_up_to_date(path, text) {
            terminal::note(&format!("{shown} is up to date"));
        } else if self.only_checks {
            terminal::note(&format!("{shown} is stale: run this again without --check"));
            self.has_stale_file = true;
        } else {
            write_file(path, text)?;
            self.written.add(path);
            terminal::note(&format!("wrote {shown}"));
        }
        Ok(())
    }

    pub(super) fn status(&self) -> Status {
        Status::success_if(!self.has_stale_file)
    }
}

pub(super) fn write_if_changed(path: &Path, text: &str) -> Result<(), Error> {
    if is_up_to_date(path, text) {
        return Ok(());
    }
    write_file(path, text)
}

/// A checkout with CRLF line ends is not stale.
fn is_up_to_date(path: &Path, text: &str) -> bool {
    // Reading anything but a file could wait for ever.
    if !path.is_file() {
        return false;
    }
    std::fs::read_to_string(path).is_ok_and(|old| old == text || old.replace("\r\n", "\n") == text)
}

fn write_file(path: &Path, text: &str) -> Result<(), Error> {
    let is_device_or_pipe = path.exists() && !path.is_file();
    let written = if is_device_or_pipe {
        std::fs::write(path, text)
    } else {
        replace_whole(path, text)
    };
    written.map_err(|cause| Error::io("can't write", path, &cause))
}

/// A reader sees the old file or the new one, never a part. A link is followed.
fn replace_whole(path: &Path, text: &str) -> io::Result<()> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    std::fs::create_dir_all(folder)?;
    let mut file =
        tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
    file.write_all(text.as_bytes())?;
    file.persist(&path)?;
    Ok(())
}
