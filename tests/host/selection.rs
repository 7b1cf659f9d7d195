//! Which tools a run gets.

use protoagent_tools::{ErrorKind, Host, RunOptions, Tool};
use serde_json::json;

use crate::support::{Project, settings};
use crate::tools::Rig;

fn constant(name: &str) -> Tool {
    Tool::new(name, "", json!({"type": "object"}), async |_| {
        Ok(json!("the host's"))
    })
}

async fn bridged(host: &Host) -> Vec<String> {
    host.tools()
        .await
        .unwrap()
        .into_iter()
        .filter(|tool| tool.bridged)
        .map(|tool| tool.name)
        .collect()
}

#[tokio::test]
async fn the_default_set_is_the_read_only_tools_that_the_host_has() {
    let project = Project::new();
    let mut with_workspace = settings(&[]);
    with_workspace.workspace.push(project.path(""));
    let host = Host::new(with_workspace).unwrap();
    ["web_search", "write_file", "read_file"]
        .into_iter()
        .for_each(|name| host.register(constant(name)).unwrap());
    assert_eq!(
        bridged(&host).await,
        [
            "current_time",
            "find_files",
            "list_dir",
            "read_file",
            "search_files",
            "web_search"
        ]
    );
    assert_eq!(
        host.run("read_file()").await.unwrap().stdout,
        "the host's\n"
    );
    assert!(
        bridged(&Host::new(settings(&[])).unwrap()).await.is_empty(),
        "the library assumes no workspace"
    );
}

#[test]
fn an_empty_allowlist_allows_nothing() {
    let project = Project::new();
    project.write("config.toml", "tools = []");
    let outcome = project.run("tools('current_time')", &["--config", "config.toml"]);
    assert!(
        outcome["stderr"]
            .as_str()
            .unwrap()
            .contains("Blocked by policy:"),
        "{outcome}"
    );
}

#[tokio::test]
async fn tools_that_need_a_person_are_called_directly_or_not_at_all() {
    let host = Host::new(settings(&["ask_human", "approve", "task"])).unwrap();
    host.register(constant("ask_human")).unwrap();
    host.register(constant("approve").needs_person()).unwrap();
    let script = "for name in ('ask_human', 'approve', 'task'):\n    try: tools(name)\n    except ToolBlockedError: print(name in globals())";
    let outcome = host.run(script).await.unwrap();
    assert_eq!(outcome.stdout, "False\n".repeat(3));
    assert_eq!(
        outcome
            .warnings
            .iter()
            .filter(|warning| warning.contains("never bridged"))
            .count(),
        3
    );
    assert!(
        host.call("approve", json!({}), &RunOptions::default())
            .await
            .is_ok()
    );
}

#[tokio::test]
async fn deny_and_both_fences_cut_the_stub_and_the_dispatch_alike() {
    let rig = Rig::new(|settings| {
        settings.deny.push("fail".into());
        settings.fence = Some(["echo", "count", "fail"].map(Into::into).into());
    });
    let options = RunOptions::default().fence(["echo", "fail", "meet"]);
    let script = "import protoagent_tools as t\nfor name in ('echo', 'count', 'fail', 'meet'):\n    \
                  try: t._send(name, {'n': 1}); print(hasattr(t, name))\n    except ToolBlockedError as e: print(hasattr(t, name), e)";
    let lines = [
        "True",
        "False Blocked by policy: `count` is outside the fence",
        "False Blocked by policy: `fail` is on the deny list",
        "False Blocked by policy: `meet` is outside the fence",
    ];
    assert_eq!(
        rig.host
            .run_with(script, &options)
            .await
            .unwrap()
            .stdout
            .lines()
            .collect::<Vec<_>>(),
        lines
    );
    for name in ["count", "fail", "meet"] {
        assert_eq!(
            rig.host
                .call(name, json!({"n": 1}), &options)
                .await
                .unwrap_err()
                .kind(),
            ErrorKind::Blocked
        );
    }
    let nothing = RunOptions::default().fence([""; 0]);
    assert!(rig.host.call("echo", json!({}), &nothing).await.is_err());
    assert_eq!(rig.reached(), ["echo"]);
}

#[test]
fn wildcards_paths_and_typos_are_usage_errors() {
    let project = Project::new();
    project.write("a.py", "print('started')");
    for (flag, word, phrase) in [
        ("--allow", "read_*", "wildcards"),
        ("--allow", "../read_file", "a path"),
        ("--allow", "red_file", "did you mean `read_file`"),
        ("--allow", "mcp:gone", "no MCP config"),
        ("--allow", "python_tools:read_file", "no tools folder"),
        ("--deny", "readfile", "did you mean `read_file`"),
        ("--deny", "*", "wildcards"),
        ("--fence", "list_dirs", "did you mean `list_dir`"),
    ] {
        assert_eq!(
            project
                .cli(&["run", "a.py", flag, word])
                .expect(2, &[phrase])
                .stdout,
            ""
        );
    }
    project
        .cli(&["run", "a.py", "--deny", "web_search"])
        .expect(0, &[]);
}

#[test]
fn a_saved_definition_is_never_callable_whatever_source_it_claims() {
    let project = Project::new();
    project.cli(&["pull", "--out", "saved.json"]).expect(0, &[]);
    project
        .cli(&["call", "current_time", "--schemas", "saved.json"])
        .expect(1, &["only a definition"]);
    project
        .cli(&["list", "--schemas", "saved.json", "--workspace", "."])
        .expect(2, &["current_time", "builtin"]);
}

#[test]
fn naming_a_tool_allows_a_direct_call_but_deny_wins() {
    let project = Project::new();
    project.write("config.toml", "tools = []");
    assert_eq!(
        project
            .cli(&[
                "call",
                "find_files",
                r#"{"pattern": "*"}"#,
                "--config",
                "config.toml"
            ])
            .stdout,
        "[\n  \"config.toml\"\n]\n"
    );
    project
        .cli(&["call", "list_dir", "--deny", "list_dir"])
        .expect(1, &["Blocked by policy:"]);
    project
        .cli(&["call", "list_dir", "{path}"])
        .expect(2, &["line 1 column 2"]);
}
