//! The few calls of the probe that differ between Linux and macOS.
//!
//! But for [`OtherProcess::new`], a forked child makes them, so they don't allocate.

use std::io;
use std::ops::RangeInclusive;
use std::os::fd::RawFd;

use rustix::io::{Errno, Result};
use rustix::process::Pid;

/// Without a call that closes a range, higher descriptors stay open in the subject while it lives.
const MOST_CLOSED_ONE_BY_ONE: RawFd = 1 << 16;

/// An idle process of the probe's, outside any sandbox, which stands for the host.
pub(super) struct OtherProcess {
    pub(super) id: Pid,
    #[cfg(target_os = "linux")]
    command_line: std::ffi::CString,
    #[cfg(target_os = "linux")]
    memory: std::ffi::CString,
}

impl OtherProcess {
    pub(super) fn new(id: u32) -> io::Result<Self> {
        Ok(Self {
            id: Pid::from_raw(id.cast_signed()).ok_or(Errno::SRCH)?,
            #[cfg(target_os = "linux")]
            command_line: std::ffi::CString::new(format!("/proc/{id}/cmdline"))?,
            #[cfg(target_os = "linux")]
            memory: std::ffi::CString::new(format!("/proc/{id}/mem"))?,
        })
    }
}

#[cfg(target_os = "linux")]
impl OtherProcess {
    pub(super) fn read_command_line(&self) -> Result<()> {
        open_in_proc(&self.command_line)
    }

    /// Opening its memory takes the right to trace it.
    pub(super) fn look_inside(&self) -> Result<()> {
        open_in_proc(&self.memory)
    }

    pub(super) fn throttle(&self) -> Result<()> {
        use rustix::process::{Resource, Rlimit, prlimit};
        let none = Rlimit {
            current: Some(0),
            maximum: Some(0),
        };
        prlimit(Some(self.id), Resource::Core, none).map(drop)
    }
}

#[cfg(target_os = "linux")]
fn open_in_proc(path: &std::ffi::CStr) -> Result<()> {
    use rustix::fs::{Mode, OFlags, open};
    match open(path, OFlags::RDONLY, Mode::empty()) {
        // The process is alive, so /proc hides it, or there is no /proc.
        Err(Errno::NOENT) => Err(Errno::ACCESS),
        opened => opened.map(drop),
    }
}

#[cfg(target_os = "macos")]
impl OtherProcess {
    /// This call gives its environment too.
    pub(super) fn read_command_line(&self) -> Result<()> {
        let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, self.id.as_raw_pid()];
        let mut bytes = [0_u8; 4096];
        let mut length = bytes.len();
        let (buffer, nothing) = (bytes.as_mut_ptr().cast(), std::ptr::null_mut());
        // SAFETY: the name has three parts, and the call writes at most `length` bytes.
        let result = unsafe { libc::sysctl(name.as_mut_ptr(), 3, buffer, &mut length, nothing, 0) };
        match check(result) {
            // The kernel gives this for a process that the caller may not read.
            Err(Errno::INVAL) => Err(Errno::PERM),
            result => result,
        }
    }

    pub(super) fn look_inside(&self) -> Result<()> {
        let mut info = std::mem::MaybeUninit::<libc::proc_taskinfo>::uninit();
        let size = size_of::<libc::proc_taskinfo>() as libc::c_int;
        let (id, flavour) = (self.id.as_raw_pid(), libc::PROC_PIDTASKINFO);
        // SAFETY: the call writes at most `size` bytes.
        match unsafe { libc::proc_pidinfo(id, flavour, 0, info.as_mut_ptr().cast(), size) } {
            1.. => Ok(()),
            _ => Err(last_error()),
        }
    }

    pub(super) fn throttle(&self) -> Result<()> {
        // It has this process's priority, and setting the same one needs no privilege.
        let priority = rustix::process::getpriority_process(None)?;
        rustix::process::setpriority_process(Some(self.id), priority)
    }
}

/// Forks, and gives the parent its child's id.
pub(super) fn fork() -> Result<Option<Pid>> {
    // Not the C library's, which would run the embedding program's handlers again.
    // SAFETY: the caller has one thread, and the child only makes system calls.
    #[cfg(target_os = "linux")]
    let id = unsafe { libc::syscall(libc::SYS_clone, libc::SIGCHLD, 0, 0, 0, 0) } as libc::pid_t;
    // SAFETY: as above.
    #[cfg(target_os = "macos")]
    let id = unsafe { libc::fork() };
    check(id)?;
    Ok(Pid::from_raw(id))
}

/// # Safety
///
/// Nothing may use these descriptors again.
pub(super) unsafe fn close_range(numbers: RangeInclusive<RawFd>) {
    let (first, last) = numbers.into_inner();
    // SAFETY: takes no pointers.
    #[cfg(target_os = "linux")]
    if first > last || unsafe { libc::syscall(libc::SYS_close_range, first, last, 0) } == 0 {
        return;
    }
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    let limit = limit.and_then(|limit| RawFd::try_from(limit).ok());
    let last = last.min(limit.unwrap_or(last)).min(MOST_CLOSED_ONE_BY_ONE);
    for number in first..=last {
        // SAFETY: takes no pointers.
        unsafe { libc::close(number) };
    }
}

/// The error that a negative result of a libc call stands for.
pub(super) fn check(result: libc::c_int) -> Result<()> {
    if result < 0 {
        return Err(last_error());
    }
    Ok(())
}

fn last_error() -> Errno {
    Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::IO)
}
