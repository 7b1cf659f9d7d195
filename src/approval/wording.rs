//! A question's text.
//!
//! All that comes from a script or a server is JSON on an indented line. So it can't start a line
//! of its own, and a client that renders Markdown shows it as code.

use serde_json::Value;

use crate::{Call, Via};

const INDENT: &str = "    ";
/// More spaces in a row could push text to the start of a wrapped line, or out of sight.
const MAX_SPACES: usize = 16;
/// Letters and symbols that are drawn as nothing.
const BLANKS: [char; 5] = ['\u{115f}', '\u{1160}', '\u{2800}', '\u{3164}', '\u{ffa0}'];

pub(super) fn question(call: &Call, others: &[Call]) -> String {
    let caller = match call.via {
        Via::Ptc => "A script",
        Via::Direct => "A direct call",
    };
    let tool = tool_name(&call.tool);
    if others.is_empty() {
        let arguments = one_a_line(&call.arguments);
        return format!("{caller} waits for you. Allow this call?\n\n{INDENT}{tool} {arguments}\n");
    }
    let count = others.len() + 1;
    let mut text = format!("{caller} waits for you. Allow these {count} calls?\n\n");
    for each in [call].into_iter().chain(others) {
        text += &format!("{INDENT}{tool} {}\n", visible_json(&each.arguments));
    }
    text
}

fn tool_name(name: &str) -> String {
    let is_plain = |character: char| character.is_ascii_alphanumeric() || "_-.".contains(character);
    if name.chars().all(is_plain) {
        name.to_owned()
    } else {
        visible_json(&name.into())
    }
}

/// The arguments as JSON, each on a line of its own.
fn one_a_line(arguments: &Value) -> String {
    let mut lines = Vec::new();
    for (name, value) in arguments.as_object().into_iter().flatten() {
        let name = visible_json(&name.as_str().into());
        lines.push(format!("{INDENT}  {name}: {}", visible_json(value)));
    }
    if lines.is_empty() {
        return visible_json(arguments);
    }
    format!("{{\n{}\n{INDENT}}}", lines.join(",\n"))
}

/// JSON on one line, with an escape for each character that a reader couldn't see as itself.
fn visible_json(value: &Value) -> String {
    let mut text = String::new();
    let mut spaces = 0;
    for character in value.to_string().chars() {
        spaces = if character == ' ' { spaces + 1 } else { 0 };
        if spaces <= MAX_SPACES && is_visible(character) {
            text.push(character);
            continue;
        }
        spaces = 0;
        for unit in character.encode_utf16(&mut [0; 2]) {
            text += &format!("\\u{unit:04x}");
        }
    }
    text
}

fn is_visible(character: char) -> bool {
    if character.is_ascii() {
        return !character.is_ascii_control();
    }
    // Rust escapes what isn't printable, and marks that combine. Those that are letters are vowels.
    let is_printable = character.escape_debug().len() == 1 || character.is_alphabetic();
    is_printable && !BLANKS.contains(&character)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn one_call_has_a_line_for_each_argument_and_several_a_line_each() {
        let pay = |n| Call::new("pay", json!({"to": "Zoë 語", "n": n}));
        assert_eq!(
            question(&pay(1), &[]),
            "A direct call waits for you. Allow this call?\n\n    pay {\n      \"to\": \"Zoë 語\",\n      \"n\": 1\n    }\n"
        );
        let both = question(&pay(1), &[pay(2)]);
        assert!(both.contains("these 2 calls?\n\n    pay {\"to\":\"Zoë 語\",\"n\":1}\n    pay {"));
    }

    #[test]
    fn no_name_or_value_adds_a_line_or_hides_a_character() {
        let hidden = "\r\u{1b}\u{7f}\u{85}\u{a0}\u{200b}\u{2028}\u{202e}\u{3164}\u{fe0f}\u{e0041}";
        let forged = format!("{hidden}\n\nAllow this call?{}ok", " ".repeat(200));
        let arguments = json!({&forged: [&forged]});
        let text = question(&Call::new(&forged, arguments.clone()), &[]);

        assert!(text.is_ascii() && !text.contains(['\r', '\u{1b}', '\u{7f}']));
        assert!(!text.contains(&" ".repeat(MAX_SPACES + 1)));
        let shown: Vec<_> = text.lines().skip(2).collect();
        assert!(shown.len() == 3 && shown.iter().all(|line| line.starts_with(INDENT)));
        let exact: Value = serde_json::from_str(&format!("{{{}}}", shown[1])).unwrap();
        assert_eq!(exact, arguments);
    }
}
