//! What a program that calls tools has to build.

use std::process::Command;

/// The runtime's own dependencies, by name.
fn dependencies(features: &str) -> Vec<String> {
    let done = Command::new(env!("CARGO"))
        .args(["tree", "--offline", "--locked", "--edges", "normal,build"])
        .args(["--package", "protoagent-runtime", "--features", features])
        .args(["--depth", "1", "--prefix", "none"])
        .output()
        .unwrap();
    assert!(
        done.status.success(),
        "{}",
        String::from_utf8_lossy(&done.stderr)
    );
    let tree = String::from_utf8(done.stdout).unwrap();
    let names = tree
        .lines()
        .skip(1)
        .filter_map(|line| line.split(' ').next());
    names.map(str::to_owned).collect()
}

#[test]
fn only_serde_whether_async_is_off_or_on() {
    assert_eq!(
        dependencies(""),
        ["protoagent-values", "serde", "serde_json"]
    );
    assert_eq!(
        dependencies("async"),
        ["protoagent-values", "serde", "serde_json"]
    );
    assert!(dependencies("server").contains(&"tokio".to_owned()));
}
