//! Python programs that the host runs, and other text that it hands out.

/// Reports what an interpreter is and which files it needs.
pub const PROBE: &str = include_str!("../python/host/probe.py");
/// Turns source into bytecode.
pub const COMPILE: &str = include_str!("../python/host/compile.py");
/// Runs a script against its stub.
pub const LAUNCHER: &str = include_str!("../python/host/launcher.py");
/// The modules that explain a script's failure, by the names under which the launcher imports them.
pub const EXPLAINERS: [(&str, &str); 4] = [
    (
        "_protoagent_report.py",
        include_str!("../python/host/_protoagent_report.py"),
    ),
    (
        "_protoagent_hints.py",
        include_str!("../python/host/_protoagent_hints.py"),
    ),
    (
        "_protoagent_scene.py",
        include_str!("../python/host/_protoagent_scene.py"),
    ),
    (
        "_protoagent_types.py",
        include_str!("../python/host/_protoagent_types.py"),
    ),
];
/// Restates a script for the type checker.
pub const RESTATE: &str = include_str!("../python/host/restate.py");
/// Checks user tools' source without running it.
pub const INSPECT_TOOLS: &str = include_str!("../python/host/inspect_tools.py");
/// Runs one call of a user tool.
pub const RUN_TOOL: &str = include_str!("../python/host/run_tool.py");
/// The `main.py` of a new user tool.
pub const NEW_TOOL_SOURCE: &str = include_str!("../new-tool/main.py");
/// The `tool.json` of a new user tool.
pub const NEW_TOOL_DEFINITION: &str = include_str!("../new-tool/tool.json");
/// How `execute_code` is introduced to a model, with `{seconds}` and `{characters}` to fill in.
pub const EXECUTE_CODE: &str = include_str!("../execute_code.txt");
