//! Faults in input, shown as a compiler would.

mod suggest;

pub use suggest::closest;

/// How a diagnostic is introduced. The caller chooses: a skipped tool is an error to `check` alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Error,
    Warning,
    Note,
}

/// One fault, with its place.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    message: String,
    help: Option<String>,
}

impl Diagnostic {
    /// A fault with no place in a file.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), help: None }
    }

    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub fn message(&self) -> &str {
        &self.message
    }

    /// The whole report, with no final newline.
    pub fn render(&self, level: Level, _colour: bool) -> String {
        format!("{level:?}: {} {:?}", self.message, self.help)
    }
}
