//! `${...}` in an MCP config.

use std::path::{Path, PathBuf};

use crate::secrets::Secrets;

const MAX_NESTING: usize = 16;

pub(super) struct Variables {
    /// The folder that the file belongs to: its own, or the one above `.vscode` and the like.
    pub(super) workspace: PathBuf,
    in_project: bool,
    /// Codex's files have no variables.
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
        self.in_project.then(|| self.workspace.clone())
    }

    pub(super) fn expand(&mut self, text: &str) -> Result<String, String> {
        let (mut expanded, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once("${").filter(|_| self.expands)
            && let Some((variable, after)) = split_at_closing_brace(after)
        {
            expanded += before;
            expanded += &self.value(variable)?;
            rest = after;
        }
        Ok(expanded + rest)
    }

    fn value(&mut self, variable: &str) -> Result<String, String> {
        let path = |path: &Path| Ok(path.to_string_lossy().into_owned());
        match variable {
            "workspaceFolder" | "workspaceRoot" => return path(&self.workspace),
            "workspaceFolderBasename" => {
                return path(self.workspace.file_name().unwrap_or_default().as_ref());
            }
            "userHome" => return path(&std::env::home_dir().unwrap_or_default()),
            "pathSeparator" | "/" => return Ok(std::path::MAIN_SEPARATOR.into()),
            _ => {}
        }
        let (name, default) = variable
            .split_once(":-")
            .map_or((variable, None), |(name, default)| (name, Some(default)));
        let name = name.strip_prefix("env:").unwrap_or(name);
        if name.contains(':') {
            return Err(format!(
                "only an editor can fill in ${{{name}}}: use ${{env:NAME}} instead"
            ));
        }
        let set = std::env::var(name)
            .ok()
            .filter(|value| !value.is_empty() || default.is_none());
        let value = match (set, default) {
            (Some(value), _) => value,
            (None, Some(default)) if default.matches("${").count() < MAX_NESTING => {
                self.expand(default)?
            }
            (None, Some(_)) => {
                return Err(format!(
                    "the default of {name} holds {MAX_NESTING} variables or more"
                ));
            }
            // Claude Code sets these itself.
            _ if ["CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT"].contains(&name) => {
                return path(&self.workspace);
            }
            _ => {
                return Err(format!(
                    "the variable {name} is not set: set it, or write ${{{name}:-DEFAULT}}"
                ));
            }
        };
        self.secrets.consider(name, &value);
        Ok(value)
    }
}

/// A default may hold braces of its own.
fn split_at_closing_brace(text: &str) -> Option<(&str, &str)> {
    let mut depth = 1;
    let end = text.find(|character| {
        depth += i64::from(character == '{') - i64::from(character == '}');
        depth == 0
    })?;
    Some((&text[..end], &text[end + 1..]))
}
