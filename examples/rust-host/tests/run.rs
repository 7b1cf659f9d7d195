//! Runs the example on a real Python.

use std::path::Path;
use std::process::Command;

fn printed(arguments: &[&str]) -> String {
    let programs = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../target/test-tools/venv/bin")
        .canonicalize();
    let programs =
        programs.expect("the tests' Python is missing: run scripts/test, which installs it");
    let mut example = Command::new(env!("CARGO_BIN_EXE_example-rust-host"));
    example
        .args(arguments)
        .env("PATH", programs)
        .env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
    let done = example.output().unwrap();
    assert!(
        done.status.success(),
        "{}",
        String::from_utf8_lossy(&done.stderr)
    );
    String::from_utf8(done.stdout).unwrap()
}

#[test]
fn the_script_calls_both_kinds_of_rust_tool() {
    assert_eq!(
        printed(&[]),
        "7 x hinge: 1680 cents\nno part is called sprocket\n"
    );
}

#[test]
fn the_generated_client_calls_the_host_in_its_own_process() {
    assert_eq!(printed(&["--bolts"]), "120 bolts\n");
}

#[test]
fn the_stub_has_their_types_and_doc_comments() {
    let stub = printed(&["--stub"]);
    let from_the_function = [
        "def quote(part: str, count: int) -> Price:",
        "Prices an order",
        "How many to buy",
        "would cost",
    ];
    let from_the_schema = [
        "def stock_level(part: str) -> Level:",
        "Where they are kept.",
    ];
    for phrase in from_the_function.iter().chain(&from_the_schema) {
        assert!(stub.contains(phrase), "no {phrase:?} in:\n{stub}");
    }
}
