//! The space that a run's folders take, whatever a script has made of them.
//!
//! A tree may be deeper than any path, stack or number of descriptors allows. So the walk holds one
//! folder open, and goes back up through `..`. It follows no link.

use std::ffi::{CStr, CString};
use std::mem::MaybeUninit;
use std::ops::ControlFlow;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, RawDir, SeekFrom, Stat};
use rustix::io::Result;
use rustix::path::Arg;

/// The least that an entry counts for, so that empty files aren't free.
pub(super) const BLOCK_BYTES: u64 = 4096;
/// The bits of a folder's mode without which its owner can't look inside.
pub(in super::super) const READ_AND_SEARCH: u32 = 0o500;

/// The bytes that these folders hold.
pub(crate) fn space_taken(folders: &[PathBuf]) -> u64 {
    walk(folders, |_| ControlFlow::Continue(()))
}

/// The same, but `on_entry` is given the count so far, and may end it there.
pub(super) fn walk(folders: &[PathBuf], on_entry: impl FnMut(u64) -> ControlFlow<()>) -> u64 {
    let mut walk = Walk {
        bytes: 0,
        on_entry,
        is_stopped: false,
    };
    for folder in folders {
        // What was counted before a failure still counts.
        _ = walk.count_tree(folder);
    }
    walk.bytes
}

struct Walk<F> {
    bytes: u64,
    on_entry: F,
    is_stopped: bool,
}

/// A folder above the one that is being read.
struct Ancestor {
    inode: u64,
    /// Where its listing goes on.
    position: u64,
}

impl<F: FnMut(u64) -> ControlFlow<()>> Walk<F> {
    fn count_tree(&mut self, root: &Path) -> Result<()> {
        let mut folder = open_folder(CWD, root)?;
        let mut ancestors = Vec::new();
        while !self.is_stopped {
            // A folder that has been removed meanwhile fails, and holds nothing more.
            if let Ok(Some((name, position))) = self.count_to_next_subfolder(&folder) {
                if let Ok(subfolder) = open_folder(&folder, &*name) {
                    let inode = rustix::fs::fstat(&folder)?.st_ino;
                    ancestors.push(Ancestor { inode, position });
                    folder = subfolder;
                } else {
                    rustix::fs::seek(&folder, SeekFrom::Start(position))?;
                }
                continue;
            }
            let Some(ancestor) = ancestors.pop() else {
                break;
            };
            folder = open_listing(&folder, c"..")?;
            // If the folder was moved, going on could lead out of the tree.
            if rustix::fs::fstat(&folder)?.st_ino != ancestor.inode {
                break;
            }
            rustix::fs::seek(&folder, SeekFrom::Start(ancestor.position))?;
        }
        Ok(())
    }

    /// Gives the subfolder's name, and the position after it.
    fn count_to_next_subfolder(&mut self, folder: &OwnedFd) -> Result<Option<(CString, u64)>> {
        let mut buffer = [MaybeUninit::uninit(); 2048];
        let mut entries = RawDir::new(folder, &mut buffer);
        while let Some(entry) = entries.next() {
            let entry = entry?;
            let name = entry.file_name();
            if name == c"." || name == c".." {
                continue;
            }
            let Ok(stat) = rustix::fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW) else {
                continue;
            };
            self.bytes = self.bytes.saturating_add(space_of(&stat));
            if (self.on_entry)(self.bytes).is_break() {
                self.is_stopped = true;
                break;
            }
            if is_folder(&stat) {
                return Ok(Some((name.to_owned(), entry.next_entry_cookie())));
            }
        }
        Ok(None)
    }
}

/// A file with several names is divided among them.
#[allow(
    clippy::unnecessary_cast,
    reason = "the fields' types differ by architecture"
)]
fn space_of(stat: &Stat) -> u64 {
    let names = if is_folder(stat) { 1 } else { stat.st_nlink };
    let bytes = (stat.st_blocks as u64).saturating_mul(512);
    (bytes / (names as u64).max(1)).max(BLOCK_BYTES)
}

fn is_folder(stat: &Stat) -> bool {
    FileType::from_raw_mode(stat.st_mode).is_dir()
}

/// Opens a folder, and first makes it readable if it was created otherwise.
fn open_folder(parent: impl AsFd, name: impl Arg) -> Result<OwnedFd> {
    let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let handle = rustix::fs::openat(parent, name, flags, Mode::empty())?;
    let mode = rustix::fs::fstat(&handle)?.st_mode;
    if mode & READ_AND_SEARCH != READ_AND_SEARCH {
        let path = format!("/proc/self/fd/{}", handle.as_raw_fd());
        rustix::fs::chmod(path, Mode::from_raw_mode(mode | READ_AND_SEARCH))?;
    }
    open_listing(&handle, c".")
}

fn open_listing(folder: &OwnedFd, name: &CStr) -> Result<OwnedFd> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
    rustix::fs::openat(folder, name, flags, Mode::empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_entry_is_counted_once_and_no_link_is_followed() {
        let outside = tempfile::tempdir().unwrap();
        std::fs::write(outside.path().join("large"), vec![1; 1 << 20]).unwrap();
        let root = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink(outside.path(), root.path().join("link")).unwrap();
        for number in 0..300 {
            let inner = root.path().join(format!("{number}/inner"));
            std::fs::create_dir_all(&inner).unwrap();
            std::fs::write(inner.join("empty"), "").unwrap();
        }
        let taken = space_taken(&[root.path().to_owned()]);
        assert_eq!(taken, 901 * BLOCK_BYTES);
    }
}
