//! `${...}` in an MCP config.

use std::path::{Path, PathBuf};

use crate::secrets::Secrets;

const MAX_NESTING: usize = 16;

/// Expands the variables of one entry, and notes the secrets among their values.
pub(super) struct Variables {
    /// The folder that the file belongs to: its own, or the one above `.vscode` and the like.
    pub(super) workspace: PathBuf,
    /// Whether the file is a project's, and not the user's own.
    in_project: bool,
    /// False for Codex's files, which have no variables.
    expands: bool,
    pub(super) secrets: Secrets,
}

impl Variables {
    pub(super) fn new(file: &Path, expands: bool) -> Self {
        let mut workspace = std::path::absolute(file).unwrap_or_default();
        workspace.pop();
        let in_editor_folder = [".vscode", ".cursor", ".codex"]
            .iter()
            .any(|folder| workspace.ends_with(folder));
        if in_editor_folder {
            workspace.pop();
        }
        let is_home = std::env::home_dir().is_some_and(|home| home == workspace);
        let in_project = (in_editor_folder || file.ends_with(".mcp.json")) && !is_home;
        if is_home {
            workspace = std::env::current_dir().unwrap_or(workspace);
        }
        Self {
            workspace,
            in_project,
            expands,
            secrets: Secrets::default(),
        }
    }

    /// Where an editor would start this file's servers, if it is a project's.
    pub(super) fn project(&self) -> Option<PathBuf> {
        if self.in_project {
            Some(self.workspace.clone())
        } else {
            None
        }
    }

    /// `text` with each `${...}` replaced by its value.
    pub(super) fn expand(&mut self, text: &str) -> Result<String, String> {
        if !self.expands {
            return Ok(text.to_owned());
        }
        let mut expanded = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once("${")
            && let Some((variable, after)) = split_at_closing_brace(after)
        {
            expanded += before;
            expanded += &match self.editor_variable(variable) {
                Some(value) => value,
                None => self.environment_variable(variable)?,
            };
            rest = after;
        }
        Ok(expanded + rest)
    }

    /// The value of one of the variables that editors define.
    fn editor_variable(&self, name: &str) -> Option<String> {
        let path = match name {
            "workspaceFolder" | "workspaceRoot" => self.workspace.clone(),
            "workspaceFolderBasename" => self.workspace.file_name().unwrap_or_default().into(),
            "userHome" => std::env::home_dir().unwrap_or_default(),
            "pathSeparator" | "/" => std::path::MAIN_SEPARATOR_STR.into(),
            _ => return None,
        };
        Some(path.to_string_lossy().into_owned())
    }

    /// The value of `NAME`, `env:NAME` or `NAME:-DEFAULT`.
    fn environment_variable(&mut self, variable: &str) -> Result<String, String> {
        let (name, default) = match variable.split_once(":-") {
            Some((name, default)) => (name, Some(default)),
            None => (variable, None),
        };
        let name = name.strip_prefix("env:").unwrap_or(name);
        if name.contains(':') {
            return Err(format!(
                "only an editor can fill in ${{{name}}}: use ${{env:NAME}} instead"
            ));
        }
        let value = match (std::env::var(name).ok(), default) {
            (Some(value), None) => value,
            (Some(value), Some(_)) if !value.is_empty() => value,
            (_, Some(default)) => self.expand_default(name, default)?,
            // Claude Code sets these itself.
            (None, None) if ["CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT"].contains(&name) => {
                return Ok(self.workspace.to_string_lossy().into_owned());
            }
            (None, None) => {
                return Err(format!(
                    "the variable {name} is not set: set it, or write ${{{name}:-DEFAULT}}"
                ));
            }
        };
        self.secrets.consider(name, &value);
        Ok(value)
    }

    fn expand_default(&mut self, name: &str, default: &str) -> Result<String, String> {
        // This bounds the recursion.
        if default.matches("${").count() >= MAX_NESTING {
            return Err(format!(
                "the default of {name} holds {MAX_NESTING} variables or more"
            ));
        }
        self.expand(default)
    }
}

/// What comes before and after the brace that closes a variable. A default may hold more braces.
fn split_at_closing_brace(text: &str) -> Option<(&str, &str)> {
    let mut depth = 0;
    for (index, character) in text.char_indices() {
        match character {
            '}' if depth == 0 => return Some((&text[..index], &text[index + 1..])),
            '}' => depth -= 1,
            '{' => depth += 1,
            _ => {}
        }
    }
    None
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn variables() -> Variables {
        Variables::new(Path::new("/srv/app/.vscode/mcp.json"), true)
    }

    fn expand(text: &str) -> Result<String, String> {
        variables().expand(text)
    }

    #[test]
    fn the_workspace_is_the_folder_above_an_editors_own() {
        let expanded = expand("${workspaceFolder}${/}${workspaceFolderBasename}");
        assert_eq!(expanded.unwrap(), "/srv/app/app");
        assert_eq!(variables().project(), Some("/srv/app".into()));
        let plain = Variables::new(Path::new("/srv/app/servers.json"), true);
        assert_eq!(plain.project(), None);
    }

    #[test]
    fn a_variable_that_is_set_wins_over_its_default() {
        let path = std::env::var("PATH").unwrap();
        for text in ["${PATH}", "${env:PATH}", "${PATH:-other}"] {
            assert_eq!(expand(text).unwrap(), path);
        }
    }

    #[test]
    fn a_default_may_hold_braces_and_variables() {
        let expanded = expand(r#"<${NEVER_SET:-{"a": "${NEVER_SET:-b}"}}>"#);
        assert_eq!(expanded.unwrap(), r#"<{"a": "b"}>"#);
    }

    #[test]
    fn what_is_no_variable_stays() {
        assert_eq!(expand("$PATH ${PATH").unwrap(), "$PATH ${PATH");
        let mut codex = Variables::new(Path::new("/srv/config.toml"), false);
        assert_eq!(codex.expand("${PATH}").unwrap(), "${PATH}");
    }

    #[test]
    fn what_cannot_be_filled_in_is_named() {
        let deep = "${NEVER_SET:-".repeat(100) + &"}".repeat(100);
        for (text, phrase) in [
            ("${NEVER_SET}", "NEVER_SET is not set"),
            ("${input:key}", "only an editor can fill in ${input:key}"),
            (&deep, "16 variables or more"),
        ] {
            let error = expand(text).unwrap_err();
            assert!(error.contains(phrase), "{error}");
        }
    }

    #[test]
    fn the_value_of_a_secret_variable_is_noted() {
        let mut variables = variables();
        let value = variables.expand("${NEVER_SET_TOKEN:-dummy-token-1}");
        assert_eq!(variables.secrets.hide(value.unwrap()), "[masked]");
    }
}
