//! What the command's process needs on Windows, and has anyway on Unix.

pub(super) mod keyboard;

use std::io::{IsTerminal, stderr, stdout};
use std::os::windows::io::AsRawHandle;

use windows_sys::Win32::Foundation::CompareObjectHandles;
use windows_sys::Win32::System::Console::{
    ENABLE_VIRTUAL_TERMINAL_PROCESSING, GetConsoleMode, SetConsoleMode,
};

use super::args::{Cli, Command};
use super::status::Status;
use crate::Error;
use crate::sandbox::end_descendants_with_this_process;

/// That of a main thread on Unix. Here it has an eighth of this, too little for deep schemas.
const STACK_SIZE: usize = 8 << 20;

/// Prepares the process, and does the command's work in it.
pub(super) fn prepared(
    cli: &Cli,
    work: impl FnOnce() -> Result<Status, Error> + Send,
) -> Result<Status, Error> {
    // All that `login` starts is a browser, which must outlive it.
    if !matches!(cli.command, Command::Login(_)) {
        // If this is refused, each group still has a job object of its own.
        _ = end_descendants_with_this_process();
    }
    obey_escape_sequences(&stdout());
    obey_escape_sequences(&stderr());
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().stack_size(STACK_SIZE);
        let started = builder.spawn_scoped(scope, work);
        let thread = started.map_err(|cause| Error::new(format!("can't start: {cause}")))?;
        thread
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// A console shows them as text until it is told otherwise.
fn obey_escape_sequences(stream: &impl AsRawHandle) {
    let handle = stream.as_raw_handle();
    let mut mode = 0;
    // SAFETY: `mode` outlives the call, which fails for anything but a console.
    unsafe {
        if GetConsoleMode(handle, &raw mut mode) != 0 {
            SetConsoleMode(handle, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
        }
    }
}

/// Whether stdout and stderr lead to one place. Pipes have no file number to tell them apart by.
pub(super) fn has_one_output() -> bool {
    let (one, other) = (stdout(), stderr());
    // SAFETY: the call only looks the handles up.
    let is_copy = unsafe { CompareObjectHandles(one.as_raw_handle(), other.as_raw_handle()) } != 0;
    is_copy || (one.is_terminal() && other.is_terminal())
}
