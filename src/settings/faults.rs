//! Says what is wrong with a setting, in a file or in a keyword.

use std::path::Path;

use protoagent_generator::internal::{Diagnostic, closest};

/// A TOML error with its place, and a suggestion where serde lists what it expected.
pub(crate) fn toml_fault(path: &Path, text: &str, error: &toml::de::Error) -> Diagnostic {
    let span = error.span().unwrap_or_default();
    let at = |message| Diagnostic::at(&path.display().to_string(), text, span.clone(), message);
    if let Some(unknown) = UnknownWord::in_message(error.message()) {
        return at(unknown.to_string()).with_help(unknown.help(&[]));
    }
    let whole_number = "expected a whole number, 0 or more";
    let fault = at(error.message().replace("expected usize", whole_number));
    match typeset_character(text, span.start) {
        Some(odd) => fault.with_help(format!(
            "this line has U+{:04X}, which TOML doesn't take for a space or a quote",
            u32::from(odd)
        )),
        None => fault,
    }
}

/// The fault of the keyword `key`. `other_keywords` are those that are taken besides settings.
pub(crate) fn keyword_fault(
    key: &str,
    error: &serde_json::Error,
    other_keywords: &[&str],
) -> Diagnostic {
    let message = error.to_string();
    match UnknownWord::in_message(&message) {
        Some(unknown) if unknown.is_key && unknown.word == key => {
            Diagnostic::new(format!("unknown setting `{key}`"))
                .with_help(unknown.help(other_keywords))
        }
        Some(unknown) => {
            Diagnostic::new(format!("`{key}`: {unknown}")).with_help(unknown.help(&[]))
        }
        // serde would quote the value.
        None if key == "secrets" => Diagnostic::new("`secrets` must map names to text"),
        None => Diagnostic::new(format!("`{key}`: {message}")),
    }
}

/// A word processor's space or quote, on the line that holds `offset`.
fn typeset_character(text: &str, offset: usize) -> Option<char> {
    let line_number = text.get(..offset)?.matches('\n').count();
    let line = text.split('\n').nth(line_number)?;
    line.chars()
        .find(|c| (c.is_whitespace() && !c.is_ascii()) || "‘’“”\u{200b}".contains(*c))
}

/// An unknown key or enum value. serde tells of one only in its message.
struct UnknownWord<'a> {
    is_key: bool,
    word: &'a str,
    /// The words that are known, each in backticks.
    expected: &'a str,
}

impl<'a> UnknownWord<'a> {
    fn in_message(message: &'a str) -> Option<Self> {
        let (unknown, expected) = message
            .strip_prefix("unknown ")?
            .split_once(", expected ")?;
        Some(Self {
            is_key: unknown.starts_with("field"),
            word: unknown.split('`').nth(1)?,
            expected,
        })
    }

    fn help(&self, others: &[&'a str]) -> String {
        let known = self.expected.split('`').skip(1).step_by(2);
        match closest(self.word, known.chain(others.iter().copied())) {
            Some(near) => format!("did you mean `{near}`?"),
            None => format!("expected {}", self.expected),
        }
    }
}

impl std::fmt::Display for UnknownWord<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let kind = if self.is_key { "key" } else { "value" };
        write!(formatter, "unknown {kind} `{}`", self.word)
    }
}

/// The fault with its place, but not the line there. That may hold a secret, which can't be
/// recognised in a file that doesn't parse.
pub(crate) fn without_source_line(fault: &Diagnostic, path: &Path) -> Diagnostic {
    let place = match fault.line_and_column() {
        Some((line, column)) => format!("{}:{line}:{column}", path.display()),
        None => path.display().to_string(),
    };
    let bare = Diagnostic::new(format!("{place}: {}", fault.message()));
    match fault.help() {
        Some(help) => bare.with_help(help),
        None => bare,
    }
}
