//! The `protoagent-tools` command.

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    #[cfg(unix)]
    fit_a_limit_on_data();
    protoagent_tools::cli::main(std::env::args_os(), return_memory_at_once).into()
}

/// By default freed memory goes back to the system only during later work, and an idle host has none.
fn return_memory_at_once() {
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
}

/// The allocator takes addresses a gigabyte at a time. Under a lower limit it falls back on parts so
/// small that each holds one large frame, and runs out with half of the memory unused.
#[cfg(unix)]
fn fit_a_limit_on_data() {
    let limit = rustix::process::getrlimit(rustix::process::Resource::Data).current;
    if let Some(bytes) = limit.filter(|bytes| *bytes < 2 << 30) {
        // The rest is for its first part, and for threads' stacks.
        let kibibytes = (bytes / 1024 * 11 / 16).try_into().unwrap_or_default();
        mimalloc::option_set(mimalloc::sys::mi_option_arena_reserve, kibibytes);
    }
}
