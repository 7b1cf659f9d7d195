//! Tells a failure that may pass from one that says something about the machine.

use std::io;

/// Whether the error means that something has run out for now.
pub(crate) fn is_shortage(error: &io::Error) -> bool {
    const SHORTAGES: [i32; 8] = [
        libc::EADDRINUSE,
        libc::EAGAIN,
        libc::EDQUOT,
        libc::EMFILE,
        libc::ENFILE,
        libc::ENOBUFS,
        libc::ENOMEM,
        libc::ENOSPC,
    ];
    let code = error.raw_os_error();
    code.is_some_and(|code| SHORTAGES.contains(&code))
}
