//! rustc, clippy and rustdoc have nothing to say about the bindings.

use crate::support::{Crate, bindings, fixture, succeed};

/// What a schema's own names, sizes and prose can set off. The file allows all of clippy, whose lints keep changing,
/// but its code is held to the rest.
const SCHEMA_LINTS: &str = "clippy::too_many_arguments, clippy::large_enum_variant, clippy::enum_variant_names, \
    clippy::type_complexity, clippy::just_underscores_and_digits, clippy::doc_lazy_continuation, \
    clippy::doc_overindented_list_items, clippy::manual_non_exhaustive";

pub fn with_clippy(bindings: &str) -> String {
    assert!(bindings.contains("clippy::all"));
    bindings.replacen("clippy::all", SCHEMA_LINTS, 1)
}

pub fn assert_library_is_clean(project: &Crate) {
    succeed(&mut project.cargo(&["clippy", "--", "-D", "warnings"]));
    succeed(
        project
            .cargo(&["doc", "--lib", "--no-deps", "--document-private-items"])
            .env("RUSTDOCFLAGS", "-D warnings"),
    );
    assert!(
        succeed(&mut project.cargo(&["test", "--doc"]))
            .stdout
            .contains("running 0 tests")
    );
}

#[test]
fn in_a_library_and_in_a_program_that_uses_one_tool() {
    for project in [
        Crate::new("warnings-2021", "2021"),
        Crate::new("warnings-2024", "2024"),
        Crate::new("warnings-async", "2024").with_async(),
    ] {
        project.write(
            "src/shapes.rs",
            &with_clippy(&bindings(&fixture("shapes.yaml"))),
        );
        project.write(
            "src/hazards.rs",
            &with_clippy(&bindings(&fixture("hazards.yaml"))),
        );
        project.write(
            "src/empty.rs",
            &with_clippy(&bindings(&project.write("empty.json", "[]"))),
        );
        project.write("src/lib.rs", include_str!("programs/library.rs"));
        project.write("src/bin/program.rs", include_str!("programs/one_tool.rs"));
        assert_library_is_clean(&project);
    }
}
