//! The types of settings, and how they are read.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Deserializer, de};

use super::{Confidential, is_serve_token};
use crate::paths::expand_home;

/// Whether processes are confined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Sandbox {
    /// Confine as far as the machine allows, and say what wasn't enforced.
    Auto,
    /// Refuse to run unless every protection holds.
    Required,
    /// Don't confine.
    Off,
    /// Refuse to run unless `files`, `sockets` and `host_process` hold, or scripts go through a
    /// launcher. Say which of the other protections weren't enforced.
    Isolated,
}

/// How a script reaches the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Transport {
    /// A connected socket that the script inherits (Unix only).
    Fd,
    /// A loopback port, which the sandbox would block.
    Tcp,
}

/// How much the text for the model says about each tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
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
    /// Variables that it gets from the host's `secrets` or environment.
    #[serde(deserialize_with = "one_or_many")]
    pub env: Vec<String>,
    /// Whether it may open TCP and UDP sockets.
    pub network: bool,
    /// Its own interpreter, and so its own packages.
    pub python: Option<PathBuf>,
    /// Those of the host's `secrets` that `env` names.
    #[serde(skip)]
    pub(super) secrets: Confidential<BTreeMap<String, String>>,
}

impl Grants {
    /// The variables of `env` that have a value now.
    pub(crate) fn variables(&self) -> impl Iterator<Item = (&String, OsString)> {
        let names = self.env.iter().filter(|name| !is_serve_token(name));
        names.filter_map(|name| {
            let secret = self.secrets.get(name).map(OsString::from);
            Some((name, secret.or_else(|| std::env::var_os(name))?))
        })
    }

    pub(super) fn resolve(&mut self, folder: &Path) {
        resolve_paths(&mut self.read, folder);
        resolve_paths(&mut self.write, folder);
        resolve_program(&mut self.python, folder);
    }

    pub(super) fn resolve_each(by_tool: &mut BTreeMap<String, Self>, folder: &Path) {
        for grants in by_tool.values_mut() {
            grants.resolve(folder);
        }
    }
}

/// Makes relative paths start from `folder`.
pub(super) fn resolve_paths<'a>(paths: impl IntoIterator<Item = &'a mut PathBuf>, folder: &Path) {
    for path in paths {
        *path = expand_home(path).unwrap_or_else(|| folder.join(&path));
    }
}

/// The same, except that a bare name is left to be looked up on `PATH`.
pub(super) fn resolve_program(program: &mut Option<PathBuf>, folder: &Path) {
    if program
        .as_ref()
        .is_some_and(|path| path.components().count() > 1)
    {
        resolve_paths(program, folder);
    }
}

pub(super) fn parse_seconds(text: &str) -> Result<Duration, String> {
    duration(text.parse().map_err(|_| "expected a number of seconds")?)
}

/// A positive number of seconds.
pub(crate) fn duration(seconds: f64) -> Result<Duration, String> {
    match Duration::try_from_secs_f64(seconds) {
        Ok(duration) if !duration.is_zero() => Ok(duration),
        _ => Err(format!(
            "expected a positive number of seconds, not {seconds}"
        )),
    }
}

fn seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    duration(f64::deserialize(deserializer)?).map_err(de::Error::custom)
}

pub(super) fn optional_seconds<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Duration>, D::Error> {
    seconds(deserializer).map(Some)
}

pub(super) fn one_or_many<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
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
