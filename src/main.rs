//! The `protoagent-tools` command.

mod allocator;

#[global_allocator]
static ALLOCATOR: allocator::BySize = allocator::BySize;

fn main() {
    let status = protoagent_tools::cli::main(std::env::args_os()).into();
    _ = std::io::Write::flush(&mut std::io::stdout());
    // The allocator's exit handler would hand its memory back in small pieces, which is slower than ending.
    #[cfg(unix)]
    // SAFETY: takes no pointers.
    unsafe {
        libc::_exit(status)
    };
    #[cfg(not(unix))]
    std::process::exit(status);
}
