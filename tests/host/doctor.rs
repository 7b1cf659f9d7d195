//! `doctor` tries every part, goes on past a fault, and says what to do.

use std::process::Command;

use serde_json::{Value, json};

use crate::older_kernels::without;
use crate::support::{Project, finish, python, repository};

const MANIFEST: &str = r#"{"description": "1", "parameters": {"type": "object"}}"#;

#[track_caller]
fn report_of(command: &mut Command, code: i32) -> Value {
    let done = finish(command, "");
    let report: Value = done.expect(code, &[]).stdout.parse().unwrap();
    assert_eq!(report["ok"], code == 0);
    report
}

fn doctor(project: &Project, flags: &[&str]) -> Command {
    let mut command = project.command(&["doctor", "--json"]);
    command.args(flags);
    command
}

/// The names of the checks that have this status.
fn named<'a>(report: &'a Value, status: &str) -> Vec<&'a str> {
    let checks = report["checks"].as_array().unwrap().iter();
    let matching = checks.filter(|check| check["status"] == status);
    matching
        .map(|check| check["name"].as_str().unwrap())
        .collect()
}

fn check<'a>(report: &'a Value, name: &str) -> &'a Value {
    let mut checks = report["checks"].as_array().unwrap().iter();
    checks.find(|check| check["name"] == name).unwrap()
}

#[track_caller]
fn assert_would_run(report: &Value, serve: bool, libraries: bool) {
    let expected = json!({"serve": serve, "libraries": libraries});
    assert_eq!(report["would_run"], expected, "{report:#}");
}

#[test]
fn its_sandbox_field_is_that_of_a_run() {
    let project = Project::new();
    for flags in [&[][..], &["--sandbox", "off"], &["--launcher", "env"]] {
        let report = report_of(&mut doctor(&project, flags), 0);
        assert_eq!(report["sandbox"], project.run("", flags)["sandbox"]);
        assert_would_run(&report, true, true);
    }
}

#[test]
fn one_fault_hides_no_other() {
    let project = Project::new();
    project.write(
        "mcp.json",
        r#"{"mcpServers": {"gone": {"command": "./no-such-server"}}}"#,
    );
    project.write("bad.json", "{");
    project.write("config.toml", "sandbx = 1");
    let mut command = doctor(&project, &["--config", "config.toml", "--python", "./none"]);
    command
        .args(["--workspace", "missing", "--workspace", "."])
        .args(["--schemas", "bad.json", "--mcp-config", "mcp.json"]);
    let report = report_of(&mut command, 1);
    let failed = [
        "config",
        "interpreter",
        "workspace",
        "schemas",
        "mcp_config",
        "settings",
    ];
    assert_eq!(named(&report, "failed"), failed);
    assert!(named(&report, "ok").contains(&"workspace"));
    for name in ["config", "interpreter", "mcp_config"] {
        assert!(
            check(&report, name)["faults"][0]["help"].is_string(),
            "{report:#}"
        );
    }
    assert_would_run(&report, false, false);
}

#[test]
fn a_server_that_is_down_stops_only_a_library_that_selects_it() {
    let project = Project::new();
    let server = repository().join("examples/rust-client/server.py");
    let servers = json!({"mcpServers": {
        "gone": {"command": "./no-such-server"},
        "good": {"command": python(), "args": [server]},
    }});
    project.write("mcp.json", servers.to_string());
    for (allowed, libraries) in [("mcp:good", true), ("mcp:gone", false)] {
        let flags = ["--mcp-config", "mcp.json", "--allow", allowed];
        let report = report_of(&mut doctor(&project, &flags), 1);
        let detail = check(&report, "mcp_config")["detail"].as_str().unwrap();
        assert!(
            detail.starts_with("mcp.json: gone is unavailable, good has "),
            "{detail}"
        );
        assert_would_run(&report, true, libraries);
    }
}

#[test]
fn a_faulty_tool_is_a_warning_until_the_settings_name_it() {
    let project = Project::new();
    project.write("tools/one/tool.json", MANIFEST);
    project.write("tools/one/main.py", "def run(");
    let report = report_of(&mut doctor(&project, &["--tools-dir", "tools"]), 0);
    assert!(named(&report, "warning").contains(&"tools_dir"));
    for name in ["one", "typo"] {
        let report = report_of(
            &mut doctor(&project, &["--tools-dir", "tools", "--allow", name]),
            1,
        );
        assert_eq!(named(&report, "failed"), ["settings"]);
        assert_would_run(&report, false, false);
    }
}

