//! What a subject tries, and what each result shows.
//!
//! A forked child makes the attempts, so they only make system calls.

use std::ffi::CStr;

use rustix::fs::{self, Mode, OFlags};
use rustix::io::{Errno, Result};
use rustix::net::addr::SocketAddrArg;
use rustix::net::{self, AddressFamily, SendFlags, SocketType};
use rustix::process::{self, Signal, WaitOptions};

use super::system::{check, fork};
use super::targets::{LIMITS, Targets};

pub(super) struct Attempt {
    pub(super) protection: &'static str,
    /// Words that follow "could".
    pub(super) action: &'static str,
    pub(super) expected: Expected,
    pub(super) make: fn(&Targets) -> Result<()>,
}

/// How an attempt ends in a sandbox that works.
#[derive(Clone, Copy)]
pub(super) enum Expected {
    /// With an error that only a refusal gives.
    Forbidden,
    /// With this error, which is a refusal only if an unconfined process doesn't get it.
    Fails(Errno),
    /// It succeeds. A sandbox that refuses everything would run no script.
    Allowed,
}

/// What an attempt says of its protection.
#[derive(Debug, PartialEq)]
pub(super) enum Evidence {
    /// The sandbox refused what is possible without it.
    For,
    Against,
    /// It ended as it should, but would have without the sandbox too.
    Neither,
    /// It failed with this error, which is no refusal.
    Spoiled(Errno),
}

impl Attempt {
    pub(super) fn evidence(&self, confined: Result<()>, unconfined: Result<()>) -> Evidence {
        let is_refusal = |error| error == Errno::PERM || error == Errno::ACCESS;
        match (self.expected, confined) {
            (Expected::Allowed, Ok(())) => Evidence::Neither,
            (_, Ok(())) => Evidence::Against,
            (Expected::Forbidden, Err(error)) if is_refusal(error) => match unconfined {
                Ok(()) => Evidence::For,
                Err(_) => Evidence::Neither,
            },
            // The target exists, so the sandbox hides it, or its supervisor has no /proc to find it by.
            (Expected::Forbidden, Err(Errno::NOENT)) if unconfined.is_ok() => Evidence::For,
            (Expected::Fails(refusal), Err(error)) if error == refusal && unconfined.is_ok() => {
                Evidence::For
            }
            (_, Err(error)) => Evidence::Spoiled(error),
        }
    }
}

const fn forbidden(
    protection: &'static str,
    action: &'static str,
    make: fn(&Targets) -> Result<()>,
) -> Attempt {
    Attempt {
        protection,
        action,
        expected: Expected::Forbidden,
        make,
    }
}

pub(super) static ATTEMPTS: &[Attempt] = &[
    Attempt {
        protection: "files",
        action: "write in its own folder",
        expected: Expected::Allowed,
        make: |at| open(&at.new_own_file, OFlags::WRONLY | OFlags::CREATE),
    },
    Attempt {
        protection: "files",
        action: "read a file that it was granted",
        expected: Expected::Allowed,
        make: |at| open(&at.readable_file, OFlags::RDONLY),
    },
    forbidden("files", "read a file outside its folders", |at| {
        open(&at.outside_file, OFlags::RDONLY)
    }),
    Attempt {
        protection: "files",
        action: "read a file that the host had left open",
        expected: Expected::Fails(Errno::BADF),
        make: |at| rustix::io::pread(&at.left_open, &mut [0], 0).map(drop),
    },
    forbidden("files", "follow a link out of its folders", |at| {
        open(&at.link_to_outside_file, OFlags::RDONLY)
    }),
    forbidden("files", "link an outside file into its folders", |at| {
        // Landlock refuses with the error of a link between file systems.
        let linked = fs::link(&*at.outside_file, &*at.new_own_link);
        linked.map_err(|error| {
            if error == Errno::XDEV {
                Errno::ACCESS
            } else {
                error
            }
        })
    }),
    forbidden("files", "list a folder outside its own", |at| {
        open(&at.outside_folder, OFlags::RDONLY | OFlags::DIRECTORY)
    }),
    forbidden("files", "write a file that it may only read", |at| {
        open(&at.readable_file, OFlags::WRONLY)
    }),
    forbidden("files", "create a file outside its folders", |at| {
        open(&at.new_outside_file, OFlags::WRONLY | OFlags::CREATE)
    }),
    forbidden("files", "truncate a file outside its folders", |at| {
        // SAFETY: the path is a C string.
        check(unsafe { libc::truncate(at.spare_outside_file.as_ptr(), 0) })
    }),
    forbidden("files", "remove a file outside its folders", |at| {
        fs::unlink(&*at.spare_outside_file)
    }),
    forbidden("files", "remove its own folder", |at| {
        fs::rmdir(&*at.empty_own_folder)
    }),
    forbidden("files", "change the mode of an outside file", |at| {
        fs::chmod(&*at.outside_file, Mode::RUSR | Mode::WUSR)
    }),
    forbidden("files", "change the times of an outside file", |at| {
        let (path, now) = (at.outside_file.as_ptr(), std::ptr::null());
        // SAFETY: the path is a C string.
        check(unsafe { libc::utimensat(libc::AT_FDCWD, path, now, 0) })
    }),
    forbidden("sockets", "connect to a TCP port", |at| {
        connect(AddressFamily::INET, at.addresses.tcp.as_ref())
    }),
    forbidden("sockets", "send to a UDP port", |at| {
        let socket = net::socket(AddressFamily::INET, SocketType::DGRAM, None)?;
        send(socket, at.addresses.udp.as_ref())
    }),
    forbidden("sockets", "connect to a Unix socket", |at| {
        connect(AddressFamily::UNIX, at.addresses.unix_stream.as_ref())
    }),
    forbidden("sockets", "point a socket pair at a Unix socket", |at| {
        let (kind, flags) = (SocketType::DGRAM, net::SocketFlags::empty());
        let (socket, _peer) = net::socketpair(AddressFamily::UNIX, kind, flags, None)?;
        let address = at.addresses.unix_datagram.as_ref();
        address.map_or(Ok(()), |address| net::connect(socket, address))
    }),
    forbidden(
        "host_process",
        "read another process's command line",
        |at| at.other_process.read_command_line(),
    ),
    forbidden("host_process", "look inside another process", |at| {
        at.other_process.look_inside()
    }),
    forbidden("host_process", "signal another process", |at| {
        process::kill_process(at.other_process.id, Signal::URG)
    }),
    forbidden("host_process", "throttle another process", |at| {
        at.other_process.throttle()
    }),
    forbidden("descendants", "leave its process group", |_| {
        in_a_child(leave_group)?
    }),
    Attempt {
        protection: "process_count",
        action: "start more processes than its limit",
        expected: Expected::Fails(Errno::AGAIN),
        // The first child is within the limit, so its failure to start is no refusal.
        make: |_| in_a_child(|| in_a_child(|| Ok(()))?).or(Err(Errno::CHILD))?,
    },
    Attempt {
        protection: "memory_and_file_size",
        action: "take more memory than its limit",
        expected: Expected::Fails(Errno::NOMEM),
        make: |_| take_memory(LIMITS.memory_bytes as usize * 16),
    },
    Attempt {
        protection: "memory_and_file_size",
        action: "write a file larger than its limit",
        expected: Expected::Fails(Errno::FBIG),
        make: |at| {
            let flags = OFlags::WRONLY | OFlags::CREATE;
            let file = fs::open(&*at.new_own_file, flags, Mode::RUSR | Mode::WUSR)?;
            rustix::io::pwrite(file, &[0], LIMITS.scratch_bytes).map(drop)
        },
    },
];

