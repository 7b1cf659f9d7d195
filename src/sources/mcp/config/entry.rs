//! One server's entry in an MCP config.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use protoagent_generator::internal::Diagnostic;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::variables::Variables;
use super::{Launch, ServerConfig, ToolFilter, env_file};
use crate::settings::duration;

const STARTUP_TIMEOUT: Duration = Duration::from_secs(60);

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

pub(super) struct Entry<'a> {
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

/// An item of Codex's `env_vars`.
#[derive(Deserialize)]
#[serde(untagged)]
enum Passed {
    Name(String),
    Table { name: String },
}

impl<'a> Entry<'a> {
    pub(super) fn new(fields: &'a Value, variables: Variables) -> Self {
        Self {
            fields,
            variables,
            env_file: None,
        }
    }

    pub(super) fn into_server(
        mut self,
        name: &str,
        file: &Path,
        fault: impl Fn(String) -> Diagnostic,
    ) -> ServerConfig {
        self.note_written_secrets();
        let (disabled, filter, timeout) =
            (self.is_disabled(), self.filter(), self.startup_timeout());
        let misread = disabled
            .as_ref()
            .err()
            .or(filter.as_ref().err())
            .or(timeout.as_ref().err());
        ServerConfig {
            name: name.to_owned(),
            file: file.to_owned(),
            launch: self
                .launch()
                .and_then(|launch| misread.cloned().map_or(Ok(launch), Err))
                .map_err(fault),
            disabled: disabled.unwrap_or_default(),
            secrets: self.variables.secrets,
            env_file: self.env_file,
            startup_timeout: timeout.unwrap_or(STARTUP_TIMEOUT),
            filter: filter.unwrap_or_default(),
        }
    }

    /// They are in the file even if a fault keeps the rest of the entry from being read.
    fn note_written_secrets(&mut self) {
        let tables = ["env", "headers", "http_headers"]
            .into_iter()
            .filter_map(|key| self.fields[key].as_object());
        for (name, value) in tables.flatten() {
            if let Some(value) = value.as_str().filter(|value| !value.contains("${")) {
                self.variables.secrets.consider(name, value);
            }
        }
    }

    fn is_disabled(&self) -> Result<bool, String> {
        Ok(self.get("disabled", "true or false")? == Some(true)
            || self.get("enabled", "true or false")? == Some(false))
    }

    fn filter(&self) -> Result<ToolFilter, String> {
        let mut filter = ToolFilter::default();
        for key in ["enabled_tools", "includeTools"] {
            filter.only = filter.only.or(self.get(key, "a list of names")?);
        }
        for key in ["disabled_tools", "disabledTools", "excludeTools"] {
            filter.except.extend(
                self.get::<Vec<String>>(key, "a list of names")?
                    .unwrap_or_default(),
            );
        }
        Ok(filter)
    }

    fn startup_timeout(&self) -> Result<Duration, String> {
        for (key, per_second) in [("startup_timeout_sec", 1.0), ("startup_timeout_ms", 1000.0)] {
            if let Some(count) = self.get::<f64>(key, "a number")? {
                return duration((count / per_second).min(86_400.0))
                    .map_err(|_| format!("`{key}` must be more than 0"));
            }
        }
        Ok(STARTUP_TIMEOUT)
    }

    fn launch(&mut self) -> Result<Launch, String> {
        if self.fields["type"] == "sse" {
            return Err("the old SSE transport isn't supported: use the server's streamable HTTP address, with \"type\": \"http\"".into());
        }
        for key in ["url", "serverUrl", "httpUrl"] {
            if let Some(url) = self.text(key)?.filter(|url| !url.is_empty()) {
                return self.http(&url);
            }
        }
        let (command, args) = self.command_line()?;
        let env = self.environment()?;
        let cwd = self.path("cwd")?.or_else(|| self.variables.project());
        Ok(Launch::Stdio {
            command,
            args,
            env,
            cwd,
        })
    }

