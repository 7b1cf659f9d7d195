//! What `preview` shows a person.

use serde_json::json;

use super::{Background, assert_has, words};
use crate::support::{Project, eventually};

fn project() -> Project {
    let project = Project::new();
    let tool = |name: &str, key: &str| {
        let inner = json!({"type": "object", "properties": {name: {"type": "string"}}});
        json!({"name": name, "parameters": {"type": "object", "properties": {key: inner}}})
    };
    project.write(
        "t.json",
        json!([tool("one", "filter"), tool("two", "paging")]).to_string(),
    );
    project
}

fn without_colour(shown: &str) -> String {
    let colours = regex_lite::Regex::new("\x1b\\[[0-9;]*m|\r").unwrap();
    colours.replace_all(shown, "").into_owned()
}

#[test]
fn a_named_tool_is_an_excerpt_only_on_a_terminal() {
    let project = project();
    for (language, parts, plumbing) in [
        ("python", ["def one(", "class Filter("], "class _Bridge"),
        ("rust", ["fn one(", "struct Filter "], "DEFINITIONS"),
    ] {
        let line = format!("preview one --schemas t.json --lang {language}");
        let shown = without_colour(&project.on_terminal(&words(&line), 0));
        assert_has(&shown, &[parts[0], parts[1], "--full"]);
        assert!(
            !shown.contains(plumbing) && !shown.contains("Paging"),
            "{shown}"
        );

        let piped = project.cli(&words(&line));
        assert!(
            piped.stdout.contains(plumbing) && piped.stderr.is_empty(),
            "{piped:?}"
        );
        let full = project.on_terminal(&words(&format!("{line} --full")), 0);
        assert_eq!(without_colour(&full), piped.stdout);
    }
}

#[test]
fn watching_on_a_terminal_shows_an_excerpt() {
    let project = project();
    // When this is killed, the terminal goes, and the command with it.
    let mut command = project.terminal_command(&words("preview --schemas t.json --watch"));
    let _watcher = Background::start(&project, &mut command);
    eventually("it watches", || project.read("log").contains("Watching"));
    let shown = without_colour(&project.read("log"));
    assert_has(&shown, &["def one(", "def two(", "class Paging("]);
    assert!(!shown.contains("class _Bridge"), "{shown}");
}
