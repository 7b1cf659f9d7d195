//! A pulled selection generates what the live one does.

use std::sync::Arc;

use protoagent_generator::internal::{
    Catalog, Definition, Lock, PythonModule, Tool, Views, pinned_definitions, read_stream,
    write_definitions,
};

use crate::support::{Names, assert_has, strings, taking, tool, unlocked};

pub fn pull(tools: &[Definition], selected: &dyn Fn(&Tool) -> bool) -> String {
    let python = PythonModule::new(Arc::new(Catalog::new(tools.to_vec()).unwrap()));
    let pinned = pinned_definitions(&Views::new(&python, &Lock::default()), selected);
    write_definitions(&Vec::from_iter(&pinned))
}

pub fn read(pulled: &str) -> Vec<Definition> {
    let loaded = read_stream("pulled.json", pulled.as_bytes()).unwrap();
    assert!(loaded.faults.is_empty(), "{}", loaded.faults[0]);
    loaded.definitions
}

fn tools() -> [Definition; 3] {
    [
        taking("getUser", "filter", &strings(&["id"])),
        taking("get_user", "filter", &strings(&["name"])),
        tool("ping", strings(&[])),
    ]
}

fn only(name: &str) -> impl Fn(&Tool) -> bool {
    move |tool| tool.definition().name == name
}

#[test]
fn the_file_carries_the_names_that_the_tools_left_out_decided() {
    let live = Names::default().generate_some(&tools(), &only("getUser"));
    let saved = unlocked(&read(&pull(&tools(), &only("getUser"))));
    assert_has(&saved.python, &["def get_user_2("]);
    assert_eq!((saved.python, saved.rust), (live.python, live.rust));
}

#[test]
fn it_carries_none_where_they_decided_nothing() {
    assert!(!pull(&tools(), &only("ping")).contains("names"));
}

#[test]
fn a_names_file_comes_before_it() {
    let pulled = read(&pull(&tools(), &only("getUser")));
    let mut names = Names("version = 1\npython.getUser.function.name = \"fetch\"\n".into());
    assert_has(&names.generate(&pulled).python, &["def fetch("]);
}

#[test]
fn names_that_were_damaged_are_ignored_with_a_warning() {
    let pulled = pull(&tools(), &only("getUser")).replace("get_user_2", "x(); boom");
    let generated = unlocked(&read(&pulled));
    assert_has(
        &generated.warnings,
        &["the names that were pulled with `getUser` are ignored"],
    );
    assert!(!generated.python.contains("boom") && !generated.rust.contains("boom"));
}
