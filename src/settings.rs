//! What an operator can set, in a config file, on the command line or in code.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use protoagent_generator::internal::{Diagnostic, closest, read_text};
use serde::{Deserialize, Deserializer, de};

use crate::Error;

/// A host's settings. Start from [`Settings::default`] or [`Settings::load`], then set fields.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// Files that list MCP servers, in the form of Claude, Cursor, VS Code or Codex.
    #[serde(deserialize_with = "one_or_many")]
    pub mcp_config: Vec<PathBuf>,
    /// Files of definitions. Their tools can be previewed and generated, but not called.
    #[serde(deserialize_with = "one_or_many")]
    pub schemas: Vec<PathBuf>,
    /// Folders that hold user tools, one subfolder each.
    #[serde(deserialize_with = "one_or_many")]
    pub tools_dir: Vec<PathBuf>,
    /// Folders that the built-in tools can read. Relative paths in calls start from the first.
    #[serde(deserialize_with = "one_or_many")]
    pub workspace: Vec<PathBuf>,

    /// Replaces the default set of read-only tools. An empty list allows nothing.
    pub tools: Option<Vec<String>>,
    /// Adds a name, `python_tools:NAME`, `mcp:SERVER` or `mcp:SERVER:read-only`.
    #[serde(deserialize_with = "one_or_many")]
    pub allow: Vec<String>,
    /// Tools that no call reaches, whatever allows them.
    #[serde(deserialize_with = "one_or_many")]
    pub deny: Vec<String>,
    /// A narrower list for every run. [`RunOptions::fence`](crate::RunOptions::fence) narrows one run further.
    pub fence: Option<Vec<String>>,

    /// The interpreter. By default, `python3` or `python` on `PATH`.
    pub python: Option<PathBuf>,
    /// How long a run may take. By default, 30 seconds.
    #[serde(deserialize_with = "optional_seconds")]
    pub timeout: Option<Duration>,
    /// How long one call may take. By default, 60 seconds, or a user tool's own `timeout_seconds`.
    #[serde(deserialize_with = "optional_seconds")]
    pub call_timeout: Option<Duration>,
    /// How many characters of each output stream are kept. By default, 6000.
    pub output_truncate: Option<usize>,
    /// How many calls a run may make. By default, 1000.
    pub max_calls: Option<usize>,
    /// A file that gets one JSON line for every call.
    pub audit: Option<PathBuf>,
    /// Whether scripts and user tools are confined. By default, [`Sandbox::Required`].
    pub sandbox: Option<Sandbox>,
    /// How a script reaches the host. By default, [`Transport::Fd`] on Unix.
    pub transport: Option<Transport>,
    /// Whether a type checker vets a script's tool calls before it runs.
    pub typecheck: bool,
    /// A file in which the shapes of results are learned.
    pub shapes: Option<PathBuf>,
    /// How many interpreters are kept started ahead of need. By default, 1.
    pub prestart: Option<usize>,

    /// How much the text for the model says about each tool. By default, [`Detail::Signatures`].
    pub detail: Option<Detail>,
    /// The most characters that the text for the model may take.
    pub budget: Option<usize>,

    /// Limits by tool name. `ptc:NAME` limits scripts alone.
    pub rate_limits: BTreeMap<String, RateLimit>,
    /// What each user tool may reach.
    pub grants: BTreeMap<String, Grants>,
    /// What scripts may reach.
    pub script_grants: Grants,

    /// The file that these were loaded from, which the built-in tools refuse to read.
    #[serde(skip)]
    pub(crate) file: Option<PathBuf>,
}

/// Whether processes are confined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Sandbox {
    /// Confine as far as the machine allows, and say what wasn't enforced.
    Auto,
    /// Refuse to run unless every protection holds.
    Required,
    /// Don't confine.
    Off,
}

/// How a script reaches the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Transport {
    /// A connected socket that the script inherits (Unix only).
    Fd,
    /// A loopback port, which the sandbox would block.
    Tcp,
}

/// How much the text for the model says about each tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Detail {
    /// Function names.
    Names,
    /// Every parameter and its type.
    Signatures,
    /// Signatures and every description.
    Full,
}

/// At most so many calls in any window of time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RateLimit {
    pub(crate) max: usize,
    #[serde(rename = "window_seconds", deserialize_with = "seconds")]
    pub(crate) window: Duration,
}

impl RateLimit {
    /// At most `max` calls in any `window`.
    pub fn new(max: usize, window: Duration) -> Self {
        Self { max, window }
    }
}

