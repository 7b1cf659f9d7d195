//! Looks up a key that a script reads in the schema of the tool's result.

use protoagent_generator::internal::{ResultKind, Tool, closest};
use serde_json::{Value, json};

use super::survey::KeyRead;
use crate::text::{QUOTED_CHARS, list_some, shorten};
use crate::validate::parts;

const MAX_KEYS_SHOWN: usize = 20;

pub(super) struct MissingKey {
    pub(super) text: String,
    pub(super) help: Option<String>,
    /// Whether the schema rules the key out, and doesn't merely leave it unlisted.
    pub(super) is_certain: bool,
}

pub(super) fn missing_key(tool: &Tool, read: &KeyRead) -> Option<MissingKey> {
    let text_schema = json!({"type": "string"});
    let (root, mut steps) = match tool.result_kind() {
        ResultKind::Text => (&text_schema, Vec::new()),
        ResultKind::Boxed => (tool.result_schema()?, vec![Some("result")]),
        ResultKind::Structured | ResultKind::Json => (tool.result_schema()?, Vec::new()),
    };
    steps.extend(read.steps.iter().map(Option::as_deref));
    let mut starts = vec![root];
    for step in steps {
        let owners = parts::reachable(root, starts);
        starts = match step {
            Some(key) => parts::of_key(&owners, key),
            None => parts::of_items(&owners),
        };
    }
    if starts.is_empty() {
        return None;
    }

    let always = |holds: fn(&Value) -> bool| {
        let mut each = starts.iter();
        each.all(|part| parts::always(root, part, &holds))
    };
    let (place, key) = (place_of(read), shorten(&read.key, QUOTED_CHARS));
    if always(is_no_object) {
        let is_text = always(|part| part["type"] == "string");
        return Some(MissingKey {
            text: format!("{place} is not a dict, so it has no key `{key}`"),
            help: is_text.then(|| "it is text: if that is JSON, call `.json()` first".to_owned()),
            is_certain: true,
        });
    }
    let owners = parts::reachable(root, starts.clone());
    let known = listed_keys(&owners);
    if known.contains(&read.key.as_str()) {
        return None;
    }
    let is_certain = always(|part| is_no_object(part) || is_closed(part));
    let text = if is_certain {
        format!("{place} has no key `{key}`")
    } else if known.is_empty() || owners.iter().any(|part| expects_other_keys(part)) {
        return None;
    } else {
        format!("{place} declares no key `{key}`, though it may have keys that it doesn't declare")
    };
    let help = advice(&read.key, &known);
    Some(MissingKey {
        text,
        help,
        is_certain,
    })
}

fn is_no_object(part: &Value) -> bool {
    parts::excludes_type(part, "object")
}

fn is_closed(part: &Value) -> bool {
    part["additionalProperties"] == false && part.get("patternProperties").is_none()
}

/// Whether it speaks of keys that it doesn't list, as the schema of a map does.
fn expects_other_keys(part: &Value) -> bool {
    let others = part.get("additionalProperties");
    others.is_some_and(|others| *others != false) || part.get("patternProperties").is_some()
}

fn listed_keys<'a>(owners: &[&'a Value]) -> Vec<&'a str> {
    let mut keys = Vec::new();
    for part in owners {
        let properties = part["properties"].as_object().into_iter().flatten();
        keys.extend(properties.map(|(key, _)| key.as_str()));
        let required = part["required"].as_array().into_iter().flatten();
        keys.extend(required.filter_map(Value::as_str));
    }
    keys.sort_unstable();
    keys.dedup();
    keys
}

fn advice(key: &str, known: &[&str]) -> Option<String> {
    if let Some(near) = closest(key, known.iter().copied()) {
        return Some(format!("did you mean `{near}`?"));
    }
    let quoted = |key: &&str| format!("`{}`", shorten(key, QUOTED_CHARS));
    let keys: Vec<_> = known.iter().map(quoted).collect();
    (!keys.is_empty()).then(|| format!("it has {}", list_some(&keys, MAX_KEYS_SHOWN, "more")))
}

/// The value that is read from, as in ``the result's `items[].owner` ``.
fn place_of(read: &KeyRead) -> String {
    let mut path = String::new();
    for step in &read.steps {
        match step {
            Some(key) if path.is_empty() => path += key,
            Some(key) => path += &format!(".{key}"),
            None => path += "[]",
        }
    }
    match path.as_str() {
        "" => "the result".to_owned(),
        "[]" => "an item of the result".to_owned(),
        _ => format!("the result's `{}`", shorten(&path, 200)),
    }
}
