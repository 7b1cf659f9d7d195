//! Fills in `${NAME}` in other settings, just as in an entry of `mcp_servers`.

use protoagent_generator::internal::Diagnostic;

use super::file::ConfigFile;
use super::variables::{ClientEnv, Place, Variables};
use crate::Settings;
use crate::secrets::Secrets;

pub(crate) struct Filler {
    file: ConfigFile,
    env: ClientEnv,
    /// The secrets in the variables that it has used.
    pub(crate) secrets: Secrets,
    /// Of placeholders that it has left as they were.
    pub(crate) warnings: Vec<String>,
}

impl Filler {
    pub(crate) fn new(settings: &Settings) -> Result<Self, Diagnostic> {
        Ok(Self {
            file: ConfigFile::of_setting(settings)?,
            env: ClientEnv {
                declared: (*settings.secrets).clone(),
                ..ClientEnv::default()
            },
            secrets: Secrets::default(),
            warnings: Vec::new(),
        })
    }

    pub(crate) fn key(&mut self, key: &str, text: &str) -> Result<String, String> {
        self.fill(text, Place::Key(key))
    }

    pub(crate) fn header(&mut self, name: &str, text: &str) -> Result<String, String> {
        self.fill(text, Place::Header(name))
    }

    fn fill(&mut self, text: &str, place: Place) -> Result<String, String> {
        let mut variables = Variables::new(&self.file, &self.env);
        let filled = variables.expand(text, place);
        self.secrets.extend(&variables.notes.secrets);
        self.warnings.extend(variables.notes.warnings);
        filled
    }
}
