//! Text from a schema stays text.

use protoagent_generator::internal::Definition;
use serde_json::json;

use crate::support::{Project, all, module, object, python_call};

const AWKWARD: [&str; 14] = [
    r"C:\Users\name\x",
    r#"""" + exit(3) + """"#,
    "ends in a quote\"",
    "ends in two quotes\"\"",
    "ends in a backslash\\",
    "ends in a backslash and a quote\\\"",
    "\"\"\"\"\"",
    "'''",
    "nul \0, escape \u{1b}, return \r, zero width \u{200b}",
    "reversed \u{202e} and split \u{2028} here",
    "{{ 1 + 1 }} {% raw %} {# note #}",
    "first\n# mypy: ignore-errors\nsecond # type: ignore",
    "first\n```\nexit(3)\n```",
    "%s {0} ${HOME} \\N{DASH}",
];

#[test]
fn descriptions_names_and_values_come_through_unchanged() {
    let define = |text: &&str| {
        let described = json!({"enum": [text, "other"], "description": text, "default": text});
        let mut keyed = object(json!({*text: described}));
        keyed["title"] = json!(text);
        let classed =
            json!({"type": "object", "properties": {"key": described}, "description": text});
        let mut definition = Definition::new(
            text,
            "host".into(),
            text,
            object(json!({*text: described, "keyed": keyed, "classed": classed})),
        );
        definition.output_schema = Some(object(
            json!({"-": {"anyOf": [described, {"type": "integer"}]}}),
        ));
        definition
    };
    let module = module(AWKWARD.iter().map(define));
    let (mut calls, mut docs, mut sent) =
        (String::new(), String::from("import inspect\n"), Vec::new());
    for tool in module.catalog().tools() {
        let text = &tool.definition().name;
        let arguments = json!({text: text, "keyed": {text: text}, "classed": {"key": text}});
        calls += &format!("{}\n", python_call(&module, tool, &arguments));
        docs += &format!(
            "assert inspect.getdoc(stub.{}).startswith({})\n",
            module.function_name(tool),
            json!(text)
        );
        sent.push(arguments);
    }
    let stub = module.stub(&all);
    assert!(
        !stub.contains(['\0', '\r', '\u{202e}', '\u{2028}'])
            && !stub
                .lines()
                .any(|line| line.trim_start().starts_with("# mypy:"))
    );
    let project = Project::with_stub(&stub);
    assert_eq!(project.run(&(docs + &calls)), sent);
    project.assert_mypy(&calls);
    project.assert_pyright("");
    project.assert_lint_free();
}

#[test]
fn a_one_line_docstring_survives_any_ending() {
    let module = module(
        AWKWARD
            .iter()
            .enumerate()
            .map(|(at, text)| Definition::new(&format!("t{at}"), "host".into(), text, json!({}))),
    );
    let checks = AWKWARD
        .iter()
        .enumerate()
        .map(|(at, text)| format!("assert inspect.getdoc(t{at}).strip() == {}\n", json!(text)));
    Project::new(&module).run(&format!("import inspect\n{}", checks.collect::<String>()));
}
