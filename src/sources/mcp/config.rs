//! MCP server lists, as Claude, Cursor, VS Code and Codex write them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use protoagent_generator::internal::{Diagnostic, parse_json, read_text};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::variables::Variables;
use crate::secrets::Secrets;
use crate::settings::{duration, toml_fault};

/// What a server gets of the host's environment unasked: enough to find its programs, caches and proxy.
const INHERITED: &[&str] = &[
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "TERM",
    "LANG",
    "LC_ALL",
    "TZ",
    "TMPDIR",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_RUNTIME_DIR",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "no_proxy",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "APPDATA",
    "LOCALAPPDATA",
    "PATHEXT",
    "PROGRAMFILES",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "TEMP",
    "USERPROFILE",
];

pub(crate) struct ServerConfig {
    pub(crate) name: String,
    pub(crate) file: PathBuf,
    /// A fault in one entry matters only if that server is needed.
    pub(super) launch: Result<Launch, Diagnostic>,
    pub(crate) disabled: bool,
    pub(crate) secrets: Secrets,
    pub(crate) env_file: Option<PathBuf>,
    pub(super) startup_timeout: Duration,
    pub(super) enabled_tools: Option<Vec<String>>,
    pub(super) disabled_tools: Vec<String>,
}

#[derive(PartialEq)]
pub(super) enum Launch {
    Stdio { command: String, args: Vec<String>, env: BTreeMap<String, String>, cwd: Option<PathBuf> },
    Http { url: String, headers: BTreeMap<String, String> },
}

pub(crate) fn read(path: &Path) -> Result<Vec<ServerConfig>, Diagnostic> {
    let (label, text) = (path.display().to_string(), read_text(path)?);
    let is_toml = path.extension().is_some_and(|extension| extension == "toml")
        || text.lines().any(|line| line.starts_with("[mcp_servers"));
    let document: Value = if is_toml {
        toml::from_str(&text).map_err(|error| toml_fault(path, &text, &error))?
    } else {
        parse_json(&label, &text)?
    };
    let entries = entries(&document).ok_or_else(|| {
        Diagnostic::new(format!("{label} lists no MCP servers")).with_help(
            r#"expected {"mcpServers": {"NAME": {"command": ...}}}, VS Code's "servers" or Codex's [mcp_servers.NAME]"#,
        )
    })?;
    let server = |(name, fields): (&String, &Value)| {
        let start = [format!("\"{name}\""), format!(".{name}]")].iter().find_map(|key| text.find(key));
        let line = text[..start.unwrap_or(0)].matches('\n').count() + 1;
        // No source line is shown, since it may hold a secret.
        let fault = |cause: String| Diagnostic::new(format!("{label}:{line}: MCP server `{name}`: {cause}"));
        Entry { fields, variables: Variables::new(path, !is_toml), env_file: None }.into_server(name, path, fault)
    };
    Ok(entries.into_iter().map(server).collect())
}

fn entries(document: &Value) -> Option<BTreeMap<&String, &Value>> {
    let project = std::env::current_dir().ok().and_then(|folder| document["projects"].get(folder.to_str()?));
    let places = [&document["mcpServers"], &document["servers"], &document["mcp"]["servers"], &document["mcp_servers"]];
    let lists: Vec<&Map<_, _>> =
        places.into_iter().chain(project.map(|project| &project["mcpServers"])).filter_map(Value::as_object).collect();
    // A plugin's file holds the servers alone.
    let is_entry = |entry: &Value| entry.get("command").or(entry.get("url")).is_some();
    let bare = document.as_object().filter(|entries| !entries.is_empty() && entries.values().all(is_entry));
    if lists.is_empty() {
        bare.map(|entries| entries.iter().collect())
    } else {
        Some(lists.into_iter().flatten().collect())
    }
}

struct Entry<'a> {
    fields: &'a Value,
    variables: Variables,
    env_file: Option<PathBuf>,
}

/// People write ports and switches unquoted.
#[derive(Deserialize)]
#[serde(untagged)]
enum Word {
    Text(String),
    Number(serde_json::Number),
    Switch(bool),
}

