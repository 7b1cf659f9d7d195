//! MCP server lists, as Claude, Cursor, VS Code and Codex write them.

mod entry;
mod env_file;
mod variables;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use protoagent_generator::internal::{Diagnostic, parse_json, read_text};
use serde_json::{Map, Value};

use crate::secrets::Secrets;
use crate::settings::toml_fault;
use entry::Entry;
use variables::Variables;

pub(crate) struct ServerConfig {
    pub(crate) name: String,
    pub(crate) file: PathBuf,
    /// A fault in one entry matters only if that server is needed.
    pub(super) launch: Result<Launch, Diagnostic>,
    pub(crate) disabled: bool,
    /// Those of the whole file, since a server that reads files can come upon another's.
    pub(crate) secrets: Secrets,
    pub(crate) env_file: Option<PathBuf>,
    pub(super) startup_timeout: Duration,
    pub(super) filter: ToolFilter,
}

#[derive(PartialEq)]
pub(super) enum Launch {
    Stdio {
        command: String,
        args: Vec<String>,
        env: BTreeMap<String, String>,
        cwd: Option<PathBuf>,
    },
    Http {
        url: reqwest::Url,
        headers: BTreeMap<String, String>,
    },
}

#[derive(Default, PartialEq)]
pub(super) struct ToolFilter {
    only: Option<Vec<String>>,
    except: Vec<String>,
}

impl ToolFilter {
    pub(super) fn admits(&self, tool: &str) -> bool {
        let is_in = |names: &Vec<String>| names.iter().any(|name| name == tool);
        self.only.as_ref().is_none_or(is_in) && !is_in(&self.except)
    }
}

pub(crate) fn read(path: &Path) -> Result<Vec<ServerConfig>, Diagnostic> {
    let (label, text) = (path.display().to_string(), read_text(path)?);
    let is_toml = path
        .extension()
        .is_some_and(|extension| extension == "toml")
        || text
            .lines()
            .any(|line| line.trim_start().starts_with("[mcp_servers"));
    let document = if is_toml {
        toml::from_str(&text).map_err(|error| toml_fault(path, &text, &error))
    } else {
        parse_json(&label, &text)
    };
    let document: Value = document.map_err(|fault| without_source_line(&fault, &label))?;
    let project = claude_project(&document);
    let entries = entries(&document, project).ok_or_else(|| {
        Diagnostic::new(format!("{label} lists no MCP servers")).with_help(
            r#"expected {"mcpServers": {"NAME": {"command": ...}}}, VS Code's "servers" or Codex's [mcp_servers.NAME]"#,
        )
    })?;

    let (mut servers, mut secrets) = (Vec::new(), Secrets::default());
    for (name, fields) in entries {
        let fault = |cause| {
            Diagnostic::new(format!(
                "{label}:{}: MCP server `{name}`: {cause}",
                line_of(name, &text)
            ))
        };
        let mut server =
            Entry::new(fields, Variables::new(path, !is_toml)).into_server(name, path, fault);
        server.disabled |= project["disabledMcpServers"]
            .as_array()
            .is_some_and(|off| off.iter().any(|it| it == name));
        secrets.extend(&server.secrets);
        servers.push(server);
    }
    servers
        .iter_mut()
        .for_each(|server| server.secrets = secrets.clone());
    Ok(servers)
}

/// The line may hold a secret, which can't be recognised in a file that doesn't parse.
fn without_source_line(fault: &Diagnostic, label: &str) -> Diagnostic {
    let report = fault.to_string();
    let after = |mark| {
        report
            .lines()
            .find_map(|line| line.trim_start().strip_prefix(mark))
    };
    let bare = Diagnostic::new(format!(
        "{}: {}",
        after("--> ").unwrap_or(label),
        fault.message()
    ));
    after("= help: ")
        .into_iter()
        .fold(bare, Diagnostic::with_help)
}

fn line_of(server: &str, text: &str) -> usize {
    let is_key = |(start, found): &(usize, &str)| {
        text[start + found.len()..]
            .trim_start()
            .starts_with([':', ']'])
    };
    let spellings = [format!("\"{server}\""), format!(".{server}")];
    let start = spellings
        .iter()
        .find_map(|spelling| text.match_indices(spelling).find(is_key));
    text[..start.map_or(0, |(start, _)| start)]
        .matches('\n')
        .count()
        + 1
}

/// What `~/.claude.json` keeps for the current folder, or else for the nearest one above it.
fn claude_project(document: &Value) -> &Value {
    let folder = std::env::current_dir().unwrap_or_default();
    let keys = folder
        .ancestors()
        .filter_map(Path::to_str)
        .flat_map(|key| [key.to_owned(), key.replace('\\', "/")]);
    keys.into_iter()
        .find_map(|key| document["projects"].get(key))
        .unwrap_or(&Value::Null)
}

fn entries<'a>(document: &'a Value, project: &'a Value) -> Option<BTreeMap<&'a String, &'a Value>> {
    let places = [
        &document["mcpServers"],
        &document["servers"],
        &document["mcp"]["servers"],
        &document["settings"]["mcp"]["servers"],
        &document["mcp_servers"],
        &project["mcpServers"],
    ];
    let mut lists: Vec<&Map<_, _>> = places.into_iter().filter_map(Value::as_object).collect();
    if lists.is_empty() {
        // A plugin's file holds the servers alone.
        let is_entry = |entry: &Value| entry.get("command").or(entry.get("url")).is_some();
        lists.push(
            document
                .as_object()
                .filter(|entries| entries.values().any(is_entry))?,
        );
    }
    // People write comments as `"//": "text"`.
    Some(
        lists
            .into_iter()
            .flatten()
            .filter(|(_, entry)| !entry.is_string())
            .collect(),
    )
}

impl ServerConfig {
    pub(crate) fn is_usable(&self) -> bool {
        !self.disabled && !self.is_ourselves()
    }

    /// Whether this entry starts our own `serve`, as it does in the config of an agent that uses it.
    pub(crate) fn is_ourselves(&self) -> bool {
        let Ok(Launch::Stdio { command, args, .. }) = &self.launch else {
            return false;
        };
        let is_us = |word: &&str| {
            Path::new(word)
                .file_stem()
                .is_some_and(|stem| stem == "protoagent-tools" || stem == "protoagent_host")
        };
        let words = std::iter::once(command)
            .chain(args)
            .flat_map(|word| word.split_whitespace());
        words
            .skip_while(|word| !is_us(word))
            .any(|word| word == "serve")
    }

    pub(crate) fn starts_the_same_as(&self, other: &Self) -> bool {
        self.filter == other.filter
            && matches!((&self.launch, &other.launch), (Ok(ours), Ok(theirs)) if ours == theirs)
    }
}
