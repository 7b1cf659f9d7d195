use protoagent_generator::internal::{
    Definition, Diagnostic, Level, Part, closest, read_mcp_tools, read_stream,
};
use serde_json::json;

use crate::support::*;

#[test]
fn unusable_files() {
    let files: [&[u8]; 13] = [
        b"",
        b"[{\"name\": \"a\",\n  \"parameters\": {\n",
        b"[\n  {\"name\": \"a\"}\n  {\"name\": \"b\"}\n]",
        b"/* two\nlines */ [{\"name\": \"a\", \"strict\": True,}]",
        b"[{'name': 'a'}]",
        b"{\"name\": \"a\", \"description\": \"in C:\\Users\"}",
        b"{\"name\": \"a\",\r\n \"name\": \"b\"}",
        b"{\"name\": \"a\",\n \"description\": \"Troms\xf8\"}",
        b"{\"unrelated\": 1}",
        b"{\"tool\": [{\"name\": \"a\"}]}",
        b"{\"id\": 1, \"error\": {\"code\": -32601, \"message\": \"Method not found\"}}",
        b"{\"version\": 3, \"tools\": []}",
        b"- name: a\n  description: note: this\n",
    ];
    snapshot(
        "unusable_files",
        &report(&files.map(|file| read(file).unwrap_err())),
    );
}

#[test]
fn skipped_entries() {
    let text = r#"{"tools": [
  {"name": "a", "paramters": {"type": "object"}},
  {"name": "b", "descripton": "B.", "inputShema": {}, "output_shema": {}},
  {"nmae": "c", "parameters": {}},
  {"description": "No name."},
  {"name": 5, "description": ["E."], "parameters": "city"},
  {"name": "f", "type": "object", "properties": {}},
  {"name": "g", "args_schema": {}},
  {"name": "h", "parameters": {}, "input_schema": {"type": "object"}},
  {"type": "function", "fucntion": {"name": "i"}},
  {"functionDeclaration": [{"name": "j"}]},
  {"name": ""},
  "k"
]}"#;
    let loaded = read(text).unwrap();
    assert_eq!(loaded.definitions, []);
    snapshot("skipped_entries", &report(&loaded.faults));
}

#[test]
fn faults_in_schemas() {
    let tool = json!({"name": "a", "inputSchema": {"properties": {"x/y": {"$ref": "#/gone"}}}});
    let long = json!({"name": "a", "description": "long ".repeat(50), "inputSchema": tool["inputSchema"], "z": [0.5]});
    let bedrock = json!({"toolSpec": {"name": "a", "inputSchema": {"json": tool["inputSchema"]}}});
    let yaml = "name: é\n---\n- name: a\n  description: |\n    Æ 📦\n  parameters:\n    properties:\n      x/y:\n        \
                $ref: '#/gone'\n";
    let aliased = "shared: &s {$ref: '#/gone'}\ntools:\n- name: a\n  parameters:\n    properties: {x/y: *s}\n";
    let files = [
        (
            "pretty.json",
            format!(
                "// saved\n{:#}",
                json!([{"inputSchema": tool["inputSchema"], "name": "a"}])
            ),
        ),
        (
            "lines.jsonl",
            format!("{{\"name\": \"b\"}}\n{}", sorted(bedrock)),
        ),
        ("minified.json", sorted(json!([long, long]))),
        ("tools.yaml", yaml.to_owned()),
        ("aliased.yaml", aliased.to_owned()),
    ];
    let mut tools: Vec<_> = files
        .iter()
        .filter_map(|(label, text)| {
            read_stream(label, text.as_bytes())
                .unwrap()
                .definitions
                .pop()
        })
        .collect();
    tools.extend(read_mcp_tools("depot", vec![tool]).definitions);
    let mut faults: Vec<_> = tools
        .iter()
        .map(|tool| {
            tool.fault(
                Part::Input,
                "/properties/x~1y/$ref",
                "`#/gone` leads nowhere",
            )
        })
        .collect();
    faults.push(
        tools[0]
            .name_fault("this name is taken")
            .with_help("rename it"),
    );
    faults.push(Definition::new("b", "host".into(), "", json!({})).fault(
        Part::Output,
        "",
        "not a schema",
    ));
    snapshot("faults_in_schemas", &report(&faults));
}

/// The same text whether or not serde_json keeps the order of keys.
fn sorted(mut value: serde_json::Value) -> String {
    value.sort_all_objects();
    value.to_string()
}

#[test]
fn input_cannot_drive_the_terminal() {
    let nasty = "\x1b[2J\u{9b}\r\u{202e}\x07";
    let file = json!([{"name": nasty, "parameters": {nasty: 1}}]).to_string();
    let tool = read_stream(nasty, file.as_bytes())
        .unwrap()
        .definitions
        .remove(0);
    let in_schema = tool
        .fault(Part::Input, &format!("/{nasty}"), nasty)
        .with_help(nasty);
    let text = report(&[in_schema, Diagnostic::at(nasty, nasty, 0..3, nasty)]);
    assert!(
        !text.contains(['\x1b', '\u{9b}', '\r', '\u{202e}', '\x07']),
        "{text:?}"
    );
}

#[test]
fn any_span_can_be_shown() {
    let text = "é = 📦\r\n\n\tb\n";
    for start in 0..text.len() + 2 {
        for end in 0..text.len() + 2 {
            assert!(
                Diagnostic::at("a.toml", text, start..end, "bad")
                    .to_string()
                    .starts_with("bad\n --> a.toml:")
            );
        }
    }
    assert!(
        Diagnostic::at("a.toml", text, 13..14, "bad")
            .to_string()
            .contains("a.toml:3:2")
    );
    assert!(
        Diagnostic::at("a.toml", "", 0..0, "bad")
            .to_string()
            .contains("a.toml:1:1")
    );
}

#[test]
fn a_diagnostic_is_a_small_error() {
    let fault = Diagnostic::new("bad");
    assert_eq!(fault.render(Level::Warning, false), "warning: bad");
    let coloured = Diagnostic::at("a", "b", 0..1, "bad").render(Level::Error, true);
    assert!(
        coloured.contains('\x1b') && !coloured.contains(":::"),
        "{coloured:?}"
    );
    assert_eq!(
        Box::<dyn std::error::Error + Send + Sync>::from(fault).to_string(),
        "bad"
    );
    assert_eq!(size_of::<Diagnostic>(), size_of::<usize>());
}

#[test]
fn suggestions_forgive_slips_but_not_other_words() {
    let known = ["per_page", "perPage", "owner", "id", "timeout"];
    for (word, wanted) in [
        ("PER-PAGE", Some("perPage")),
        ("per_page", Some("per_page")),
        ("onwer", Some("owner")),
        ("timout", Some("timeout")),
        ("ids", Some("id")),
        ("repo", None),
        ("x", None),
        ("", None),
    ] {
        assert_eq!(closest(word, known), wanted, "{word}");
    }
}
