//! With no names file, no use of a type shows a name from another use.

use serde_json::json;

use crate::support::{Names, assert_has, object, strings, taking, tool, unlocked};

#[test]
fn each_tool_has_its_own_name_for_a_shared_shape() {
    let request = strings(&["key"]);
    let generated = unlocked(&[
        taking("flags_delete_config", "request", &request),
        taking("flags_get_config", "request", &request),
        taking("other", "request", &strings(&["n"])),
        taking("third", "request", &object(&["key"], json!({"key": {}}))),
    ]);
    assert_has(
        &generated.python,
        &[
            "def flags_get_config(request: FlagsGetConfigRequest)",
            "FlagsGetConfigRequest: TypeAlias = KeyRequest",
        ],
    );
    let classes = generated.python.matches("(TypedDict)").count();
    assert_eq!(classes, 3);
}

#[test]
fn a_borrowed_name_still_works_and_is_shown_nowhere() {
    let either =
        json!({"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]});
    let tools = [
        taking("a_load", "csv_file_path", &either),
        taking("b_find", "environment", &either),
    ];
    let rust = Names::default()
        .generate_some(&tools, &|one| one.definition().name == "b_find")
        .rust;
    assert_has(
        &rust,
        &[
            "pub environment: BFindEnvironment,",
            "pub enum StringOrList {",
            "pub use self::StringOrList as BFindEnvironment;",
            "#[doc(hidden)] pub use self::StringOrList as CsvFilePath;",
        ],
    );
    assert_eq!(rust.matches("Csv").count(), 1);
    assert!(!rust.contains("ALoad"));
}

#[test]
fn the_inside_of_a_shared_type_is_named_after_no_tool() {
    let request = object(
        &["mode"],
        json!({"mode": {"enum": ["fast", "safe"]}, "data": strings(&["id"])}),
    );
    let generated = unlocked(&[
        taking("flags_delete_config", "request", &request),
        taking("flags_get_config", "request", &request),
    ]);
    let shown = generated.rust.lines().filter(|line| {
        line.trim_start().starts_with("pub mode:") || line.trim_start().starts_with("pub data:")
    });
    let shown: Vec<_> = shown.collect();
    assert_eq!(shown.len(), 2);
    assert!(!shown.concat().contains("Delete"), "{shown:?}");
    assert_has(&generated.rust, &["as FlagsDeleteConfigMode;"]);
}

#[test]
fn a_model_is_shown_no_borrowed_name() {
    let node = json!({"$ref": "#/$defs/__schema0"});
    let recursive = object(&[], json!({"next": node}));
    let with = |key: &str| {
        let mut schema = object(&[key], json!({key: node}));
        schema["$defs"] = json!({"__schema0": recursive});
        schema
    };
    let generated = unlocked(&[
        tool("a_load", with("csv_file_path")),
        tool("b_find", with("environment")),
    ]);
    assert_has(
        &generated.signatures,
        &["b_find(environment: {next?: WithNext})"],
    );
}

#[test]
fn a_name_from_the_schema_is_shown_wherever_it_is_used() {
    let mut book = strings(&["isbn"]);
    book["title"] = json!("Book");
    let generated = unlocked(&[taking("add", "new", &book), taking("lend", "what", &book)]);
    assert_has(&generated.python, &["add(new: Book)", "lend(what: Book)"]);
    assert!(!generated.rust.contains("pub use self::Book"));
}

#[test]
fn punctuation_is_spelt_out_and_its_numbered_variants_remain() {
    let values = json!({"enum": [".", ",", "\t", "C", "C#", "a b", "*", "Comma"]});
    let rust = unlocked(&[taking("load", "mark", &values)]).rust;
    assert_has(
        &rust,
        &[
            "{ Dot, Comma2, Tab, C, CHash, AB, Star, Comma, }",
            "pub const Unnamed3: Self = Self::Dot;",
            "pub const Unnamed2: Self = Self::Comma2;",
            "pub const C2: Self = Self::CHash;",
        ],
    );
}

#[test]
fn tools_that_want_one_name_are_warned_of_until_a_person_decides() {
    let tools =
        ["getUser", "get_user", "größe", "grosse", "list"].map(|name| tool(name, strings(&[])));
    let mut names = Names::default();
    let warnings = names.generate(&tools).warnings;
    assert_has(
        &warnings,
        &[
            "tool `getUser`: it competes with `get_user` for the name `get_user`, so its function is `get_user_2`",
            "tool `größe`: it competes with `grosse`",
        ],
    );
    assert_eq!(warnings.matches("competes").count(), 2);
    names.edit("\"get_user_2\"", "\"fetch_user\"");
    names.edit("\"grosse_2\"", "\"size\"");
    assert_eq!(names.generate(&tools).warnings, "");
}

#[test]
fn a_name_lists_all_of_an_enums_values_or_does_not_pretend_to() {
    let shared = |values: serde_json::Value| {
        let schema = json!({"enum": values});
        unlocked(&[
            taking("a", "order", &schema),
            taking("b", "direction", &schema),
        ])
        .rust
    };
    assert_has(&shared(json!(["asc", "desc"])), &["pub enum AscOrDesc"]);
    assert_has(
        &shared(json!(["n", "e", "s", "w"])),
        &["pub enum ChoiceWithN"],
    );
}
