//! Versions, servers, names, and faults that cost one operation.

use protoagent_generator::internal::{read_api, write_definitions};
use serde_json::{Value, json};

use super::*;
use crate::support::{definitions, names, read, refusal, snapshot};

#[test]
fn an_operation_has_its_names_its_marks_and_its_request() {
    let api = read_text(FERRIES);
    assert_eq!(api.about, "Ferries\n\nBooks crossings.");
    let tools = api.loaded.definitions.iter();
    let rows = tools.map(|it| (&*it.name, &*it.source_name, it.read_only, it.destructive));
    let made = "delete_routes_by_route_bookings_by_code";
    let expected = [
        ("api_uploadPermit", "uploadPermit", false, false),
        ("api_listPorts", "listPorts", true, false),
        ("api_addPort", "addPort", false, false),
        ("api_bookings_get", "bookings/get", true, false),
        ("api_bookings_replace", "bookings/replace", false, false),
        (&format!("api_{made}"), made, false, true),
    ];
    assert_eq!(rows.collect::<Vec<_>>(), expected);

    let [.., get, _, delete] = &api.loaded.definitions[..] else {
        unreachable!()
    };
    let path = "/routes/{route}/bookings/{code}";
    assert_eq!(get.source.to_string(), "openapi:api");
    assert_eq!(get.description, format!("Reads a booking.\n\nGET {path}"));
    assert_eq!(delete.description, format!("Deprecated.\n\nDELETE {path}"));
    let operation = &api.operations["bookings/get"];
    assert_eq!((&*operation.method, &*operation.path), ("GET", path));
}

#[test]
fn a_document_is_a_file_of_definitions_with_no_prefix() {
    let tools = definitions(FERRIES);
    assert_eq!(names(&tools)[..2], ["uploadPermit", "listPorts"]);
    assert!(tools.iter().all(|tool| tool.is_operation()));
    let listed = json!({"openapi": "3.1.0", "info": {}, "tools": [{"name": "a"}]});
    assert!(!definitions(listed.to_string())[0].is_operation());
}

#[test]
fn a_version_may_be_a_number_and_an_unknown_one_is_refused() {
    for version in [
        "swagger: 2.0",
        "swagger: '2.0'",
        "openapi: 3.0",
        "openapi: 3.1.1",
    ] {
        let text = format!("{version}\npaths: {{/a: {{get: {{}}}}}}");
        assert_eq!(names(&definitions(text)), ["get_a"], "{version}");
    }
    assert!(definitions("openapi: 3.1.0\ninfo: {}").is_empty());
    assert!(refusal("openapi: 4.0.0\npaths: {}").contains("version `4.0.0`"));
    assert!(refusal("openapi: 3.0.0\npaths: []").contains("`paths` must be an object"));
    let other = read_api("api", "a.json", "[]".to_owned(), &[]).unwrap_err();
    assert_eq!(other.message(), "a.json is not an OpenAPI document");
}

#[test]
fn the_server_is_the_first_with_its_defaults() {
    let cases = json!([
        [{}, null],
        [{"servers": [{"url": "/v1"}, {"url": "https://b.example"}]}, "/v1"],
        [{"servers": [{"url": "http://a:{port}/{none}", "variables": {"port": {"default": 81}}}]}, "http://a:81/{none}"],
        [{"swagger": "2.0"}, null],
        [{"swagger": "2.0", "basePath": "/v1"}, "/v1"],
        [{"swagger": "2.0", "host": "a:1", "basePath": "/", "schemes": ["http"]}, "http://a:1"],
        [{"swagger": "2.0", "host": "a", "basePath": "/v1", "schemes": ["http", "https"]}, "https://a/v1"],
    ]);
    for case in cases.as_array().unwrap() {
        let api = read_text(&posting(json!({}), case[0].clone()));
        assert_eq!(api.server.as_deref(), case[1].as_str(), "{case}");
    }
    let own = Usable::new(&posting(json!({"servers": [{"url": "/up"}]}), json!({})));
    assert_eq!(own.operation().server.as_deref(), Some("/up"));
}

#[test]
fn operations_that_want_one_name_get_the_same_names_in_any_order() {
    let ids = [
        ("/a", "list"),
        ("/b", "list"),
        ("/c", "x/y"),
        ("/d", "x_y"),
        ("/e", "api_x_y"),
        ("/f", "get_g"),
        ("/g", "?"),
    ];
    let read = |ids: &[(&str, &str)]| {
        let paths = ids
            .iter()
            .map(|(path, id)| (*path, json!({"get": {"operationId": id}})));
        let api = read_text(&document(json!({"paths": Value::from_iter(paths)})));
        let path = |own| api.operations[own].path.clone();
        let tools = api.loaded.definitions.iter();
        Vec::from_iter(tools.map(|it| format!("{} {}", path(&it.source_name), it.name)))
    };
    let expected = [
        "/a api_list_get_a",
        "/b api_list_get_b",
        "/c api_x_y_2",
        "/d api_x_y_3",
        "/e api_x_y",
        "/f api_get_g",
        "/g api_get_g_2",
    ];
    assert_eq!(read(&ids), expected);
    assert_eq!(read(&Vec::from_iter(ids.into_iter().rev())), expected);
}

#[test]
fn a_path_item_may_be_a_reference() {
    let api = Usable::new(&document(json!({
        "paths": {"/a/{id}": {"$ref": "#/components/pathItems/one"}, "x-note": "no path"},
        "components": {"pathItems": {"one": {
            "parameters": [{"name": "id", "in": "path", "schema": {"type": "integer"}}],
            "get": {},
        }}},
    })));
    assert_eq!(api.signature(), "api_get_a_by_id(id: int) -> Any");
}

#[test]
fn a_bad_operation_costs_only_itself() {
    let text = "\
openapi: 3.0.3
paths:
  /good:
    get: {}
    put: yes
  /parameters:
    get:
      parameters:
        - $ref: 'https://elsewhere.example/common.yaml#/page'
    put:
      parameters:
        - $ref: '#/components/parameters/ring'
    post:
      parameters:
        - {name: a, in: querry}
    delete:
      parameters:
        - {in: query}
    patch:
      parameters:
        - {name: a, in: query, style: commas}
  /body:
    post:
      requestBody: {$ref: '#/components/requestBodies/gone'}
  /elsewhere:
    $ref: other.yaml
  '@other.example/a':
    get: {}
components:
  parameters:
    ring: {$ref: '#/components/parameters/ring'}
";
    let loaded = read(text).unwrap();
    assert_eq!(names(&loaded.definitions), ["get_good"]);
    snapshot("operations", &report(&loaded.faults));
}

#[test]
fn a_pulled_api_reads_back_and_holds_each_component_once() {
    let live = read_text(FERRIES).loaded.definitions;
    let text = write_definitions(&Vec::from_iter(&live));
    assert!(text.starts_with("{\n  \"version\": 2,"));
    assert_eq!(text.matches("\"berth\"").count(), 1);
    let pulled = definitions(&text);
    assert!(pulled.len() == live.len() && live.iter().all(|tool| pulled.contains(tool)));

    let ports = write_definitions(&[&live[1]]);
    assert!(ports.contains("\"Port\"") && !ports.contains("Booking"));
    let damaged = read(ports.replace("\"api\": 0", "\"api\": 1")).unwrap();
    assert!(report(&damaged.faults).contains("`apis` has no entry 1"));
}
