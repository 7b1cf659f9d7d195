//! What a model reads and may write: search, learned shapes, errors and the type check.

mod arguments;
mod forgiveness;
mod function_names;
mod handle;
mod literals;
mod mistakes;
mod search;
mod shape_file;
mod shapes;
mod typecheck;
mod values;

use std::path::PathBuf;

use protoagent_tools::{Host, Settings};
use serde_json::json;

use crate::support::{Project, every_python, python, repository, settings};

/// Settings that allow the tools of `tracker.py`.
fn tracker(project: &Project) -> Settings {
    let server = json!({"command": python(), "args": ["-B", repository().join("tests/host/model/tracker.py")]});
    let mut settings = settings(&["mcp:tracker"]);
    settings.mcp_config.push(project.write(
        "mcp.json",
        json!({"mcpServers": {"tracker": server}}).to_string(),
    ));
    settings
}

fn tracker_on(project: &Project, python: PathBuf, typecheck: bool) -> Host {
    let mut settings = tracker(project);
    (settings.python, settings.typecheck) = (Some(python), typecheck);
    Host::new(settings).unwrap()
}

/// Named scripts, each under a line `### NAME`.
fn cases(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split("### ")
        .skip(1)
        .map(|case| case.split_once('\n').unwrap())
}

fn snapshot(name: &str, text: &str) {
    let folder = repository().join("snapshots/mistakes");
    insta::with_settings!({snapshot_path => folder, prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, text);
    });
}
