//! The definitions that the dispatcher hands to a host: the format of `pull`, with one tool a line.

use std::fmt::Write;

use crate::catalog::Tool;
use crate::definition::Definition;
use crate::read::write_definitions;
use crate::source_id::SourceId;
use crate::text::is_invisible;

pub fn constant<'a>(tools: impl Iterator<Item = &'a Tool>) -> String {
    // A file's path is no part of its tools, and would make the bindings depend on where they were generated.
    let hosted = |tool: &Tool| {
        let mut definition = tool.definition().clone();
        definition.source = SourceId::Host;
        definition
    };
    let definitions: Vec<Definition> = tools.map(hosted).collect();
    let json = compact(&write_definitions(&definitions.iter().collect::<Vec<_>>()));
    format!("const DEFINITIONS: &str = r##\"{json}\"##;")
}

/// JSON without its indentation, and with nothing in it that would end a raw string or hide in one.
fn compact(json: &str) -> String {
    /// Inside the file's object and its list.
    const TOOL_DEPTH: usize = 2;
    let mut compact = String::with_capacity(json.len() / 2);
    let (mut depth, mut in_string, mut is_escaped) = (0, false, false);
    for c in json.chars() {
        if in_string {
            in_string = is_escaped || c != '"';
            is_escaped = !is_escaped && c == '\\';
        } else {
            match c {
                ' ' | '\n' => continue,
                '"' => in_string = true,
                '{' | '[' => {
                    compact.extend((depth == TOOL_DEPTH).then_some("\n        "));
                    depth += 1;
                }
                '}' | ']' => {
                    compact.extend((depth == TOOL_DEPTH).then_some("\n    "));
                    depth -= 1;
                }
                _ => {}
            }
        }
        if is_invisible(c) || (c == '#' && compact.ends_with('#')) {
            c.encode_utf16(&mut [0; 2])
                .iter()
                .for_each(|unit| _ = write!(compact, "\\u{unit:04x}"));
        } else {
            compact.push(c);
        }
    }
    compact
}
