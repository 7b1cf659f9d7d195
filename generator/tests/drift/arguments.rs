//! Arguments must not narrow.

use serde_json::{Value, json};

use crate::support::{check, taking, with_x};

#[track_caller]
fn check_x(rows: Value) {
    check(|schema| taking(&with_x(schema)), rows);
}

#[test]
fn arguments_come_and_go() {
    let s = json!({"type": "string"});
    let a = json!({"properties": {"a": s}});
    check(
        taking,
        json!([
            [a, {"properties": {"a": s, "b": s}}, "harmless arguments.b: is new"],
            [a, {"properties": {"a": s, "b": s}, "required": ["b"]}, "breaking arguments.b: is new, and required"],
            [a, {"properties": {}}, "breaking arguments.a: was removed"],
            [a, {"properties": {"a": s}, "required": ["a"]}, "breaking arguments.a: is now required"],
            [a, {"properties": {"a": s}, "additionalProperties": false}],
            [a, {"properties": {"a": s}, "additionalProperties": true},
                "harmless arguments.*: keys that aren't listed are now allowed"],
            [{"properties": {"a": s}, "additionalProperties": s}, a,
                "breaking arguments.*: keys that aren't listed are no longer allowed"],
            [{"properties": {"a": s}, "additionalProperties": true}, {"properties": {}, "additionalProperties": true},
                "breaking arguments.a: was removed"],
        ]),
    );
}

#[test]
fn an_argument_is_renamed_only_if_the_new_one_is_like_it() {
    let about = |text| json!({"type": "string", "description": text});
    check(
        taking,
        json!([
            [{"properties": {"dry_run": about("A")}}, {"properties": {"dryRun": {"type": "boolean"}}},
                "breaking arguments.dry_run: is gone, and seems to be renamed to `dryRun`"],
            [{"properties": {"q": about("Words")}}, {"properties": {"text": about("Words")}},
                "breaking arguments.q: is gone, and seems to be renamed to `text`"],
            [{"properties": {"path": about("A")}}, {"properties": {"file_path": about("B")}},
                "breaking arguments.path: is gone, and seems to be renamed to `file_path`"],
            [{"properties": {"owner": about("A")}}, {"properties": {"label": about("B")}},
                "breaking arguments.owner: was removed", "harmless arguments.label: is new"],
        ]),
    );
}

#[test]
fn a_field_inside_an_argument_may_have_been_sent_before_it_was_listed() {
    let s = json!({"type": "string"});
    let open = json!({"type": "object", "properties": {"a": s}});
    let more = json!({"type": "object", "properties": {"a": s, "b": s}});
    let closed =
        |fields| json!({"type": "object", "properties": fields, "additionalProperties": false});
    check_x(json!([
        [open, more, "breaking arguments.x.b: is new, in an object that took any key: only a call that already sent this one can be refused"],
        [closed(json!({"a": s})), closed(json!({"a": s, "b": s})), "harmless arguments.x.b: is new"],
        [more, open, "breaking arguments.x.b: was removed"],
        [open, {"type": "object"}, "harmless arguments.x.a: was string, and is now any type"],
        [open, closed(json!({"a": s})), "breaking arguments.x.*: keys that aren't listed are no longer allowed"],
    ]));
}

#[test]
fn types_and_values() {
    check_x(json!([
        [{"type": "string"}, {"type": "integer"}, "breaking arguments.x: was string, and is now integer"],
        [{"type": "integer"}, {"type": "number"}, "harmless arguments.x: was integer, and is now number"],
        [{"type": "number"}, {"type": "integer"}, "breaking arguments.x: was number, and is now integer"],
        [{"type": ["string", "null"]}, {"type": "string"}, "breaking arguments.x: was string or null, and is now string"],
        [{}, {"type": "object", "required": ["a"]}, "breaking arguments.x: was any type, and is now object"],
        [{"enum": ["a", "b"]}, {"enum": ["b", "c"]},
            "breaking arguments.x: can no longer be \"a\"", "harmless arguments.x: can now be \"c\""],
        [{"type": "string"}, {"enum": ["a", "b"]}, "breaking arguments.x: is now limited to \"a\", \"b\""],
        [{"enum": ["ab", "cd"]}, {"type": "string", "pattern": "^[a-z]+$"},
            "harmless arguments.x: is no longer limited to \"ab\", \"cd\""],
        [{"enum": ["é"]}, {"type": "string", "pattern": "^\\w$"}, "undecided arguments.x: can no longer be \"é\""],
        [{"type": "boolean"}, {"const": true}, "breaking arguments.x: can no longer be false"],
        [{"enum": [[1], {"a": 1}]}, {"enum": [[1.0]]}, "breaking arguments.x: was object or array, and is now array"],
    ]));
}

