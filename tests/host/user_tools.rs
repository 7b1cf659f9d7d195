//! Tools that users write, from `new` to a frozen, confined call.

use std::sync::{Arc, Mutex};

use protoagent_tools::{AuditRow, Host, RunOptions, Tool};
use serde_json::{Value, json};

use crate::older_kernels::without;
use crate::support::{Done, Project, eventually, finish, installed, is_running, settings};

fn write_tool(project: &Project, name: &str, source: &str, extra: Value) {
    let mut definition = json!({"description": "A tool.", "parameters": {"type": "object"}});
    definition
        .as_object_mut()
        .unwrap()
        .extend(extra.as_object().cloned().unwrap_or_default());
    project.write(
        &format!("tools/{name}/tool.json"),
        format!("{definition:#}"),
    );
    project.write(&format!("tools/{name}/main.py"), source);
}

fn call_body(project: &Project, body: &str, extra: Value, flags: &[&str]) -> Done {
    write_tool(
        project,
        "mine",
        &format!("import os, sys\ndef run(input):\n    {body}\n"),
        extra,
    );
    project.cli(&[&["call", "mine", "--tools-dir", "tools"], flags].concat())
}

fn host(project: &Project, allow: &[&str]) -> Host {
    let mut settings = settings(allow);
    settings.tools_dir.push(project.path("tools"));
    Host::new(settings).unwrap()
}

#[test]
fn a_new_tool_is_typed_valid_and_callable() {
    let project = Project::new();
    project
        .cli(&["new", "greet", "--tools-dir", "tools"])
        .expect(0, &["call greet"]);
    finish(
        &mut project.other_command("mypy", &["--strict", "tools/greet/main.py"]),
        "",
    )
    .expect(0, &[]);
    project
        .cli(&["check", "--tools-dir", "tools"])
        .expect(0, &[]);
    let flags = ["--tools-dir", "tools", "--allow", "python_tools:greet"];
    assert_eq!(
        project.printed("greet('you')['greeting']", &flags),
        "Hello, you!"
    );
    assert!(
        project
            .cli(&["preview", "--tools-dir", "tools", "--lang", "rust"])
            .stdout
            .contains("pub fn greet(")
    );
    for name in ["greet", "../up", "read_file"] {
        project
            .cli(&["new", name, "--tools-dir", "tools"])
            .expect(2, &[name]);
    }
}

#[test]
fn prints_are_logs_and_the_folder_is_left_as_it_was() {
    let project = Project::new();
    project.write("tools/mine/helper.py", "VALUE = open('data.txt').read()");
    project.write("tools/mine/data.txt", "語");
    let done = call_body(
        &project,
        "print('one'); os.system('echo two'); import helper; return (helper.VALUE, 2**63)",
        json!({}),
        &[],
    );
    assert_eq!(
        done.expect(0, &["one\ntwo\n"])
            .stdout
            .parse::<Value>()
            .unwrap(),
        json!(["語", 1u64 << 63])
    );
    assert_eq!(project.path("tools/mine").read_dir().unwrap().count(), 4);
}

#[test]
fn each_failure_says_what_happened() {
    let project = Project::new();
    for (body, phrases) in [
        (
            "raise ValueError('no such row')",
            &["tools/mine/main.py\", line 3", "ValueError: no such row"][..],
        ),
        ("return {'a': [float('nan')]}", &["result['a'][0] is NaN"]),
        ("return {1: 2}", &["key 1"]),
        ("return {b''}", &["set"]),
        ("return '\\ud83d'", &["not JSON"]),
        ("return 2**70", &["64 bits"]),
        ("a = []; a.append(a); return a", &["refers to itself"]),
        ("os._exit(3)", &["status 3 and gave no result"]),
        (
            "os.write(3, b'{\"result\": [1,'); os._exit(0)",
            &["cut off"],
        ),
        ("return 'x' * (9 << 20)", &["8 MiB"]),
        ("open('new.txt', 'w')", &["PermissionError"]),
    ] {
        let done = call_body(&project, body, json!({}), &[]);
        assert!(
            !done.expect(1, phrases).stderr.contains("<string>"),
            "{done:?}"
        );
    }
    call_body(
        &project,
        "print('began'); import time; time.sleep(600)",
        json!({"timeout_seconds": 3}),
        &[],
    )
    .expect(1, &["began", "timed out after 3s"]);
    let returns = json!({"returns": {"type": "object", "properties": {"id": {"type": "integer"}}}});
    call_body(&project, "return {'id': 'x'}", returns, &[]).expect(1, &["`returns`", "result.id"]);
}

