//! A config that lists `serve` behind a wrapper, where reading the entry can't tell.

use rmcp::ServerHandler;
use rmcp::model::ServerConfig;

use crate::sources::NESTING_MARK;

/// What a nested `serve` is. Failing instead would stop every command that reads all of a config's servers.
pub(super) struct NoTools;

impl ServerHandler for NoTools {
    fn get_info(&self) -> ServerConfig {
        super::server::info()
    }
}

pub(super) fn is_nested() -> bool {
    std::env::var_os(NESTING_MARK).is_some() || repeats_an_ancestor()
}

/// For a wrapper that clears the environment, on systems with `/proc`.
fn repeats_an_ancestor() -> bool {
    let command_line = |process: &str| std::fs::read(format!("/proc/{process}/cmdline")).ok();
    let parent = |process: &String| {
        let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
        Some(
            status
                .lines()
                .find_map(|line| line.strip_prefix("PPid:"))?
                .trim()
                .to_owned(),
        )
    };
    let mut ancestors = std::iter::successors(Some("self".to_owned()), parent).skip(1);
    command_line("self").is_some_and(|ours| {
        ancestors.any(|ancestor| command_line(&ancestor).as_ref() == Some(&ours))
    })
}
