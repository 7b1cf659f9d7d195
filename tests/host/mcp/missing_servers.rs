//! In `serve`, a server that is down, slow or hung costs only its own tools, and a slow launcher only time.

use serde_json::{Value, json};

use super::client::{Client, Sdk, failure, success};
use super::{assert_has, configure, offering, quirky};
use crate::support::{Project, eventually};

/// A healthy server `good`, and `q`, which obeys the files `fail-starts` and `hold-starts`.
fn project_with_file(name: &str) -> Project {
    let project = Project::new();
    let read_only = json!([{"name": "t", "annotations": {"readOnlyHint": true}}]);
    let q = quirky(&[
        "--quirk",
        "counts-starts",
        "--instructions",
        "Adds in cents.",
    ]);
    configure(&project, json!({"good": offering(read_only, &[]), "q": q}));
    project.write(name, "");
    project
}

fn serve(project: &Project, flags: &[&str]) -> Client {
    let both = ["--mcp-config", "mcp.json", "--allow", "mcp:good"];
    let client = Client::start(Sdk::TypeScript, project, &[&both, flags].concat());
    assert_eq!(client.printed("print(good_t())"), r#"["t", {}]"#);
    client
}

fn remove(project: &Project, name: &str) {
    std::fs::remove_file(project.path(name)).unwrap();
}

#[test]
fn a_slow_launcher_holds_up_neither_the_greeting_nor_the_list() {
    let project = Project::new();
    let launcher = r#"sh -c 'until [ -e ready ]; do sleep 0.05; done; exec "$@"' sh"#;
    let client = Client::start(Sdk::TypeScript, &project, &["--launcher", launcher]);
    assert!(!client.description().contains("Python is 3."));
    project.write("ready", "");
    client.await_announcement();
    assert!(client.description().contains("Python is 3."));
    assert_eq!(client.printed("print(1)"), "1");
}

#[test]
fn the_model_is_told_of_a_server_that_is_down_wherever_it_looks() {
    let project = project_with_file("fail-starts");
    let client = serve(&project, &["--allow", "mcp:q"]);
    client.begin("q_add(1, 2)");
    let by_name = failure(&client.answer()).to_owned();
    let texts = [
        by_name,
        client.printed("print(failure(tools.q_add))"),
        client.description(),
        success(&client.call("search_tools", json!({"query": "add"}))),
        success(&client.call("describe_tools", json!({"names": ["q_add"]}))),
    ];
    for text in texts {
        assert_has(&text, &["`q` failed to start", "out of order"]);
        assert!(!text.contains("Blocked"), "{text}");
    }
    assert_has(&client.instructions(), &["good", "MCP server `q`"]);
}

#[test]
fn its_tools_return_by_themselves_and_are_announced() {
    let project = project_with_file("fail-starts");
    let client = serve(&project, &["--allow", "mcp:q"]);
    eventually("it has failed", || {
        client.description().contains("out of order")
    });
    remove(&project, "fail-starts");
    while !client.description().contains("q_add") {
        client.await_announcement();
    }
    assert_has(&client.description(), &["Adds in cents."]);
    assert!(!client.description().contains("missing"));
}

#[test]
fn a_script_that_needs_it_has_it_tried_at_once() {
    let project = project_with_file("fail-starts");
    let client = serve(&project, &["--allow", "q_add"]);
    // By then the pause between attempts is seconds long.
    eventually("it has failed often", || {
        client.printed("print(failure(tools.q_add))");
        project.read("starts").lines().count() >= 10
    });
    remove(&project, "fail-starts");
    assert_eq!(client.printed("print(q_add(1, 2))"), "3");
}

#[test]
fn a_server_that_hangs_at_its_start_holds_nothing_up() {
    let project = project_with_file("hold-starts");
    let client = serve(&project, &["--allow", "mcp:q"]);
    assert_has(&client.description(), &["`q` is still starting"]);
    project.write("release", "");
    while !client.description().contains("q_add") {
        client.await_announcement();
    }
    assert_eq!(client.printed("print(q_add(1, 2))"), "3");
    assert_eq!(project.read("starts").lines().count(), 1);
}

#[test]
fn a_fault_in_one_entry_costs_only_that_server() {
    let project = Project::new();
    let good = offering(json!([{"name": "t"}]), &[]);
    configure(&project, json!({"good": good, "q": {"url": "nowhere"}}));
    let client = serve(&project, &["--allow", "mcp:q"]);
    assert_has(&client.description(), &["`q`", "must be an address"]);
}

#[test]
fn scripts_are_not_called_read_only_while_tools_that_write_may_yet_come() {
    let hint = |selector| -> Value {
        let project = project_with_file("fail-starts");
        serve(&project, &["--allow", selector]).tools()[0]["annotations"]["readOnlyHint"].clone()
    };
    assert_eq!([hint("mcp:q"), hint("mcp:q:read-only")], [false, true]);
}

#[test]
fn a_misspelt_denial_lets_nothing_through_when_its_server_comes() {
    let project = project_with_file("fail-starts");
    let client = serve(&project, &["--allow", "mcp:q", "--deny", "q_ad"]);
    remove(&project, "fail-starts");
    eventually("the denial is checked", || {
        client.begin("q_add(1, 2)");
        failure(&client.answer()).contains("can't deny `q_ad`")
    });
}

#[test]
fn the_model_is_told_of_a_server_that_dies_later_until_it_is_back() {
    let project = project_with_file("nothing");
    let client = serve(&project, &["--allow", "mcp:q"]);
    client.printed("q_add(1, 2)");
    project.write("fail-starts", "");
    client.printed("failure(q_crash)");
    eventually("it is flagged", || {
        client.description().contains("may fail until it is back")
    });
    remove(&project, "fail-starts");
    assert_eq!(client.printed("print(q_add(1, 2))"), "3");
    eventually("the flag goes", || {
        !client.description().contains("may fail")
    });
}
