use protoagent_generator::internal::{decode_text, parse_json, read_file, read_text};
use serde_json::json;

use crate::support::*;

fn utf16(text: &str) -> [Vec<u8>; 2] {
    [u16::to_le_bytes, u16::to_be_bytes].map(|bytes| text.encode_utf16().flat_map(bytes).collect())
}

fn utf32(text: &str) -> [Vec<u8>; 2] {
    let units = || text.chars().map(u32::from);
    [u32::to_le_bytes, u32::to_be_bytes].map(|bytes| units().flat_map(bytes).collect())
}

#[test]
fn utf8_and_marked_utf16_read_alike_with_any_line_ends() {
    for line_end in ["\n", "\r\n", "\r"] {
        let text = format!("{:#}\n", json!([stock("parameters")])).replace('\n', line_end);
        let marked = format!("\u{feff}{text}");
        let [little, big] = utf16(&marked);
        for bytes in [text.as_bytes(), marked.as_bytes(), &little, &big] {
            assert_eq!(decode_text("a", bytes).unwrap(), text);
            assert_eq!(definitions(bytes), [expected()]);
        }
    }
}

#[test]
fn any_other_encoding_is_told_how_to_save_the_file() {
    let text = r#"{"name": "café"}"#;
    let latin1 = text.chars().map(|c| c as u8).collect();
    let unicode = [utf16(text), utf32(text), utf32(&format!("\u{feff}{text}"))];
    for bytes in unicode.into_iter().flatten().chain([latin1]) {
        let fault = refusal(&bytes);
        assert!(
            fault.contains("tools.json") && fault.contains("save the file as UTF-8"),
            "{bytes:?}: {fault}"
        );
    }
}

#[test]
fn a_broken_character_is_shown_in_its_place() {
    for (bytes, cause) in [
        (&b"a\xe9"[..], "UTF-8"),
        (b"\xff\xfea\0b", "UTF-16"),
        (b"\xff\xfea\0\x00\xd8", "UTF-16"),
    ] {
        let fault = decode_text("a.py", bytes).unwrap_err().to_string();
        assert!(
            fault.contains(cause) && fault.contains("a.py:1:2"),
            "{fault}"
        );
    }
}

#[test]
fn comments_and_trailing_commas_are_not_content() {
    let text =
        "// é\n{\u{a0}\"url\": \"a://b/*c*/,]\", /* ] */ \"list\": [1, 2, /* last */ ],\n} // end";
    assert_eq!(
        parse_json("a", text).unwrap(),
        json!({"url": "a://b/*c*/,]", "list": [1, 2]})
    );
    assert_eq!(
        definitions(format!("/* saved */ [{},]", stock("parameters"))),
        [expected()]
    );
}

#[test]
fn a_markdown_fence_is_dropped_and_lines_keep_their_numbers() {
    assert_eq!(
        definitions(format!("```json\r\n{}\r\n```\r\n", stock("parameters"))),
        [expected()]
    );
    assert!(refusal("\n````yaml\nname: a: b\n````").contains("tools.json:3:8"));
}

#[test]
fn leniency_stops_short_of_guessing() {
    for text in [
        "[,]",
        "[1,,]",
        "{\"a\":,}",
        "[1 2]",
        "{} {}",
        "[1] /* open",
        "",
        "// nothing",
        "[0x10]",
        "['a']",
    ] {
        assert!(parse_json("a", text).is_err(), "{text}");
    }
}

#[test]
fn a_repeated_key_is_refused_only_when_a_value_would_be_lost() {
    assert_eq!(
        parse_json("a", r#"{"a": 1, "a": 1, "//": "x", "//": "y"}"#).unwrap()["a"],
        1
    );
    assert!(
        parse_json("a", r#"{"a": 1, "a": 2}"#)
            .unwrap_err()
            .message()
            .contains("`a` is given twice")
    );
}

#[test]
fn numbers_keep_their_values() {
    let numbers = json!([u64::MAX, i64::MIN, 0.1, 1.0, 1e300]);
    assert_eq!(parse_json("a", &numbers.to_string()).unwrap(), numbers);
}

#[test]
fn json_lines_may_be_joined_from_several_files() {
    let text =
        "{\"name\": \"a\"},\r\n\r\n\u{feff}{\"name\": \"b\"}\n# a note\n[{\"name\": \"c\"}]\n\x1a";
    assert_eq!(names(&definitions(text)), ["a", "b", "c"]);
}

#[test]
fn files_are_read_by_content_and_named_in_faults() {
    let dir = ToolsDir::new();
    dir.write("list.yaml", stock("parameters").to_string());
    let path = dir.path().join("list.yaml");
    assert_eq!(
        read_file(&path).unwrap().definitions[0].source.to_string(),
        format!("file:{}", path.display())
    );
    for path in [dir.path().join("gone.json"), dir.path().to_owned()] {
        let fault = read_text(&path).unwrap_err();
        assert!(
            fault
                .message()
                .starts_with(&format!("cannot read {}: ", path.display())),
            "{fault}"
        );
    }
}
