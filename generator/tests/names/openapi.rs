//! An API's names: its components are keyed once, and a pulled API keeps them.

use protoagent_generator::Builder;
use protoagent_generator::internal::{Definition, Tool, read_api};

use crate::pulling::{pull, read};
use crate::support::{Names, all, assert_has, unlocked};

const FERRIES: &str = include_str!("../rust/fixtures/ferry_api.yaml");

/// The fixture's operations, after some edits of its text.
fn ferries(edits: &[(&str, &str)]) -> Vec<Definition> {
    let mut text = FERRIES.to_owned();
    for (old, new) in edits {
        assert!(text.contains(old), "{old}");
        text = text.replace(old, new);
    }
    read_api("sea", "api.yaml", text, &[])
        .unwrap()
        .loaded
        .definitions
}

#[test]
fn recording_changes_no_name_and_adds_nothing_the_second_time() {
    let mut names = Names::default();
    let first = names.generate(&ferries(&[]));
    let recorded = names.0.clone();
    let second = names.generate(&ferries(&[]));
    assert_eq!((first.python, first.rust), (second.python, second.rust));
    assert_eq!(names.0, recorded);
    assert_eq!(second.warnings + &second.faults + &second.leftovers, "");
    assert_has(
        &recorded,
        &[r#"[python."openapi:sea/bookings/get".function]"#],
    );
    assert_eq!(
        recorded.matches(r#"name = "Port""#).count(),
        2,
        "one a language"
    );
}

#[test]
fn a_component_is_renamed_in_one_place_for_every_operation() {
    let mut names = Names::default();
    names.generate(&ferries(&[]));
    names.edit(r#"name = "Port""#, r#"name = "Harbour""#);
    names.edit(r#"name = "Berth""#, r#"name = "Quay""#);
    let renamed = names.generate(&ferries(&[]));
    assert_has(
        &renamed.python,
        &[
            "(body: Harbour)",
            "-> list[Harbour]",
            "berth: NotRequired[Quay]",
        ],
    );
    assert_has(
        &renamed.rust,
        &["pub struct Harbour", "pub from: Option<Harbour>"],
    );
    assert!(!renamed.python.contains("\"Port\"") && !renamed.rust.contains("struct Port"));
}

#[test]
fn a_components_constructor_keeps_its_order() {
    let mut names = Names::default();
    names.generate(&ferries(&[]));
    let later = names.generate(&ferries(&[(
        "required: [name]\n",
        "required: [tide, name]\n",
    )]));
    assert_has(
        &later.rust,
        &["pub fn new(name: impl Into<String>, tide: PortTide)"],
    );
}

#[test]
fn inner_types_that_come_to_be_equal_keep_their_constructors() {
    let with_quay = |order: &str| {
        let pair = "type: object, properties: {x: {type: integer}, y: {type: integer}}";
        let fields = format!(
            "        quay: {{{pair}, required: [x, y]}}\n        ramp: {{{pair}, required: {order}}}\n        tide:"
        );
        ferries(&[("        tide:", &fields)])
    };
    let mut names = Names::default();
    names.generate(&with_quay("[y, x]"));
    let later = names.generate(&with_quay("[x, y]"));
    let fields = ["pub quay: Option<Quay>", "pub ramp: Option<Ramp>"];
    assert_has(&later.rust, &fields);
    assert_has(
        &later.rust,
        &["impl Quay { pub fn new(x:", "impl Ramp { pub fn new(y:"],
    );
}

#[test]
fn a_selection_records_only_the_components_that_it_uses() {
    let mut names = Names::default();
    names.generate_some(&ferries(&[]), &|tool| {
        tool.definition().name == "sea_listPorts"
    });
    assert!(names.0.contains("components/Port") && !names.0.contains("components/Booking"));
}

#[test]
fn a_pulled_api_generates_the_same_code_whole_or_in_part() {
    // Without the other `Port`, this one would have the plain name.
    let tools = ferries(&[
        ("Passenger", "old.Port"),
        ("schemas/Port", "schemas/new.Port"),
        ("    Port:", "    new.Port:"),
    ]);
    let ports = |tool: &Tool| tool.definition().name.contains("Port");
    for selected in [&all as &dyn Fn(&Tool) -> bool, &ports] {
        let live = Names::default().generate_some(&tools, selected);
        let saved = unlocked(&read(&pull(&tools, selected)));
        assert_has(&saved.python, &["class NewPort("]);
        assert_eq!((live.python, live.rust), (saved.python, saved.rust));
    }
}

#[test]
fn a_builder_selects_an_api_or_a_part_of_it() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("pulled.json");
    std::fs::write(&file, pull(&ferries(&[]), &all)).unwrap();
    let render = |word: &str| Builder::new().schemas(&file).tools([word]).render();
    for (word, count) in [
        ("openapi:sea", 6),
        ("openapi:sea:read-only", 2),
        ("openapi:sea:writes", 4),
    ] {
        let stub = render(word).unwrap().python();
        assert_eq!(stub.matches("\ndef sea_").count(), count, "{word}");
    }
    assert_has(
        &render("sea").unwrap_err().to_string(),
        &["did you mean `openapi:sea`?"],
    );
}
