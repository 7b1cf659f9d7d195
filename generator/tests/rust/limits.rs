//! Schemas and text that would overflow the stack, or multiply the output, if written out naively.

use serde_json::{Map, Value, json};

use crate::bindings_of;

/// A schema whose one parameter leads through `length` definitions, each made by `link` from the next.
fn chain(length: usize, link: fn(Value) -> Value) -> Value {
    let reference = |at: usize| json!({"$ref": format!("#/$defs/Link{at}")});
    let mut links: Map<_, _> = (0..length)
        .map(|at| (format!("Link{at}"), link(reference(at + 1))))
        .collect();
    links.insert(format!("Link{length}"), json!({"type": "string"}));
    json!({"type": "object", "properties": {"start": reference(0)}, "$defs": links})
}

#[test]
fn long_chains_give_output_in_proportion() {
    let links: [fn(Value) -> Value; 4] = [
        |next| json!({"type": "array", "items": next}),
        |next| json!({"type": ["object", "null"], "additionalProperties": next}),
        |next| json!({"type": "object", "properties": {"next": next}}),
        |next| json!({"type": "array", "prefixItems": [next, next], "items": false, "minItems": 2}),
    ];
    for link in links {
        let [short, long] = [200, 2000].map(|length| bindings_of("", chain(length, link)).len());
        assert!(long < short * 12, "{short} bytes became {long}");
    }
}

#[test]
fn text_of_nothing_but_marks_gives_output_in_proportion() {
    for mark in [
        "[",
        "`",
        "` ",
        "<",
        "\\",
        "#",
        "http://",
        "[a](http://a",
        "```\n",
        "    a\n\n",
    ] {
        let description = mark.repeat(5000);
        assert!(
            bindings_of(&description, json!({})).len() < description.len() * 20 + 10_000,
            "{mark}"
        );
    }
}

#[test]
fn any_name_and_any_text_parse_as_rust() {
    let marks: Vec<char> = "aZ9_ -.#\"\\/*`[<\n\r\0\u{202e}\u{301}ßİ①²🦀"
        .chars()
        .collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..100 {
        let [name, title, key, value, description] = [(); 5].map(|()| {
            (0..random.usize(..6))
                .map(|_| marks[random.usize(..marks.len())])
                .collect::<String>()
        });
        let field = json!({"title": title, "description": description, "enum": [value, "other"]});
        let schema = json!({"type": "object", "properties": {key: field}});
        let file = crate::bindings(vec![crate::Definition::new(
            &name,
            "host".into(),
            &description,
            schema,
        )]);
        assert!(syn::parse_file(&file).is_ok(), "{file}");
    }
}
