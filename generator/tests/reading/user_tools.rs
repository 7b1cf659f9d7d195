use std::{fs::File, path::Path};

use protoagent_generator::internal::{Part, UserTools, find_user_tools};
use serde_json::json;

use crate::support::*;

fn valid(found: &UserTools) -> Vec<(&str, &str, u64)> {
    let tools = found.folders.iter().flat_map(|folder| &folder.tools);
    tools
        .map(|tool| {
            (
                &*tool.definition.name,
                &*tool.function,
                tool.timeout_seconds,
            )
        })
        .collect()
}

fn invalid(found: &UserTools) -> Vec<&str> {
    found.faults.iter().map(|(name, _)| name.as_str()).collect()
}

fn frozen(found: &UserTools) -> Vec<String> {
    found.folders[0]
        .files
        .keys()
        .map(|path| path.to_string_lossy().replace('\\', "/"))
        .collect()
}

#[test]
fn each_form_is_found_and_other_folders_are_not() {
    let dir = ToolsDir::new();
    let typed = json!({"$schema": "s", "name": "echo", "timeout_seconds": 5, "returns": {"type": "string"}});
    dir.define(
        "echo",
        "tool.json",
        format!("\u{feff}// mine\n{}", with(user_tool(), typed)),
    );
    dir.define(
        "many",
        "tools.json",
        json!([listed_tool("one"), listed_tool("and-two")]),
    );
    dir.define("single", "tools.json", user_tool());
    dir.define(".hidden", "tool.json", user_tool());
    dir.write("notes/plan.md", "");
    dir.write("README.md", "");

    let found = dir.find();
    assert!(found.faults.is_empty());
    assert_eq!(
        valid(&found),
        [
            ("echo", "run", 5),
            ("one", "one", 60),
            ("and-two", "and_two", 60),
            ("single", "run", 60)
        ]
    );
    let echo = &found.folders[0].tools[0].definition;
    assert_eq!(
        (&echo.source, echo.returns_text),
        (&"python_tools".into(), false)
    );
    assert_eq!(echo.output_schema, Some(json!({"type": "string"})));
    let fault = echo.fault(Part::Output, "/type", "bad").to_string();
    assert!(
        fault.contains("tool.json:2:") && fault.contains("^^^^^^^^ at /returns/type"),
        "{fault}"
    );
}

#[test]
fn the_folder_is_frozen_without_caches() {
    let dir = ToolsDir::new();
    dir.define("echo", "tool.json", user_tool());
    for path in [
        "lib/a.py",
        ".settings",
        "lib/__pycache__/a.pyc",
        ".git/HEAD",
        "env/pyvenv.cfg",
        ".ruff_cache/x",
    ] {
        dir.write(&format!("echo/{path}"), path);
    }
    let found = dir.find();
    assert_eq!(
        frozen(&found),
        [".settings", "lib/a.py", "main.py", "tool.json"]
    );
    assert_eq!(
        found.folders[0].files[Path::new("lib/a.py")].bytes,
        b"lib/a.py"
    );
}

#[test]
fn a_list_keeps_its_valid_tools_and_no_duplicate() {
    let dir = ToolsDir::new();
    let tools = ["good", "twice", "twice", "solo", "a b"].map(listed_tool);
    dir.define("many", "tools.json", json!(tools));
    dir.define("solo", "tool.json", user_tool());
    let found = dir.find();
    assert_eq!(valid(&found), [("good", "good", 60)]);
    assert_eq!(invalid(&found), ["a b", "twice", "solo"]);
}

#[test]
fn a_fault_of_the_folder_rules_out_each_of_its_tools() {
    let dir = ToolsDir::new();
    dir.define(
        "many",
        "tools.json",
        json!([listed_tool("one"), listed_tool("two")]),
    );
    for name in ["many/a.bin", "many/b.bin"] {
        File::create(dir.path().join(name))
            .unwrap()
            .set_len(32 << 20)
            .unwrap();
    }
    let found = dir.find();
    assert_eq!(
        (valid(&found), invalid(&found)),
        (vec![], vec!["one", "two"])
    );
    assert!(found.faults[1].1.message().contains("limit of 64 MiB"));
}

#[test]
fn an_unusable_tools_dir_is_an_error() {
    let dir = ToolsDir::new();
    dir.define("echo", "tool.json", user_tool());
    let parent = format!("name its parent: --tools-dir {}", dir.path().display());
    for (path, cause) in [
        ("echo", &*parent),
        ("echo/main.py", "is not a folder"),
        ("gone", "cannot read"),
    ] {
        let fault = find_user_tools(&dir.path().join(path))
            .unwrap_err()
            .to_string();
        assert!(fault.contains(cause), "{fault}");
    }
}

