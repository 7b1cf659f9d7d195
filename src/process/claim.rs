//! Tells the folders of live hosts from those of dead ones.
//!
//! A host holds a lock on each of its folders, which the kernel releases however the host ends.
//! Unlike a process id, that means the same in every namespace. The folder's name says that it
//! follows this rule, so there is no moment at which a killed host leaves one unmarked.

use std::ffi::OsStr;
use std::fs::{DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

const PREFIX: &str = "protoagent-run-";
const DIGITS: usize = 16;
const CREATION_ATTEMPTS: usize = 16;

/// The right to a folder, for as long as this is kept.
pub(super) struct Claim {
    _locked: File,
}

/// Creates a private folder in `parent`.
pub(super) fn create_claimed(parent: &Path) -> io::Result<(PathBuf, Claim)> {
    for _ in 0..CREATION_ATTEMPTS {
        let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
        let path = parent.join(format!("{PREFIX}{:0DIGITS$x}", high ^ low));
        DirBuilder::new().mode(0o700).create(&path)?;
        // Until it is locked, another host may take it for a dead one's. It is then left to that host.
        let folder = match open(&path) {
            Ok(folder) => folder,
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            Err(error) => {
                _ = std::fs::remove_dir(&path);
                return Err(error);
            }
        };
        // Where locks don't work at all, no other host gets one either.
        let is_taken = matches!(folder.try_lock(), Err(TryLockError::WouldBlock));
        if !is_taken && path.exists() {
            return Ok((path, Claim { _locked: folder }));
        }
    }
    Err(io::Error::other("each new folder was removed at once"))
}

/// This user's folders in `parent` whose hosts have died, each claimed as it is reached.
pub(super) fn abandoned_in(parent: &Path) -> impl Iterator<Item = (PathBuf, Claim)> {
    let entries = parent.read_dir().ok().filter(|_| !is_remote(parent));
    let entries = entries.into_iter().flatten().flatten();
    let marked = entries.filter(|entry| is_marked(&entry.file_name()));
    marked.filter_map(|entry| Some((entry.path(), take_over(&entry.path())?)))
}

fn take_over(path: &Path) -> Option<Claim> {
    let folder = open(path).ok()?;
    if folder.metadata().ok()?.uid() != rustix::process::geteuid().as_raw() {
        return None;
    }
    folder.try_lock().ok()?;
    Some(Claim { _locked: folder })
}

fn is_marked(name: &OsStr) -> bool {
    let digits = name.as_encoded_bytes().strip_prefix(PREFIX.as_bytes());
    digits.is_some_and(|digits| digits.len() == DIGITS && digits.iter().all(u8::is_ascii_hexdigit))
}

fn open(folder: &Path) -> io::Result<File> {
    let flags = libc::O_DIRECTORY | libc::O_NOFOLLOW;
    File::options().read(true).custom_flags(flags).open(folder)
}

/// Whether other machines may share the folder. Their locks on folders can't be seen from here.
#[cfg(target_os = "linux")]
fn is_remote(folder: &Path) -> bool {
    const KINDS: [u32; 8] = [
        0x0000_6969, // NFS
        0xff53_4d42, // CIFS
        0xfe53_4d42, // SMB 2
        0x0102_1997, // 9P
        0x00c3_6400, // Ceph
        0x0bd0_0bd0, // Lustre
        0x4750_4653, // GPFS
        0x6573_5546, // FUSE
    ];
    rustix::fs::statfs(folder).is_ok_and(|system| KINDS.contains(&(system.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
fn is_remote(_folder: &Path) -> bool {
    false
}
