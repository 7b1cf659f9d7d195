//! `generate --watch`.

use serde_json::json;

use super::{Background, words};
use crate::support::{Project, eventually};

fn rounds(project: &Project) -> usize {
    project.read("log").matches("Watching for changes").count()
}

/// Replaces a file in one step, as an editor does, and waits for the round that follows.
fn edit(project: &Project, name: &str, text: &str) {
    let before = rounds(project);
    std::fs::rename(project.write("draft", text), project.path(name)).unwrap();
    eventually("another round has ended", || rounds(project) > before);
}

#[test]
fn it_follows_edits_of_the_sources_and_the_names_file_through_a_broken_one() {
    let project = Project::new();
    let tool = |name: &str| json!({"name": name, "parameters": {}}).to_string();
    project.write("t.json", tool("one"));
    let line = "generate --watch --schemas t.json --names names.toml --out out";
    let _watcher = Background::start(&project, &mut project.command(&words(line)));
    eventually("it watches", || rounds(&project) == 1);
    let stub = || project.read("out/protoagent_tools.py");
    assert!(stub().contains("def one("));

    edit(&project, "t.json", "[{");
    assert!(project.read("log").contains("t.json:1") && stub().contains("def one("));
    edit(&project, "t.json", &tool("two"));
    assert!(stub().contains("def two("));
    edit(&project, "names.toml", "version = 1\n");
    assert_eq!(rounds(&project), 4, "{}", project.read("log"));
}

#[test]
fn its_own_files_start_no_round() {
    let project = Project::new();
    project
        .cli(&words("new greet --tools-dir tools"))
        .expect(0, &[]);
    let line = "generate --watch --tools-dir tools --out ./tools";
    let _watcher = Background::start(&project, &mut project.command(&words(line)));
    eventually("it watches", || rounds(&project) == 1);
    let definition = project
        .read("tools/greet/tool.json")
        .replace("\"name\"", "\"who\"");
    edit(&project, "tools/greet/tool.json", &definition);
    edit(&project, "tools/protoagent_tools.py", "spoilt");
    assert!(project.read("tools/protoagent_tools.py").contains("who"));
    // A round that its own writing had started would have found both files up to date.
    let log = project.read("log");
    assert!(!log.contains("protoagent_tools.py is up to date"), "{log}");
}

#[test]
fn it_needs_files_and_cannot_only_check() {
    let project = Project::new();
    project
        .cli(&words("generate --watch --out out"))
        .expect(2, &["needs files"]);
    project
        .cli(&words("generate --watch --check --out out"))
        .expect(2, &["--check"]);
}
