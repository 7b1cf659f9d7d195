//! Reads settings from a config file.

use std::path::Path;

use protoagent_generator::internal::read_text;

use super::Settings;
use super::faults::{toml_fault, without_source_line};
use crate::error::OfKind;
use crate::{Error, HostErrorKind};

impl Settings {
    /// Reads a TOML config file. Its paths are relative to the file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let text = read_text(path).of_kind(HostErrorKind::Settings)?;
        let may_hold_secrets = ["secrets", "mcp_servers", "openapi"]
            .iter()
            .any(|key| text.contains(key));
        let parsed = toml::from_str(&text).map_err(|error| match toml_fault(path, &text, &error) {
            fault if may_hold_secrets => without_source_line(&fault, path),
            fault => fault,
        });
        let mut settings: Self = parsed.of_kind(HostErrorKind::Settings)?;
        let as_written = (settings.python.clone(), settings.script_grants.clone());
        settings.resolve_against(path.parent().unwrap_or(path));
        if settings.launcher.is_some() {
            // These are paths on its far side.
            (settings.python, settings.script_grants) = as_written;
        }
        settings.file = Some(path.to_owned());
        Ok(settings)
    }

    /// The settings of the file, if one is named.
    pub(crate) fn load_or_default(path: Option<&Path>) -> Result<Self, Error> {
        path.map_or_else(|| Ok(Self::default()), Self::load)
    }
}