impl Entry<'_> {
    fn into_server(mut self, name: &str, file: &Path, fault: impl Fn(String) -> Diagnostic) -> ServerConfig {
        let filters = self
            .get("enabled_tools", "a list of names")
            .and_then(|enabled| Ok((enabled, self.get("disabled_tools", "a list of names")?)));
        let launch = filters.as_ref().map_err(String::clone).and_then(|_| self.launch()).map_err(fault);
        let (enabled_tools, disabled_tools) = filters.unwrap_or_default();
        let seconds = self.fields["startup_timeout_sec"].as_f64().and_then(|seconds| duration(seconds).ok());
        ServerConfig {
            name: name.to_owned(),
            file: file.to_owned(),
            launch,
            disabled: self.fields["disabled"] == true || self.fields["enabled"] == false,
            secrets: self.variables.secrets,
            env_file: self.env_file,
            startup_timeout: seconds.unwrap_or(Duration::from_secs(60)),
            enabled_tools,
            disabled_tools: disabled_tools.unwrap_or_default(),
        }
    }

    fn launch(&mut self) -> Result<Launch, String> {
        if self.fields["type"] == "sse" {
            return Err("the old SSE transport isn't supported: use the server's streamable HTTP address, with \"type\": \"http\"".into());
        }
        for key in ["url", "serverUrl", "httpUrl"] {
            if let Some(url) = self.text(key)? {
                return self.http(url);
            }
        }
        let command = self.text("command")?.ok_or("it needs a `command` or a `url`")?;
        let args = self.get::<Vec<Word>>("args", "a list of strings")?.unwrap_or_default();
        let args: Vec<String> = args.into_iter().map(|word| self.expand(word)).collect::<Result<_, _>>()?;
        for (index, argument) in args.iter().enumerate() {
            let flag = index.checked_sub(1).map(|before| args[before].as_str()).filter(|flag| flag.starts_with('-'));
            let (name, value) = argument.split_once('=').unwrap_or((flag.unwrap_or_default(), argument));
            self.variables.secrets.consider(name, value);
        }

        let passed = self.get::<Vec<String>>("env_vars", "a list of names")?.unwrap_or_default();
        let names = INHERITED.iter().copied().chain(passed.iter().map(String::as_str));
        let mut env: BTreeMap<_, _> =
            names.filter_map(|name| Some((name.to_owned(), std::env::var(name).ok()?))).collect();
        self.env_file = self.text("envFile")?.map(|path| self.variables.workspace.join(path));
        if let Some(path) = &self.env_file {
            // The parser's own message would quote the line.
            let unreadable = |_| format!("can't read its envFile {} as NAME=value lines", path.display());
            env.extend(
                dotenvy::from_path_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>).map_err(unreadable)?,
            );
        }
        env.extend(self.table("env")?);
        env.iter().for_each(|(name, value)| self.variables.secrets.consider(name, value));
        let cwd = self.text("cwd")?.map(|folder| self.variables.workspace.join(folder));
        Ok(Launch::Stdio { command, args, env, cwd: cwd.or_else(|| self.variables.project()) })
    }

    fn http(&mut self, url: String) -> Result<Launch, String> {
        let mut headers = self.table("headers")?;
        headers.extend(self.table("http_headers")?);
        for (header, variable) in self.table("env_http_headers")? {
            headers.extend(std::env::var(variable).map(|value| (header, value)));
        }
        if let Some(variable) = self.text("bearer_token_env_var")? {
            let token = std::env::var(&variable).map_err(|_| format!("the variable {variable} is not set"))?;
            headers.insert("Authorization".to_owned(), format!("Bearer {token}"));
        }
        let parsed = reqwest::Url::parse(&url).map_err(|cause| format!("its `url` is not valid: {cause}"))?;
        let secrets = &mut self.variables.secrets;
        secrets.add(&url);
        secrets.add(parsed.as_str());
        secrets.add(parsed.password().unwrap_or_default());
        parsed
            .query_pairs()
            .for_each(|(name, value)| secrets.consider(if name == "key" { "api_key" } else { &name }, &value));
        headers.iter().for_each(|(name, value)| secrets.consider(name, value));
        Ok(Launch::Http { url, headers })
    }

    fn get<T: DeserializeOwned>(&self, key: &str, expected: &str) -> Result<Option<T>, String> {
        Option::deserialize(&self.fields[key]).map_err(|_| format!("`{key}` must be {expected}"))
    }

    fn text(&mut self, key: &str) -> Result<Option<String>, String> {
        self.get::<String>(key, "a string")?.map(|text| self.variables.expand(&text)).transpose()
    }

    fn table(&mut self, key: &str) -> Result<BTreeMap<String, String>, String> {
        let table = self.get::<BTreeMap<String, Option<Word>>>(key, "a table of strings")?.unwrap_or_default();
        table.into_iter().filter_map(|(name, word)| Some(self.expand(word?).map(|value| (name, value)))).collect()
    }

    fn expand(&mut self, word: Word) -> Result<String, String> {
        match word {
            Word::Text(text) => self.variables.expand(&text),
            Word::Number(number) => Ok(number.to_string()),
            Word::Switch(switch) => Ok(switch.to_string()),
        }
    }
}

impl ServerConfig {
    pub(crate) fn is_usable(&self) -> bool {
        !self.disabled && !self.is_ourselves()
    }

    /// Whether this entry starts our own `serve`, as it does in the config of an agent that uses it.
    pub(crate) fn is_ourselves(&self) -> bool {
        let Ok(Launch::Stdio { command, args, .. }) = &self.launch else { return false };
        let is_us = |word: &&str| {
            Path::new(word).file_stem().is_some_and(|stem| stem == "protoagent-tools" || stem == "protoagent_host")
        };
        let words = std::iter::once(command).chain(args).flat_map(|word| word.split_whitespace());
        words.skip_while(|word| !is_us(word)).any(|word| word == "serve")
    }

    pub(crate) fn starts_the_same_as(&self, other: &Self) -> bool {
        matches!((&self.launch, &other.launch), (Ok(ours), Ok(theirs)) if ours == theirs)
    }
}
