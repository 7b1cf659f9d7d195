//! A whole stub: how it reads, and what type checkers and linters make of it.

use serde_json::json;

use crate::fixtures::{library, observed_library};
use crate::support::{Project, all, module, object, returning, snapshot};

#[test]
fn the_stub_reads_well() {
    let stub = observed_library().stub(&all);
    let (before, rest) = stub.split_once("# The client.").unwrap();
    snapshot(
        "python",
        "library",
        &format!(
            "{before}(the client)\n{}",
            &rest[rest.find("\n_FUNCTIONS = {").unwrap()..]
        ),
    );
}

#[test]
fn arguments_and_results_are_checked() {
    let project = Project::new(&observed_library());
    let script = r#"
books = stub.search_books("tides", perPage=5, from_="2001-01-01", format=None, order="newest")
isbn: str = books[0]["isbn"]
number: int = books[0]["isbn"]  # wrong
books[0]["title"]  # wrong
stub.search_books("tides", 5)  # wrong
stub.search_books("tides", format="vinyl")  # wrong
loan = stub.lend_book("1", {"kind": "post", "homeAddress": {"street": "a", "post-code": "b"}})
due: str = loan["due"]  # wrong
stub.lend_book("1", {"kind": "post", "branch": 1})  # wrong
stub.lend_book("1", stub.PickupDelivery(kind="pickup", branch=2))
stub.tag(colour="red")
stub.tag(colour=1)  # wrong
bare: stub.Text = stub.get_reader()
text: str = stub.add_book("1", "audio")
stub.add_book("1", "audio").json()["anything"]
name: str = stub.get_reader().json()["name"]
stub.get_reader().json()["nmae"]  # wrong
stub.tools("tag", name="a")
"#;
    project.assert_mypy(script);
    project.assert_pyright(script);
    project.assert_lint_free();
}

#[test]
fn a_result_that_is_a_string_is_typed_as_text() {
    let mut boxed = object(json!({"result": {"type": "string"}}));
    boxed["x-fastmcp-wrap-result"] = true.into();
    let named = json!({"$ref": "#/$defs/Reply", "$defs": {"Reply": {"type": ["string", "integer", "null"]}}});
    let stub = module([
        returning("boxed", boxed),
        returning("named", named),
        returning("nothing", json!({"type": "null"})),
    ])
    .stub(&all);
    for signature in [
        "def boxed() -> Text:",
        "def named() -> Text | int | None:",
        "def nothing() -> None:",
    ] {
        assert!(stub.contains(signature), "{signature}");
    }
    assert!(!stub.contains("-> Reply"));
    Project::with_stub(&stub).assert_mypy("");
}

#[test]
fn a_stub_with_no_tools_is_clean() {
    let project = Project::with_stub(&module(library()).stub(&|_| false));
    project.assert_mypy("");
    project.assert_lint_free();
    project.run("assert tools.anything(a=1)['args'] == {'a': 1}");
}

#[test]
fn the_order_of_definitions_and_keys_changes_nothing() {
    fn reversed(value: &serde_json::Value) -> serde_json::Value {
        match value {
            serde_json::Value::Object(entries) => entries
                .iter()
                .rev()
                .map(|(key, value)| (key.clone(), reversed(value)))
                .collect(),
            serde_json::Value::Array(items) => items.iter().map(reversed).collect(),
            _ => value.clone(),
        }
    }
    let mut backwards = library();
    backwards.reverse();
    for definition in &mut backwards {
        definition.input_schema = reversed(&definition.input_schema);
        definition.output_schema = definition.output_schema.as_ref().map(reversed);
    }
    assert_eq!(module(backwards).stub(&all), module(library()).stub(&all));
}
