//! The rules for each field of a user tool. `schemas/tool.schema.json` states the same for editors.

use serde_json::Value;

use crate::diagnostic::{Diagnostic, Place, closest, quoted};
use crate::json::{JsonObject, sorted};
use crate::read::fields::{did_you_mean, must_be, unknown_key};
use crate::reserved_names::{DEFAULT_SET, NEVER_BRIDGED};

const KEYS: [&str; 6] = [
    "$schema",
    "name",
    "description",
    "parameters",
    "returns",
    "timeout_seconds",
];
/// What other formats call our keys.
const SYNONYMS: [(&str, &str); 3] = [
    ("inputSchema", "parameters"),
    ("outputSchema", "returns"),
    ("timeout", "timeout_seconds"),
];
const DEFAULT_TIMEOUT_SECONDS: u64 = 60;
const MAX_TIMEOUT_SECONDS: u64 = 300;
const LONGEST_NAME: usize = 64;

/// The known key that an unknown one stands for.
fn meant<'a>(key: &str, known: &[&'a str]) -> Option<&'a str> {
    closest(key, known.iter().copied()).or_else(|| {
        let (_, ours) = SYNONYMS
            .iter()
            .find(|(theirs, _)| closest(key, [*theirs]).is_some())?;
        known.iter().copied().find(|known| known == ours)
    })
}

/// A fault for each key that is not among the `known`.
pub fn unknown_keys(fields: &JsonObject, known: &[&str], place: &Place) -> Vec<Diagnostic> {
    let mut faults = Vec::new();
    for (key, _) in sorted(fields) {
        if known.contains(&key) {
            continue;
        }
        let help = match meant(key, known) {
            Some(meant) => did_you_mean(meant),
            None => format!("the keys are `{}`", known.join("`, `")),
        };
        faults.push(unknown_key(place, key, help));
    }
    faults
}

/// One tool's fields, and the faults found in them so far.
pub struct ToolFields {
    fields: JsonObject,
    pub place: Place,
    pub faults: Vec<Diagnostic>,
}

impl ToolFields {
    pub fn new(fields: JsonObject, place: Place) -> Self {
        Self {
            faults: unknown_keys(&fields, &KEYS, &place),
            fields,
            place,
        }
    }

    fn refuse(&mut self, key: &str, message: String, help: &str) {
        self.faults
            .push(self.place.key(key).fault(message).with_help(help));
    }

    fn required(&mut self, key: &str) -> Option<Value> {
        let value = self.fields.get_mut(key).map(Value::take);
        // A misspelt key has been reported as that.
        let is_misspelling = |written: &String| meant(written, &KEYS) == Some(key);
        if value.is_none() && !self.fields.keys().any(is_misspelling) {
            let fault = self.place.fault(format!("`{key}` is missing"));
            self.faults.push(fault.with_help(purpose(key)));
        }
        value
    }

    /// A required field that holds more than white space.
    pub fn text(&mut self, key: &str) -> Option<String> {
        let message = match self.required(key)? {
            Value::String(text) if !text.trim().is_empty() => return Some(text),
            Value::String(_) => format!("`{key}` is empty"),
            other => must_be(&quoted(key), "a string", &other),
        };
        self.refuse(key, message, purpose(key));
        None
    }

    /// The name of a tool in a list, valid or not.
    pub fn listed_name(&mut self) -> Option<String> {
        let name = self.text("name")?;
        if let Some(message) = name_fault(&name) {
            self.refuse("name", message, "choose another name");
        }
        Some(name)
    }

    /// The name of a folder's one tool, valid or not.
    pub fn folder_name(&mut self, folder: &str) -> String {
        if self.fields.get("name").is_some_and(|name| name != folder) {
            let help = "a tool is named after its folder: remove `name`, or rename the folder";
            self.refuse("name", "`name` is not the folder's name".to_owned(), help);
        }
        if let Some(message) = name_fault(folder) {
            let fault = Place::without_file(self.place.label()).fault(message);
            self.faults
                .push(fault.with_help("rename the tool's folder"));
        }
        folder.to_owned()
    }

    pub fn parameters(&mut self) -> Option<Value> {
        let schema = self.required("parameters")?;
        let place = match schema.get("type") {
            Some(kind) if kind == "object" => return Some(schema),
            Some(_) => self.place.join("/parameters/type"),
            None => self.place.join("/parameters"),
        };
        let fault = place.fault("`parameters` must be an object schema");
        self.faults.push(fault.with_help(purpose("parameters")));
        None
    }

    pub fn returns(&mut self) -> Option<Value> {
        let schema = self.fields.get_mut("returns")?.take();
        if !schema.is_object() && !schema.is_boolean() {
            let message = must_be("`returns`", "a JSON Schema", &schema);
            self.refuse("returns", message, r#"such as {"type": "string"}"#);
        }
        Some(schema)
    }

    pub fn timeout_seconds(&mut self) -> u64 {
        let Some(written) = self.fields.get("timeout_seconds") else {
            return DEFAULT_TIMEOUT_SECONDS;
        };
        // JSON Schema counts `5.0` as an integer, so an editor accepts it.
        let whole = written
            .as_f64()
            .filter(|seconds| seconds.fract() == 0.0)
            .map_or(0, |seconds| seconds as u64);
        if !(1..=MAX_TIMEOUT_SECONDS).contains(&whole) {
            let message =
                format!("`timeout_seconds` must be a whole number from 1 to {MAX_TIMEOUT_SECONDS}");
            let help = format!("without it, a call gets {DEFAULT_TIMEOUT_SECONDS} seconds");
            self.refuse("timeout_seconds", message, &help);
        }
        whole
    }
}

/// Why a user tool can't have this name, if it can't.
fn name_fault(name: &str) -> Option<String> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    let message = if name.contains(['/', '\\']) {
        "a name cannot be a path"
    } else if name.contains(['*', '?']) {
        "a name cannot be a wildcard"
    } else if name.len() > LONGEST_NAME || !name.bytes().all(is_allowed) {
        &format!("a name is 1 to {LONGEST_NAME} ASCII letters, digits, `_` and `-`")
    } else if DEFAULT_SET.contains(&name) {
        "this name belongs to a tool of the default set"
    } else if NEVER_BRIDGED.contains(&name) {
        "this name belongs to a tool that is never bridged"
    } else {
        return None;
    };
    Some(message.to_owned())
}

/// What a required field is for.
fn purpose(key: &str) -> &'static str {
    match key {
        "name" => "each tool in a list names its function in main.py",
        "description" => "say what the tool does: a model chooses tools by their descriptions",
        _ => r#"a tool's arguments are an object: {"type": "object", "properties": {...}}"#,
    }
}