#[test]
fn every_fault_is_reported_in_one_pass() {
    let dir = ToolsDir::new();
    let many_faults = r#"{
  "name": "other",
  "description": " ",
  "parameters": {"type": "string"},
  "returns": "text",
  "timeout_seconds": 301,
  "network": true
}"#;
    let rest = r#""description": "A.", "parameters": {"type": "object"}"#;
    let list =
        format!("[\n{{\"name\": \"../a\", {rest}}},\n{{\"name\": \"*\", {rest}}},\n{{{rest}}}\n]");
    dir.write("a/tool.json", many_faults);
    dir.define(
        "b",
        "tool.json",
        "{\n\"descripton\": \"B.\",\n\"input_schema\": {},\n\"timeout\": 5\n}",
    );
    dir.define("c", "tool.json", "{\"description\": }");
    dir.define("d", "tool.jsn", user_tool());
    dir.define("e", "tools.json", list);
    dir.define("f", "tool.json", "[]");
    dir.define("g", "tool.json", user_tool());
    dir.define("g", "tools.json", format!("[{{\"name\": \"g2\", {rest}}}]"));
    for name in ["my tool", "read_file", "task"] {
        dir.define(name, "tool.json", user_tool());
    }
    let found = dir.find();
    assert!(found.folders.is_empty());
    let text = report(found.faults.iter().map(|(_, fault)| fault));
    snapshot(
        "user_tools",
        &text
            .replace(&*dir.path().to_string_lossy(), "tools")
            .replace('\\', "/"),
    );
}

#[cfg(unix)]
mod unix {
    use std::{
        fs,
        os::unix::fs::{PermissionsExt, symlink},
        process::Command,
    };

    use super::*;

    fn linked(links: &[(&str, &str)]) -> ToolsDir {
        let dir = ToolsDir::new();
        dir.define("echo", "tool.json", user_tool());
        dir.write("echo/lib/a.py", "a");
        dir.write("outside/env/pyvenv.cfg", "");
        dir.write("outside/b.py", "b");
        for (link, target) in links {
            symlink(target, dir.path().join(link)).unwrap();
        }
        dir
    }

    #[test]
    fn links_inside_are_followed_and_modes_kept() {
        let dir = linked(&[
            ("echo/b.py", "lib/a.py"),
            ("echo/more", "lib"),
            ("echo/.venv", "../outside/env"),
        ]);
        fs::set_permissions(
            dir.path().join("echo/lib/a.py"),
            fs::Permissions::from_mode(0o700),
        )
        .unwrap();
        let found = dir.find();
        assert_eq!(
            frozen(&found),
            ["b.py", "lib/a.py", "main.py", "more/a.py", "tool.json"]
        );
        let files = &found.folders[0].files;
        assert!(files[Path::new("b.py")].executable && !files[Path::new("main.py")].executable);
    }

    #[test]
    fn other_links_are_refused() {
        for (target, cause) in [
            ("../outside/b.py", "leaves the folder"),
            ("../outside", "leaves the folder"),
            (".", "a folder that holds it"),
            ("gone", "cannot read"),
        ] {
            let found = linked(&[("echo/link", target)]).find();
            assert_eq!(
                (valid(&found), invalid(&found)),
                (vec![], vec!["echo"]),
                "{target}"
            );
            assert!(
                found.faults[0].1.message().contains(cause),
                "{}",
                found.faults[0].1
            );
        }
    }

    #[test]
    fn a_tools_folder_cannot_be_a_link_out_of_the_tools_dir() {
        let (elsewhere, dir) = (linked(&[]), ToolsDir::new());
        symlink(elsewhere.path().join("echo"), dir.path().join("echo")).unwrap();
        assert!(
            dir.find().faults[0]
                .1
                .message()
                .contains("leaves the folder")
        );

        symlink(elsewhere.path(), dir.path().join("all")).unwrap();
        assert_eq!(
            valid(&find_user_tools(&dir.path().join("all")).unwrap()),
            [("echo", "run", 60)]
        );
    }

    #[test]
    fn a_pipe_is_refused_without_being_opened() {
        let dir = ToolsDir::new();
        dir.write("echo/main.py", "");
        assert!(
            Command::new("mkfifo")
                .arg(dir.path().join("echo/tool.json"))
                .status()
                .unwrap()
                .success()
        );
        assert!(dir.find().faults[0].1.message().contains("is a pipe"));
    }
}
