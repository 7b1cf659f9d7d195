//! References, OpenAPI's own keywords, and the names of components.

use serde_json::{Value, json};

use super::*;
use crate::support::snapshot;

/// An operation that takes and returns a schema.
fn exchanging(schema: Value, schemas: Value, version: &str) -> Usable {
    let content = json_content(schema);
    Usable::new(&posting(
        json!({"requestBody": content, "responses": {"200": content}}),
        json!({"openapi": version, "components": {"schemas": schemas}}),
    ))
}

#[test]
fn a_tools_schemas_hold_the_components_that_it_leads_to_and_no_other() {
    let api = Usable::new(FERRIES);
    let keys =
        |schema: &Value| Vec::from_iter(schema["$defs"].as_object().unwrap().keys().cloned());
    assert_eq!(keys(api.tool().arguments_schema()), ["Port"]);
    let get = api.module.catalog().get("api_bookings_get").unwrap();
    let expected = [
        "Booking",
        "Car",
        "Lorry",
        "Passenger",
        "Port",
        "Vehicle",
        "VehicleBase",
    ];
    assert_eq!(keys(get.result_schema().unwrap()), expected);
    assert_eq!(api.warnings(), "");
}

#[test]
fn a_reference_leads_to_any_part_of_the_document() {
    let schemas = json!({
        "a/b c": {"properties": {"size": {"type": "integer"}}},
        "Anchored": {"$anchor": "here", "$id": "urn:one", "type": "integer"},
        "Pasted": {"$ref": "#/$defs/Inner", "$defs": {"Inner": {"type": "integer"}}},
    });
    let inside = "#/components/schemas/a~1b%20c/properties/size";
    for reference in [inside, "#here", "urn:one", "#/components/schemas/Pasted"] {
        let api = exchanging(json!({"$ref": reference}), schemas.clone(), "3.1.0");
        assert_eq!(api.signature(), "api_x(body?: int) -> int", "{reference}");
    }
}

#[test]
fn keywords_beside_a_reference_count_from_3_1() {
    let schema = with(named("Count"), json!({"maximum": 1, "nullable": true}));
    for (version, takes_two) in [("3.0.3", true), ("3.1.0", false)] {
        let api = exchanging(
            schema.clone(),
            json!({"Count": {"type": "integer"}}),
            version,
        );
        assert_eq!(api.takes(json!({"body": 2})), takes_two);
        assert!(api.takes(json!({"body": null})));
    }
}

#[test]
fn a_fault_in_a_schema_is_said_once_where_it_is_written() {
    let api = Usable::new(
        "\
openapi: 3.0.3
paths:
  /a:
    get:
      parameters:
        - {name: size, in: query, schema: {type: sized}}
      responses: &ok
        200: {content: {application/json: {schema: {$ref: '#/components/schemas/Crate'}}}}
    put:
      responses: *ok
components:
  schemas:
    Crate:
      properties:
        lid: {$ref: 'file:///lids.yaml'}
        side: {oneOf: [{type: string}, {$ref: '#/components/schemas/Crat'}]}
        weight: {type: integer, minimum: 2, maximum: 1}
",
    );
    assert!(api.types().contains("lid: NotRequired[Any]"));
    let tools = api.module.catalog().tools().iter();
    let contradictions: Vec<_> = tools.flat_map(Tool::contradictions).collect();
    snapshot(
        "components",
        &format!("{}\n\n{}", api.warnings(), report(&contradictions)),
    );
}

#[test]
fn a_request_needs_no_read_only_field_and_may_have_one() {
    let schemas = json!({
        "Id": {"type": "integer", "readOnly": true},
        "Stored": {"properties": {"id": named("Id")}},
        "Note": {"allOf": [named("Stored"), {"required": ["id", "text"], "properties": {"text": {"type": "string"}}}]},
        "Closed": {"additionalProperties": false, "required": ["id"], "properties": {"id": named("Id"), "text": {}}},
    });
    for name in ["Note", "Closed"] {
        let api = exchanging(named(name), schemas.clone(), "3.0.3");
        assert!(api.takes(json!({"body": {"text": ""}})), "{name}");
        assert!(api.takes(json!({"body": {"text": "", "id": 1}})), "{name}");
        assert!(
            api.types()
                .contains(&format!("(*, body: {name}Input | None = None) -> {name}:"))
        );
        let result = api.tool().result_schema().unwrap();
        assert!(!jsonschema::is_valid(result, &json!({"text": ""})));
    }
}

