//! A short form of the soak with hostile scripts.

#![cfg(target_os = "linux")]

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{BINARY, python, repository};

const KINDS: usize = 28;
const SIGNALS: usize = 4;

#[test]
fn hostile_scripts_and_killed_hosts_harm_no_other_run_and_lose_no_row() {
    let folder = tempfile::tempdir().unwrap();

    let output = Command::new(python())
        .args(["-B", "-m", "suite.hostile"])
        .args(["--short", "--runs=100", "--seed=1"])
        .args(["--command", BINARY])
        .arg("--python")
        .arg(python())
        .arg("--folder")
        .arg(folder.path())
        .current_dir(repository().join("benches"))
        .output()
        .unwrap();

    let stderr = String::from_utf8_lossy(&output.stderr);
    let report: Value = serde_json::from_slice(&output.stdout).expect(&stderr);
    assert_eq!(report["faults"], json!([]), "{report:#}");
    assert!(output.status.success(), "{stderr}");
    assert_eq!(report["kinds"].as_object().unwrap().len(), KINDS);
    assert_eq!(report["endings"].as_object().unwrap().len(), SIGNALS);
    assert!(report["rows_with_effect"]["unknown"].as_u64() > Some(0));
}
