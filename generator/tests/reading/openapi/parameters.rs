//! Parameters as arguments.

use protoagent_generator::internal::{Location, Spelling, Style, read_api};
use serde_json::{Value, json};

use super::*;

fn parameter(name: &str, place: &str, kind: &str) -> Value {
    json!({"name": name, "in": place, "required": true, "schema": {"type": kind}})
}

#[test]
fn the_paths_come_first_in_its_order_and_an_operations_replace_its_paths() {
    let api = Usable::new(&document(json!({"paths": {"/{b}/{a}.{c}#more": {
        "parameters": [parameter("q", "query", "string"), parameter("a", "path", "string")],
        "get": {"operationId": "x", "parameters": [
            parameter("q", "query", "boolean"),
            parameter("unused", "path", "string"),
            {"name": "b", "in": "path", "schema": {"type": "integer"}},
        ]},
    }}})));
    assert_eq!(
        api.signature(),
        "api_x(b: int, a: str, c: str|int, q: bool) -> Any"
    );
    assert_eq!(api.operation().path, "/{b}/{a}.{c}");
    assert!(api.takes(json!({"b": 1, "a": "", "c": 1, "q": true})));
    assert!(!api.takes(json!({"b": 1, "a": "", "c": 1, "q": true, "other": 1})));
}

#[test]
fn a_name_that_is_taken_gets_its_location() {
    let places = [
        ("id", "query"),
        ("id", "path"),
        ("id_query", "header"),
        ("body", "cookie"),
    ];
    let api = Usable::new(&document(json!({"paths": {"/{id}": {"post": {
        "parameters": places.map(|(name, place)| parameter(name, place, "string")),
        "requestBody": json_content(json!({})),
    }}}})));
    let parameters = api.operation().parameters.iter();
    let found = parameters.map(|it| (&*it.argument, &*it.name, it.location));
    let expected = [
        ("id", "id", Location::Path),
        ("id_query_2", "id", Location::Query),
        ("id_query", "id_query", Location::Header),
        ("body_cookie", "body", Location::Cookie),
    ];
    assert_eq!(found.collect::<Vec<_>>(), expected);
}

#[test]
fn what_the_host_sends_is_no_argument() {
    let headers = [
        "Authorization",
        "HOST",
        "Content-Length",
        "X-Key",
        "x-tenant",
        "If-Match",
    ];
    let mut parameters = Vec::from(headers.map(|name| parameter(name, "header", "string")));
    parameters.extend(["version", "host"].map(|name| parameter(name, "query", "string")));
    let scheme = json!({"type": "apiKey", "in": "header", "name": "x-key"});
    let text = posting(
        json!({"parameters": parameters}),
        json!({"components": {"securitySchemes": {"key": scheme}}}),
    );
    let fixed = [
        (Location::Header, "X-Tenant".into()),
        (Location::Query, "version".into()),
    ];
    let api = read_api("api", "api.json", text, &fixed).unwrap();
    let names = api.operations["x"].parameters.iter().map(|it| &it.name);
    assert_eq!(names.collect::<Vec<_>>(), ["If-Match", "host"]);
}

#[test]
fn a_spelling_has_its_versions_defaults() {
    let (openapi, swagger) = (json!({}), json!({"swagger": "2.0"}));
    let cases = [
        (&openapi, json!({"in": "query"}), Style::Form, true),
        (
            &openapi,
            json!({"in": "cookie", "explode": false}),
            Style::Form,
            false,
        ),
        (&openapi, json!({"in": "header"}), Style::Simple, false),
        (
            &openapi,
            json!({"in": "query", "style": "pipeDelimited"}),
            Style::Delimited('|'),
            false,
        ),
        (
            &openapi,
            json!({"in": "query", "style": "deepObject"}),
            Style::DeepObject,
            true,
        ),
        (
            &openapi,
            with(json!({"in": "header"}), json_content(json!({}))),
            Style::Json,
            false,
        ),
        (&swagger, json!({"in": "query"}), Style::Form, false),
        (
            &swagger,
            json!({"in": "query", "collectionFormat": "multi"}),
            Style::Form,
            true,
        ),
        (
            &swagger,
            json!({"in": "header", "collectionFormat": "tsv"}),
            Style::Delimited('\t'),
            false,
        ),
    ];
    for (version, written, style, explode) in cases {
        let parameters = json!({"parameters": [with(json!({"name": "a"}), written.clone())]});
        let api = Usable::new(&posting(parameters, version.clone()));
        let expected = Spelling {
            style,
            explode,
            allow_reserved: false,
        };
        assert_eq!(
            api.operation().parameters[0].spelling,
            expected,
            "{written}"
        );
    }
}

#[test]
fn a_parameter_of_swaggers_is_its_own_schema() {
    let sizes = json!({
        "name": "sizes", "in": "query", "required": true, "type": "array",
        "items": {"type": "integer", "minimum": 0, "exclusiveMinimum": true},
    });
    let page = json!({"name": "page", "in": "query", "type": "integer", "x-nullable": true});
    let api = Usable::new(&posting(
        json!({"parameters": [{"$ref": "#/parameters/sizes"}, page]}),
        json!({"swagger": "2.0", "parameters": {"sizes": sizes}}),
    ));
    assert!(api.takes(json!({"sizes": [1], "page": null})));
    assert!(!api.takes(json!({"sizes": [0]})) && !api.takes(json!({})));
    assert_eq!(api.warnings(), "");
}

#[test]
fn a_method_in_capitals_and_a_name_after_a_colon_are_read_as_meant() {
    let get = json!({"operationId": "x", "parameters": [parameter("id", "path", "integer")]});
    let api = Usable::new(&document(json!({"paths": {"/a/:id/:undo": {"GET": get}}})));
    assert_eq!(api.signature(), "api_x(id: int) -> Any");
    assert_eq!(api.operation().path, "/a/{id}/:undo");
}
