//! The `protoagent-tools` command.

fn main() -> std::process::ExitCode {
    protoagent_tools::cli::main(std::env::args_os()).into()
}
