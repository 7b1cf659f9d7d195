//! What each kind of change to the tools does under a names file.

use protoagent_generator::internal::{Definition, SourceId};
use serde_json::{Value, json};

use crate::support::{Generated, Names, assert_has, object, strings, taking, tool};

fn after(old: &[Definition], new: &[Definition]) -> Generated {
    let mut names = Names::default();
    names.generate(old);
    names.generate(new)
}

fn requiring(required: &[&str], keys: &[&str]) -> Value {
    object(required, strings(keys)["properties"].take())
}

fn moved(schema: Value) -> Generated {
    after(
        &[tool("move", strings(&["a", "b"]))],
        &[tool("move", schema)],
    )
}

#[test]
fn a_new_tool_takes_no_name() {
    let old = [
        taking("list_issues", "filter", &strings(&["state"])),
        tool("getUser", strings(&[])),
    ];
    let added = [
        taking("get_weather", "filter", &strings(&["city"])),
        tool("get_user", strings(&["id"])),
    ];
    let generated = after(&old, &[old.clone(), added].concat());
    assert_has(
        &generated.python,
        &[
            "def list_issues(filter: Filter)",
            "def get_weather(filter: GetWeatherFilter)",
            "\"getUser\": get_user,",
            "\"get_user\": get_user_2,",
        ],
    );
    assert_has(
        &generated.rust,
        &["for GetUserArgs { const TOOL: &str = \"getUser\";"],
    );
}

#[test]
fn the_names_of_a_tool_that_has_gone_are_given_to_no_other() {
    let old = [taking("getUser", "filter", &strings(&["id"]))];
    let mut names = Names::default();
    names.generate(&old);
    let between = names.generate(&[taking("get_user", "filter", &strings(&["city"]))]);
    assert_has(&between.python, &["def get_user_2(filter: GetUserFilter)"]);
    assert_has(
        &names.generate(&old).python,
        &["def get_user(filter: Filter)"],
    );
}

#[test]
fn a_function_follows_a_servers_tool_that_loses_its_name() {
    let of = |server: &str, own: &str, name: &str| {
        let mut tool = Definition::new(name, SourceId::Mcp(server.into()), "", strings(&[]));
        tool.source_name = own.into();
        tool
    };
    let generated = after(
        &[of("a", "b_c", "a_b_c")],
        &[of("a", "b_c", "a_b_c_2"), of("a_b", "c", "a_b_c")],
    );
    assert_has(&generated.python, &["\"a_b_c_2\": a_b_c,"]);
}

#[test]
fn reordering_required_moves_nothing() {
    let generated = moved(strings(&["c", "b", "a"]));
    assert_has(&generated.python, &["def move(a: str, b: str, c: str)"]);
    assert_has(
        &generated.rust,
        &["new( a: impl Into<String>, b: impl Into<String>, c:"],
    );
}

#[test]
fn a_parameter_that_becomes_optional_keeps_its_position() {
    let generated = moved(requiring(&["b"], &["a", "b"]));
    assert_has(
        &generated.python,
        &["def move(a: str | None = None, b: str = _OMITTED)"],
    );
    assert_has(
        &generated.rust,
        &["new(a: impl Into<String>, b: impl", "a: Some(a.into()),"],
    );
}

#[test]
fn no_parameter_takes_the_position_of_one_that_has_gone() {
    let generated = moved(strings(&["renamed", "b"]));
    assert_has(&generated.python, &["def move(*, renamed: str, b: str)"]);
    assert_has(&generated.signatures, &["move(*, renamed: str, b: str)"]);
    assert_has(
        &generated.rust,
        &["new(_: (), b: impl Into<String>, renamed: impl"],
    );
    assert_has(&moved(strings(&["a"])).rust, &["new(a: impl Into<String>)"]);
}

#[test]
fn a_new_key_or_value_takes_no_members_name() {
    let with = |keys: &[&str], values: Value| {
        let mut schema = requiring(&[], keys);
        schema["properties"]["state"] = json!({"enum": values});
        [tool("find", schema)]
    };
    let generated = after(
        &with(&["orderBy", "from"], json!(["open", ","])),
        &with(
            &["orderBy", "order_by", "from", "from_"],
            json!(["Open", "open", "\t", ","]),
        ),
    );
    assert_has(
        &generated.python,
        &["\"from\": from_,", "\"from_\": from_2,"],
    );
    assert_has(
        &generated.rust,
        &[
            "fields.optional(\"orderBy\", &self.order_by)",
            "Self::Open => \"open\"",
            "pub const Unnamed: Self = Self::Comma;",
        ],
    );
}

#[test]
fn places_that_come_to_one_shape_keep_their_own_orders() {
    let line = |keys: &[&str]| object(&["end"], json!({"end": strings(keys)}));
    let tools = |keys: &[&str]| {
        [
            taking("a", "line", &line(&["x", "y"])),
            taking("b", "line", &line(keys)),
        ]
    };
    let generated = after(&tools(&["y", "x"]), &tools(&["x", "y"]));
    assert_has(
        &generated.rust,
        &["impl AEnd { pub fn new(x:", "impl BEnd { pub fn new(y:"],
    );
    assert_eq!(generated.warnings, "");
}

