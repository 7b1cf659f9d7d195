//! Tells JSON from YAML by a file's content, since standard input has no name and a file's can be
//! anything.
//!
//! Not by extension: docs/definitions.md promises that YAML in a `tools.json` is read.

use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::{json, yaml};
use crate::diagnostic::{Diagnostic, SourceFile};

/// A file's documents, and the file for showing places in them.
pub fn parse_documents(
    label: &str,
    text: String,
) -> Result<(Vec<Value>, Arc<SourceFile>), Diagnostic> {
    let text = without_fence(&text).unwrap_or(text);
    if opens_like_json(&text) {
        match json::parse_documents(label, &text) {
            Ok(documents) => {
                return Ok((documents, SourceFile::new(label, text, json::find_spans)));
            }
            // Broken JSON is often valid YAML of another meaning, so something must say that it is
            // YAML.
            Err(_) if has_yaml_extension(label) || opens_with_bare_key(&text) => {}
            Err(fault) => return Err(fault),
        }
    }
    let documents = yaml::parse_documents(label, &text)?;
    Ok((documents, SourceFile::new(label, text, yaml::find_spans)))
}

/// What is inside a Markdown fence around the whole text, as a chat leaves it. Lines keep their
/// numbers.
fn without_fence(text: &str) -> Option<String> {
    let fenced = text.trim().strip_prefix("```")?.strip_suffix("```")?;
    let language_end = fenced.find(['\r', '\n'])?;
    let lines_before = &text[..text.len() - text.trim_start().len()];
    Some([lines_before, fenced[language_end..].trim_end_matches('`')].concat())
}

fn opens_like_json(text: &str) -> bool {
    let text = text.trim_start();
    text.starts_with(['{', '[']) || text.starts_with("//") || text.starts_with("/*")
}

fn has_yaml_extension(label: &str) -> bool {
    let extension = Path::new(label).extension().unwrap_or_default();
    extension == "yaml" || extension == "yml"
}

fn opens_with_bare_key(text: &str) -> bool {
    let key = text.trim_start_matches(|c: char| matches!(c, '[' | '{') || c.is_whitespace());
    let rest = key.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
    // A JavaScript literal opens the same way, and YAML would take its comments for keys.
    rest.starts_with(": ") && !text.contains(" // ") && !text.contains("/* ")
}