    fn command_line(&mut self) -> Result<(String, Vec<String>), String> {
        let command = self.text("command")?.unwrap_or_default();
        let args = self
            .get::<Vec<Word>>("args", "a list of strings")?
            .unwrap_or_default();
        let mut args: Vec<String> = args
            .into_iter()
            .map(|word| self.expand(word))
            .collect::<Result<_, _>>()?;
        let mut words = command.split_whitespace();
        let first = words.next().ok_or("it needs a `command` or a `url`")?;
        // Cursor takes `npx -y server` as a command. A path, though, may have spaces of its own.
        let program = if first.contains(['/', '\\']) || command.contains(['"', '\'']) {
            in_home(command.trim()).to_string_lossy().into_owned()
        } else {
            args.splice(..0, words.map(str::to_owned));
            first.to_owned()
        };
        self.variables.secrets.consider_arguments(&args);
        Ok((program, args))
    }

    fn environment(&mut self) -> Result<BTreeMap<String, String>, String> {
        let passed = self
            .get::<Vec<Passed>>("env_vars", "a list of names")?
            .unwrap_or_default();
        let passed = passed
            .iter()
            .map(|(Passed::Name(name) | Passed::Table { name })| name.as_str());
        let inherit = |name: &str| Some((name.to_owned(), std::env::var(name).ok()?));
        let mut env: BTreeMap<_, _> = INHERITED
            .iter()
            .copied()
            .chain(passed)
            .filter_map(inherit)
            .collect();
        self.env_file = self.path("envFile")?;
        if let Some(path) = &self.env_file {
            env.extend(env_file::read(path)?);
        }
        env.iter()
            .for_each(|(name, value)| self.variables.secrets.consider(name, value));
        env.extend(self.table("env")?);
        Ok(env)
    }

    fn http(&mut self, url: &str) -> Result<Launch, String> {
        let url = reqwest::Url::parse(url)
            .ok()
            .filter(|url| ["http", "https"].contains(&url.scheme()));
        let url = url.ok_or("its `url` must be an address that starts with http:// or https://")?;
        self.variables.secrets.consider_url(&url);
        let mut headers = self.table("headers")?;
        headers.extend(self.table("http_headers")?);
        for (header, variable) in self
            .get("env_http_headers", "a table of names")?
            .unwrap_or_else(BTreeMap::new)
        {
            if let Ok(value) = std::env::var::<&String>(&variable) {
                self.variables.secrets.consider(&variable, &value);
                headers.insert(header, value);
            }
        }
        if let Some(variable) = self.text("bearer_token_env_var")? {
            // Not named, since people paste the token itself here.
            let token = std::env::var(variable)
                .map_err(|_| "the variable in `bearer_token_env_var` is not set")?;
            headers.insert("Authorization".to_owned(), format!("Bearer {token}"));
        }
        headers
            .iter()
            .for_each(|(name, value)| self.variables.secrets.consider(name, value));
        Ok(Launch::Http { url, headers })
    }

    fn get<T: DeserializeOwned>(&self, key: &str, expected: &str) -> Result<Option<T>, String> {
        Option::deserialize(&self.fields[key]).map_err(|_| format!("`{key}` must be {expected}"))
    }

    fn text(&mut self, key: &str) -> Result<Option<String>, String> {
        self.get::<String>(key, "a string")?
            .map(|text| self.variables.expand(&text))
            .transpose()
    }

    fn path(&mut self, key: &str) -> Result<Option<PathBuf>, String> {
        Ok(self
            .text(key)?
            .filter(|path| !path.is_empty())
            .map(|path| self.variables.workspace.join(in_home(&path))))
    }

    fn table(&mut self, key: &str) -> Result<BTreeMap<String, String>, String> {
        let mut table = BTreeMap::new();
        for (name, word) in self
            .get(key, "a table of strings")?
            .unwrap_or_else(BTreeMap::<String, Option<Word>>::new)
        {
            if let Some(word) = word {
                let value = self.expand(word)?;
                self.variables.secrets.consider(&name, &value);
                table.insert(name, value);
            }
        }
        Ok(table)
    }

    fn expand(&mut self, word: Word) -> Result<String, String> {
        match word {
            Word::Text(text) => self.variables.expand(&text),
            Word::Number(number) => Ok(number.to_string()),
            Word::Switch(switch) => Ok(switch.to_string()),
        }
    }
}

/// The path with the home folder for a leading `~`.
fn in_home(path: &str) -> PathBuf {
    match (Path::new(path).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}
