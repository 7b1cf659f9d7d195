//! A folder's `tool.json` or `tools.json`.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use super::file_names::TOOL_LIST;
use super::tool_fields::{ToolFields, unknown_keys};
use crate::definition::{Definition, WrittenAt};
use crate::diagnostic::{Diagnostic, SourceFile};
use crate::read::fields::must_be;
use crate::read::text::decode_text;
use crate::read::{entry, json};
use crate::source_id::SourceId;

/// One tool of a folder.
#[derive(Clone, Debug)]
pub struct UserTool {
    /// Its definition, whose schemas are still to be checked against their metaschema.
    pub definition: Definition,
    /// The function in `main.py` that it runs.
    pub function: String,
    /// How long a call may take.
    pub timeout_seconds: u64,
}

/// What a folder's definition file says.
#[derive(Default)]
pub struct Manifest {
    pub tools: Vec<UserTool>,
    /// Each after the name of its tool, or of the folder when the tool has none.
    pub faults: Vec<(String, Diagnostic)>,
    /// The names of its tools, valid or not.
    pub names: BTreeSet<String>,
}

impl Manifest {
    /// Adds what a definition file in the folder named `folder` says.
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
                for fault in unknown_keys(&fields, &["$schema", "tools"], &place) {
                    self.faults.push((folder.to_owned(), fault));
                }
                (fields["tools"].take(), place.key("tools"))
            }
            Value::Object(fields) => {
                self.add(ToolFields::new(fields, place), folder, false);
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
                Value::Object(fields) => self.add(ToolFields::new(fields, place), folder, true),
                other => self
                    .faults
                    .push((folder.to_owned(), entry::not_an_object(&other, &place))),
            }
        }
        Ok(())
    }

    fn add(&mut self, mut fields: ToolFields, folder: &str, is_listed: bool) {
        let name = if is_listed {
            fields.listed_name()
        } else {
            Some(fields.folder_name(folder))
        };
        let description = fields.text("description");
        let parameters = fields.parameters();
        let returns = fields.returns();
        let timeout_seconds = fields.timeout_seconds();

        let Some(name) = name else {
            for fault in fields.faults {
                self.faults.push((folder.to_owned(), fault));
            }
            return;
        };
        self.names.insert(name.clone());
        if let (Some(description), Some(parameters)) = (description, parameters)
            && fields.faults.is_empty()
        {
            let mut definition =
                Definition::new(&name, SourceId::UserTools, &description, parameters);
            definition.output_schema = returns;
            let written_at = WrittenAt::Entry {
                entry: fields.place,
                input: "parameters",
                output: "returns",
            };
            let function = if is_listed { &name } else { "run" };
            self.tools.push(UserTool {
                definition: definition.written_at(written_at),
                function: function.replace('-', "_"),
                timeout_seconds,
            });
        }
        for fault in fields.faults {
            self.faults.push((name.clone(), fault.about_tool(&name)));
        }
    }
}
