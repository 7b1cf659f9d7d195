//! Appends rows to an audit file that other hosts may share.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

/// Options for a file that only its owner may read.
pub(super) fn private_options() -> OpenOptions {
    #[cfg_attr(windows, expect(unused_mut))]
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// One opening of the file. Its position is its own, so it is for one writer at a time.
pub(super) struct AuditFile {
    path: PathBuf,
    appender: File,
    /// `None` for a device, or a file that may only be written.
    reader: Option<File>,
    is_regular: bool,
}

impl AuditFile {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let appender = private_options().append(true).create(true).open(path)?;
        let is_regular = appender.metadata()?.is_file();
        Ok(Self {
            path: path.to_owned(),
            appender,
            reader: is_regular.then(|| File::open(path).ok()).flatten(),
            is_regular,
        })
    }

    pub(super) fn is_regular(&self) -> bool {
        self.is_regular
    }

    pub(super) fn length(&self) -> io::Result<u64> {
        Ok(self.appender.metadata()?.len())
    }

    /// Appends a line in one unbuffered write, so rows of concurrent hosts stay whole, and a killed
    /// host loses none. After a torn row, it starts a new line.
    pub(super) fn append(&mut self, line: &[u8]) -> io::Result<()> {
        if !self.is_mid_line(self.length()?) {
            return self.appender.write_all(line);
        }
        self.appender.write_all(&[b"\n", line].concat())?;
        _ = self.undo_blank_line(line.len() as u64 + 1);
        Ok(())
    }

    fn is_mid_line(&self, position: u64) -> bool {
        let (Some(mut reader), Some(before)) = (self.reader.as_ref(), position.checked_sub(1))
        else {
            return false;
        };
        let mut byte = [0];
        let read = reader
            .seek(SeekFrom::Start(before))
            .and_then(|_| reader.read_exact(&mut byte));
        read.is_ok() && byte != *b"\n"
    }

    /// What looked torn may have been another host's write under way. The newline that we put first
    /// then becomes a space, which JSON allows. A lock would instead let one stopped host stop all.
    fn undo_blank_line(&mut self, written: u64) -> io::Result<()> {
        let start = self.appender.stream_position()?.saturating_sub(written);
        if self.is_mid_line(start) {
            return Ok(());
        }
        let mut editor = OpenOptions::new().write(true).open(&self.path)?;
        let handle = |file: &File| same_file::Handle::from_file(file.try_clone()?);
        // It may have been rotated.
        if handle(&editor)? == handle(&self.appender)? {
            editor.seek(SeekFrom::Start(start))?;
            editor.write_all(b" ")?;
        }
        Ok(())
    }
}

/// An audit file that is a pipe. Opening one waits for a reader, so that is left to the first write.
pub(super) struct Pipe {
    path: PathBuf,
    opened: Option<File>,
}

impl Pipe {
    /// `None` if `path` is no pipe.
    #[cfg_attr(windows, expect(unused_variables))]
    pub(super) fn at(path: &Path) -> Option<Self> {
        #[cfg(unix)]
        if std::os::unix::fs::FileTypeExt::is_fifo(&path.metadata().ok()?.file_type()) {
            let path = path.to_owned();
            return Some(Self { path, opened: None });
        }
        None
    }
}

/// Fails as opening the pipe would, without giving its reader an end of file.
#[cfg_attr(windows, expect(unused_variables))]
pub(super) fn check_pipe(path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    rustix::fs::access(path, rustix::fs::Access::WRITE_OK)?;
    Ok(())
}

impl Write for Pipe {
    /// After a failure it is opened again, for its next reader.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut pipe = match self.opened.take() {
            Some(pipe) => pipe,
            None => OpenOptions::new().write(true).open(&self.path)?,
        };
        let written = pipe.write(bytes)?;
        self.opened = Some(pipe);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_that_only_looked_torn_leaves_no_blank_line() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("audit");
        let mut file = AuditFile::open(&path).unwrap();
        file.append(b"1\n").unwrap();
        file.appender.write_all(b"\n2\n").unwrap();
        file.undo_blank_line(3).unwrap();
        assert_eq!(std::fs::read(&path).unwrap(), b"1\n 2\n");
    }
}