#[test]
fn where_a_shared_shape_parts_each_use_keeps_its_name_and_the_unchanged_one_the_shared_name() {
    let tools = |keys: &[&str]| {
        [
            taking("issues", "filter", &strings(keys)),
            taking("pulls", "filter", &strings(&["state"])),
        ]
    };
    let mut names = Names::default();
    names.generate(&tools(&["state"]));
    let generated = names.generate(&tools(&["state", "label"]));
    assert_has(
        &generated.rust,
        &[
            "pub struct IssuesFilter { pub state: String, pub label",
            "pub use self::Filter as PullsFilter;",
        ],
    );
    assert_has(
        &generated.warnings,
        &[
            "`Filter` stays with `arguments/filter` of `pulls`, and no longer names `arguments/filter` of `issues`",
        ],
    );
    assert_eq!(names.generate(&tools(&["state", "label"])).warnings, "");
}

#[test]
fn a_type_keeps_its_name_through_a_refactoring_a_null_and_a_union() {
    let filter = strings(&["state"]);
    let mut refactored = object(&["filter"], json!({"filter": {"$ref": "#/$defs/Query"}}));
    refactored["$defs"] = json!({"Query": filter});
    let mut names = Names::default();
    for schema in [
        object(&["filter"], json!({"filter": filter})),
        refactored,
        object(
            &["filter"],
            json!({"filter": {"anyOf": [filter, {"type": "null"}]}}),
        ),
        object(
            &["filter"],
            json!({"filter": {"anyOf": [{"type": "string"}, filter]}}),
        ),
        object(
            &["filter"],
            json!({"filter": {"anyOf": [strings(&["id"]), filter]}}),
        ),
        object(&["filter"], json!({"filter": filter})),
    ] {
        let generated = names.generate(&[tool("find", schema)]);
        assert_has(&generated.python, &["class Filter(TypedDict): state: str"]);
        assert_has(&generated.rust, &["pub struct Filter { pub state: String,"]);
    }
}

#[test]
fn a_unions_variants_stay_as_members_come_and_go() {
    let of = |members: &[Value]| [taking("find", "target", &json!({"anyOf": members}))];
    let (text, by_id) = (json!({"type": "string"}), strings(&["id"]));
    let generated = after(
        &of(&[text.clone(), by_id.clone()]),
        &of(&[strings(&["name"]), by_id, text]),
    );
    assert_has(
        &generated.rust,
        &[
            "Object(Target), String(String),",
            "pub struct Target { pub id:",
        ],
    );
}

#[test]
fn a_name_outlives_the_need_for_one() {
    let long: Vec<_> = (0..20).map(|number| format!("value{number}")).collect();
    let generated = after(
        &[taking("set", "colour", &json!({"enum": long}))],
        &[taking("set", "colour", &json!({"type": "string"}))],
    );
    assert_has(
        &generated.python,
        &["SetColour: TypeAlias = str", "\"SetColour\","],
    );
    assert_has(
        &generated.rust,
        &["#[doc(hidden)] pub type SetColour = String;"],
    );
}

#[test]
fn long_chains_and_shared_layers_give_a_file_of_bounded_size() {
    let mut definitions = serde_json::Map::new();
    for level in 0..600 {
        let next = json!({"$ref": format!("#/$defs/__schema{}", level + 1)});
        definitions.insert(
            format!("__schema{level}"),
            object(&[], json!({"left": next, "right": next})),
        );
    }
    definitions.insert("__schema600".into(), strings(&["leaf"]));
    let mut schema = object(&[], json!({"tree": {"$ref": "#/$defs/__schema0"}}));
    schema["$defs"] = definitions.into();
    let mut names = Names::default();
    names.generate(&[tool("grow", schema)]);
    assert!(names.0.len() < 20_000_000, "{}", names.0.len());
}

#[test]
fn a_type_that_joins_a_union_is_not_taken_for_a_member_with_the_same_keys() {
    let tagged = |tag: &str| object(&["kind", "id"], json!({"kind": {"const": tag}, "id": {}}));
    let typed = |kind: &str| object(&["id"], json!({"id": {"type": kind}}));
    for (old, members, kept) in [
        (
            tagged("archive"),
            [tagged("delete"), tagged("archive")],
            "\"kind\", &\"archive\"",
        ),
        (
            typed("string"),
            [typed("boolean"), typed("string")],
            "pub id: String",
        ),
    ] {
        let new = json!({"anyOf": members});
        let rust = after(
            &[taking("apply", "action", &old)],
            &[taking("apply", "action", &new)],
        )
        .rust;
        let definition = rust
            .split("pub struct ")
            .find(|one| one.starts_with("Action {"));
        assert_has(definition.unwrap(), &[kept]);
    }
}

#[test]
fn where_two_members_could_be_the_old_type_neither_gets_its_name() {
    let with = |other: &str| strings(&["id", other]);
    let new = json!({"anyOf": [with("force"), with("dry")]});
    let old = [taking("apply", "action", &strings(&["id"]))];
    let rust = after(&old, &[taking("apply", "action", &new)]).rust;
    assert!(!rust.contains("pub struct Action "), "{rust}");
}

#[test]
fn a_shared_name_stays_where_not_even_a_description_changed() {
    let book = |description: &str| {
        let mut book = object(
            &[],
            json!({"isbn": {"type": "string", "description": description}}),
        );
        book["title"] = json!("Book");
        book
    };
    let tools = |first| {
        [
            taking("a", "item", &book(first)),
            taking("b", "item", &book("")),
        ]
    };
    assert_has(
        &after(&tools(""), &tools("Its number.")).python,
        &["def b(item: Book)"],
    );
}
