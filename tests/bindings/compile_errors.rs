//! What the compiler refuses.

use crate::support::{Crate, attempt, bindings, fixture, succeed};

#[test]
fn wrong_arguments_and_code_that_a_new_field_would_break() {
    let project = Crate::new("compile-errors", "2024");
    project.write("src/shapes.rs", &bindings(&fixture("shapes.yaml")));
    let check = |statement: &str| {
        project.write(
            "src/lib.rs",
            &format!("include!(\"shapes.rs\");\npub fn call(client: &Client) {{ {statement}; }}"),
        );
        project.cargo(&["check"])
    };
    succeed(&mut check(
        "client.edit_card(&EditCardArgs::new(1, None).with_state(EditCardState::Todo))",
    ));
    for (statement, complaint) in [
        (
            r#"client.edit_card(&EditCardArgs::new("1", None))"#,
            "Integer: From<&str>` is not satisfied",
        ),
        (
            r#"EditCardArgs::new(1, None).with_state("todo")"#,
            "expected `EditCardState`, found `&str`",
        ),
        (
            "client.edit_card(&DrawArgs::new())",
            "expected `&EditCardArgs`, found `&DrawArgs`",
        ),
        ("impl Handler for () {}", "not all trait items implemented"),
        (
            "protoagent_runtime::Fake::new().on(|_: CountCardsArgs| Ok(true))",
            "expected `Integer`, found `bool`",
        ),
        (
            "protoagent_runtime::AsyncClient::from_env()",
            "the item is gated behind",
        ),
        ("LookupArgs::new()", "takes 1 argument"),
        ("LookupArgs { key: String::new() }", "private field"),
        (
            r#"let LookupArgs { key } = LookupArgs::new("")"#,
            "requires `..`",
        ),
    ] {
        let done = attempt(&mut check(statement));
        assert!(
            !done.ok && done.stderr.contains(complaint),
            "{statement}\n{}",
            done.stderr
        );
    }
}
