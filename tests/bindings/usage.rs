//! The bindings in use. The tests themselves are in `programs/`.

use serde_json::json;

use crate::support::{Crate, bindings, fixture, succeed};

fn assert_pass(project: &Crate, tests: &str) {
    project.write("src/shapes.rs", &bindings(&fixture("shapes.yaml")));
    project.write("src/lib.rs", tests);
    let report = succeed(&mut project.cargo(&["test", "--lib"])).stdout;
    assert!(
        report.contains(&format!("{} passed", tests.matches("#[test]").count())),
        "{report}"
    );
}

#[test]
fn values_the_client_and_the_dispatcher() {
    assert_pass(
        &Crate::new("usage", "2021"),
        include_str!("programs/usage.rs"),
    );
}

#[test]
fn fakes_under_both_clients() {
    let project = Crate::new("fakes", "2021").with_async();
    assert_pass(&project, include_str!("programs/fakes.rs"));
}

#[test]
fn a_schema_may_use_any_name_that_the_runtime_does() {
    let project = Crate::new("taken-names", "2024").with_async();
    let names = [
        "AsyncClient",
        "Caller",
        "Fake",
        "Output",
        "Reply",
        "ToolArguments",
    ];
    let tools = names.map(|name| {
        let result = json!({"title": name, "type": "object", "properties": {name: {}}});
        json!({"name": name, "inputSchema": {"type": "object"}, "outputSchema": result})
    });
    let mut tools = tools.to_vec();
    tools.push(json!({"name": "call_tool", "inputSchema": {"type": "object"}}));
    let schemas = project.write("tools.json", &json!(tools).to_string());
    project.write("src/tools.rs", &bindings(&schemas));
    project.write("src/lib.rs", include_str!("programs/taken_names.rs"));
    succeed(&mut project.cargo(&["check"]));
}
