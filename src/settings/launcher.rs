//! The command that starts Python somewhere else.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Deserializer, de};

use super::values::resolve_program;
use crate::{Error, HostErrorKind};

/// Stands for Python's command line, quoted for a shell.
const SHELL: &str = "{shell}";

/// A command that starts Python somewhere else, such as in a container, and passes on its standard
/// streams.
///
/// Python's command line is appended to its words, or replaces `{shell}`, quoted for a POSIX shell.
///
/// ```
/// # use protoagent_tools::Launcher;
/// let parsed: Launcher = "ssh -T worker {shell}".parse()?;
/// assert_eq!(parsed, Launcher::new(["ssh", "-T", "worker", "{shell}"])?);
/// # Ok::<(), protoagent_tools::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launcher {
    program: PathBuf,
    arguments: Vec<String>,
}

impl Launcher {
    /// A launcher of these words, of which the first is a program.
    pub fn new(words: impl IntoIterator<Item = impl Into<String>>) -> Result<Self, Error> {
        let words = words.into_iter().map(Into::into).collect();
        Self::from_words(words).map_err(settings_error)
    }

    fn from_words(words: Vec<String>) -> Result<Self, &'static str> {
        if words.iter().any(|word| word.contains('\0')) {
            return Err("a launcher's words can't hold a zero byte");
        }
        let mut words = words.into_iter();
        match words.next() {
            Some(program) if !program.is_empty() && program != SHELL => Ok(Self {
                program: program.into(),
                arguments: words.collect(),
            }),
            _ => Err("a launcher must start with a program, as in `ssh worker {shell}`"),
        }
    }

    pub(super) fn from_line(line: &str) -> Result<Self, &'static str> {
        // A config that was saved on Windows has these in a string of several lines.
        let line = line.replace("\r\n", "\n");
        let words =
            shell_words::split(&line).or(Err("the launcher has a quote that isn't closed"))?;
        Self::from_words(words)
    }

    pub(crate) fn program(&self) -> &Path {
        &self.program
    }

    pub(crate) fn takes_a_shell_line(&self) -> bool {
        self.arguments.iter().any(|word| word.contains(SHELL))
    }

    /// The arguments with which its program starts `command`.
    pub(crate) fn arguments_for(&self, command: &[&str]) -> Vec<String> {
        let own = self.arguments.iter().map(String::as_str);
        if self.takes_a_shell_line() {
            let line = shell_words::join(command);
            return own.map(|word| word.replace(SHELL, &line)).collect();
        }
        let words = own.chain(command.iter().copied());
        words.map(str::to_owned).collect()
    }

    pub(super) fn resolve(launcher: &mut Option<Self>, folder: &Path) {
        if let Some(launcher) = launcher {
            let mut program = Some(std::mem::take(&mut launcher.program));
            resolve_program(&mut program, folder);
            launcher.program = program.unwrap_or_default();
        }
    }
}

fn settings_error(message: &str) -> Error {
    Error::new(message).with_kind(HostErrorKind::Settings)
}

/// Splits a line into words as a POSIX shell does, and expands nothing.
impl FromStr for Launcher {
    type Err = Error;

    fn from_str(line: &str) -> Result<Self, Error> {
        Self::from_line(line).map_err(settings_error)
    }
}

impl<'de> Deserialize<'de> for Launcher {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected a command line or a list of its words")]
        enum Written {
            Line(String),
            Words(Vec<String>),
        }
        let launcher = match Written::deserialize(deserializer)? {
            Written::Line(line) => Self::from_line(&line),
            Written::Words(words) => Self::from_words(words),
        };
        launcher.map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn arguments(line: &str) -> Vec<String> {
        let launcher: Launcher = line.parse().unwrap();
        launcher.arguments_for(&["my python", "-c", "f()"])
    }

    #[test]
    fn the_command_is_appended_or_quoted_in_place() {
        assert_eq!(arguments("run 'a b'"), ["a b", "my python", "-c", "f()"]);
        assert_eq!(arguments("ssh {shell} z"), ["'my python' -c 'f()'", "z"]);
        assert_eq!(
            arguments("ssh 'nice {shell}'"),
            ["nice 'my python' -c 'f()'"]
        );
    }

    #[test]
    fn line_ends_of_either_kind_part_words() {
        assert_eq!(arguments("run a\r\n b \\\r\n c\n"), arguments("run a b c"));
    }

    #[test]
    fn a_line_that_names_no_program_is_refused() {
        for line in ["", " ", "''", "{shell}", "ssh 'worker", "ssh \0"] {
            assert!(line.parse::<Launcher>().is_err(), "{line:?}");
        }
    }
}
