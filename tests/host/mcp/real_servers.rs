//! Published servers, and one on the official Python SDK, on stdio.

use std::process::Command;

use serde_json::json;

use super::client::{Client, Sdk};
use super::{CURRENT, Q, configure, fixture, printed, project_with};
use crate::support::{Project, eventually, every_python, finish, installed, python};

#[test]
fn one_script_summarises_a_repository_through_git_and_the_filesystem() {
    let project = Project::new();
    let repository = project.path("repository");
    let git = |arguments: &[&str]| {
        let mut git = Command::new("git");
        git.current_dir(&repository)
            .env("GIT_CONFIG_GLOBAL", "/dev/null");
        finish(
            git.args(["-c", "user.name=Test", "-c", "user.email=test@example.test"])
                .args(arguments),
            "",
        )
        .expect(0, &[]);
    };
    for (file, content) in [
        ("plan.txt", "one\ntwo\nthree\n"),
        ("notes.txt", "caf\u{e9}\n"),
    ] {
        project.write(&format!("repository/{file}"), content);
        git(&["init"]);
        git(&["add", file]);
        git(&["commit", "-m", &format!("Add {file}")]);
    }
    project.write("repository/draft.txt", "a\nb\n");
    let servers = json!({
        "git": {"command": installed("servers/bin/mcp-server-git"), "args": ["--repository", repository]},
        "files": {"command": installed("node/node_modules/.bin/mcp-server-filesystem"), "args": [repository]},
    });
    configure(&project, servers);

    let script = format!(
        r#"
import re
from protoagent_tools import files_list_directory, files_read_text_file, git_log, git_status

root = {repository:?}
print(re.findall(r"Add \w+\.txt", git_log(root)))
status = git_status(root)
for name in sorted(re.findall(r"\[FILE\] (.+)", files_list_directory(root)["content"])):
    lines = files_read_text_file(f"{{root}}/{{name}}")["content"].splitlines()
    print(name, len(lines), lines[0], "untracked" if name in status else "committed")
print([name for name in ("git_commit", "files_write_file") if name in dir(tools)])
"#
    );
    let flags = [
        "--mcp-config",
        "mcp.json",
        "--allow",
        "mcp:git:read-only",
        "--allow",
        "mcp:files:read-only",
    ];
    for python in every_python() {
        let flags = [&flags[..], &["--python", python.to_str().unwrap()]].concat();
        assert_eq!(
            project.printed(&script, &flags),
            "['Add notes.txt', 'Add plan.txt']\n\
         draft.txt 2 a untracked\n\
         notes.txt 1 caf\u{e9} committed\n\
         plan.txt 3 one committed\n\
         []"
        );
    }
}

fn sdk_project() -> Project {
    project_with(json!({"command": python(), "args": [fixture("sdk_server.py")]}))
}

#[test]
fn the_python_sdk_is_met_in_the_current_protocol() {
    let script = "print(q_protocol(), q_mirror({'x': 1, 'y': 2**53 + 1}), 'elicit' in failure(q_ask).lower())";
    assert_eq!(
        printed(&sdk_project(), script),
        format!("{CURRENT} {{'x': 9007199254740993, 'y': 1}} True")
    );
}

#[test]
fn the_python_sdk_announces_changes_and_hears_cancellations() {
    let project = sdk_project();
    let client = Client::start(Sdk::TypeScript, &project, &Q);
    // On a busy machine, the SDK takes longer to start than `serve` waits for it.
    eventually("it has started", || client.description().contains("q_grow"));
    client.printed("q_grow()");
    client.await_announcement();
    eventually("it has grown", || client.description().contains("q_grown"));
    assert_eq!(client.printed("print(q_grown({'x': 1, 'y': 2})['x'])"), "2");
    client.begin("q_hang()");
    eventually("the call starts", || project.path("hanging").exists());
    client.cancel();
    eventually("the call is cancelled", || {
        project.path("cancelled").exists()
    });
}