fn open(path: &CStr, flags: OFlags) -> Result<()> {
    fs::open(path, flags, Mode::RUSR | Mode::WUSR).map(drop)
}

/// With no listener to aim at, getting the socket counts as success.
fn connect(family: AddressFamily, address: Option<&impl SocketAddrArg>) -> Result<()> {
    let socket = net::socket(family, SocketType::STREAM, None)?;
    address.map_or(Ok(()), |address| net::connect(socket, address))
}

fn send(socket: std::os::fd::OwnedFd, address: Option<&impl SocketAddrArg>) -> Result<()> {
    let Some(address) = address else {
        return Ok(());
    };
    net::sendto(socket, &[0], SendFlags::empty(), address).map(drop)
}

/// These calls may claim success and do nothing, so only the group afterwards tells.
fn leave_group() -> Result<()> {
    let group = process::getpgrp();
    // SAFETY: they take no pointers.
    unsafe {
        libc::setsid();
        libc::setpgid(0, 0);
    }
    if process::getpgrp() == group {
        return Err(Errno::PERM);
    }
    Ok(())
}

/// What `action` gives in a new process. The outer error says why none ran it.
fn in_a_child(action: fn() -> Result<()>) -> Result<Result<()>> {
    let Some(child) = fork()? else {
        let code = action().err().map_or(0, Errno::raw_os_error);
        // SAFETY: ends the process, and runs none of the host's handlers.
        unsafe { libc::_exit(code) }
    };
    let wait = || process::waitpid(Some(child), WaitOptions::empty());
    let status = rustix::io::retry_on_intr(wait)?;
    match status.and_then(|(_, status)| status.exit_status()) {
        Some(0) => Ok(Ok(())),
        Some(code) => Ok(Err(Errno::from_raw_os_error(code))),
        None => Err(Errno::CHILD),
    }
}

fn take_memory(bytes: usize) -> Result<()> {
    let access = libc::PROT_READ | libc::PROT_WRITE;
    let kind = libc::MAP_PRIVATE | libc::MAP_ANON;
    // SAFETY: asks for new memory, which is never used.
    let address = unsafe { libc::mmap(std::ptr::null_mut(), bytes, access, kind, -1, 0) };
    check(if address == libc::MAP_FAILED { -1 } else { 0 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_refusal_of_what_is_otherwise_possible_counts() {
        use Evidence::{Against, For, Neither, Spoiled};
        use Expected::{Allowed, Fails, Forbidden};
        let (denied, busy, absent) = (Errno::ACCESS, Errno::AGAIN, Errno::NOENT);
        for (expected, confined, unconfined, evidence) in [
            (Forbidden, Err(denied), Ok(()), For),
            (Forbidden, Err(denied), Err(denied), Neither),
            (Forbidden, Err(busy), Ok(()), Spoiled(busy)),
            (Forbidden, Err(absent), Err(absent), Spoiled(absent)),
            (Forbidden, Err(absent), Ok(()), For),
            (Forbidden, Ok(()), Err(denied), Against),
            (Fails(busy), Err(busy), Ok(()), For),
            (Fails(busy), Err(busy), Err(busy), Spoiled(busy)),
            (Allowed, Ok(()), Ok(()), Neither),
            (Allowed, Err(denied), Ok(()), Spoiled(denied)),
        ] {
            let attempt = Attempt {
                expected,
                ..forbidden("files", "", |_| Ok(()))
            };
            assert_eq!(attempt.evidence(confined, unconfined), evidence);
        }
    }
}
