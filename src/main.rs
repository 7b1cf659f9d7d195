//! The `protoagent-tools` command.

// Generating is mostly small allocations, on which the system's allocator spends a quarter of the time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    protoagent_tools::cli::main(std::env::args_os()).into()
}
