//! Which tools a builder generates. The words are those of a host's `allow`.

use std::collections::{BTreeMap, BTreeSet};

use crate::catalog::Catalog;
use crate::definition::Definition;
use crate::diagnostic::{Diagnostic, closest, quoted};
use crate::read::Loaded;
use crate::source_id::SourceId;

/// Each word that selects something, with its tools.
type Vocabulary<'a> = BTreeMap<String, Vec<&'a Definition>>;

/// The names of the tools that `words` select, or of all with `None`, less the never-bridged.
pub fn select(
    words: Option<&[String]>,
    loaded: &Loaded,
) -> Result<BTreeSet<String>, Vec<Diagnostic>> {
    let Some(words) = words else {
        return Ok(bridged_names(&loaded.definitions));
    };
    let vocabulary = vocabulary(&loaded.definitions);
    let mut selected = BTreeSet::new();
    let mut faults = Vec::new();
    let mut has_unknown = false;
    for word in words {
        let Some(tools) = vocabulary.get(word) else {
            faults.push(unknown(word, &vocabulary));
            has_unknown = true;
            continue;
        };
        let names = bridged_names(tools.iter().copied());
        if names.is_empty() {
            faults.push(refusal(word, "it is never bridged"));
        }
        selected.extend(names);
    }
    if has_unknown {
        // The tool that was meant may be among the entries that couldn't be read.
        faults.extend(loaded.faults.iter().cloned());
    }
    if faults.is_empty() {
        Ok(selected)
    } else {
        Err(faults)
    }
}

/// Fails with the faults of each tool that was asked for by name, and that the catalog left out.
pub fn require_usable(words: &[String], catalog: &Catalog) -> Result<(), Vec<Diagnostic>> {
    let mut faults = Vec::new();
    for (name, fault) in catalog.faults() {
        if words.contains(name) || words.contains(&user_tool_word(name)) {
            faults.push(fault.clone());
        }
    }
    if faults.is_empty() {
        Ok(())
    } else {
        Err(faults)
    }
}

fn bridged_names<'a>(tools: impl IntoIterator<Item = &'a Definition>) -> BTreeSet<String> {
    let bridged = tools.into_iter().filter(|tool| !tool.is_never_bridged());
    bridged.map(|tool| tool.name.clone()).collect()
}

fn vocabulary(tools: &[Definition]) -> Vocabulary<'_> {
    let mut vocabulary = Vocabulary::new();
    for tool in tools {
        let mut add = |word: String| vocabulary.entry(word).or_default().push(tool);
        // A tool can't join a server's tools by taking that word as its name.
        let groups = ["mcp:", "openapi:", "python_tools:"];
        if !groups.iter().any(|group| tool.name.starts_with(group)) {
            add(tool.name.clone());
        }
        match &tool.source {
            SourceId::UserTools => add(user_tool_word(&tool.name)),
            source @ (SourceId::Mcp(_) | SourceId::OpenApi(_)) => {
                let part = if tool.read_only {
                    "read-only"
                } else {
                    "writes"
                };
                add(source.to_string());
                add(format!("{source}:{part}"));
            }
            _ => {}
        }
    }
    vocabulary
}

fn user_tool_word(name: &str) -> String {
    format!("python_tools:{name}")
}

fn unknown(word: &str, vocabulary: &Vocabulary) -> Diagnostic {
    let fault = refusal(word, "it matches no tool");
    let help = match likely_meant(word, vocabulary) {
        Some(meant) => format!("did you mean {}?", quoted(meant)),
        None => "give a tool's name, or `mcp:SERVER` for a server in a pulled file".to_owned(),
    };
    fault.with_help(help)
}

/// A server without its `mcp:`, a tool without its server's name, or a typo.
fn likely_meant<'a>(word: &str, vocabulary: &'a Vocabulary) -> Option<&'a str> {
    for kind in ["mcp", "openapi"] {
        if let Some((source, _)) = vocabulary.get_key_value(&format!("{kind}:{word}")) {
            return Some(source);
        }
    }
    let mut tools = vocabulary.values().flatten();
    match tools.find(|tool| tool.source_name == word) {
        Some(tool) => Some(&tool.name),
        None => closest(word, vocabulary.keys().map(String::as_str)),
    }
}

fn refusal(word: &str, cause: &str) -> Diagnostic {
    Diagnostic::new(format!("can't select {}: {cause}", quoted(word)))
}
