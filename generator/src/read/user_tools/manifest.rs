//! `tool.json` and `tools.json`. `schemas/tool.schema.json` states the same rules for editors.

use std::{collections::BTreeSet, path::Path};

use serde_json::Value;

use super::{TOOL_LIST, UserTool};
use crate::{
    definition::{Definition, Origin},
    diagnostic::{Diagnostic, Place, SourceFile, closest, quoted},
    read::{
        decode_text, entry, json,
        values::{Object, did_you_mean, must_be, sorted},
    },
    reserved_names::{DEFAULT_SET, NEVER_BRIDGED},
    source_id::SourceId,
};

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

/// What a folder's definition file says.
#[derive(Default)]
pub(super) struct Manifest {
    pub tools: Vec<UserTool>,
    pub faults: Vec<(String, Diagnostic)>,
    /// The names of its tools, valid or not.
    pub names: BTreeSet<String>,
}

impl Manifest {
    pub fn read(&mut self, path: &Path, bytes: &[u8], folder: &str) {
        if let Err(fault) = self.read_document(path, bytes, folder) {
            self.faults.push((folder.to_owned(), fault));
        }
    }

    fn read_document(&mut self, path: &Path, bytes: &[u8], folder: &str) -> Result<(), Diagnostic> {
        let label = path.display().to_string();
        let text = decode_text(&label, bytes)?;
        let document = json::parse_json(&label, &text)?;
        let place = SourceFile::new(&label, text, json::find_spans).document(0);
        let (list, place) = match document {
            Value::Array(_) => (document, place),
            Value::Object(mut fields) if fields.contains_key("tools") => {
                let faults = unknown_keys(&fields, &["$schema", "tools"], &place);
                self.faults
                    .extend(faults.into_iter().map(|fault| (folder.to_owned(), fault)));
                (fields["tools"].take(), place.key("tools"))
            }
            Value::Object(fields) => {
                self.add(
                    Draft {
                        fields,
                        place,
                        faults: Vec::new(),
                    },
                    folder,
                    false,
                );
                return Ok(());
            }
            other => return Err(entry::not_an_object(&other, &place)),
        };
        if !path.ends_with(TOOL_LIST) {
            let help = format!("a list of tools goes in {TOOL_LIST}");
            return Err(place
                .fault("this file defines one tool, not a list")
                .with_help(help));
        }
        let Value::Array(entries) = list else {
            return Err(place.fault(must_be("`tools`", "a list", &list)));
        };
        if entries.is_empty() {
            return Err(place.fault("this list has no tools"));
        }
        for (index, entry) in entries.into_iter().enumerate() {
            let place = place.item(index);
            match entry {
                Value::Object(fields) => self.add(
                    Draft {
                        fields,
                        place,
                        faults: Vec::new(),
                    },
                    folder,
                    true,
                ),
                other => self
                    .faults
                    .push((folder.to_owned(), entry::not_an_object(&other, &place))),
            }
        }
        Ok(())
    }

    fn add(&mut self, mut draft: Draft, folder: &str, is_listed: bool) {
        draft.faults = unknown_keys(&draft.fields, &KEYS, &draft.place);
        let name = if is_listed {
            draft.text("name")
        } else {
            Some(draft.folder_name(folder))
        };
        if let Some(name) = &name {
            draft.check_name(name, is_listed);
            self.names.insert(name.clone());
        }
        let description = draft.text("description");
        let parameters = draft.parameters();
        let returns = draft.returns();
        let timeout_seconds = draft.timeout_seconds();

        match (name, description, parameters) {
            (Some(name), Some(description), Some(parameters)) if draft.faults.is_empty() => {
                let origin = Origin {
                    entry: draft.place,
                    input: "parameters",
                    output: "returns",
                };
                let mut definition =
                    Definition::new(&name, SourceId::UserTools, &description, parameters)
                        .written_at(origin);
                definition.output_schema = returns;
                let function = if is_listed {
                    name.replace('-', "_")
                } else {
                    "run".to_owned()
                };
                self.tools.push(UserTool {
                    definition,
                    function,
                    timeout_seconds,
                });
            }
            (Some(name), ..) => {
                self.faults.extend(
                    draft
                        .faults
                        .into_iter()
                        .map(|fault| (name.clone(), fault.about_tool(&name))),
                );
            }
            (None, ..) => self.faults.extend(
                draft
                    .faults
                    .into_iter()
                    .map(|fault| (folder.to_owned(), fault)),
            ),
        }
    }
}

