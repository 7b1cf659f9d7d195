//! Reads one server's entry in an MCP config.

mod command;
mod endpoint;
mod environment;
mod oauth;

use std::collections::BTreeMap;
use std::path::PathBuf;

use protoagent_generator::internal::Diagnostic;
use serde_json::Value;

use super::client::Client;
use super::fields::{
    BASE_URL_KEYS, COMMAND_KEYS, ENV_KEYS, Fields, HEADER_KEYS, OAUTH_TABLE_KEYS, OFF_KEYS,
    ON_KEYS, TOKEN_KEYS, TRANSPORT_KEYS, URL_KEYS,
};
use super::file::ConfigFile;
use super::filter::ToolFilter;
use super::placeholder::Placeholder;
use super::server::{Launch, ServerConfig};
use super::variables::{ClientEnv, Place, Variables, in_home};
use super::{ignored, timeouts};
use crate::secrets::IssuedSecrets;

struct EntryReader<'a> {
    file: &'a ConfigFile,
    fields: &'a Fields,
    variables: Variables<'a>,
}

/// The server's config. A fault in the entry is kept in it.
pub(super) fn read(
    file: &ConfigFile,
    client_env: &ClientEnv,
    name: &str,
    entry: &Value,
) -> ServerConfig {
    let fields = &Fields::new(entry);
    let mut reader = EntryReader {
        file,
        fields,
        variables: Variables::new(file, client_env),
    };
    reader.note_written_secrets();
    let mut launch = reader.launch();
    let mut notes = reader.variables.notes;
    let disabled = is_disabled(fields);
    let filter = ToolFilter::of_entry(fields, file.client);
    let startup_timeout = timeouts::startup(fields, file);
    let call_timeout = timeouts::call(fields, file, &mut notes);
    let is_stdio = matches!(launch, Ok(Launch::Stdio(_)));
    ignored::warn(fields, file.client, is_stdio, &mut notes);
    let issued = IssuedSecrets::default();
    if !is_stdio {
        notes.secrets.follow(&issued);
    }

    let other_faults = [
        disabled.as_ref().err(),
        filter.as_ref().err(),
        startup_timeout.as_ref().err(),
    ];
    if launch.is_ok()
        && let Some(cause) = other_faults.into_iter().flatten().next()
    {
        launch = Err(cause.clone());
    }
    ServerConfig {
        name: name.to_owned(),
        file: file.path.clone(),
        launch: launch.map_err(|cause| Diagnostic::new(file.about(name, &cause))),
        disabled: disabled.unwrap_or_default(),
        secrets: notes.secrets,
        issued,
        how_to_log_in: String::new(),
        private_files: notes.private_files,
        startup_timeout: startup_timeout.unwrap_or(timeouts::DEFAULT_STARTUP),
        call_timeout,
        filter: filter.unwrap_or_default(),
        warnings: notes.warnings,
        stderr_log: None,
    }
}

fn is_disabled(fields: &Fields) -> Result<bool, String> {
    if OFF_KEYS.iter().any(|key| fields.raw(key) == true)
        || ON_KEYS.iter().any(|key| fields.raw(key) == false)
    {
        return Ok(true);
    }
    // A server that may be meant to be off isn't started.
    fields.get::<bool>("disabled", "true or false")?;
    fields.get::<bool>("enabled", "true or false")?;
    Ok(false)
}

impl EntryReader<'_> {
    /// Notes the secrets that are written out in the entry. They are in the file even if a fault
    /// keeps the rest of the entry from being read.
    fn note_written_secrets(&mut self) {
        // The last is ignored, but holds keys all the same.
        let tables = [ENV_KEYS, HEADER_KEYS, OAUTH_TABLE_KEYS, &["settings"]].concat();
        let tables = tables
            .iter()
            .filter_map(|key| self.fields.raw(key).as_object());
        let tokens = self
            .fields
            .iter()
            .filter(|(key, _)| TOKEN_KEYS.contains(&key.as_str()));
        for (name, value) in tables.flatten().chain(tokens) {
            if let Some(value) = value.as_str()
                && !Placeholder::find(value).is_some_and(|(found, _)| {
                    matches!(found, Placeholder::Braced(_)) || found.is_unmistakable()
                })
            {
                self.variables.notes.secrets.consider(name, value);
            }
        }
    }

    fn launch(&mut self) -> Result<Launch, String> {
        let transport_key = self.fields.first_of(TRANSPORT_KEYS).unwrap_or("type");
        let transport = self.fields.raw(transport_key).as_str().unwrap_or_default();
        let command_key = self.fields.first_of(COMMAND_KEYS);
        let wants_stdio = ["stdio", "local"].contains(&transport) && command_key.is_some();
        let url_key = match self.fields.first_of(URL_KEYS) {
            None if command_key.is_none() => self.fields.first_of(BASE_URL_KEYS),
            key => key,
        };

        if !wants_stdio
            && let Some(url_key) = url_key
            && let url = self.text(url_key)?
            && !url.is_empty()
        {
            // Gemini CLI's `httpUrl` says what it is, whatever the `type`.
            let is_sse = url_key != "httpUrl" && self.is_sse(transport_key, transport);
            if let Some(key) = command_key {
                self.warn(format!("`{key}` is ignored, since there is a `{url_key}`"));
            }
            return Ok(Launch::Http(self.endpoint(url_key, &url, is_sse)?));
        }
        let Some(command_key) = command_key else {
            return Err(self.why_no_command().to_owned());
        };
        self.stdio_command(command_key).map(Launch::Stdio)
    }

    fn why_no_command(&self) -> &'static str {
        let is_from_extension =
            self.fields.raw("source") == "extension" || self.fields.raw("settings").is_object();
        if self.file.client == Client::Zed && is_from_extension {
            "only Zed can start a server that an extension provides: give it a `command` or a `url`"
        } else if !self.fields.raw("tcp").is_null() {
            "the `tcp` transport isn't supported: it needs a `command` or a `url`"
        } else {
            "it needs a `command` or a `url`"
        }
    }

    /// A string, with its placeholders filled in. It is empty if the key is absent.
    fn text(&mut self, key: &str) -> Result<String, String> {
        let written: String = self.fields.get(key, "a string")?.unwrap_or_default();
        self.variables.expand(&written, Place::Key(key))
    }

    /// A path, which starts from the config's workspace if it is relative.
    fn path(&mut self, key: &str) -> Result<Option<PathBuf>, String> {
        let path = self.text(key)?;
        if path.is_empty() {
            return Ok(None);
        }
        Ok(Some(self.file.workspace.join(in_home(&path))))
    }

    /// A table of strings, with their placeholders filled in and their secrets noted.
    fn expand_table(
        &mut self,
        written: &BTreeMap<String, Option<String>>,
        place: impl Fn(&str) -> Place,
    ) -> Result<BTreeMap<String, String>, String> {
        let mut table = BTreeMap::new();
        for (name, value) in written {
            if let Some(value) = value {
                let value = self.variables.expand(value, place(name))?;
                self.variables.notes.secrets.consider(name, &value);
                table.insert(name.clone(), value);
            }
        }
        Ok(table)
    }

    fn warn(&mut self, warning: String) {
        self.variables.notes.warn(warning);
    }
}
