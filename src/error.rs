//! Why the host couldn't do what it was asked.

use std::fmt;
use std::path::Path;

use protoagent_generator::internal::{Diagnostic, closest};

/// Unusable settings or sources, or a run that couldn't start. It says where, why and what to do.
///
/// A script or a call that fails is not this: see [`Outcome`](crate::Outcome) and
/// [`ToolError`](crate::ToolError).
#[derive(Clone)]
pub struct Error(Vec<Diagnostic>);

impl Error {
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
        Self(faults)
    }

    /// An error of all the faults, unless there are none.
    pub(crate) fn if_any(faults: Vec<Diagnostic>) -> Result<(), Self> {
        if faults.is_empty() {
            Ok(())
        } else {
            Err(Self(faults))
        }
    }

    pub(crate) fn into_faults(self) -> Vec<Diagnostic> {
        self.0
    }

    pub(crate) fn with_help(mut self, help: impl Into<String>) -> Self {
        if let Some(last) = self.0.pop() {
            self.0.push(last.with_help(help));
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
        Self(vec![fault])
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reports: Vec<_> = self.0.iter().map(Diagnostic::to_string).collect();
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