#[test]
fn a_missing_protection_fails_only_the_modes_that_need_it() {
    let project = Project::new();
    project.write("tools/one/tool.json", MANIFEST);
    project.write("tools/one/main.py", "def run(input): return 1");
    let without_landlock = |flags: &[&str], code| {
        let call = libc::SYS_landlock_create_ruleset;
        report_of(without(call, &mut doctor(&project, flags)), code)
    };

    let report = without_landlock(&[], 1);
    assert_eq!(
        named(&report, "failed"),
        ["files", "host_process", "sandbox"]
    );
    assert_eq!(
        report["sandbox"]["not_enforced"],
        json!(["files", "host_process"])
    );
    let help = check(&report, "sandbox")["faults"][0]["help"].to_string();
    assert!(help.contains("--launcher") && help.contains("--sandbox auto"));
    assert_would_run(&report, false, false);

    for flags in [["--sandbox", "auto"], ["--launcher", "env"]] {
        assert_would_run(&without_landlock(&flags, 0), true, true);
    }
    let report = without_landlock(&["--launcher", "env", "--tools-dir", "tools"], 1);
    assert_eq!(
        named(&report, "failed"),
        ["files", "host_process", "user_tool_sandbox"]
    );
}

#[test]
fn with_a_launcher_only_user_tools_and_the_type_checker_need_a_local_python() {
    let project = Project::new();
    project.write("tools/one/tool.json", MANIFEST);
    project.write("tools/one/main.py", "def run(input): return 1");
    let failed = |flags: &[&str], code| {
        let mut command = doctor(&project, &["--launcher", "/usr/bin/env", "--python"]);
        command.arg(python()).args(flags).env("PATH", "/nowhere");
        let report = report_of(&mut command, code);
        assert!(named(&report, "ok").contains(&"launcher"), "{report:#}");
        named(&report, "failed").join(" ")
    };
    assert_eq!(failed(&[], 0), "");
    assert_eq!(failed(&["--tools-dir", "tools"], 1), "tools_dir settings");
    assert_eq!(failed(&["--typecheck"], 1), "typecheck interpreter");
    report_of(&mut doctor(&project, &["--typecheck"]), 0);
}

#[test]
fn a_launcher_that_fails_is_shown_with_what_it_said() {
    let project = Project::new();
    let done = project.cli(&[
        "doctor",
        "--launcher",
        "sh -c 'echo no such image >&2; exit 7'",
    ]);
    let text = &done.expect(1, &[]).stdout;
    assert!(
        text.starts_with("failed   launcher") && text.contains("no such image"),
        "{text}"
    );
    assert!(
        text.ends_with("`serve` and the libraries would not run.\n"),
        "{text}"
    );
}

#[test]
fn a_python_that_only_the_sandbox_stops_is_told_apart() {
    let project = Project::new();
    let venv = ["-m", "venv", "--without-pip", "env"];
    finish(&mut project.other_command("python", &venv), "").expect(0, &[]);
    let needed = project.write("needed.txt", "");
    let version = project.path("env/lib").read_dir().unwrap().next().unwrap();
    let start_up = format!(
        "import os\ntry: open({needed:?})\nexcept OSError as error: os._exit(print(error) or 1)"
    );
    let customize = version.unwrap().path().join("site-packages/needs.py");
    std::fs::write(&customize, start_up).unwrap();
    std::fs::write(customize.with_extension("pth"), "import needs").unwrap();
    let report = report_of(&mut doctor(&project, &["--python", "env/bin/python"]), 1);
    let help = check(&report, "interpreter")["faults"][0]["help"].to_string();
    assert!(help.contains("works with the sandbox off"), "{report:#}");
}

#[test]
fn it_calls_no_tool() {
    let project = Project::new();
    report_of(
        &mut doctor(&project, &["--workspace", ".", "--audit", "a.jsonl"]),
        0,
    );
    assert_eq!(project.read("a.jsonl"), "");
}
