//! One config file: whose it is, which project it belongs to, and where its servers are.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use protoagent_generator::internal::{Diagnostic, parse_json, read_text};
use serde_json::{Value, json};

use super::client::{Client, GEMINI_EXTENSION};
use super::fields::{BASE_URL_KEYS, URL_KEYS};
use crate::Settings;
use crate::settings::{toml_fault, without_source_line};

/// The folders that clients keep inside a project, or inside the home folder.
const CLIENT_FOLDERS: [&str; 7] = [
    ".codex",
    ".cursor",
    ".gemini",
    ".opencode",
    ".roo",
    ".vscode",
    ".zed",
];

pub(super) struct ConfigFile {
    /// As the user gave it.
    pub(super) path: PathBuf,
    pub(super) document: Value,
    pub(super) client: Client,
    /// The folder that holds the file.
    pub(super) folder: PathBuf,
    /// The folder that relative paths start from.
    pub(super) workspace: PathBuf,
    /// Where the client starts a server with no `cwd`, if not in the current folder.
    pub(super) default_cwd: Option<PathBuf>,
    /// `None` for the setting `mcp_servers`.
    text: Option<String>,
}

impl ConfigFile {
    pub(super) fn read(path: &Path) -> Result<Self, Diagnostic> {
        let text = read_text(path)?;
        let absolute = std::path::absolute(path).unwrap_or_default();
        // A config of Codex's may be given under any name, such as that of a pipe.
        let is_codex_table = |line: &str| line.trim_start().starts_with("[mcp_servers");
        let is_toml =
            path.extension().unwrap_or_default() == "toml" || text.lines().any(is_codex_table);
        let (client, document) = if is_toml {
            let fault = |error| without_source_line(&toml_fault(path, &text, &error), path);
            (Client::Codex, toml::from_str(&text).map_err(fault)?)
        } else {
            let document = json(path, &text)?;
            (Client::of_json(&absolute, &document), document)
        };
        let folder = absolute.parent().unwrap_or(&absolute).to_owned();
        let (workspace, is_project) = workspace_of(&absolute, &folder, client);
        let default_cwd = match client {
            Client::Mcporter => Some(folder.clone()),
            _ => is_project.then(|| workspace.clone()),
        };
        Ok(Self {
            path: path.to_owned(),
            document,
            client,
            folder,
            workspace,
            default_cwd,
            text: Some(text),
        })
    }

    /// The setting `mcp_servers`, as if it were a file beside the config, or in the current folder.
    pub(super) fn of_setting(settings: &Settings) -> Result<Self, Diagnostic> {
        let servers = &*settings.mcp_servers;
        if let Some((name, _)) = servers.iter().find(|(_, entry)| !entry.is_object()) {
            return Err(Diagnostic::new(format!(
                "`mcp_servers`: the server `{name}` must be a table, with `command` or `url`"
            )));
        }
        let file = settings.file.as_deref().unwrap_or(Path::new("config"));
        let mut folder = std::path::absolute(file).unwrap_or_default();
        folder.pop();
        Ok(Self {
            path: "`mcp_servers`".into(),
            document: json!({"mcpServers": servers}),
            client: Client::Other,
            workspace: folder.clone(),
            default_cwd: Some(folder.clone()),
            folder,
            text: None,
        })
    }

    /// Each server's entry by its name, or `None` if the file has no list of servers.
    pub(super) fn entries(&self) -> Option<BTreeMap<&String, &Value>> {
        let document = &self.document;
        let current = std::env::current_dir().unwrap_or_default();
        let candidates = [
            &document["context_servers"],
            &document["mcpServers"],
            &document["servers"],
            &document["mcp"]["servers"],
            &document["settings"]["mcp"]["servers"],
            &document["mcp_servers"],
            &claude_project(document, &current)["mcpServers"],
        ];
        let lists: Vec<_> = candidates
            .into_iter()
            .filter_map(Value::as_object)
            .collect();
        // OpenCode's servers share `mcp` with settings. One may be no more than a switch.
        let is_opencode = self.client == Client::OpenCode;
        let under_mcp = document["mcp"].as_object().into_iter().flatten();
        let mut entries: BTreeMap<_, _> = under_mcp
            .filter(|(_, entry)| is_entry(entry) || (is_opencode && entry["enabled"] == false))
            .collect();

        if lists.is_empty() && entries.is_empty() && !is_opencode {
            // A plugin's file holds the servers alone.
            let top_level = document.as_object()?;
            if !top_level.values().any(is_entry) {
                return None;
            }
            entries.extend(top_level);
        }
        entries.extend(lists.into_iter().flatten());
        // People write comments as `"//": "text"`.
        entries.retain(|_, entry| !entry.is_string());
        Some(entries)
    }

    /// A fault or a warning, after the place of the server that it is about.
    pub(super) fn about(&self, server: &str, message: &str) -> String {
        let mut place = self.path.display().to_string();
        if let Some(text) = &self.text {
            place += &format!(":{}", self.line_of(server, text));
        }
        format!("{place}: MCP server `{server}`: {message}")
    }

    /// The line where a server's name is a JSON key, or ends a TOML header. Failing that, the first.
    fn line_of(&self, server: &str, text: &str) -> usize {
        let ends: &[char] = match self.client {
            Client::Codex => &[']'],
            _ => &[':'],
        };
        for spelling in [format!("\"{server}\""), format!(".{server}")] {
            for (start, _) in text.match_indices(&spelling) {
                let after = text[start + spelling.len()..].trim_start();
                if after.starts_with(ends) {
                    return text[..start].matches('\n').count() + 1;
                }
            }
        }
        1
    }
}

/// A client's other file of settings.
pub(super) fn read_json(path: &Path) -> Result<Value, Diagnostic> {
    json(path, &read_text(path)?)
}

/// What `~/.claude.json` keeps for `folder`, or else for the nearest one above it.
pub(super) fn claude_project<'a>(document: &'a Value, folder: &Path) -> &'a Value {
    for folder in folder.ancestors().filter_map(Path::to_str) {
        for key in [folder, &folder.replace('\\', "/")] {
            if let Some(project) = document["projects"].get(key) {
                return project;
            }
        }
    }
    &Value::Null
}

fn json(path: &Path, text: &str) -> Result<Value, Diagnostic> {
    parse_json(&path.display().to_string(), text).map_err(|fault| without_source_line(&fault, path))
}

fn is_entry(value: &Value) -> bool {
    let has = |key: &&str| value.get(key).is_some();
    has(&"command") || URL_KEYS.iter().chain(BASE_URL_KEYS).any(has)
}

/// The folder that a file belongs to, and whether that is a project's. A user's own file, and an
/// extension's, belong to the current folder.
fn workspace_of(file: &Path, folder: &Path, client: Client) -> (PathBuf, bool) {
    let in_client_folder = CLIENT_FOLDERS.iter().any(|name| folder.ends_with(name));
    let owner = match folder.parent() {
        Some(parent) if in_client_folder => parent,
        _ => folder,
    };
    let is_users_own = match client {
        Client::Zed => !in_client_folder,
        Client::OpenCode => folder.ends_with(".config/opencode"),
        _ => file.ends_with(GEMINI_EXTENSION),
    };
    if is_users_own || std::env::home_dir().is_some_and(|home| home == owner) {
        let current = std::env::current_dir().unwrap_or_else(|_| owner.to_owned());
        return (current, false);
    }
    let is_project = in_client_folder || file.ends_with(".mcp.json") || client == Client::OpenCode;
    (owner.to_owned(), is_project)
}
