//! Sets a file's mode or times for a confined process, if the file is one that it may write.
//!
//! Landlock doesn't govern these, and `shutil.copy` needs them. The host makes the change itself, on the
//! descriptor that it checked, so that a path swapped meanwhile gains nothing.

use std::ffi::{CStr, CString, OsStr};
use std::fs::{File, OpenOptions, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, OpenOptionsExt, PermissionsExt};
use std::path::PathBuf;

use super::check;

pub(super) fn set(
    caller: u32,
    call: libc::c_long,
    arguments: [u64; 6],
    writable: &[PathBuf],
) -> io::Result<()> {
    let memory = File::open(format!("/proc/{caller}/mem"))?;
    let [first, second, third, fourth, ..] = arguments;
    let (folder, path, value) = match call {
        libc::SYS_fchmod => (first as i32, 0, second),
        libc::SYS_fchmodat | libc::SYS_utimensat => (first as i32, second, third),
        _chmod => (libc::AT_FDCWD, first, second),
    };
    let base = if folder == libc::AT_FDCWD {
        "cwd".to_owned()
    } else {
        format!("fd/{folder}")
    };
    let mut target = PathBuf::from(format!("/proc/{caller}/{base}"));
    let mut flags = libc::O_PATH;
    if path != 0 {
        let mut bytes = [0; libc::PATH_MAX as usize];
        let length = memory.read_at(&mut bytes, path)?;
        let path = CStr::from_bytes_until_nul(&bytes[..length]).map_err(io::Error::other)?;
        target.push(OsStr::from_bytes(path.to_bytes()));
        if call == libc::SYS_utimensat && fourth as i32 & libc::AT_SYMLINK_NOFOLLOW != 0 {
            flags |= libc::O_NOFOLLOW;
        }
    }

    let file = OpenOptions::new()
        .read(true)
        .custom_flags(flags)
        .open(target)?;
    let handle = format!("/proc/self/fd/{}", file.as_raw_fd());
    let resolved = std::fs::read_link(&handle)?;
    if !writable.iter().any(|root| resolved.starts_with(root)) {
        return Err(io::Error::from_raw_os_error(libc::EACCES));
    }
    if call != libc::SYS_utimensat {
        // Never set-user-ID or set-group-ID.
        return std::fs::set_permissions(&handle, Permissions::from_mode(value as u32 & 0o1777));
    }
    let mut times = [0u64; 2 * size_of::<libc::timespec>() / 8].map(u64::to_ne_bytes);
    if value != 0 {
        memory.read_exact_at(times.as_flattened_mut(), value)?;
    }
    let times = times.map(u64::from_ne_bytes);
    let times = if value == 0 {
        std::ptr::null()
    } else {
        times.as_ptr().cast()
    };
    // SAFETY: the path is a C string, and `times` is null (now) or points at two timespecs.
    check(unsafe { libc::utimensat(libc::AT_FDCWD, CString::new(handle)?.as_ptr(), times, 0) })
        .map(drop)
}
