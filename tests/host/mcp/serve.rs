//! `serve`, as each official client sees it.

use serde_json::json;

use super::client::{Client, Sdk, failure, success};
use super::{CURRENT, OLDER, Q, assert_has, configure, project_with, quirky};
use crate::older_kernels::without;
use crate::support::{BINARY, Project, eventually, finish, is_running};

macro_rules! under_each_client {
    ($($scenario:ident),* $(,)?) => {$(
        mod $scenario {
            #[test]
            fn python() {
                super::$scenario(super::Sdk::Python);
            }

            #[test]
            fn python_with_handshake() {
                super::$scenario(super::Sdk::PythonWithHandshake);
            }

            #[test]
            fn typescript() {
                super::$scenario(super::Sdk::TypeScript);
            }

            #[test]
            fn python_over_http() {
                super::$scenario(super::Sdk::PythonOverHttp);
            }

            #[test]
            fn python_with_handshake_over_http() {
                super::$scenario(super::Sdk::PythonWithHandshakeOverHttp);
            }

            #[test]
            fn typescript_over_http() {
                super::$scenario(super::Sdk::TypeScriptOverHttp);
            }
        }
    )*};
}

under_each_client!(
    only_what_is_selected_is_offered,
    runs_are_fresh_and_overlap_on_one_connection,
    cancelling_ends_the_run_its_processes_and_its_call,
    edits_are_picked_up_and_announced,
    a_changed_upstream_list_is_in_the_next_run,
);

fn user_tool(project: &Project, name: &str, description: &str, returns: &str) {
    let parameters =
        json!({"type": "object", "properties": {"word": {"type": "string"}, "anything": true}});
    project.write(
        &format!("tools/{name}/main.py"),
        format!("def run(input):\n    return {returns}\n"),
    );
    let definition = json!({"description": description, "parameters": parameters});
    project.write(&format!("tools/{name}/tool.json"), definition.to_string());
}

fn only_what_is_selected_is_offered(sdk: Sdk) {
    let project = project_with(quirky(&[]));
    for name in ["shout", "unselected", "denied"] {
        user_tool(&project, name, "Shouts.", "{'loud': input['word'].upper()}");
    }
    let flags = "--tools-dir tools --allow shout --allow denied --deny denied --deny q_crash --audit audit.jsonl";
    let client = Client::start(
        sdk,
        &project,
        &[&Q[..], &flags.split(' ').collect::<Vec<_>>()].concat(),
    );

    assert_eq!(
        client.names(),
        ["execute_code", "search_tools", "describe_tools", "shout"]
    );
    let description = client.description();
    assert_has(
        &description,
        &["q_add(a: int, b: int)", "shout(", "beats separate calls"],
    );
    assert_eq!(
        client.call("shout", json!({"word": "hi"}))["structuredContent"],
        json!({"loud": "HI"})
    );
    assert_eq!(
        client.printed("print(shout(word='a')['loud'], q_add(2, 3))"),
        "A 5"
    );
    assert_has(
        failure(&client.call("shout", json!({"word": 1}))),
        &["word"],
    );
    assert_has(
        &success(&client.call("describe_tools", json!({"names": ["q_add"]}))),
        &["q_add("],
    );
    assert!(!success(&client.call("search_tools", json!({"query": "crash"}))).contains("q_crash"));
    assert_has(failure(&client.call("execute_code", json!({}))), &["code"]);

    for name in ["unselected", "denied", "q_crash", "read_file"] {
        assert!(!description.contains(name), "{name}");
        failure(&client.call(name, json!({"word": "hi"})));
        assert_has(
            &client.printed(&format!("print(failure(tools.{name}))")),
            &["Blocked by policy:"],
        );
    }
    let rows = project.json_lines("audit.jsonl");
    let ran: Vec<_> = rows
        .iter()
        .filter(|row| row["success"] == true)
        .map(|row| &row["tool"])
        .collect();
    assert_eq!(ran, ["shout", "ptc:shout", "ptc:q_add"]);
}

fn runs_are_fresh_and_overlap_on_one_connection(sdk: Sdk) {
    let project = project_with(quirky(&[]));
    let client = Client::start(sdk, &project, &Q);
    // `meet` returns only when two calls are in it.
    let script = "import os\nprint(q_pid(), q_meet(), os.getpid(), os.environ['PROTOAGENT_TOKEN'], os.getcwd())";
    let mut runs = Vec::new();
    for _ in 0..2 {
        client.begin(script);
        client.begin(script);
        runs.extend([success(&client.answer()), success(&client.answer())]);
    }
    let distinct = |column| {
        let words = runs.iter().map(|run| run.split(' ').nth(column).unwrap());
        words.collect::<std::collections::HashSet<_>>().len()
    };
    assert_eq!([0, 1, 2, 3, 4].map(distinct), [1, 2, 4, 4, 4], "{runs:?}");
}

fn cancelling_ends_the_run_its_processes_and_its_call(sdk: Sdk) {
    let project = project_with(quirky(&["--log", "log"]));
    let client = Client::start(
        sdk,
        &project,
        &[&Q[..], &["--timeout", "600", "--call-timeout", "600"]].concat(),
    );
    let server = client.printed("print(q_pid())");
    client.begin(super::shutdown::BUSY_SCRIPT);
    let processes = super::shutdown::await_busy(&project);
    client.cancel();

    eventually("the run's processes end", || {
        !processes.iter().any(is_running)
    });
    eventually("the server hears of it", || {
        project.read("log").contains("notifications/cancelled")
    });
    let log = project.json_lines("log");
    let call = log
        .iter()
        .find(|message| message["params"]["name"] == "hang")
        .unwrap();
    assert_eq!(log.last().unwrap()["params"]["requestId"], call["id"]);
    assert_eq!(client.printed("print(q_pid())"), server);
}

