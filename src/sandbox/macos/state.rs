//! All that the probe's answer depends on, as text that is only ever compared.

use std::io;

use super::seatbelt::{Seatbelt, is_sandboxed};

/// What can change while this process lives. It is quick to read, since every run asks.
pub(crate) fn process_state() -> io::Result<String> {
    let user = rustix::process::geteuid().as_raw();
    let group = rustix::process::getegid().as_raw();
    let seatbelt = Seatbelt::get().err();
    Ok(format!("{user} {group} {seatbelt:?} {}", is_sandboxed()))
}

/// What else must be the same for another process's answer to hold for this one. `None` if that
/// can't be known.
pub(crate) fn machine_state() -> Option<String> {
    let mut boot = [0_u8; 64];
    let mut length = boot.len();
    let name = c"kern.bootsessionuuid".as_ptr();
    let buffer = boot.as_mut_ptr().cast();
    // SAFETY: the call writes at most `length` bytes.
    let result = unsafe { libc::sysctlbyname(name, buffer, &mut length, std::ptr::null_mut(), 0) };
    if result != 0 {
        return None;
    }
    // An inserted library can stand in for any of the calls that confine.
    let inserted = std::env::var_os("DYLD_INSERT_LIBRARIES");
    Some(format!("{boot:?} {inserted:?}"))
}
