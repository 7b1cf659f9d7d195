use std::{fs::File, io};

use protoagent_generator::internal::{Level, parse_json, read_file, read_stream};

use crate::support::*;

#[test]
fn nesting_stops_after_128_levels() {
    let lists = |levels| "[".repeat(levels) + &"]".repeat(levels);
    assert!(parse_json("a", &lists(128)).is_ok());
    assert!(read(format!("name: a\nparameters:\n  const: {}", lists(126))).is_ok());
    for text in [
        lists(129),
        "[".repeat(200_000),
        format!("// note\n{}", "{\"a\":".repeat(50_000)),
        format!("name: a\nparameters:\n  const: {}", lists(127)),
        format!("a: {}", "[".repeat(200_000)),
        "- ".repeat(200_000),
        format!(
            "a: &a {}\nb: {}*a{}",
            lists(100),
            "[".repeat(100),
            "]".repeat(100)
        ),
    ] {
        let fault = refusal(&text);
        assert!(
            fault.contains("limit of 128") && fault.contains("tools.json") && fault.len() < 500,
            "{fault}"
        );
    }
}

#[test]
fn a_large_file_and_an_endless_stream_are_refused() {
    let dir = ToolsDir::new();
    let path = dir.path().join("large.json");
    File::create(&path)
        .unwrap()
        .set_len((64 << 20) + 1)
        .unwrap();
    for fault in [
        read_file(&path).unwrap_err(),
        read_stream("endless", io::repeat(b' ')).unwrap_err(),
    ] {
        assert!(
            fault
                .message()
                .ends_with("is larger than the limit of 64 MiB"),
            "{fault}"
        );
    }
}

#[test]
fn aliases_cannot_multiply_without_end() {
    let levels: String = (1..60)
        .map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1))
        .collect();
    assert!(
        refusal(format!("a0: &a0 x\n{levels}")).contains("aliases expand past the limit of 64 MiB")
    );
}

#[test]
fn each_of_many_faults_on_one_line_is_short_and_exact() {
    let entry = r#"{"name":"é","paramters":{}},"#;
    let loaded = read(format!("[{}null]", entry.repeat(2000))).unwrap();
    assert_eq!(loaded.faults.len(), 2000);
    for (index, fault) in loaded.faults.iter().enumerate() {
        let text = fault.render(Level::Warning, false);
        let column = 14 + index * entry.chars().count();
        assert!(
            text.contains(&format!("tools.json:1:{column}\n")) && text.len() < 400,
            "{text}"
        );
    }
}
