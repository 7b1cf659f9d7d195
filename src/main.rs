//! The `protoagent-tools` command.

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    protoagent_tools::cli::main(std::env::args_os(), return_memory_at_once).into()
}

/// By default freed memory goes back to the system only during later work, and an idle host has none.
fn return_memory_at_once() {
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
}
