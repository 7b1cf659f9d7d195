//! The names file in the command and in runs.

use std::sync::Arc;

use protoagent_tools::{Call, Host, Settings};
use serde_json::{Value, json};

use crate::support::{Project, every_python, settings};

const SOURCE: [&str; 4] = ["--schemas", "tools.json", "--names", "names.toml"];

fn tool(name: &str, required: &[&str]) -> Value {
    let properties = json!({"source": {"type": "string"}, "target": {"type": "string"}});
    json!({"name": name, "inputSchema": {"properties": properties, "required": required}})
}

fn with_source(project: &Project, arguments: &[&str]) -> crate::support::Done {
    project.cli(&[arguments, &SOURCE].concat())
}

/// A project whose names file was written for other tools than it now has.
fn changed(old: Value, new: Value) -> Project {
    let project = Project::new();
    project.write("tools.json", old.to_string());
    with_source(&project, &["generate"]).expect(0, &["wrote names.toml"]);
    project.write("tools.json", new.to_string());
    project
}

/// A host on which each tool answers with its name and its arguments.
fn echoing(project: &Project, mut settings: Settings) -> Host {
    settings.schemas.push(project.path("tools.json"));
    settings.names = Some(project.path("names.toml"));
    let tools = settings.allow.clone();
    let host = Host::new(settings).unwrap();
    for name in tools.into_iter().map(Arc::<str>::from) {
        host.fake(&name.clone(), move |call: Call| {
            std::future::ready(Ok(json!([&*name, call.arguments])))
        });
    }
    host
}

async fn printed(host: &Host, script: &str) -> String {
    let outcome = host.run(script).await.unwrap();
    assert!(outcome.ok, "{}", outcome.stderr);
    outcome.stdout
}

#[tokio::test]
async fn an_old_script_makes_the_same_calls_after_the_tools_change() {
    let project = changed(
        json!([tool("moveFile", &["source", "target"])]),
        json!([tool("moveFile", &["target"]), tool("move_file", &[])]),
    );
    let script = "\
print(move_file('a', 'b'))
print(tools.move_file(source='a', target='b'))
print(move_file(None, 'b'), move_file(target='b'))
print(move_file_2())
try:
    move_file('a')
except ToolArgumentError as error:
    print('target' in str(error))
";
    let both = "['moveFile', {'source': 'a', 'target': 'b'}]";
    let one = "['moveFile', {'target': 'b'}]";
    for python in every_python() {
        let mut settings = settings(&["moveFile", "move_file"]);
        settings.python = Some(python);
        assert_eq!(
            printed(&echoing(&project, settings), script).await,
            format!("{both}\n{both}\n{one} {one}\n['move_file', {{}}]\nTrue\n")
        );
    }
}

#[tokio::test]
async fn a_host_takes_an_edit_on_reload_and_policy_keeps_the_tools_own_name() {
    let tools = json!([tool("copy", &[]), tool("erase", &[])]);
    let project = changed(tools.clone(), tools);
    let mut settings = settings(&["copy", "erase"]);
    settings.deny.push("erase".into());
    let host = echoing(&project, settings);
    assert_eq!(printed(&host, "print(copy()[0])").await, "copy\n");

    let swapped = project.read("names.toml").replace("\"copy\"", "\"swap\"");
    let swapped = swapped.replace("\"erase\"", "\"copy\"");
    project.write("names.toml", swapped.replace("\"swap\"", "\"erase\""));
    assert_eq!(printed(&host, "print(copy()[0])").await, "copy\n");
    host.reload().await.unwrap();
    let script = "print(erase()[0], 'copy' in globals())";
    assert_eq!(printed(&host, script).await, "copy False\n");
}

#[test]
fn only_generate_writes_it_and_others_say_when_it_is_missing_or_behind() {
    let project = Project::new();
    project.write("tools.json", json!([tool("a", &[])]).to_string());
    with_source(&project, &["preview"]).expect(2, &["cannot read names.toml", "generate --names"]);
    with_source(&project, &["generate", "--check"]).expect(1, &["names.toml is stale"]);
    assert!(!project.path("names.toml").exists());
    project.write("names.toml", "");
    with_source(&project, &["preview"]).expect(2, &["names.toml is empty"]);
    with_source(&project, &["generate", "--lang", "python"]).expect(0, &[]);
    let written = project.read("names.toml");
    assert!(!written.contains("[rust"), "{written}");
    assert_eq!(with_source(&project, &["check"]).expect(0, &[]).stderr, "");

    project.write(
        "tools.json",
        json!([tool("A", &[]), tool("a", &[])]).to_string(),
    );
    with_source(&project, &["check"]).expect(0, &["names.toml is behind", "competes with `a`"]);
    with_source(&project, &["generate", "--check", "--lang", "python"]).expect(1, &["is stale"]);
    with_source(&project, &["pull", "--out", "-"]).expect(0, &[]);
    assert_eq!(project.read("names.toml"), written);
}

#[test]
fn reordering_required_inside_a_type_leaves_the_file_up_to_date() {
    let tools = |required: &[&str]| {
        let inner = &tool("", required)["inputSchema"];
        json!([{"name": "a", "inputSchema": {"properties": {"paths": inner}}}])
    };
    let project = changed(tools(&["source", "target"]), tools(&["target", "source"]));
    with_source(&project, &["generate", "--check"]).expect(0, &[]);
    assert_eq!(with_source(&project, &["check"]).expect(0, &[]).stderr, "");
}

#[test]
fn a_file_with_a_fault_is_left_as_it_is_and_nothing_is_generated() {
    let tools = json!([tool("a", &[])]);
    let project = changed(tools.clone(), tools);
    let broken = project
        .read("names.toml")
        .replace("\"AArgs\"", "\"a args\"");
    project.write("names.toml", &broken);
    with_source(&project, &["generate", "--out", "out"]).expect(2, &["names.toml:", "`a args`"]);
    assert_eq!(project.read("names.toml"), broken);
    assert!(!project.path("out").exists());
}

#[test]
fn a_file_saved_on_windows_is_up_to_date() {
    let tools = json!([tool("a", &[])]);
    let project = changed(tools.clone(), tools);
    let saved = format!(
        "\u{feff}{}",
        project.read("names.toml").replace('\n', "\r\n")
    );
    project.write("names.toml", saved);
    with_source(&project, &["generate", "--check"]).expect(0, &["names.toml is up to date"]);
}

#[test]
fn a_tool_that_the_settings_name_may_be_gone_for_diff_and_for_scripts() {
    let old = json!([tool("a", &[]), tool("erase", &[])]);
    let project = changed(old.clone(), json!([tool("a", &[])]));
    project.write("old.json", old.to_string());
    project.write("job.py", "a()\nerase()\n");
    let allow = ["--allow", "a", "--allow", "erase"];
    let done = with_source(&project, &[&["diff", "old.json"][..], &allow].concat());
    assert!(done.expect(1, &[]).stdout.contains("erase"), "{done:?}");
    with_source(&project, &[&["check", "job.py"][..], &allow].concat()).expect(1, &["job.py:2"]);
    with_source(&project, &[&["generate"][..], &allow].concat())
        .expect(2, &["can't allow `erase`"]);
}
