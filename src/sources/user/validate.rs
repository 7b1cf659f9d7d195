//! The checks of a user tool that need a validator or a Python. None runs the user's code.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use protoagent_generator::internal::{Diagnostic, Part};
use protoagent_templates::host::INSPECT_TOOLS;
use serde::Deserialize;
use serde_json::json;

use super::UserTool;
use crate::Error;
use crate::dispatch::validation::schema_faults;
use crate::python::{Pythons, last_line};

#[derive(Deserialize)]
struct SourceFault {
    line: usize,
    message: String,
    help: String,
}

pub(super) async fn faults(
    tools: &[Arc<UserTool>],
    pythons: &Pythons,
) -> Result<Vec<(String, Diagnostic)>, Error> {
    let mut faults = Vec::new();
    let mut by_name = BTreeMap::new();
    let mut by_python = BTreeMap::<_, Vec<_>>::new();
    for tool in tools {
        let definition = &tool.definition;
        let name = &definition.name;
        if let Some(other) = by_name.insert(name, &tool.folder.path) {
            let message = format!(
                "two user tools are named `{name}`: {} and {}",
                other.display(),
                tool.folder.path.display()
            );
            faults.push((
                name.clone(),
                Diagnostic::new(message).with_help("rename one"),
            ));
        }
        for (part, schema) in [
            (Part::Input, Some(&definition.input_schema)),
            (Part::Output, definition.output_schema.as_ref()),
        ] {
            let found = schema
                .map(|schema| schema_faults(definition, part, schema))
                .unwrap_or_default();
            faults.extend(found.into_iter().map(|fault| (name.clone(), fault)));
        }
        by_python
            .entry(pythons.named_for_tool(name))
            .or_default()
            .push(tool);
    }

    for (python, tools) in by_python {
        let request = tools
            .iter()
            .map(|tool| json!({"source": main_source(tool), "function": tool.function}));
        let request = serde_json::Value::from_iter(request).to_string();
        let answer = pythons
            .get(python)
            .await?
            .ask(INSPECT_TOOLS, &[], request.as_bytes())
            .await?;
        let found: Vec<Option<SourceFault>> = last_line(&answer).map_err(Error::new)?;
        for (tool, fault) in tools.iter().zip(found) {
            faults.extend(fault.map(|fault| (tool.definition.name.clone(), locate(tool, fault))));
        }
    }
    Ok(faults)
}

/// Each byte as one character, so that Python decodes the file by its own rules.
fn main_source(tool: &UserTool) -> String {
    main_bytes(tool).iter().copied().map(char::from).collect()
}

fn main_bytes(tool: &UserTool) -> &[u8] {
    tool.folder
        .files
        .get(Path::new("main.py"))
        .map_or(&[], |file| &file.bytes)
}

fn locate(tool: &UserTool, fault: SourceFault) -> Diagnostic {
    let text = String::from_utf8_lossy(main_bytes(tool));
    let start: usize = text
        .split_inclusive('\n')
        .take(fault.line.saturating_sub(1))
        .map(str::len)
        .sum();
    let line = text[start..].lines().next().unwrap_or_default();
    let span = start + line.len() - line.trim_start().len()..start + line.len();
    let label = tool.folder.path.join("main.py").display().to_string();
    let located = Diagnostic::at(
        &label,
        &text,
        span,
        format!("tool `{}`: {}", tool.definition.name, fault.message),
    );
    if fault.help.is_empty() {
        located
    } else {
        located.with_help(fault.help)
    }
}