#[test]
fn a_tool_reaches_only_what_the_operator_grants() {
    let project = Project::new();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = format!(
        "import socket; socket.create_connection(('127.0.0.1', {}))",
        listener.local_addr().unwrap().port()
    );
    let read = format!("open({:?})", project.write("a.txt", ""));
    project.write(
        "config.toml",
        "[grants.mine]\nread = ['a.txt']\nenv = ['CARGO_PKG_NAME']\nnetwork = true",
    );
    project.write(
        "other.toml",
        "[script_grants]\nread = ['a.txt']\nenv = ['CARGO_PKG_NAME']\nnetwork = true",
    );
    for (body, key) in [
        (read.as_str(), "read = "),
        ("os.environ['CARGO_PKG_NAME']", "env = "),
        (&connect, "network = true"),
    ] {
        call_body(&project, body, json!({}), &["--config", "other.toml"])
            .expect(1, &["[grants.mine]", key]);
        call_body(&project, body, json!({}), &["--config", "config.toml"]).expect(0, &[]);
    }
    let bridge = "return [name for name in os.environ if name.startswith('PROTOAGENT')]";
    assert_eq!(call_body(&project, bridge, json!({}), &[]).stdout, "[]\n");
}

#[test]
fn a_tool_can_have_its_own_interpreter() {
    let project = Project::new();
    project.write(
        "config.toml",
        format!(
            "[grants.mine]\npython = {:?}",
            installed("python-oldest/bin/python")
        ),
    );
    let flags = ["--config", "config.toml"];
    assert_eq!(
        call_body(&project, "return sys.version_info.minor", json!({}), &flags).stdout,
        "9\n"
    );
    call_body(
        &project,
        "match 1:\n        case 1: pass",
        json!({}),
        &flags,
    )
    .expect(2, &["doesn't parse", "main.py:3"]);
}

#[test]
fn check_places_every_fault_and_runs_no_code() {
    let project = Project::new();
    let fine = "def run(input): pass";
    write_tool(&project, "a", "async def run(input): pass", json!({}));
    write_tool(&project, "b", "\n\ndef run(input:", json!({}));
    write_tool(&project, "c", "def run(): pass", json!({}));
    write_tool(&project, "d", "def other(input): pass", json!({}));
    write_tool(
        &project,
        "e",
        fine,
        json!({"parameters": {"type": "object", "required": "a", "minProperties": -1}}),
    );
    write_tool(&project, "f", fine, json!({"returns": {"type": "dict"}}));
    write_tool(
        &project,
        "quiet",
        &format!("open({:?}, 'w')\n{fine}", project.path("mark")),
        json!({}),
    );
    let phrases = [
        "a/main.py:1",
        "must be synchronous",
        "b/main.py:3",
        "one argument",
        "no top-level function `run`",
        "/required",
        "/minProperties",
        "f/tool.json:7",
    ];
    project
        .cli(&["check", "--tools-dir", "tools"])
        .expect(1, &phrases);
    assert!(!project.path("mark").exists());

    project.write("s.py", "print('started')");
    assert_eq!(
        project
            .cli(&[
                "run",
                "s.py",
                "--tools-dir",
                "tools",
                "--allow",
                "python_tools:a"
            ])
            .expect(2, &["synchronous"])
            .stdout,
        ""
    );
    project
        .cli(&[
            "run",
            "s.py",
            "--tools-dir",
            "tools",
            "--allow",
            "python_tools:quiet",
        ])
        .expect(0, &["warning"]);
}

