//! The checks of a user tool that need a validator or a Python. None runs the user's code.

use std::collections::BTreeMap;
use std::sync::Arc;

use protoagent_generator::internal::{Diagnostic, Part};
use serde::Deserialize;
use serde_json::{Value, json};

use super::tool::FrozenTool;
use crate::Error;
use crate::guest::INSPECT_TOOLS;
use crate::interpreter::{Interpreters, last_line};
use crate::sources::SkippedTool;
use crate::validate::schema_faults;

/// Names that come twice, and schemas that aren't valid.
pub(super) fn definition_faults(tools: &[Arc<FrozenTool>]) -> Vec<SkippedTool> {
    let mut skipped = Vec::new();
    let mut folders_by_name = BTreeMap::new();
    for tool in tools {
        let definition = &tool.definition;
        let name = &definition.name;
        let mut faults = Vec::new();
        if let Some(other) = folders_by_name.insert(name, &tool.folder.path) {
            let folders = format!("{} and {}", other.display(), tool.folder.path.display());
            let fault = Diagnostic::new(format!("two user tools are named `{name}`: {folders}"));
            faults.push(fault.with_help("rename one"));
        }
        faults.extend(schema_faults(
            definition,
            Part::Input,
            &definition.input_schema,
        ));
        if let Some(schema) = &definition.output_schema {
            faults.extend(schema_faults(definition, Part::Output, schema));
        }
        skipped.extend(faults.into_iter().map(|fault| (name.clone(), fault).into()));
    }
    skipped
}

/// What `inspect_tools.py` says of a `main.py`.
#[derive(Deserialize)]
struct SourceFault {
    line: usize,
    message: String,
    help: String,
}

/// Each `main.py` that the tool's own Python can't parse, or that lacks its function.
pub(super) async fn source_faults(
    tools: &[Arc<FrozenTool>],
    interpreters: &Interpreters,
) -> Result<Vec<SkippedTool>, Error> {
    let mut by_python = BTreeMap::<_, Vec<_>>::new();
    for tool in tools {
        let python = interpreters.named_for_tool(&tool.definition.name);
        by_python.entry(python).or_default().push(tool);
    }

    let mut skipped = Vec::new();
    for (python, tools) in by_python {
        let request: Value = tools.iter().map(|tool| request_for(tool)).collect();
        let python = interpreters.get(python).await?;
        let answer = python
            .run_helper(INSPECT_TOOLS, &[], request.to_string().as_bytes())
            .await?;
        let faults: Vec<Option<SourceFault>> = last_line(&answer).map_err(Error::new)?;
        for (tool, fault) in tools.iter().zip(faults) {
            if let Some(fault) = fault {
                skipped.push((tool.definition.name.clone(), in_place(tool, fault)).into());
            }
        }
    }
    Ok(skipped)
}

fn request_for(tool: &FrozenTool) -> Value {
    // Each byte as one character, so that Python decodes the file by its own rules.
    let source: String = tool
        .folder
        .main_py()
        .iter()
        .copied()
        .map(char::from)
        .collect();
    json!({"source": source, "function": tool.function})
}

/// The fault, shown at its line of `main.py`.
fn in_place(tool: &FrozenTool, fault: SourceFault) -> Diagnostic {
    let text = String::from_utf8_lossy(tool.folder.main_py());
    let lines_before = text
        .split_inclusive('\n')
        .take(fault.line.saturating_sub(1));
    let start: usize = lines_before.map(str::len).sum();
    let line = text[start..].lines().next().unwrap_or_default();
    let indent = line.len() - line.trim_start().len();
    let label = tool.folder.path.join("main.py").display().to_string();
    let message = format!("tool `{}`: {}", tool.definition.name, fault.message);
    let placed = Diagnostic::at(&label, &text, start + indent..start + line.len(), message);
    if fault.help.is_empty() {
        placed
    } else {
        placed.with_help(fault.help)
    }
}
