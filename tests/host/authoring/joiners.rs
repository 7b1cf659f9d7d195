//! U+200C and U+200D are part of a description's spelling.

use serde_json::json;

use super::words;
use crate::support::{Project, finish, repository};

const PERSIAN: &str = "پرونده\u{200c}ها";
const EMOJI: &str = "👩\u{200d}💻";

fn project() -> Project {
    let project = Project::new();
    let text = format!("{PERSIAN} {EMOJI} a\u{200b}b\u{202e}.");
    let field = json!({"type": "string", "description": text});
    let nested = json!({"type": "object", "properties": {"inner": field}});
    let schema = json!({"type": "object", "properties": {"name": field, "more": nested}});
    let tools = json!([
        {"name": "files", "description": text, "inputSchema": schema},
        {"name": "other", "description": "Something else.", "inputSchema": {}},
    ]);
    project.write("t.json", tools.to_string());
    project
}

#[test]
fn they_survive_wherever_a_description_is_shown() {
    let project = project();
    for (command, times) in [
        ("preview files", 3),
        ("preview files --lang rust", 3),
        ("preview --lang prompt", 1),
        ("preview --lang prompt --detail full", 3),
        ("describe files", 3),
        ("search files", 1),
        ("list", 1),
    ] {
        let arguments = [&words(command)[..], &["--schemas=t.json"]].concat();
        let piped = project.cli(&arguments).stdout;
        let on_terminal = project.on_terminal(&arguments, 0);
        assert!(!on_terminal.contains('\u{202e}'), "{on_terminal}");
        for shown in [piped, on_terminal] {
            let found = shown.matches(&format!("{PERSIAN} {EMOJI}")).count();
            assert!(found >= times, "{command}:\n{shown}");
        }
    }
}

#[test]
fn a_word_is_found_however_its_joiner_is_typed() {
    let project = project();
    for joiner in ["\u{200c}", "", " "] {
        let query = PERSIAN.replace('\u{200c}', joiner);
        let found = project.cli(&["search", &query, "--schemas=t.json"]).stdout;
        assert!(found.starts_with("files("), "{joiner:?}: {found}");
    }
}

#[test]
fn the_stub_is_still_clean() {
    let project = project();
    project
        .cli(&words("generate --schemas t.json --out ."))
        .expect(0, &[]);
    assert!(!project.read("protoagent_tools.py").contains('\u{200b}'));
    let config = repository().join("ruff.toml");
    let ruff = ["check", "--no-cache", "--config", config.to_str().unwrap()];
    for (program, flags) in [("ruff", &ruff[..]), ("mypy", &["--strict"])] {
        let mut command = project.other_command(program, flags);
        finish(command.arg("protoagent_tools.py"), "").expect(0, &[]);
    }
}