#[tokio::test]
async fn a_name_that_another_tool_has_is_refused() {
    let project = Project::new();
    for folder in ["tools", "more"] {
        project
            .cli(&["new", "greet", "--tools-dir", folder])
            .expect(0, &[]);
    }
    project
        .cli(&["check", "--tools-dir", "tools", "--tools-dir", "more"])
        .expect(1, &["tools/greet", "more/greet"]);
    let host = host(&project, &["python_tools:greet"]);
    host.register(Tool::new("greet", "", json!({}), async |_| Ok(json!(1))))
        .unwrap();
    assert!(
        host.run("")
            .await
            .unwrap_err()
            .to_string()
            .contains("the host has a tool of this name")
    );
}

#[tokio::test]
async fn an_edit_reaches_only_the_runs_after_a_reload() {
    let project = Arc::new(Project::new());
    write_tool(
        &project,
        "version",
        "import helper\ndef run(input): return helper.VERSION",
        json!({}),
    );
    project.write("tools/version/helper.py", "VERSION = 1");
    let (old, new) = (
        host(&project, &["version"]),
        host(&project, &["version", "edit"]),
    );
    let (editor, reloader) = (project.clone(), new.clone());
    let edit = move |_| {
        editor.write("tools/version/helper.py", "VERSION = 2");
        let host = reloader.clone();
        async move { Ok(json!(host.reload().await.is_ok())) }
    };
    new.register(Tool::new("edit", "", json!({}), edit))
        .unwrap();
    let hashes = Arc::new(Mutex::new(Vec::new()));
    let log = hashes.clone();
    new.add_sink(move |row: &AuditRow| log.lock().unwrap().extend(row.hash.clone()));
    let old_hash = old.tools().await.unwrap()[0].hash.clone().unwrap();

    assert_eq!(
        new.run("version(), edit(), version()")
            .await
            .unwrap()
            .stdout,
        "(1, True, 1)\n"
    );
    let (first, second) = tokio::join!(old.run("version()"), new.run("version()"));
    assert_eq!(
        (first.unwrap().stdout + &second.unwrap().stdout).as_str(),
        "1\n2\n"
    );
    let listed: Value = project
        .cli(&["list", "--tools-dir", "tools", "--json"])
        .stdout
        .parse()
        .unwrap();
    assert_ne!(listed[0]["hash"], old_hash);
    assert_eq!(
        json!(*hashes.lock().unwrap()),
        json!([old_hash, old_hash, listed[0]["hash"]])
    );
}

#[tokio::test]
async fn cancelling_a_call_ends_the_tools_processes() {
    let project = Project::new();
    let source = "import os, subprocess\ndef run(input):\n    child = subprocess.Popen(['sleep', '600'])\n    \
                  with open(os.environ['PROTOAGENT_WRITE'], 'w') as file: print(os.getpid(), child.pid, file=file)\n    child.wait()";
    write_tool(&project, "slow", source, json!({}));
    let (pids, mut settings) = (project.write("pids", ""), settings(&["slow"]));
    settings.tools_dir.push(project.path("tools"));
    settings
        .grants
        .entry("slow".into())
        .or_default()
        .write
        .push(pids.clone());
    let started = tokio::task::spawn_blocking(move || {
        eventually("it has started", || pids.metadata().unwrap().len() > 0)
    });
    let options = RunOptions::default().cancel_on(async { started.await.unwrap() });
    let error = Host::new(settings)
        .unwrap()
        .call("slow", json!({}), &options)
        .await
        .unwrap_err();
    assert!(error.message().contains("cancelled"), "{error}");
    eventually("it has ended", || {
        !project.read("pids").split_whitespace().any(is_running)
    });
}

#[test]
fn a_required_sandbox_that_is_unavailable_runs_no_tool() {
    let project = Project::new();
    write_tool(
        &project,
        "mine",
        "print('started')\ndef run(input): pass",
        json!({}),
    );
    let call = |mode| {
        finish(
            without(
                libc::SYS_landlock_create_ruleset,
                &mut project.command(&["call", "mine", "--tools-dir", "tools", "--sandbox", mode]),
            ),
            "",
        )
    };
    assert!(
        !call("required")
            .expect(1, &["Landlock", "--sandbox auto"])
            .stderr
            .contains("started")
    );
    call("auto").expect(0, &["started", "did not enforce"]);
}
