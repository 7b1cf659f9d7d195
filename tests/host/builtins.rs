//! The built-in tools and the workspace that holds them.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::{Done, Project, finish};

fn call(project: &Project, tool: &str, arguments: Value) -> Done {
    project.cli(&["call", tool, &arguments.to_string(), "--workspace", "w"])
}

fn result(project: &Project, tool: &str, arguments: Value) -> Value {
    call(project, tool, arguments)
        .expect(0, &[])
        .stdout
        .parse()
        .unwrap()
}

#[test]
fn read_file_gives_the_text_unadorned_or_a_range_of_it() {
    let project = Project::new();
    let path = project.write("w/a.txt", "one\r\ntwo\nthree");
    assert_eq!(
        result(&project, "read_file", json!({"path": path})),
        "one\r\ntwo\nthree"
    );
    assert_eq!(
        result(
            &project,
            "read_file",
            json!({"path": "a.txt", "start_line": 2, "max_lines": 1})
        ),
        "two\n"
    );
    assert_eq!(
        result(
            &project,
            "read_file",
            json!({"path": "a.txt", "start_line": u64::MAX})
        ),
        ""
    );
}

#[test]
fn read_file_says_why_it_cannot_read() {
    let project = Project::new();
    project.write("w/big.txt", "line\n".repeat(1 << 20));
    project.write("w/binary", [0xff, 0xfe, 0xfd]);
    finish(&mut project.other_command("mkfifo", &["w/pipe"]), "").expect(0, &[]);
    for (path, cause) in [
        ("big.txt", "`start_line`"),
        ("binary", "not UTF-8"),
        (".", "list_dir"),
        ("pipe", "regular"),
        ("gone", "No such"),
    ] {
        call(&project, "read_file", json!({"path": path})).expect(1, &[cause]);
    }
    assert_eq!(
        result(
            &project,
            "read_file",
            json!({"path": "big.txt", "start_line": 1 << 20})
        ),
        "line\n"
    );
}

#[test]
fn nothing_outside_the_workspace_is_reached() {
    let project = Project::new();
    project.write("w/a.txt", "inside");
    let outside = project.write("out/b.txt", "dummy");
    symlink(&outside, project.path("w/file")).unwrap();
    symlink("../out", project.path("w/folder")).unwrap();
    symlink(project.path("w/a.txt"), project.path("w/within")).unwrap();
    for path in [
        "../out/b.txt",
        "../gone",
        "file",
        "folder/b.txt",
        "folder/gone",
        outside.to_str().unwrap(),
    ] {
        call(&project, "read_file", json!({"path": path})).expect(1, &["outside the workspace"]);
    }
    call(&project, "list_dir", json!({"path": "folder"})).expect(1, &["outside the workspace"]);
    call(
        &project,
        "search_files",
        json!({"pattern": ".", "path": ".."}),
    )
    .expect(1, &["outside the workspace"]);
    assert_eq!(
        result(&project, "search_files", json!({"pattern": "dummy"})),
        json!([])
    );
    assert_eq!(
        result(&project, "read_file", json!({"path": "within"})),
        "inside"
    );
}

#[test]
fn environment_config_and_audit_files_are_refused_under_any_name() {
    let project = Project::new();
    project.write(
        "config.toml",
        "workspace = '.'\nmcp_config = 'mcp.json'\naudit = 'audit.jsonl' # dummy",
    );
    project.write("mcp.json", r#"{"mcpServers": {}, "note": "dummy"}"#);
    for name in [".env", "sub/.env.local", "prod.env"] {
        project.write(name, "A=dummy");
    }
    project.write(".env.example", "A=");
    symlink(".env", project.path("link")).unwrap();
    std::fs::hard_link(project.path("mcp.json"), project.path("copy")).unwrap();
    let call = |tool, arguments: Value| {
        project.cli(&[
            "call",
            tool,
            &arguments.to_string(),
            "--config",
            "config.toml",
        ])
    };
    for path in [
        ".env",
        "sub/.env.local",
        "prod.env",
        "link",
        "config.toml",
        "./mcp.json",
        "copy",
        "audit.jsonl",
    ] {
        call("read_file", json!({"path": path})).expect(1, &["may hold secrets"]);
    }
    assert_eq!(
        call("search_files", json!({"pattern": "dummy"})).stdout,
        "[]\n"
    );
    call("read_file", json!({"path": ".env.example"})).expect(0, &[]);
}

#[test]
fn files_are_listed_found_and_searched() {
    let project = Project::new();
    for (name, text) in [
        ("a.py", "x\r\nTODO one\r\n"),
        ("src/b.py", "todo two"),
        ("built/c.py", "TODO"),
        (".gitignore", "built"),
        ("d.bin", "\0TODO"),
    ] {
        project.write(&format!("w/{name}"), text);
    }
    assert_eq!(
        result(&project, "list_dir", json!({"path": "src"})),
        json!([{"name": "b.py", "kind": "file", "size": 8}])
    );
    assert_eq!(
        result(&project, "find_files", json!({"pattern": "*.py"})),
        json!(["a.py", "src/b.py"])
    );
    assert_eq!(
        result(&project, "find_files", json!({"pattern": "src/**/*.py"})),
        json!(["src/b.py"])
    );
    assert_eq!(
        result(&project, "search_files", json!({"pattern": "TODO.*$"})),
        json!([{"path": "a.py", "line": 2, "text": "TODO one"}])
    );
    let narrowed = json!({"pattern": "TODO", "ignore_case": true, "glob": "b.*"});
    assert_eq!(
        result(&project, "search_files", narrowed)[0]["path"],
        "src/b.py"
    );
    call(&project, "search_files", json!({"pattern": "("})).expect(1, &["regular expression"]);
}

#[test]
fn a_list_is_never_cut_short_unasked() {
    let project = Project::new();
    project.write("w/a.txt", "x\n".repeat(10_001));
    call(&project, "search_files", json!({"pattern": "x"})).expect(1, &["over 10000", "`limit`"]);
    assert_eq!(
        result(
            &project,
            "search_files",
            json!({"pattern": "x", "limit": 2})
        )
        .as_array()
        .unwrap()
        .len(),
        2
    );
}

#[test]
fn a_second_workspace_is_reached_by_its_full_path() {
    let project = Project::new();
    project.write("w/a.txt", "a");
    project.write("v/b.txt", "b");
    let script = format!(
        "read_file(find_files('*', path={:?})[0])",
        project.path("v")
    );
    assert_eq!(
        project.printed(&script, &["--workspace", "w", "--workspace", "v"]),
        "b"
    );
}

#[test]
fn current_time_is_iso_8601_with_an_offset() {
    let script = "import datetime, time\nnow = datetime.datetime.fromisoformat(current_time())\nnow.tzinfo is not None and abs(now.timestamp() - time.time()) < 600";
    assert_eq!(Project::new().printed(script, &[]), "True");
}
