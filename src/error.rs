//! Why the host couldn't do what it was asked.

use std::fmt;
use std::path::Path;

use protoagent_generator::internal::{Diagnostic, closest};

/// Unusable settings or sources, or a run that couldn't start. It says where, why and what to do.
///
/// A script or a call that fails is not this: see [`Outcome`](crate::Outcome) and [`ToolError`](crate::ToolError).
#[derive(Clone)]
pub struct Error(pub(crate) Vec<Diagnostic>);

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Diagnostic::new(message).into()
    }

    pub(crate) fn io(action: &str, path: &Path, cause: &std::io::Error) -> Self {
        Self::new(format!("{action} {}: {cause}", path.display()))
    }

    pub(crate) fn with_help(mut self, help: impl Into<String>) -> Self {
        let last = self.0.pop().map(|last| last.with_help(help));
        self.0.extend(last);
        self
    }

    /// Suggests the candidate that `word` resembles, or else gives `help`.
    pub(crate) fn suggesting<'a>(
        self,
        word: &str,
        candidates: impl IntoIterator<Item = &'a str>,
        help: &str,
    ) -> Self {
        self.with_help(
            closest(word, candidates)
                .map_or_else(|| help.to_owned(), |near| format!("did you mean `{near}`?")),
        )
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
        formatter.write_str(
            &self
                .0
                .iter()
                .map(Diagnostic::to_string)
                .collect::<Vec<_>>()
                .join("\n"),
        )
    }
}

/// As readable as [`Display`](fmt::Display), since this is what a `main` that returns the error prints.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl std::error::Error for Error {}