/// The known key that an unknown one stands for.
fn meant<'a>(key: &str, known: &[&'a str]) -> Option<&'a str> {
    closest(key, known.iter().copied()).or_else(|| {
        let (_, ours) = SYNONYMS
            .iter()
            .find(|(theirs, _)| closest(key, [*theirs]).is_some())?;
        known.iter().copied().find(|known| known == ours)
    })
}

fn unknown_keys(fields: &Object, known: &[&str], place: &Place) -> Vec<Diagnostic> {
    let unknown = sorted(fields)
        .into_iter()
        .map(|(key, _)| key)
        .filter(|key| !known.contains(&key.as_str()));
    let fault = |key: &String| {
        let all = || format!("the keys are `{}`", known.join("`, `"));
        let help = meant(key, known).map_or_else(all, did_you_mean);
        place
            .key_fault(key, format!("unknown key {}", quoted(key)))
            .with_help(help)
    };
    unknown.map(fault).collect()
}

/// One tool's fields, and the faults found in them so far.
struct Draft {
    fields: Object,
    place: Place,
    faults: Vec<Diagnostic>,
}

impl Draft {
    fn refuse(&mut self, key: &str, message: String, help: &str) {
        self.faults
            .push(self.place.key(key).fault(message).with_help(help));
    }

    fn required(&mut self, key: &str) -> Option<Value> {
        let value = self.fields.get_mut(key).map(Value::take);
        // A misspelt key has been reported as that.
        if value.is_none()
            && !self
                .fields
                .keys()
                .any(|written| meant(written, &KEYS) == Some(key))
        {
            self.faults.push(
                self.place
                    .fault(format!("`{key}` is missing"))
                    .with_help(purpose(key)),
            );
        }
        value
    }

    fn text(&mut self, key: &str) -> Option<String> {
        let message = match self.required(key)? {
            Value::String(text) if !text.trim().is_empty() => return Some(text),
            Value::String(_) => format!("`{key}` is empty"),
            other => must_be(&quoted(key), "a string", &other),
        };
        self.refuse(key, message, purpose(key));
        None
    }

    fn folder_name(&mut self, folder: &str) -> String {
        if self.fields.get("name").is_some_and(|name| name != folder) {
            let help = "a tool is named after its folder: remove `name`, or rename the folder";
            self.refuse("name", "`name` is not the folder's name".to_owned(), help);
        }
        folder.to_owned()
    }

    fn check_name(&mut self, name: &str, is_listed: bool) {
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
        let message = if name.contains(['/', '\\']) {
            "a name cannot be a path".to_owned()
        } else if name.contains(['*', '?']) {
            "a name cannot be a wildcard".to_owned()
        } else if name.len() > LONGEST_NAME || !name.bytes().all(is_allowed) {
            format!("a name is 1 to {LONGEST_NAME} ASCII letters, digits, `_` and `-`")
        } else if DEFAULT_SET.contains(&name) {
            "this name belongs to a tool of the default set".to_owned()
        } else if NEVER_BRIDGED.contains(&name) {
            "this name belongs to a tool that is never bridged".to_owned()
        } else {
            return;
        };
        self.faults.push(if is_listed {
            self.place
                .key("name")
                .fault(message)
                .with_help("choose another name")
        } else {
            Place::without_file(self.place.label())
                .fault(message)
                .with_help("rename the tool's folder")
        });
    }

    fn parameters(&mut self) -> Option<Value> {
        let schema = self.required("parameters")?;
        if schema["type"] == "object" {
            return Some(schema);
        }
        let fault = self.place.join(if schema.get("type").is_some() {
            "/parameters/type"
        } else {
            "/parameters"
        });
        self.faults.push(
            fault
                .fault("`parameters` must be an object schema")
                .with_help(purpose("parameters")),
        );
        None
    }

    fn returns(&mut self) -> Option<Value> {
        let schema = self.fields.get_mut("returns")?.take();
        if !schema.is_object() && !schema.is_boolean() {
            self.refuse(
                "returns",
                must_be("`returns`", "a JSON Schema", &schema),
                r#"such as {"type": "string"}"#,
            );
        }
        Some(schema)
    }

    fn timeout_seconds(&mut self) -> u64 {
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
            self.refuse(
                "timeout_seconds",
                message,
                &format!("without it, a call gets {DEFAULT_TIMEOUT_SECONDS} seconds"),
            );
        }
        whole
    }
}

fn purpose(key: &str) -> &'static str {
    match key {
        "name" => "each tool in a list names its function in main.py",
        "description" => "say what the tool does: a model chooses tools by their descriptions",
        _ => r#"a tool's arguments are an object: {"type": "object", "properties": {...}}"#,
    }
}
