//! The stub of an API: its types, what it sends, and its size.

use protoagent_generator::internal::{
    Definition, Detail, Language, Lock, NamesFile, Views, read_api, write_definitions,
};
use serde_json::{Value, json};

use crate::support::{Project, all, module, snapshot};

fn operations(name: &str, text: &str) -> Vec<Definition> {
    let api = read_api(name, "api.yaml", text.to_owned(), &[]).unwrap();
    api.loaded.definitions
}

fn ferries() -> Vec<Definition> {
    operations("sea", include_str!("../rust/fixtures/ferry_api.yaml"))
}

#[test]
fn the_stub_reads_well() {
    snapshot("python", "ferries", &module(ferries()).excerpt(&all));
}

#[test]
fn a_value_that_was_read_can_be_sent_back() {
    let project = Project::new(&module(ferries()));
    let script = r#"
booking = stub.sea_bookings_get(1, "a", detail="full")
number: int = booking["id"]
stub.sea_bookings_replace(1, "a", booking)
stub.sea_bookings_replace(1, "a", {"sails": "", "passengers": [{"name": "", "passport": ""}]})
stub.sea_bookings_replace(1, "a", {"sails": "", "passengers": [{"name": ""}]})  # wrong
stub.sea_bookings_replace(1, "a", {"id": 1, "sails": ""})  # wrong
stub.sea_add_port(stub.sea_list_ports()[0])
def axles(vehicle: stub.Vehicle) -> int:
    return vehicle["axles"] if vehicle["kind"] == "lorry" else 2
"#;
    project.assert_mypy(script);
    project.assert_pyright(script);
    project.assert_lint_free();
}

#[test]
fn dates_and_bytes_get_their_form_from_the_components_of_their_own_api() {
    let schema = json!({"$ref": "#/components/schemas/BookingInput"});
    let body = json!({"content": {"application/json": {"schema": schema}}});
    let other = json!({
        "openapi": "3.1.0",
        "paths": {"/": {"post": {"operationId": "book", "requestBody": body}}},
        "components": {"schemas": {"BookingInput": {"properties": {"sails": {"format": "date-time"}}}}},
    });
    let both = [ferries(), operations("air", &other.to_string())].concat();
    let sent = Project::new(&module(both)).run(
        "
import datetime
day = datetime.datetime(2030, 1, 2)
sea_bookings_replace(1, 'a', {'return': {'sails': day, 'passengers': [{'photo': b'hi'}]}})
air_book(body={'sails': day})
sea_upload_permit({'scan': b'hi'})
",
    );
    let expected = [
        json!({"return": {"sails": "2030-01-02", "passengers": [{"photo": "aGk="}]}}),
        json!({"sails": "2030-01-02T00:00:00"}),
        json!({"scan": {"base64": "aGk="}}),
    ];
    assert_eq!(
        Vec::from_iter(sent.iter().map(|it| it["body"].clone())),
        expected
    );
}

/// As many operations as components, each of which leads to all the others.
fn one_cycle(count: usize) -> String {
    let named = |at: usize| json!({"$ref": format!("#/components/schemas/Thing{}", at % count)});
    let component = |at: usize| {
        let expandable = json!({"nullable": true, "anyOf": [{"type": "string"}, named(7 * at)]});
        let fields = json!({"id": {"type": "string", "readOnly": true}, "next": named(at + 1), "other": expandable});
        (
            format!("Thing{at}"),
            json!({"type": "object", "properties": fields}),
        )
    };
    let path = |at: usize| {
        let content = json!({"content": {"application/json": {"schema": named(at)}}});
        let put = json!({"requestBody": content, "responses": {"200": content}});
        (format!("/things{at}"), json!({"put": put}))
    };
    let [paths, schemas] = [
        Value::from_iter((0..count).map(path)),
        (0..count).map(component).collect(),
    ];
    json!({"openapi": "3.0.3", "paths": paths, "components": {"schemas": schemas}}).to_string()
}

#[test]
fn every_text_grows_with_the_document_and_not_with_operations_times_components() {
    let sizes = |count| {
        let tools = operations("api", &one_cycle(count));
        let pulled = write_definitions(&Vec::from_iter(&tools));
        let (module, lock) = (module(tools), Lock::default());
        let views = Views::new(&module, &lock);
        let names = NamesFile::default().text_with(&views.extended(&all, &Language::ALL));
        let stub = module.stub(&all);
        assert_eq!(stub.matches("class Thing").count(), 2 * count);
        let prompt = module.prompt(&all, Detail::Full, None).text;
        [
            stub,
            views.rust().source(&all),
            prompt,
            names.unwrap(),
            pulled,
        ]
        .map(|text| text.len())
    };
    for (small, large) in sizes(50).into_iter().zip(sizes(200)) {
        assert!(large < 5 * small, "{small} grew to {large}");
    }
}
