//! MCP server lists, as Claude, Cursor, VS Code and Codex write them.

mod entry;
mod env_file;
mod server;
mod variables;

use std::collections::BTreeMap;
use std::path::Path;

use protoagent_generator::internal::{Diagnostic, parse_json, read_text};
use serde_json::{Map, Value};

use crate::secrets::Secrets;
use crate::settings::toml_fault;
use entry::EntryReader;
pub(crate) use server::ServerConfig;
pub(super) use server::{HttpEndpoint, Launch, StdioCommand};
use variables::Variables;

const EXPECTED_FORMS: &str = r#"expected {"mcpServers": {"NAME": {"command": ...}}}, VS Code's "servers" or Codex's [mcp_servers.NAME]"#;

/// The servers in a config, which is JSON or else Codex's TOML.
pub(crate) fn read(path: &Path) -> Result<Vec<ServerConfig>, Diagnostic> {
    let label = path.display().to_string();
    let text = read_text(path)?;
    // A config of Codex's may be given under any name, such as that of a pipe.
    let is_codex_table = |line: &str| line.trim_start().starts_with("[mcp_servers");
    let is_toml =
        path.extension().unwrap_or_default() == "toml" || text.lines().any(is_codex_table);
    let parsed = if is_toml {
        toml::from_str(&text).map_err(|error| toml_fault(path, &text, &error))
    } else {
        parse_json(&label, &text)
    };
    let document: Value = parsed.map_err(|fault| without_source_line(&fault, &label))?;
    let project = claude_project(&document);
    let Some(entries) = entries(&document, project) else {
        let fault = Diagnostic::new(format!("{label} lists no MCP servers"));
        return Err(fault.with_help(EXPECTED_FORMS));
    };

    let mut servers = Vec::new();
    let mut secrets = Secrets::default();
    for (name, fields) in entries {
        let fault = |cause| {
            let line = line_of(name, &text);
            Diagnostic::new(format!("{label}:{line}: MCP server `{name}`: {cause}"))
        };
        let variables = Variables::new(path, !is_toml);
        let mut server = EntryReader::new(fields, variables).read(name, path, fault);
        if let Some(disabled) = project["disabledMcpServers"].as_array() {
            server.disabled |= disabled.iter().any(|disabled| disabled == name);
        }
        secrets.extend(&server.secrets);
        servers.push(server);
    }
    for server in &mut servers {
        server.secrets = secrets.clone();
    }
    Ok(servers)
}

/// The fault with its place, but not the line there. That may hold a secret, which can't be
/// recognised in a file that doesn't parse.
fn without_source_line(fault: &Diagnostic, label: &str) -> Diagnostic {
    let place = match fault.line_and_column() {
        Some((line, column)) => format!("{label}:{line}:{column}"),
        None => label.to_owned(),
    };
    let bare = Diagnostic::new(format!("{place}: {}", fault.message()));
    match fault.help() {
        Some(help) => bare.with_help(help),
        None => bare,
    }
}

/// The line where a server's name is a JSON key, or ends a TOML header. Failing that, the first.
fn line_of(server: &str, text: &str) -> usize {
    for spelling in [format!("\"{server}\""), format!(".{server}")] {
        for (start, _) in text.match_indices(&spelling) {
            let after = text[start + spelling.len()..].trim_start();
            if after.starts_with([':', ']']) {
                return text[..start].matches('\n').count() + 1;
            }
        }
    }
    1
}

/// What `~/.claude.json` keeps for the current folder, or else for the nearest one above it.
fn claude_project(document: &Value) -> &Value {
    let current = std::env::current_dir().unwrap_or_default();
    for folder in current.ancestors().filter_map(Path::to_str) {
        for key in [folder, &folder.replace('\\', "/")] {
            if let Some(project) = document["projects"].get(key) {
                return project;
            }
        }
    }
    &Value::Null
}

/// Each server's entry by its name, or `None` if the document has no list of servers.
fn entries<'a>(document: &'a Value, project: &'a Value) -> Option<BTreeMap<&'a String, &'a Value>> {
    let candidates = [
        &document["mcpServers"],
        &document["servers"],
        &document["mcp"]["servers"],
        &document["settings"]["mcp"]["servers"],
        &document["mcp_servers"],
        &project["mcpServers"],
    ];
    let mut lists: Vec<&Map<_, _>> = candidates
        .into_iter()
        .filter_map(Value::as_object)
        .collect();
    if lists.is_empty() {
        // A plugin's file holds the servers alone.
        let top_level = document.as_object()?;
        let is_entry = |value: &Value| value.get("command").or(value.get("url")).is_some();
        if !top_level.values().any(is_entry) {
            return None;
        }
        lists.push(top_level);
    }
    let entries = lists.into_iter().flatten();
    // People write comments as `"//": "text"`.
    Some(entries.filter(|(_, entry)| !entry.is_string()).collect())
}
