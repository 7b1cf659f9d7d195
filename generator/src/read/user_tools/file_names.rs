//! The files that have a meaning in a tool's folder.

/// Defines the one tool that is named after the folder.
pub const ONE_TOOL: &str = "tool.json";
/// Defines several tools, each with a name.
pub const TOOL_LIST: &str = "tools.json";
/// Has the tools' functions.
pub const MAIN: &str = "main.py";
