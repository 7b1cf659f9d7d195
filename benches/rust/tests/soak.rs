//! A short soak, with every kind of scenario.

#![cfg(target_os = "linux")]

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

/// More than a deck of the mix.
const SCENARIOS: usize = 150;
const KINDS: usize = 53;

#[test]
fn a_short_soak_leaves_nothing_behind() {
    let tools = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/test-tools");
    let python = tools
        .canonicalize()
        .unwrap_or(tools)
        .join("venv/bin/python");
    assert!(python.exists(), "{python:?} is missing: run scripts/test");
    let (folder, cache) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());

    let output = Command::new(env!("CARGO_BIN_EXE_soak"))
        .args([&format!("--scenarios={SCENARIOS}"), "--seed=1"])
        .arg("--python")
        .arg(python)
        .arg("--folder")
        .arg(folder.path())
        .env("XDG_CACHE_HOME", cache.path())
        .output()
        .unwrap();

    let stderr = String::from_utf8_lossy(&output.stderr);
    let report: Value = serde_json::from_slice(&output.stdout).expect(&stderr);
    assert_eq!(report["faults"], json!([]), "{report:#}");
    assert!(output.status.success(), "{stderr}");
    assert_eq!(report["scenarios"].as_object().unwrap().len(), KINDS);
    assert_eq!(report["audit_rows"], report["calls"]);
}
