//! For the few system calls that rustix doesn't wrap, or not for every value that we pass.

use std::io;

/// The result of a libc call, or the error that a negative one stands for.
pub(super) fn check<T: Copy + Into<i64>>(result: T) -> io::Result<T> {
    if result.into() < 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(result)
    }
}
