//! Keeps the host's descriptors from a confined process. macOS has no call that marks them all.

use std::ffi::c_int;

/// Marks all but the standard streams close-on-exec, since an embedding program may not have.
/// It doesn't allocate.
pub(super) fn close_on_exec() {
    for number in 3..table_size() {
        // SAFETY: takes no pointers. It fails for a number that isn't in use.
        unsafe { libc::fcntl(number, libc::F_SETFD, libc::FD_CLOEXEC) };
    }
}

/// A number above every open descriptor's. The limit on descriptors is often far higher.
fn table_size() -> c_int {
    let flavour = libc::PROC_PIDLISTFDS;
    // SAFETY: with no buffer, the call gives the size that a list of the whole table would take.
    let bytes = unsafe { libc::proc_pidinfo(libc::getpid(), flavour, 0, std::ptr::null_mut(), 0) };
    if bytes > 0 {
        return bytes / size_of::<libc::proc_fdinfo>() as c_int;
    }
    // SAFETY: takes no pointers.
    unsafe { libc::getdtablesize() }
}
