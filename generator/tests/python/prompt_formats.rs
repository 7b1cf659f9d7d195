//! The formats of strings, in what a model reads.

use protoagent_generator::internal::{Definition, Detail};
use serde_json::{Value, json};

use crate::support::{all, module, object, returning, signature, tool};

fn string(format: &str) -> Value {
    json!({"type": "string", "format": format})
}

fn list(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

fn map(values: Value) -> Value {
    json!({"type": "object", "additionalProperties": values})
}

fn prompt(tools: impl IntoIterator<Item = Definition>, detail: Detail) -> String {
    module(tools).prompt(&all, detail, None).text
}

#[test]
fn a_format_follows_its_string_wherever_that_is() {
    let date = || string("date");
    let either = |one: Value, other: Value| json!({"anyOf": [one, other]});
    for (schema, expected) in [
        (date(), "str<date>"),
        (string("byte"), "str<base64>"),
        (
            json!({"type": "string", "format": "binary", "contentEncoding": "base64"}),
            "str<base64>",
        ),
        (
            json!({"type": "string", "contentMediaType": "text/csv"}),
            "str<text/csv>",
        ),
        (
            json!({"type": ["string", "null"], "format": "uri"}),
            "str<uri>|None",
        ),
        (json!({"$ref": "#/$defs/Day"}), "str<date>"),
        (json!({"allOf": [{"type": "string"}, date()]}), "str<date>"),
        (list(list(date())), "list[list[str<date>]]"),
        (map(list(date())), "dict[str, list[str<date>]]"),
        (list(object(json!({"on": date()}))), "list[{on: str<date>}]"),
        (either(date(), string("time")), "str<date|time>"),
        (either(date(), json!({"const": "now"})), "str<date>|\"now\""),
        (
            either(string("uuid"), list(date())),
            "str<uuid>|list[str<date>]",
        ),
        (string("D/M\n> x"), r#"str<"D/M\n> x">"#),
        // Any string will do for these.
        (either(date(), json!({"type": "string"})), "str"),
        (string("password"), "str"),
        (string(&"x".repeat(41)), "str"),
        (json!({"type": "integer", "format": "int32"}), "int"),
    ] {
        let mut input = object(json!({"a": schema}));
        input["$defs"] = json!({"Day": date()});
        let written = signature(&module([tool("t", input)]), "t");
        assert_eq!(written, format!("t(a: {expected}) -> Any"), "{schema}");
    }
}

#[test]
fn results_and_unlisted_arguments_have_formats() {
    let mut boxed = object(json!({"result": list(string("uuid"))}));
    boxed["x-fastmcp-wrap-result"] = true.into();
    for (definition, expected) in [
        (returning("t", string("uri")), "t() -> Text<uri>"),
        (returning("t", boxed), "t() -> list[str<uuid>]"),
        (
            returning("t", object(json!({"at": string("date-time")}))),
            "t() -> {at: str<date-time>}",
        ),
        (
            tool("t", map(string("email"))),
            "t(**kwargs: str<email>) -> Any",
        ),
    ] {
        assert_eq!(signature(&module([definition]), "t"), expected);
    }
}

#[test]
fn a_type_that_is_written_by_name_keeps_its_format_though_it_holds_itself() {
    let ids = json!({"$ref": "#/$defs/Ids"});
    let mut input = object(json!({"a": ids}));
    input["$defs"] = json!({"Ids": {"anyOf": [string("uuid"), list(ids)]}});
    let text = prompt([tool("t", input)], Detail::Signatures);
    assert!(text.contains("t(a: Ids<uuid>)"), "{text}");
}

#[test]
fn a_format_is_said_once_and_explained_only_where_it_is_used() {
    let input = object(json!({
        "day": {"type": "string", "format": "date", "description": "When.", "minLength": 1},
        "ids": list(string("uuid")),
        "size": {"type": "integer", "format": "int32"},
    }));
    for detail in [Detail::Signatures, Detail::Full] {
        let text = prompt([tool("t", input.clone())], detail);
        for once in ["date>", "uuid", "`<...>`"] {
            assert_eq!(text.matches(once).count(), 1, "{once} in {text}");
        }
    }
    let full = prompt([tool("t", input)], Detail::Full);
    assert!(
        full.ends_with("  day: When. Not empty.\n  size: Format int32.\n"),
        "{full}"
    );
    let plain = tool("t", object(json!({"a": {"type": "string"}})));
    assert!(!prompt([plain], Detail::Full).contains('<'));
}

#[test]
fn formats_move_no_name_and_a_shared_type_shows_only_those_of_all_its_uses() {
    let tools = |first: Value, second: Value| {
        let input = |values| object(json!({"row": object(json!({"cells": map(values)}))}));
        [tool("a", input(first)), tool("b", input(second))]
    };
    let differing = || tools(string("date"), string("uuid"));
    let plain = tools(json!({"type": "string"}), json!({"type": "string"}));
    // The outlines, which say what form an argument is sent in, come last.
    let names_and_types = |tools| {
        let stub = module(tools).stub(&all);
        stub.rsplit_once("_OUTLINES = {").unwrap().0.to_owned()
    };
    assert_eq!(names_and_types(differing()), names_and_types(plain));
    assert!(prompt(differing(), Detail::Signatures).contains("{cells: dict[str, str]}"));
    let agreeing = prompt(tools(string("date"), string("date")), Detail::Signatures);
    assert!(agreeing.contains("{cells: dict[str, str<date>]}"));
}