fn edits_are_picked_up_and_announced(sdk: Sdk) {
    let project = Project::new();
    user_tool(&project, "greet", "The first.", "'one'");
    let client = Client::start(sdk, &project, &["--tools-dir", "tools", "--allow", "greet"]);
    assert_eq!(success(&client.call("greet", json!({}))), "one");

    user_tool(&project, "greet", "The second.", "'second'");
    client.await_announcement();
    assert_eq!(client.tools()[3]["description"], "The second.");
    assert_eq!(client.printed("print(greet())"), "second");

    for (file, broken) in [
        ("main.py", "def run(input:\n"),
        ("tool.json", "{\"description\": "),
    ] {
        let (before, path) = (client.tools(), format!("tools/greet/{file}"));
        let working = project.read(&path);
        project.write(&path, broken);
        assert_has(failure(&client.call("greet", json!({}))), &[file]);
        assert_eq!(client.tools(), before);
        project.write(&path, working);
        assert_eq!(success(&client.call("greet", json!({}))), "second");
    }
}

fn a_changed_upstream_list_is_in_the_next_run(sdk: Sdk) {
    for protocol in [CURRENT, OLDER] {
        let project = project_with(quirky(&["--protocol", protocol, "--log", "log"]));
        let client = Client::start(sdk, &project, &Q);
        for name in ["first", "second"] {
            client.printed(&format!("q_grow(name='{name}')"));
            assert_eq!(client.printed(&format!("print(q_{name}())")), "grown");
            client.await_announcement();
            assert_has(&client.description(), &[&format!("q_{name}(")]);
        }
        assert_eq!(
            project.read("log").matches("tools/list").count(),
            3,
            "it lists only after a change"
        );
    }
}

#[test]
fn an_upstream_change_between_runs_is_announced() {
    let project = project_with(quirky(&[]));
    let client = Client::start(Sdk::TypeScript, &project, &Q);
    client.printed("q_grow_later(name='late', after='go')");
    // Each run is followed by a look for changes. A list takes its turn behind that look, so once
    // it has come, only the server's announcement can lead to another.
    client.tools();
    project.write("go", "");
    client.await_announcement();
    assert_has(&client.description(), &["q_late("]);
}

#[test]
fn a_failed_refresh_keeps_the_catalog_and_is_tried_again() {
    let project = project_with(quirky(&[]));
    let client = Client::start(Sdk::TypeScript, &project, &Q);
    client.printed("q_spoil(spoilt=True); q_grow(name='new')");
    assert_eq!(
        client.printed("print(q_add(1, 1), 'q_new' in dir(tools))"),
        "2 False"
    );
    assert_has(&client.description(), &["q_add("]);
    client.printed("q_spoil(spoilt=False)");
    assert_eq!(client.printed("print(q_new())"), "grown");
}

#[test]
fn no_workspace_is_assumed_and_scripts_are_confined() {
    let project = Project::new();
    let private = project.write("private.txt", "mine");
    let client = Client::start(Sdk::TypeScript, &project, &[]);
    assert_eq!(client.printed("print('read_file' in dir(tools))"), "False");
    client.begin(&format!("print(open({private:?}).read())"));
    assert_has(failure(&client.answer()), &["PermissionError"]);

    let client = Client::start(Sdk::TypeScript, &project, &["--workspace", "."]);
    assert_eq!(client.printed("print(read_file('private.txt'))"), "mine");
}

#[test]
fn isolation_is_needed_unless_waived() {
    let project = Project::new();
    let serve = |flags: &[&str]| {
        finish(
            without(
                libc::SYS_landlock_create_ruleset,
                project.command(&["serve"]).args(flags),
            ),
            "",
        )
    };
    serve(&[]).expect(2, &["Landlock", "--launcher", "--sandbox auto", "doctor"]);
    serve(&["--sandbox", "auto"]).expect(0, &[]);
}

#[test]
fn a_config_that_lists_serve_does_not_recurse() {
    let project = Project::new();
    let allowed = ["q", "direct", "wrapped", "bare"]
        .map(|name| format!("--allow mcp:{name}"))
        .join(" ");
    let flags = format!("--mcp-config mcp.json {allowed}");
    // The count stops a recursion that the product failed to.
    let wrapper = format!(
        "echo >> started\n[ $(wc -l < started) -lt 9 ] && exec $1 '{BINARY}' serve {flags}"
    );
    project.write("wrapper.sh", wrapper);
    let flags: Vec<_> = flags.split(' ').collect();
    let servers = json!({
        "q": quirky(&[]),
        "direct": {"command": BINARY, "args": ([&["serve"], &flags[..]].concat())},
        "wrapped": {"command": "sh", "args": ["wrapper.sh"]},
        "bare": {"command": "sh", "args": ["wrapper.sh", "env -i"]},
    });
    configure(&project, servers);
    let client = Client::start(Sdk::TypeScript, &project, &flags);
    assert_eq!(
        client
            .printed("print(q_add(1, 2), {name.split('_')[0] for name in dir(tools)} & {'direct', 'wrapped', 'bare'})"),
        "3 set()"
    );
    assert_eq!(project.read("started").len(), 2);
}
