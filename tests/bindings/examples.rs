//! The client example against its MCP server, and the docs' excerpts. The host example has tests of its own.

use std::fs;
use std::process::Command;

use crate::support::{BINARY, attempt, built, cargo, repository, succeed};

/// The command in the example's folder, with its server as a source.
fn command(subcommand: &str) -> Command {
    let programs = repository("target/test-tools/venv/bin");
    assert!(
        programs.exists(),
        "{} is missing: run scripts/test, which installs it",
        programs.display()
    );
    let mut command = Command::new(BINARY);
    command
        .args([subcommand, "--mcp-config", "mcp.json"])
        .current_dir(repository("examples/rust-client"));
    command
        .env("PATH", programs)
        .env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"))
        .env_remove("PROTOAGENT_TOOLS_CONFIG");
    command
}

#[test]
fn the_client_runs_through_exec_under_its_selection() {
    succeed(&mut cargo(
        &repository("examples/rust-client"),
        &["build", "--locked"],
    ));
    let program = built("example-rust-client");
    let done = succeed(
        command("exec")
            .args(["--allow", "mcp:tracker", "--"])
            .arg(&program),
    );
    assert_eq!(
        done.stdout,
        "#1 Crash on start: kim\n#4 Export drops a column: kim\n"
    );

    let done = attempt(
        command("exec")
            .args(["--allow", "tracker_list_issues", "--"])
            .arg(&program),
    );
    assert!(
        !done.ok && done.stderr.contains("Blocked by policy"),
        "{}",
        done.stderr
    );
    let done = attempt(&mut Command::new(&program));
    assert!(
        !done.ok && done.stderr.contains("protoagent-tools exec"),
        "{}",
        done.stderr
    );
}

#[test]
fn the_async_client_runs_through_exec_under_its_selection() {
    succeed(&mut cargo(
        &repository("examples/rust-client"),
        &["build", "--locked", "--example", "overlapping"],
    ));
    let run = |allowed| {
        let mut exec = command("exec");
        exec.args(["--allow", allowed, "--"]);
        attempt(exec.arg(built("examples/overlapping")))
    };
    let done = run("mcp:tracker");
    assert_eq!(
        done.stdout, "Crash on start\nExport drops a column\n",
        "{}",
        done.stderr
    );
    let done = run("tracker_list_issues");
    assert!(
        !done.ok && done.stderr.contains("Blocked by policy"),
        "{}",
        done.stderr
    );
}

#[test]
fn the_clients_pulled_file_generates_what_its_live_server_does() {
    let out = tempfile::tempdir().unwrap();
    let pulled = repository("examples/rust-client/tools.json");
    succeed(
        Command::new(BINARY)
            .arg("generate")
            .arg("--schemas")
            .arg(pulled)
            .arg("--out")
            .arg(out.path()),
    );
    succeed(
        command("generate")
            .args(["--check", "--out"])
            .arg(out.path()),
    );
    assert!(
        !attempt(
            command("generate")
                .args(["--allow", "tracker_assign", "--check", "--out"])
                .arg(out.path())
        )
        .ok
    );
}

#[test]
fn the_rust_in_the_docs_is_from_the_examples() {
    let read = |path: &str| fs::read_to_string(repository(path)).unwrap();
    let unindented = |text: &str| text.lines().map(str::trim).collect::<Vec<_>>().join("\n");
    let sources = [
        "rust-client/build.rs",
        "rust-client/src/main.rs",
        "rust-client/examples/overlapping.rs",
        "rust-host/src/main.rs",
    ];
    let sources = unindented(
        &sources
            .map(|path| read(&format!("examples/{path}")))
            .concat(),
    );
    let page = read("docs/rust.md");
    let blocks: Vec<_> = page
        .split("```rust\n")
        .skip(1)
        .map(|block| block.split_once("```").unwrap().0)
        .collect();
    assert!(!blocks.is_empty());
    for excerpt in blocks.iter().flat_map(|block| block.split("\n\n")) {
        assert!(
            sources.contains(&unindented(excerpt)),
            "not in an example:\n{excerpt}"
        );
    }
}