#[test]
fn constraints() {
    let of = |name: &str, mut schema: Value| {
        schema["type"] = name.into();
        schema
    };
    let [string, integer, number] =
        ["string", "integer", "number"].map(|name| move |it| of(name, it));
    check_x(json!([
        [
            string(json!({})),
            string(json!({"maxLength": 3})),
            "breaking arguments.x: now has `maxLength` 3"
        ],
        [
            string(json!({"maxLength": 3})),
            string(json!({"maxLength": 5})),
            "harmless arguments.x: `maxLength` was 3, and is now 5"
        ],
        [
            number(json!({"minimum": 0})),
            number(json!({"exclusiveMinimum": 0})),
            "breaking arguments.x: `minimum` was 0, and is now 0 (exclusive)"
        ],
        [
            integer(json!({"maximum": 9007199254740993_u64})),
            integer(json!({"maximum": 9007199254740992_u64})),
            "breaking arguments.x: `maximum` was 9007199254740993, and is now 9007199254740992"
        ],
        [
            number(json!({"multipleOf": 0.3})),
            number(json!({"multipleOf": 0.1})),
            "harmless arguments.x: `multipleOf` was 0.3, and is now 0.1"
        ],
        [
            integer(json!({})),
            integer(json!({"multipleOf": 2})),
            "breaking arguments.x: now has `multipleOf` 2"
        ],
        [
            string(json!({})),
            string(json!({"pattern": "^a"})),
            "breaking arguments.x: now has `pattern` \"^a\""
        ],
        [
            string(json!({"pattern": "^a"})),
            string(json!({"pattern": "^[ab]"})),
            "undecided arguments.x: `pattern` was \"^a\", and is now \"^[ab]\""
        ],
        [
            string(json!({})),
            string(json!({"format": "uri"})),
            "undecided arguments.x: now has `format` \"uri\""
        ],
        [
            string(json!({"format": "uri"})),
            string(json!({})),
            "harmless arguments.x: no longer has `format` \"uri\""
        ],
    ]));
}

#[test]
fn lists_tuples_and_maps() {
    let (s, n) = (json!({"type": "string"}), json!({"type": "number"}));
    let keyed = |patterns| json!({"type": "object", "patternProperties": patterns, "additionalProperties": false});
    check_x(json!([
        [{"type": "array", "items": s}, {"type": "array", "items": n}, "breaking arguments.x[]: was string, and is now number"],
        [{"type": "array"}, {"type": "array", "uniqueItems": true}, "breaking arguments.x: now has `uniqueItems`"],
        [{"prefixItems": [s, s]}, {"prefixItems": [s, n]}, "breaking arguments.x[1]: was string, and is now number"],
        [{"prefixItems": [s], "items": false}, {"prefixItems": [s, n], "items": false}, "harmless arguments.x[1]: is now allowed"],
        [{"contains": s}, {"contains": s, "minContains": 2}, "undecided arguments.x: now has a `contains` that refuses other lists"],
        [{"additionalProperties": s}, {"additionalProperties": n}, "breaking arguments.x.*: was string, and is now number"],
        [keyed(json!({"^a": s})), keyed(json!({"^a": s, "^b": n})),
            "harmless arguments.x[matching \"^b\"]: such keys are now allowed"],
        [{"type": "object"}, {"type": "object", "propertyNames": {"maxLength": 3}},
            "breaking arguments.x: now has a `propertyNames` that refuses other keys"],
    ]));
}

