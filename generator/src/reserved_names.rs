//! Tool names that have a fixed meaning to the host. A user tool can take none of them.

/// Tools that wait for a person or start another agent. A script never gets them.
pub const NEVER_BRIDGED: [&str; 5] = [
    "ask_human",
    "request_user_input",
    "task",
    "task_batch",
    "execute_code",
];

/// The read-only tools that a run gets unless told otherwise.
pub const DEFAULT_SET: [&str; 8] = [
    "read_file",
    "list_dir",
    "find_files",
    "search_files",
    "fetch_url",
    "web_search",
    "memory_recall",
    "current_time",
];
