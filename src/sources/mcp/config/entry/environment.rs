//! The variables of a server on stdio.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::EntryReader;
use crate::sources::mcp::config::client::GEMINI_EXTENSION;
use crate::sources::mcp::config::fields::ENV_KEYS;
use crate::sources::mcp::config::variables::Place;
use crate::sources::mcp::config::{env_file, inherited};

/// An item of Codex's `env_vars`.
#[derive(Deserialize)]
#[serde(untagged)]
enum PassedVariable {
    Name(String),
    Table { name: String },
}

impl EntryReader<'_> {
    /// The host's variables that are passed on, then the `envFile` over them, and `env` over both.
    pub(super) fn environment(&mut self) -> Result<BTreeMap<String, String>, String> {
        let mut env = self.passed_variables()?;
        if let Some(path) = self.path("envFile")? {
            self.variables.notes.private_files.push(path.clone());
            env.extend(env_file::read(&path, &mut self.variables.notes)?);
        }
        let written = self.fields.table(ENV_KEYS)?;
        self.variables.given.clone_from(&env);
        for (name, value) in &written {
            let as_written = value.clone().map(|value| (name.clone(), value));
            self.variables.given.extend(as_written);
        }
        for (name, value) in self.expand_table(&written, |name| Place::Variable(name))? {
            env.retain(|other, _| !inherited::is_same_name(other, &name));
            env.insert(name, value);
        }
        let of_client = &self.variables.client_env.values;
        env.extend(inherited::variables(
            &env,
            of_client,
            &mut self.variables.notes,
        ));
        // In VS Code, null takes a variable away.
        for (name, _) in written.iter().filter(|(_, value)| value.is_none()) {
            env.retain(|other, _| !inherited::is_same_name(other, name));
        }
        Ok(env)
    }

    /// The variables that Codex's `env_vars` names, or the settings of a Gemini extension.
    fn passed_variables(&mut self) -> Result<BTreeMap<String, String>, String> {
        let mut env = BTreeMap::new();
        let passed: Option<Vec<PassedVariable>> = self.fields.get("env_vars", "a list of names")?;
        for variable in passed.unwrap_or_default() {
            let (PassedVariable::Name(name) | PassedVariable::Table { name }) = variable;
            if let Some(value) = self.variables.look_up(&name) {
                env.insert(name, value);
            }
        }
        if !self.file.path.ends_with(GEMINI_EXTENSION) {
            return Ok(env);
        }
        let settings = self.file.document["settings"]
            .as_array()
            .into_iter()
            .flatten();
        for name in settings.filter_map(|setting| setting["envVar"].as_str()) {
            match self.variables.look_up(name) {
                Some(value) => env.extend([(name.to_owned(), value)]),
                None => self.warn(format!(
                    "the extension's setting {name} is not set, and Gemini CLI's keychain isn't read"
                )),
            }
        }
        Ok(env)
    }
}