#[test]
fn unions_are_compared_member_by_member() {
    let tagged = |tag, size| {
        json!({
            "type": "object", "required": ["kind"],
            "properties": {"kind": {"const": tag}, "size": {"type": "integer", "maximum": size}},
        })
    };
    let needs = |name| json!({"type": "object", "required": [name]});
    check_x(json!([
        [{"oneOf": [tagged("a", 1), tagged("b", 1)]}, {"oneOf": [tagged("c", 1), tagged("b", 1), tagged("a", 1)]},
            "harmless arguments.x: can now be an object whose `kind` is \"c\""],
        [{"oneOf": [tagged("a", 1), tagged("b", 1)]}, tagged("a", 1),
            "breaking arguments.x: can no longer be an object whose `kind` is \"b\""],
        [{"oneOf": [tagged("a", 5), tagged("b", 5)]}, {"oneOf": [tagged("b", 3), tagged("a", 5)]},
            "breaking arguments.x.size: `maximum` was 5, and is now 3"],
        [{"anyOf": [needs("a"), needs("b")]}, {"oneOf": [needs("a"), needs("b")]},
            "undecided arguments.x: a value may now fit two branches of `oneOf`, which refuses it"],
    ]));
}

#[test]
fn conditions() {
    let when = |size| json!({"type": "object", "if": {"required": ["a"]}, "then": {"maxProperties": size}});
    let not = |values| json!({"type": "string", "not": {"enum": values}});
    check_x(json!([
        [when(2), when(3), "harmless arguments.x: `maxProperties` was 2, and is now 3"],
        [when(3), when(2), "undecided arguments.x: `maxProperties` was 3, and is now 2"],
        [not(json!(["a", "b"])), not(json!(["a"])), "harmless arguments.x: no longer has a `not` that refuses other values"],
        [not(json!(["a"])), not(json!(["a", "b"])), "undecided arguments.x: now has a `not` that refuses other values"],
        [{}, {"dependentRequired": {"a": ["b"]}}, "breaking arguments.x: now has a rule that `a` needs `b`"],
    ]));
}

#[test]
fn a_definition_is_reported_where_it_is_used_and_a_cycle_once() {
    let tree = |leaf| {
        json!({
            "properties": {"from": {"$ref": "#/$defs/Node"}, "to": {"$ref": "#/$defs/Node"}},
            "$defs": {"Node": {"type": "object", "properties": {
                "leaf": {"type": leaf},
                "children": {"type": "array", "items": {"$ref": "#/$defs/Node"}},
            }}},
        })
    };
    check(
        taking,
        json!([[
            tree("string"),
            tree("boolean"),
            "breaking arguments.from.leaf: was string, and is now boolean",
            "breaking arguments.to.leaf: was string, and is now boolean",
        ]]),
    );
}

#[test]
fn of_all_notes_only_another_default_breaks() {
    check_x(json!([
        [{"description": "One."}, {"description": "Two."}, "harmless arguments.x: its description changed"],
        [{}, {"deprecated": true}, "harmless arguments.x: is now deprecated"],
        [{"default": true}, {"default": false}, "breaking arguments.x: its default was true, and is now false"],
        [{"default": null}, {"default": 5}, "harmless arguments.x: now states its default, 5"],
        [{"default": 5}, {}, "harmless arguments.x: no longer states its default, which was 5"],
    ]));
    let required = |default| json!({"properties": {"x": {"default": default}}, "required": ["x"]});
    check(
        taking,
        json!([[
            required(1),
            required(2),
            "harmless arguments.x: its default was 1, and is now 2"
        ]]),
    );
}

#[test]
fn text_from_a_schema_cannot_act_on_a_terminal() {
    let named = |values| json!({"properties": {"a\n\u{202e}": {"enum": values}}});
    check(
        taking,
        json!([[
            named(json!(["\u{1b}[2J\u{9b}", "b"])),
            named(json!(["b"])),
            r#"breaking arguments["a\n\u{202e}"]: can no longer be "\u001b[2J\u{9b}""#,
        ]]),
    );
}
