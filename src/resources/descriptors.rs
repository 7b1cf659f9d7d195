//! Shares out the files that this process may have open.
//!
//! Half are for runs, a quarter for user tools, and a quarter for idle sessions.

/// For the standard streams, the runtime and a few servers.
const SET_ASIDE: usize = 64;
/// For its process, its sandbox, its audit rows and its built-in tools' work.
const PER_RUN: usize = 24;
const PER_USER_TOOL_CALL: usize = 14;
const PER_IDLE_SESSION: usize = 14;
const MOST_SESSIONS: usize = 16;
/// Each is a Python process.
const MOST_AT_ONCE: usize = 32;

pub(crate) fn default_max_runs() -> usize {
    (spare() / 2 / PER_RUN).clamp(1, MOST_AT_ONCE)
}

pub(crate) fn default_max_sessions() -> usize {
    (spare() / 4 / PER_IDLE_SESSION).clamp(1, MOST_SESSIONS)
}

/// How many calls of user tools may run at once.
pub(crate) fn max_user_tool_calls() -> usize {
    (spare() / 4 / PER_USER_TOOL_CALL).clamp(1, MOST_AT_ONCE)
}

/// How many connections callers of `serve --http` may have. They live on what the shares leave unused.
#[cfg(feature = "cli")]
pub(crate) fn max_connections() -> usize {
    (spare() / 4).clamp(16, 4096)
}

#[cfg(unix)]
fn spare() -> usize {
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    let limit = limit.and_then(|limit| usize::try_from(limit).ok());
    limit.unwrap_or(usize::MAX).saturating_sub(SET_ASIDE)
}

#[cfg(not(unix))]
fn spare() -> usize {
    usize::MAX - SET_ASIDE
}