#[test]
fn a_component_has_a_twin_only_where_the_directions_differ() {
    let secret = json!({"type": "string", "writeOnly": true});
    let optional = json!({"User": {"properties": {"secret": secret}}});
    assert!(
        !exchanging(named("User"), optional, "3.0.3")
            .types()
            .contains("UserInput")
    );

    let required = json!({"User": {"required": ["secret"], "properties": {"secret": secret}}});
    let api = exchanging(named("User"), required, "3.0.3");
    assert!(api.types().contains("UserInput") && !api.takes(json!({"body": {}})));
    assert!(jsonschema::is_valid(
        api.tool().result_schema().unwrap(),
        &json!({})
    ));

    let one_way = Usable::new(&posting(
        json!({"requestBody": json_content(named("User"))}),
        json!({"components": {"schemas": {"User": {"properties": {"id": {"readOnly": true}, "name": {}}}}}}),
    ));
    assert!(one_way.types().contains("class User(") && !one_way.types().contains("id:"));
}

#[test]
fn a_parent_is_any_of_its_heirs_and_an_heir_is_no_other() {
    let heir = |field: &str| json!({"allOf": [named("Pet"), {"required": [field], "properties": {field: {}}}]});
    let pet = json!({"required": ["kind"], "properties": {"kind": {"type": "string"}}, "discriminator": {"propertyName": "kind"}});
    let listing = with(pet.clone(), json!({"oneOf": [named("Cat"), named("Dog")]}));
    for (pet, takes_plain) in [(pet, true), (listing, false)] {
        let schemas = json!({"Pet": pet, "Cat": heir("purr"), "Dog": heir("bark")});
        let api = exchanging(named("Pet"), schemas.clone(), "3.0.3");
        assert!(api.takes(json!({"body": {"kind": "Cat", "purr": 1, "bark": 1}})));
        assert_eq!(api.takes(json!({"body": {"kind": "Pet"}})), takes_plain);
        assert!(
            api.module
                .catalog()
                .result_field_names(api.tool())
                .contains(&"bark")
        );

        let cat = exchanging(named("Cat"), schemas, "3.0.3");
        assert!(cat.types().contains("class Cat(") && !cat.types().contains("bark"));
    }
}

#[test]
fn a_component_keeps_its_name_beside_its_rivals() {
    let of = |field: &str| json!({"type": "object", "properties": {field: {"type": "string"}}});
    let fields = json!({"properties": {
        "order": of("inline"),
        "titled": with(of("titled"), json!({"title": "Order"})),
        "narrowed": {"allOf": [named("Order"), {"required": ["own"]}]},
        "plain": named("Order"),
        "text": named("Text"),
        "one": named("v1.Pod"),
        "two": named("v2.Pod"),
    }});
    let schemas =
        json!({"Order": of("own"), "Text": of("text"), "v1.Pod": of("one"), "v2.Pod": of("two")});
    let types = exchanging(fields, schemas, "3.0.3").types();
    for (field, name) in [
        ("plain", "Order"),
        ("text", "ApiText"),
        ("one", "V1Pod"),
        ("two", "V2Pod"),
    ] {
        assert!(
            types.contains(&format!("{field}: NotRequired[{name}]")),
            "{types}"
        );
    }
}

#[test]
fn a_component_in_a_cycle_is_not_copied_for_a_schema_that_restates_it() {
    let node = json!({"type": "object", "properties": {
        "described": {"allOf": [named("Node"), {"description": "Its parent."}]},
        "typed": {"type": "object", "allOf": [named("Node")]},
        "either": {"type": "object", "oneOf": [named("Node"), named("Leaf")]},
    }});
    let leaf = json!({"type": "object", "required": ["leaf"], "properties": {"leaf": {}}});
    let types = exchanging(named("Node"), json!({"Node": node, "Leaf": leaf}), "3.0.3").types();
    assert_eq!(types.matches("(TypedDict)").count(), 2, "{types}");
}
