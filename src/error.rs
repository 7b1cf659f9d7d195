//! Why the host couldn't do what it was asked.

use std::fmt;
use std::path::Path;

use protoagent_generator::internal::{Diagnostic, closest};
use serde::Serialize;

/// Unusable settings or sources, or a run that couldn't start. It says where, why and what to do.
///
/// A script or a call that fails is not this: see [`Outcome`](crate::Outcome) and
/// [`ToolError`](crate::ToolError).
#[derive(Clone)]
pub struct Error {
    faults: Vec<Diagnostic>,
    kind: HostErrorKind,
}

/// What an [`Error`] is about, and so who can mend it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum HostErrorKind {
    /// A setting, or a config file.
    Settings,
    /// A tool's definition or name.
    Tools,
    /// An MCP server that gave no list of its tools.
    Server,
    /// The interpreter or the type checker, which is missing or unusable.
    Interpreter,
    /// A protection that is required, and that this machine can't give.
    Sandbox,
    /// What this one request was given: its script, its files, its program or a tool's name.
    Input,
    /// No room for another run or session. Nothing was run, so it can be tried again.
    Busy,
    /// A session that has ended.
    SessionEnded,
    /// Anything else, such as a full disk.
    Other,
}

/// Says what a failure is about.
pub(crate) trait OfKind<T> {
    fn of_kind(self, kind: HostErrorKind) -> Result<T, Error>;
}

impl<T, E: Into<Error>> OfKind<T> for Result<T, E> {
    fn of_kind(self, kind: HostErrorKind) -> Result<T, Error> {
        self.map_err(|error| error.into().with_kind(kind))
    }
}

impl Error {
    /// What it is about.
    pub fn kind(&self) -> HostErrorKind {
        self.kind
    }

    /// The first kind that it is given stands, since that comes from nearest to its cause.
    pub(crate) fn with_kind(mut self, kind: HostErrorKind) -> Self {
        if self.kind == HostErrorKind::Other {
            self.kind = kind;
        }
        self
    }

    pub(crate) fn new(message: impl Into<String>) -> Self {
        Diagnostic::new(message).into()
    }

    pub(crate) fn io(action: &str, path: &Path, cause: &std::io::Error) -> Self {
        let error = Self::new(format!("{action} {}: {cause}", path.display()));
        #[cfg(unix)]
        if cause.raw_os_error() == Some(libc::EMFILE) {
            return error.with_help("raise `ulimit -n`, or lower `max_runs` and `max_sessions`");
        }
        error
    }

    pub(crate) fn from_faults(faults: Vec<Diagnostic>) -> Self {
        let kind = HostErrorKind::Other;
        Self { faults, kind }
    }

    /// An error of all the faults, unless there are none.
    pub(crate) fn if_any(faults: Vec<Diagnostic>) -> Result<(), Self> {
        if faults.is_empty() {
            Ok(())
        } else {
            Err(Self::from_faults(faults))
        }
    }

    pub(crate) fn into_faults(self) -> Vec<Diagnostic> {
        self.faults
    }

    pub(crate) fn with_help(mut self, help: impl Into<String>) -> Self {
        if let Some(last) = self.faults.pop() {
            self.faults.push(last.with_help(help));
        }
        self
    }

    /// Suggests the candidate that `word` resembles, or else gives `help`.
    pub(crate) fn suggesting<'a>(
        self,
        word: &str,
        candidates: impl IntoIterator<Item = &'a str>,
        help: &str,
    ) -> Self {
        match closest(word, candidates) {
            Some(near) => self.with_help(format!("did you mean `{near}`?")),
            None => self.with_help(help),
        }
    }
}

#[doc(hidden)]
impl From<Diagnostic> for Error {
    fn from(fault: Diagnostic) -> Self {
        Self::from_faults(vec![fault])
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reports: Vec<_> = self.faults.iter().map(Diagnostic::to_string).collect();
        formatter.write_str(&reports.join("\n"))
    }
}

/// As readable as [`Display`](fmt::Display), since a `main` that returns the error prints this.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl std::error::Error for Error {}