/// What a confined process may reach beyond its own folder.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Grants {
    /// Files and folders that it may read.
    #[serde(deserialize_with = "one_or_many")]
    pub read: Vec<PathBuf>,
    /// Files and folders that it may read and write.
    #[serde(deserialize_with = "one_or_many")]
    pub write: Vec<PathBuf>,
    /// Variables that it gets from the host's environment.
    #[serde(deserialize_with = "one_or_many")]
    pub env: Vec<String>,
    /// Whether it may open TCP and UDP sockets.
    pub network: bool,
    /// Its own interpreter, and so its own packages.
    pub python: Option<PathBuf>,
}

impl Settings {
    /// Reads a TOML config file. Its paths are relative to the file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let text = read_text(path)?;
        let mut settings: Self =
            toml::from_str(&text).map_err(|error| toml_fault(path, &text, &error))?;
        settings.resolve_paths(path.parent().unwrap_or(path));
        settings.file = Some(path.to_owned());
        Ok(settings)
    }

    fn resolve_paths(&mut self, base: &Path) {
        let mut programs = vec![&mut self.python];
        let mut paths = vec![
            &mut self.mcp_config,
            &mut self.schemas,
            &mut self.tools_dir,
            &mut self.workspace,
        ];
        for grants in self.grants.values_mut().chain([&mut self.script_grants]) {
            programs.push(&mut grants.python);
            paths.extend([&mut grants.read, &mut grants.write]);
        }
        // A bare name is looked up on `PATH`.
        let programs = programs
            .into_iter()
            .flatten()
            .filter(|program| program.components().count() > 1);
        for path in paths
            .into_iter()
            .flatten()
            .chain(programs)
            .chain(&mut self.audit)
            .chain(&mut self.shapes)
        {
            *path = match (path.strip_prefix("~"), std::env::home_dir()) {
                (Ok(rest), Some(home)) => home.join(rest),
                _ => base.join(&path),
            };
        }
    }

    pub(crate) fn names_a_source(&self) -> bool {
        [
            &self.mcp_config,
            &self.schemas,
            &self.tools_dir,
            &self.workspace,
        ]
        .iter()
        .any(|paths| !paths.is_empty())
    }

    pub(crate) fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(Duration::from_secs(30))
    }

    pub(crate) fn output_truncate(&self) -> usize {
        self.output_truncate.unwrap_or(6000)
    }

    pub(crate) fn max_calls(&self) -> usize {
        self.max_calls.unwrap_or(1000)
    }

    pub(crate) fn sandbox(&self) -> Sandbox {
        self.sandbox.unwrap_or(Sandbox::Required)
    }
}

/// A TOML error with its place, and a suggestion where serde lists what it expected.
pub(crate) fn toml_fault(path: &Path, text: &str, error: &toml::de::Error) -> Diagnostic {
    let at = |message: &str| {
        Diagnostic::at(
            &path.display().to_string(),
            text,
            error.span().unwrap_or_default(),
            message,
        )
    };
    let Some((unknown, known)) = error
        .message()
        .strip_prefix("unknown ")
        .and_then(|rest| rest.split_once(", expected "))
    else {
        let fault = at(&error
            .message()
            .replace("expected usize", "expected a whole number, 0 or more"));
        let line = error.span().and_then(|span| {
            text.split('\n')
                .nth(text.get(..span.start)?.matches('\n').count())
        });
        let is_typeset =
            |c: &char| (c.is_whitespace() && !c.is_ascii()) || "‘’“”\u{200b}".contains(*c);
        let help = line
            .unwrap_or_default()
            .chars()
            .find(is_typeset)
            .map(|odd| {
                format!(
                    "this line has U+{:04X}, which TOML doesn't take for a space or a quote",
                    u32::from(odd)
                )
            });
        return help.into_iter().fold(fault, Diagnostic::with_help);
    };
    let word = unknown.split('`').nth(1).unwrap_or_default();
    let help = match closest(word, known.split('`').skip(1).step_by(2)) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("expected {known}"),
    };
    at(&format!(
        "unknown {} `{word}`",
        if unknown.starts_with("field") {
            "key"
        } else {
            "value"
        }
    ))
    .with_help(help)
}

pub(crate) fn duration(seconds: f64) -> Result<Duration, String> {
    let duration = Duration::try_from_secs_f64(seconds)
        .ok()
        .filter(|duration| !duration.is_zero());
    duration.ok_or_else(|| format!("expected a positive number of seconds, not {seconds}"))
}

fn seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    duration(f64::deserialize(deserializer)?).map_err(de::Error::custom)
}

fn optional_seconds<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Duration>, D::Error> {
    seconds(deserializer).map(Some)
}

fn one_or_many<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a string or a list of strings")]
    enum Either<T> {
        One(T),
        Many(Vec<T>),
    }
    Ok(match Either::deserialize(deserializer)? {
        Either::One(one) => vec![one],
        Either::Many(many) => many,
    })
}
