//! No damage to a file makes reading it, or showing its faults, panic.

use fastrand::Rng;
use protoagent_generator::internal::{Part, write_definitions};

use crate::support::*;

const SEEDS: [&str; 5] = [
    r#"{"tools": [{"toolSpec": {"name": "é", "inputSchema": {"json": {"properties": {"a": [1.5, "📦"]}}}}}]}"#,
    "// note\n[{\"type\": \"function\", \"function\": {\"name\": \"a\", \"parameters\": {\"a\": \"\\u00e9\",},},}, /**/]",
    "{\"name\": \"a\"}\r\n{\"result\": {\"tools\": [{\"name\": \"b\", \"inputSchema\": {}}]}}\n",
    "%YAML 1.2\n---\n- &t\n  name: a # é\n  description: |\n    📦\n  parameters: {properties: {a: [1, ~]}}\n- <<: *t\n  name: \"b\"\n",
    r#"{"version": 1, "tools": [{"name": "a", "_meta": {"protoagent": {"source": "s", "sourceName": "a", "result": "text"}}}]}"#,
];
const PIECES: [&str; 30] = [
    "{", "}", "[", "]", ",", ":", "\"", "'", "\\", "\\ud800", "\n", "\r", "\t", "\0", " ", "//",
    "/*", "#", "- ", "? ", "*t", "&t ", "!", "%", "---\n", "null", "1e999", "📦", "\u{feff}",
    "\u{a0}",
];

fn mutate(bytes: &mut Vec<u8>, rng: &mut Rng) {
    let start = rng.usize(..=bytes.len());
    let end = (start + rng.usize(..12)).min(bytes.len());
    let (range, replacement) = match rng.u8(..10) {
        0 => (start..bytes.len(), Vec::new()),
        1 => (start..start, vec![rng.u8(..)]),
        2 | 3 => (start..end, Vec::new()),
        4 => (start..start, bytes[start..end].to_vec()),
        _ => (start..start, PIECES[rng.usize(..PIECES.len())].into()),
    };
    bytes.splice(range, replacement);
}

#[test]
fn a_damaged_file_is_read_or_refused_by_name() {
    let mut rng = Rng::with_seed(3);
    let (mut usable, mut refused) = (0, 0);
    for _ in 0..10_000 {
        let mut bytes = SEEDS[rng.usize(..SEEDS.len())].as_bytes().to_vec();
        for _ in 0..rng.usize(1..4) {
            mutate(&mut bytes, &mut rng);
        }
        let faults = match read(&bytes) {
            Ok(loaded) => {
                usable += 1;
                let tools: Vec<_> = loaded.definitions.iter().collect();
                let again = definitions(write_definitions(&tools));
                assert!(
                    again.len() == tools.len() && tools.iter().all(|tool| again.contains(tool))
                );
                tools
                    .iter()
                    .map(|tool| tool.fault(Part::Input, "/properties/a/1", "bad"))
                    .chain(loaded.faults)
                    .collect()
            }
            Err(fault) => {
                refused += 1;
                vec![fault]
            }
        };
        for fault in faults {
            assert!(fault.to_string().contains("tools.json"), "{fault}");
        }
    }
    assert!(
        usable > 1000 && refused > 1000,
        "{usable} usable, {refused} refused"
    );
}
