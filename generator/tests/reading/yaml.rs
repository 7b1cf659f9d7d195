use serde_json::{Value, json};

use crate::support::*;

#[track_caller]
fn parameters(yaml: &str) -> Value {
    definitions(format!(
        "name: a\nparameters:\n  {}\n",
        yaml.replace('\n', "\n  ")
    ))
    .remove(0)
    .input_schema
}

#[test]
fn block_and_flow_styles_give_what_json_does() {
    let schema = "{type: object, properties: {shelf: {type: string}}, required: [shelf]}";
    let block = format!(
        "# tools\ntools:\n- name: stock\n  description: >-\n    {DESCRIPTION}\n  parameters: {schema}\n"
    );
    let flow = format!("[{{name: stock, description: {DESCRIPTION}, parameters: {schema}}}]");
    for text in [block.replace('\n', "\r\n"), block, flow] {
        assert_eq!(definitions(text), [expected()]);
    }
}

#[test]
fn documents_are_read_in_turn() {
    assert_eq!(
        names(&definitions(
            "%YAML 1.2\n---\nname: a\n---\n---\n- name: b\n- name: c\n...\n"
        )),
        ["a", "b", "c"]
    );
}

#[test]
fn scalars_follow_the_core_schema() {
    let found = parameters(
        "enum: [no, on, ~, True, 7, -7, +1.5, 1e3, 0x1f, 007, '7', !!str 8, 1.2.3, 2026-01-02, .]",
    );
    let wanted = json!([
        "no",
        "on",
        null,
        true,
        7,
        -7,
        1.5,
        1e3,
        31,
        "007",
        "7",
        "8",
        "1.2.3",
        "2026-01-02",
        "."
    ]);
    assert_eq!(found["enum"], wanted);
    assert_eq!(
        parameters("properties: {200: {}, null: {}}")["properties"],
        json!({"200": {}, "null": {}})
    );
}

#[test]
fn keywords_settle_what_a_word_means_but_data_is_left_alone() {
    let found = parameters(
        "additionalProperties: no\nproperties:\n  default: {type: boolean, default: yes}\n  \
         b: {type: [string, null], default: yes}\n  c: {anyOf: [{type: null}], default: {required: no}}",
    );
    let properties = json!({
        "default": {"type": "boolean", "default": true},
        "b": {"type": ["string", "null"], "default": "yes"},
        "c": {"anyOf": [{"type": "null"}], "default": {"required": "no"}},
    });
    assert_eq!(
        found,
        json!({"additionalProperties": false, "properties": properties})
    );
}

#[test]
fn aliases_copy_and_merges_yield_to_the_mapping() {
    let found = parameters(
        "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: *a\nd: {x: 0, <<: [*a, *b]}\ne: {'<<': 1}",
    );
    assert_eq!(found["c"], found["a"]);
    assert_eq!(found["d"], json!({"x": 0, "y": 1, "z": 2}));
    assert_eq!(found["e"], json!({"<<": 1}));
}

#[test]
fn refusals_name_their_cause() {
    for (text, cause) in [
        ("tools: !include more.yaml", "`!include`"),
        ("maximum: -.inf", "infinity"),
        ("? [a]\n: b", "a key must be a string"),
        ("a: &a {b: *a}", "`$ref`"),
        ("name: a\nparameters:\n\ttype: object", "a tab"),
        ("name:\u{a0}a\ndescription: b", "no-break space"),
        (
            "name: a\nparameters:\n\u{a0}\u{a0}type: object",
            "no-break space",
        ),
        ("<<: 1", "a mapping"),
        ("name: a\nname: b", "twice"),
    ] {
        assert!(refusal(text).contains(cause), "{text}");
    }
}

#[test]
fn broken_json_is_never_reread_as_yaml() {
    for text in [
        "[{'name': 'a', 'description': None}]",
        "[{name: \"a\", // note\n description: \"b\"}]",
    ] {
        assert!(refusal(text).starts_with("invalid JSON"), "{text}");
    }
}
