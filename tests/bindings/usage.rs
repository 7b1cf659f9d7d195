//! The bindings in use: values, the client and the dispatcher. The tests themselves are in `programs/usage.rs`.

use crate::support::{Crate, bindings, fixture, succeed};

#[test]
fn a_users_tests_pass() {
    let project = Crate::new("usage", "2021");
    let tests = include_str!("programs/usage.rs");
    project.write("src/shapes.rs", &bindings(&fixture("shapes.yaml")));
    project.write("src/lib.rs", tests);
    let report = succeed(&mut project.cargo(&["test", "--lib"])).stdout;
    assert!(
        report.contains(&format!("{} passed", tests.matches("#[test]").count())),
        "{report}"
    );
}
