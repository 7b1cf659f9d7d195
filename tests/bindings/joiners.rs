//! U+200C and U+200D reach rustdoc as they are, and no lint minds.

use serde_json::json;

use crate::support::{Crate, bindings};
use crate::warnings::assert_library_is_clean;

#[test]
fn they_are_kept_in_docs_and_set_off_no_lint() {
    let text = "پرونده\u{200c}ها 👩\u{200d}💻";
    let schema = json!({"properties": {"name": {"type": "string", "description": text}}});
    let tool = json!({"name": "files", "description": text, "inputSchema": schema});
    let project = Crate::new("joiners", "2024");
    let source = bindings(&project.write("tools.json", &tool.to_string()));
    assert!(source.matches(&format!("/// {text}\n")).count() >= 2);

    // The file allows all of clippy, which would hide the lint that matters here.
    assert!(source.contains("clippy::all"));
    let source = source.replace("clippy::all", "clippy::style, clippy::complexity");
    project.write("src/lib.rs", &source);
    assert_library_is_clean(&project);
}
