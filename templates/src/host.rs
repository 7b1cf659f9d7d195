//! Text that the host hands out.

/// The `main.py` of a new user tool.
pub const NEW_TOOL_SOURCE: &str = include_str!("../new-tool/main.py");
/// The `tool.json` of a new user tool.
pub const NEW_TOOL_DEFINITION: &str = include_str!("../new-tool/tool.json");
/// How `execute_code` is introduced to a model.
pub const EXECUTE_CODE: &str = include_str!("../execute_code.txt");
/// How `serve` introduces itself to a model, with `{tools}` to fill in. Codex shows only the first line.
pub const INSTRUCTIONS: &str = include_str!("../instructions.txt");
