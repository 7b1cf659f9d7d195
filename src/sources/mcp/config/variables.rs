//! Fills in an entry's placeholders as its client would, and warns of those that stay.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use protoagent_generator::internal::read_text;

use super::client::Client;
use super::env_file;
use super::file::ConfigFile;
use super::notes::Notes;
use super::placeholder::{Placeholder, is_name, script_sets};
use crate::secrets::is_secret_name;
use crate::settings::is_serve_token;

const MAX_NESTING: usize = 16;
/// Each `${` is a search for its closing brace.
const MAX_PLACEHOLDERS: usize = 1000;

/// Where a text stands in its entry, which decides who else could fill in a placeholder.
#[derive(Clone, Copy)]
pub(super) enum Place<'a> {
    /// The value of a key such as `command` or `url`, which only we read.
    Key(&'a str),
    Header(&'a str),
    Variable(&'a str),
    Argument,
    /// An argument that is this whole program, as after `sh -c`.
    Script(&'a str),
}

/// The variables that a client's settings put over the host's.
#[derive(Default)]
pub(super) struct ClientEnv {
    pub(super) values: BTreeMap<String, String>,
    /// The files that they came from.
    pub(super) files: Vec<PathBuf>,
    /// The setting `secrets`, which stands over both. A server gets only those that its entry names.
    pub(super) declared: super::Declared,
}

pub(super) struct Variables<'a> {
    file: &'a ConfigFile,
    pub(super) client_env: &'a ClientEnv,
    /// The variables that the server gets, as far as they are known yet.
    pub(super) given: BTreeMap<String, String>,
    pub(super) notes: Notes,
    /// What Gemini CLI takes from a `.env`, which is read when a variable is first missed.
    dotenv: Option<BTreeMap<String, String>>,
}

impl<'a> Variables<'a> {
    pub(super) fn new(file: &'a ConfigFile, client_env: &'a ClientEnv) -> Self {
        Self {
            file,
            client_env,
            given: BTreeMap::new(),
            notes: Notes {
                private_files: client_env.files.clone(),
                ..Notes::default()
            },
            dotenv: None,
        }
    }

    /// `text` with the values of the placeholders that its client fills in.
    pub(super) fn expand(&mut self, text: &str, place: Place) -> Result<String, String> {
        if text.matches("${").count() >= MAX_PLACEHOLDERS {
            return Err(format!(
                "{place} holds {MAX_PLACEHOLDERS} variables or more"
            ));
        }
        let mut expanded = String::new();
        let mut rest = text;
        while let Some((placeholder, mut span)) = Placeholder::find(rest) {
            if let Some(value) = self.value(placeholder, place)? {
                expanded += &rest[..span.start];
                expanded += &value;
            } else {
                self.warn_if_lost(placeholder, place);
                if let Placeholder::Braced(_) = placeholder {
                    // A shell's `${a%${B}}` may hold one of ours.
                    span.end = span.start + "${".len();
                }
                expanded += &rest[..span.end];
            }
            rest = &rest[span.end..];
        }
        Ok(expanded + rest)
    }

    /// The value that the client would find for a variable.
    pub(super) fn look_up(&mut self, name: &str) -> Option<String> {
        if is_serve_token(name) {
            let warning = format!("`{name}` is given to no server, so it counts as not set");
            self.notes.warn(warning);
            return None;
        }
        let ClientEnv {
            declared, values, ..
        } = self.client_env;
        let of_client = declared.get(name).or(values.get(name)).cloned();
        let value = match of_client.or_else(|| std::env::var(name).ok()) {
            None if self.file.client == Client::Gemini => self.dotenv().get(name)?.clone(),
            value => value?,
        };
        self.notes.secrets.consider(name, &value);
        Some(value)
    }

    /// Whether the client itself would have this variable.
    pub(super) fn is_set(&self, name: &str) -> bool {
        let ClientEnv {
            declared, values, ..
        } = self.client_env;
        declared.contains_key(name) || values.contains_key(name) || std::env::var_os(name).is_some()
    }

    /// What to put for a placeholder, or `None` if it stays as it is written.
    fn value(&mut self, placeholder: Placeholder, place: Place) -> Result<Option<String>, String> {
        match (placeholder, self.file.client) {
            (Placeholder::Braced(body), client) if client.fills_braces() => {
                self.braced(body, place)
            }
            (Placeholder::Bare(name), Client::Gemini)
            | (Placeholder::DollarEnv(name), Client::Mcporter)
            | (Placeholder::Env(name), Client::OpenCode) => match self.look_up(name) {
                Some(value) => Ok(Some(value)),
                None => self.unset(placeholder, name, place),
            },
            (Placeholder::File(path), Client::OpenCode) => self.file_text(path, place).map(Some),
            _ => Ok(None),
        }
    }

    /// The value of an editor's own variable, `NAME`, `env:NAME` or `NAME:-DEFAULT`.
    fn braced(&mut self, body: &str, place: Place) -> Result<Option<String>, String> {
        if let Some(path) = self.editor_variable(body) {
            return Ok(Some(path.to_string_lossy().into_owned()));
        }
        let (head, default) = match body.split_once(":-") {
            Some((head, default)) => (head, Some(default)),
            None => (body, None),
        };
        if needs_editor(head, place) {
            return Err(format!(
                "only an editor can fill in ${{{head}}}: use ${{env:NAME}} instead"
            ));
        }
        let name = head.strip_prefix("env:").unwrap_or(head);
        let value = match (self.look_up(name), default) {
            (Some(value), None) => value,
            (Some(value), Some(_)) if !value.is_empty() => value,
            (_, Some(default)) if self.takes_default(head, place) => {
                self.expand_default(name, default, place)?
            }
            // Claude Code sets these itself.
            (None, None) if ["CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT"].contains(&name) => {
                self.file.workspace.to_string_lossy().into_owned()
            }
            _ => return self.unset(Placeholder::Braced(body), name, place),
        };
        let is_argument = matches!(place, Place::Argument | Place::Script(_));
        let differs = self.given.get(head).is_some_and(|own| *own != value);
        // Some of these clients would leave it to the server.
        if self.file.client == Client::Other && is_argument && differs {
            self.notes.warn(format!(
                "${{{name}}} in `args` is filled in here, and not with the entry's own {name}"
            ));
        }
        Ok(Some(value))
    }

    fn editor_variable(&self, name: &str) -> Option<PathBuf> {
        let workspace = &self.file.workspace;
        Some(match name {
            "workspaceFolder" | "workspaceRoot" | "workspacePath" => workspace.clone(),
            "workspaceFolderBasename" => workspace.file_name().unwrap_or_default().into(),
            "extensionPath" => self.file.folder.clone(),
            "userHome" => std::env::home_dir().unwrap_or_default(),
            "pathSeparator" | "/" => std::path::MAIN_SEPARATOR_STR.into(),
            _ => return None,
        })
    }

    /// Whether the default in `${HEAD:-DEFAULT}` is ours to take, and not a shell's.
    fn takes_default(&self, head: &str, place: Place) -> bool {
        let is_shells = matches!(place, Place::Script(_)) && self.reaches_server(head, place);
        head.starts_with("env:")
            || (is_name(head) && !(is_shells && self.file.client == Client::Other))
    }

    fn expand_default(
        &mut self,
        name: &str,
        default: &str,
        place: Place,
    ) -> Result<String, String> {
        // This bounds the recursion.
        if default.matches("${").count() >= MAX_NESTING {
            return Err(format!(
                "the default of {name} holds {MAX_NESTING} variables or more"
            ));
        }
        let value = self.expand(default, place)?;
        self.notes.secrets.consider(name, &value);
        Ok(value)
    }

    /// What becomes of a placeholder whose variable has no value: nothing, itself, or a fault.
    fn unset(
        &mut self,
        placeholder: Placeholder,
        name: &str,
        place: Place,
    ) -> Result<Option<String>, String> {
        let has_env_prefix =
            matches!(placeholder, Placeholder::Braced(body) if body.starts_with("env:"));
        let is_plain = has_env_prefix || is_name(name);
        let is_secret = is_secret_name(placeholder.name());
        let is_needed = match (place, self.file.client) {
            (_, Client::OpenCode) => return Ok(Some(self.empty(placeholder, place))),
            (Place::Variable(_) | Place::Header(_), Client::Gemini) if is_plain => {
                return Ok(Some(self.empty(placeholder, place)));
            }
            (_, Client::Gemini) if matches!(placeholder, Placeholder::Bare(_)) => false,
            (Place::Key(_) | Place::Header(_), _) => true,
            (Place::Variable(key), _) if key == name => true,
            (Place::Script(_), _) => false,
            _ if !is_plain || (!has_env_prefix && self.reaches_server(name, place)) => false,
            (Place::Variable(key), _) => is_secret || is_secret_name(key),
            (Place::Argument, _) => is_secret || has_env_prefix,
        };
        if !is_needed {
            let is_emptied = has_env_prefix && matches!(place, Place::Variable(_));
            return Ok(is_emptied.then(|| self.empty(placeholder, place)));
        }
        if !is_plain {
            return Err(format!("{place} has a ${{...}} that names no variable"));
        }
        Err(format!(
            "the variable {name} is not set: set it, or write ${{{name}:-DEFAULT}}"
        ))
    }

    fn empty(&mut self, placeholder: Placeholder, place: Place) -> String {
        let variable = describe(placeholder);
        self.notes.warn(format!(
            "{place} uses {variable}, which is not set and is taken as empty"
        ));
        String::new()
    }

    /// Warns of a placeholder that stays, unless it is for the server or its shell to fill in.
    fn warn_if_lost(&mut self, placeholder: Placeholder, place: Place) {
        let name = placeholder.name();
        let is_set = self.is_set(name);
        let is_lost = match (place, placeholder) {
            (Place::Argument | Place::Script(_), Placeholder::Env(_) | Placeholder::File(_)) => {
                true
            }
            (Place::Argument | Place::Script(_), _) => {
                let is_meant = is_set || is_secret_name(name) || placeholder.is_unmistakable();
                is_meant && !self.reaches_server(name, place)
            }
            (_, Placeholder::Bare(_)) => name.len() > 1 && !name.contains(char::is_lowercase),
            _ => true,
        };
        if !is_lost {
            return;
        }
        let variable = describe(placeholder);
        self.notes.warn(match place {
            Place::Script(_) => format!(
                "the script in `args` uses {variable}, which the server doesn't get: \
                 give it in `env` or `env_vars`"
            ),
            _ => format!("{place} has a placeholder for {variable}, which is passed on unfilled"),
        });
    }

    /// Whether the server, or the script that starts it, has a variable of this name.
    fn reaches_server(&self, name: &str, place: Place) -> bool {
        self.given.contains_key(name)
            || matches!(place, Place::Script(script) if script_sets(script, name))
    }

    /// The text of a file that OpenCode would put in.
    fn file_text(&mut self, path: &str, place: Place) -> Result<String, String> {
        let path = self.file.folder.join(in_home(path));
        let text = read_text(&path)
            .map_err(|fault| format!("the file in {place} is unusable: {}", fault.message()))?;
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        self.notes.secrets.consider(&name, &text);
        self.notes.private_files.push(path);
        Ok(text.trim().to_owned())
    }

    fn dotenv(&mut self) -> &BTreeMap<String, String> {
        self.dotenv.get_or_insert_with(|| {
            let mut variables = BTreeMap::new();
            for path in env_file::of_gemini(self.file) {
                match env_file::read(&path, &mut self.notes) {
                    Ok(found) => variables.extend(found),
                    Err(cause) => self.notes.warn(cause),
                }
                self.notes.private_files.push(path);
            }
            variables
        })
    }
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Key(key) => write!(formatter, "`{key}`"),
            Self::Header(name) => write!(formatter, "the header `{name}`"),
            Self::Variable(name) => write!(formatter, "the value of `{name}`"),
            Self::Argument | Self::Script(_) => write!(formatter, "`args`"),
        }
    }
}

/// The path with the home folder for a leading `~`.
pub(super) fn in_home(path: &str) -> PathBuf {
    crate::paths::expand_home(Path::new(path)).unwrap_or_else(|| path.into())
}

/// A placeholder's variable, for a warning. What follows a `$` may be the rest of a password.
fn describe(placeholder: Placeholder<'_>) -> &str {
    match (placeholder, placeholder.name()) {
        (Placeholder::File(_), _) => "a file",
        (_, "") => "a variable",
        (_, name) if placeholder.is_unmistakable() || std::env::var_os(name).is_some() => name,
        _ => "a variable",
    }
}

/// Whether only the client has the value: one that it asks for, or keeps in its own settings.
fn needs_editor(head: &str, place: Place) -> bool {
    const KINDS: [&str; 4] = ["input", "command", "config", "workspaceFolder"];
    match head.split_once(':') {
        Some(("env", _)) => false,
        Some((kind, _)) if matches!(place, Place::Script(_)) => KINDS.contains(&kind),
        // A shell has `${a:1}`, `${a:+b}` and the like.
        Some((kind, rest)) => {
            KINDS.contains(&kind) || (is_name(kind) && rest.starts_with(char::is_alphabetic))
        }
        None => head.starts_with("user_config."),
    }
}
