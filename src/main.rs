//! The `protoagent-tools` command.

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    protoagent_tools::cli::main(std::env::args_os()).into()
}
