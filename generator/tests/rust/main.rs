//! The text of the Rust bindings, and the API for build scripts. The root crate's `bindings` tests compile and run them.

mod build_script;
mod limits;
mod rendering;
mod stability;
mod text;

use std::path::{Path, PathBuf};

use protoagent_generator::internal::{Catalog, Definition, RustBindings, read_file};
use serde_json::Value;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/rust/fixtures")
        .join(name)
}

fn definitions(name: &str) -> Vec<Definition> {
    read_file(&fixture(name)).unwrap().definitions
}

fn bindings(definitions: Vec<Definition>) -> String {
    let catalog = Catalog::new(definitions).unwrap();
    assert!(catalog.faults().is_empty(), "{}", catalog.faults()[0].1);
    RustBindings::new(&catalog).source(&|_| true)
}

fn bindings_of(description: &str, schema: Value) -> String {
    bindings(vec![Definition::new(
        "tool",
        "host".into(),
        description,
        schema,
    )])
}
