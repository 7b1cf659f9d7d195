//! Hands one descriptor to a program that is being started.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};

use rustix::io::{FdFlags, fcntl_setfd};

use super::policy::Inherited;

/// The step, between fork and exec, that keeps the descriptor open. It makes one system call.
///
/// # Safety
///
/// The descriptor must stay open for as long as the step can be taken.
pub(super) unsafe fn keeper_of(
    descriptor: Option<&Inherited>,
) -> impl Fn() -> io::Result<()> + use<> {
    let number = descriptor.map(AsRawFd::as_raw_fd);
    move || {
        let Some(number) = number else { return Ok(()) };
        // SAFETY: the caller keeps it open.
        let descriptor = unsafe { BorrowedFd::borrow_raw(number) };
        Ok(fcntl_setfd(descriptor, FdFlags::empty())?)
    }
}
