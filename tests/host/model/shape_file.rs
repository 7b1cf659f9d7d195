//! The file that shapes are kept in.

use std::os::unix::fs::MetadataExt;

use protoagent_tools::RunOptions;
use serde_json::{Value, json};

use super::shapes::{echo, echoing};
use crate::support::Project;

fn stored(project: &Project) -> Value {
    project.read("shapes.json").parse().unwrap()
}

#[tokio::test]
async fn it_is_sorted_json_schema_and_is_rewritten_only_for_news() {
    let project = Project::new();
    let host = echoing(&project, &["echo"]);
    echo(&host, "echo", json!({"tags": ["a", null], "id": 1})).await;
    let fields = json!({"id": {"type": "integer"}, "tags": {"type": "array", "items": {"type": ["string", "null"]}}});
    let file = json!({"version": 1, "tools": {"echo": {"type": "object", "properties": fields, "required": ["id", "tags"]}}});
    assert_eq!(project.read("shapes.json"), format!("{file:#}\n"));

    let inode = || project.path("shapes.json").metadata().unwrap().ino();
    let before = inode();
    echo(&host, "echo", json!({"id": 2, "tags": []})).await;
    assert_eq!(inode(), before);
}

#[tokio::test]
async fn it_opens_after_an_editor_has_saved_it() {
    let project = Project::new();
    project.write(
        "shapes.json",
        "\u{feff}{\"version\": 1,\r\n\"tools\": {\"echo\": {\"type\": \"array\"}}}\r\n",
    );
    let prompt = echoing(&project, &["echo"])
        .prompt(&RunOptions::default())
        .await
        .unwrap();
    assert!(prompt.contains("-> list[Any] (observed)"), "{prompt}");
}

#[test]
fn a_later_version_or_a_damaged_file_is_refused_and_kept() {
    let project = Project::new();
    for (content, cause) in [
        (r#"{"version": 2, "shapes": []}"#, "version 2"),
        (
            r#"{"version": 1, "tools": {"a": {"type": "obj"#,
            "line 1 column",
        ),
        (
            r#"{"version": 1, "tools": {"a": {"type": "word"}}}"#,
            "`type` must be",
        ),
        (r#"{"mcpServers": {}}"#, "`version`"),
        (
            &format!(
                r#"{{"version": 1, "tools": {{"a": {}"#,
                r#"{"items": "#.repeat(10_000)
            ),
            "not a usable",
        ),
    ] {
        project.write("shapes.json", content);
        project
            .cli(&["call", "current_time", "--shapes", "shapes.json"])
            .expect(2, &["shapes.json", cause]);
        assert_eq!(project.read("shapes.json"), content);
    }
}

#[tokio::test]
async fn damage_under_a_running_host_is_a_warning_and_loses_nothing() {
    let project = Project::new();
    let host = echoing(&project, &["echo"]);
    project.write("shapes.json", "<<<<<<< ours");
    echo(&host, "echo", json!({"id": 1})).await;
    assert!(
        host.take_warnings()
            .concat()
            .contains("shapes.json is not a usable")
    );
    assert_eq!(project.read("shapes.json"), "<<<<<<< ours");

    project.write("shapes.json", "");
    host.close().await;
    assert_eq!(stored(&project)["tools"]["echo"]["required"], json!(["id"]));
}

#[tokio::test]
async fn hosts_that_save_at_once_lose_nothing() {
    let project = Project::new();
    let fields = [
        "name", "title", "state", "body", "url", "size", "date", "owner",
    ];
    let hosts = fields.map(|field| (field, echoing(&project, &["shared", field])));
    let learning = hosts.iter().map(async |(field, host)| {
        echo(host, "shared", json!({"id": 1, *field: "a"})).await;
        echo(host, field, json!([1])).await;
    });
    futures_util::future::join_all(learning).await;
    let tools = &stored(&project)["tools"];
    assert_eq!(tools["shared"]["required"], json!(["id"]));
    for field in fields {
        assert!(
            tools[field].is_object() && tools["shared"]["properties"][field].is_object(),
            "{field}: {tools}"
        );
    }
}

#[tokio::test]
async fn what_a_crash_leaves_behind_does_no_harm_and_a_link_stays_a_link() {
    let project = Project::new();
    let real = project.write(
        "kept/real.json",
        r#"{"version": 1, "tools": {"old": {"type": "null"}}}"#,
    );
    std::os::unix::fs::symlink(real, project.path("shapes.json")).unwrap();
    project.write("kept/real.json.lock", "");
    project.write("kept/real.json.tmp", r#"{"version": 1, "to"#);
    echo(&echoing(&project, &["echo"]), "echo", json!(true)).await;
    assert_eq!(
        stored(&project)["tools"],
        json!({"echo": {"type": "boolean"}, "old": {"type": "null"}})
    );
    assert!(
        project.path("shapes.json").is_symlink() && !project.path("kept/real.json.tmp").exists()
    );
}

#[tokio::test]
async fn a_full_file_takes_no_new_tool() {
    let project = Project::new();
    let tools: serde_json::Map<_, _> = (0..1000)
        .map(|n| (format!("t{n}"), json!({"type": "null"})))
        .collect();
    project.write(
        "shapes.json",
        json!({"version": 1, "tools": tools}).to_string(),
    );
    let host = echoing(&project, &["echo", "t0"]);
    echo(&host, "echo", json!(1)).await;
    echo(&host, "t0", json!(1)).await;
    assert_eq!(stored(&project)["tools"].as_object().unwrap().len(), 1000);
    assert!(
        host.prompt(&RunOptions::default())
            .await
            .unwrap()
            .contains("-> int|None (observed)")
    );
}
