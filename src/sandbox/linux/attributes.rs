//! Sets a file's mode or times for a confined process, if the file is one that it may write.
//!
//! Landlock doesn't govern these, and `shutil.copy` needs them. The host makes the change itself,
//! on the descriptor that it checked, so that a path swapped meanwhile gains nothing.

use std::ffi::{CStr, OsStr};
use std::fs::{File, Permissions};
use std::io;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Mode, OFlags, Timespec, Timestamps, UTIME_NOW};
use rustix::io::Errno;

use super::seccomp::Notification;
use super::usage::READ_AND_SEARCH;

/// The bits of a mode that may be set: never set-user-ID or set-group-ID.
const SETTABLE_MODE_BITS: u32 = 0o1777;

/// Paths that mean something else to each process, and where they lead under `/proc/PID`.
const OWN_PATHS: [(&str, &str); 3] = [
    ("/proc/self", ""),
    ("/proc/thread-self", ""),
    ("/dev/fd", "fd"),
];

/// The arguments of `chmod`, `fchmod`, `fchmodat` or `utimensat`, in one form.
struct AttributeCall {
    /// The file itself, or the folder that a relative path starts from.
    descriptor: RawFd,
    /// The address of the path, or 0 for none.
    path_address: u64,
    follows_links: bool,
    /// The mode, or for `utimensat` the address of the times.
    value: u64,
}

impl AttributeCall {
    fn of(notification: &Notification) -> Self {
        let [first, second, third, fourth, ..] = notification.arguments;
        let (descriptor, path_address, value) = match notification.call {
            libc::SYS_fchmod => (first as RawFd, 0, second),
            libc::SYS_fchmodat | libc::SYS_utimensat => (first as RawFd, second, third),
            _chmod => (libc::AT_FDCWD, first, second),
        };
        let has_flags = notification.call == libc::SYS_utimensat && path_address != 0;
        let stops_at_link = has_flags && fourth as i32 & libc::AT_SYMLINK_NOFOLLOW != 0;
        Self {
            descriptor,
            path_address,
            follows_links: !stops_at_link,
            value,
        }
    }
}

/// Makes the call on its caller's behalf, if its file is under one of the `writable` paths.
pub(super) fn set(
    notification: &Notification,
    writable: &[PathBuf],
    own_folders: &[PathBuf],
) -> io::Result<()> {
    let call = AttributeCall::of(notification);
    let memory = notification.open_memory(File::options().read(true))?;
    let mut path = None;
    if call.path_address != 0 {
        path = Some(read_path(&memory, call.path_address)?);
    }
    let mut times = None;
    if notification.call == libc::SYS_utimensat {
        times = Some(read_times(&memory, call.value)?);
    }
    let mut flags = OFlags::PATH | OFlags::CLOEXEC;
    if !call.follows_links {
        flags |= OFlags::NOFOLLOW;
    }
    let target = path_for_host(notification.caller, call.descriptor, path.as_deref());
    let file = rustix::fs::open(target, flags, Mode::empty())?;
    notification.check_still_waiting()?;

    let opened = format!("/proc/self/fd/{}", file.as_raw_fd());
    let resolved = std::fs::read_link(&opened)?;
    if !writable.iter().any(|root| resolved.starts_with(root)) {
        return Err(Errno::ACCESS.into());
    }
    if let Some(times) = times {
        return Ok(rustix::fs::utimensat(
            CWD,
            opened,
            &times,
            AtFlags::empty(),
        )?);
    }
    let mut mode = call.value as u32 & SETTABLE_MODE_BITS;
    let is_own = own_folders.iter().any(|root| resolved.starts_with(root));
    if is_own && Path::new(&opened).is_dir() {
        // The host must be able to count what it holds.
        mode |= READ_AND_SEARCH;
    }
    std::fs::set_permissions(opened, Permissions::from_mode(mode))
}

/// The path by which the host reaches the file that `caller` named.
fn path_for_host(caller: u32, descriptor: RawFd, path: Option<&Path>) -> PathBuf {
    let process = PathBuf::from(format!("/proc/{caller}"));
    let base = if descriptor == libc::AT_FDCWD {
        process.join("cwd")
    } else {
        process.join(format!("fd/{descriptor}"))
    };
    let Some(path) = path else {
        return base;
    };
    for (own_path, in_process) in OWN_PATHS {
        if let Ok(rest) = path.strip_prefix(own_path) {
            return process.join(in_process).join(rest);
        }
    }
    // An absolute path replaces the base.
    base.join(path)
}

fn read_path(memory: &File, address: u64) -> io::Result<PathBuf> {
    let mut bytes = [0; libc::PATH_MAX as usize];
    let length = memory.read_at(&mut bytes, address)?;
    let path = CStr::from_bytes_until_nul(&bytes[..length]).map_err(io::Error::other)?;
    Ok(OsStr::from_bytes(path.to_bytes()).into())
}

/// The two `timespec`s at `address`, where 0 means now.
fn read_times(memory: &File, address: u64) -> io::Result<Timestamps> {
    let mut numbers = [0, UTIME_NOW, 0, UTIME_NOW];
    if address != 0 {
        let mut bytes = [[0; 8]; 4];
        memory.read_exact_at(bytes.as_flattened_mut(), address)?;
        numbers = bytes.map(i64::from_ne_bytes);
    }
    let time = |tv_sec, tv_nsec| Timespec { tv_sec, tv_nsec };
    Ok(Timestamps {
        last_access: time(numbers[0], numbers[1]),
        last_modification: time(numbers[2], numbers[3]),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_read_as_its_caller_means_it() {
        for (descriptor, path, expected) in [
            (5, None, "/proc/77/fd/5"),
            (5, Some("a"), "/proc/77/fd/5/a"),
            (libc::AT_FDCWD, Some("a"), "/proc/77/cwd/a"),
            (5, Some("/srv/a"), "/srv/a"),
            (5, Some("/proc/self/fd/9"), "/proc/77/fd/9"),
            (5, Some("/proc//thread-self/cwd/a"), "/proc/77/cwd/a"),
            (5, Some("/dev/fd/9"), "/proc/77/fd/9"),
            (5, Some("/proc/selfish"), "/proc/selfish"),
        ] {
            let found = path_for_host(77, descriptor, path.map(Path::new));
            assert_eq!(found.to_str(), Some(expected));
        }
    }
}
