//! A fault, and its report for a terminal.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Origin, Renderer, Snippet};

use super::excerpt::{Excerpt, Position};
use super::place::Place;
use super::text::{harmless, quoted, shortened};

/// How a diagnostic is introduced. The caller chooses: a skipped tool is an error to `check` alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// The command fails.
    Error,
    /// The command goes on without something.
    Warning,
    /// Nothing is wrong.
    Note,
}

/// One fault, with its place.
#[derive(Clone, Debug)]
pub struct Diagnostic(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    message: String,
    /// The tool that it is about, and the length of the start of `message` that says so.
    tool: Option<(String, usize)>,
    help: Option<String>,
    site: FaultSite,
}

#[derive(Clone, Debug)]
enum FaultSite {
    Nowhere,
    Text(Excerpt),
    /// Looked up only when shown.
    Value(Place),
    Key(Place),
}

impl Diagnostic {
    /// A fault with no place in a file.
    pub fn new(message: impl Into<String>) -> Self {
        Self::with_site(FaultSite::Nowhere, message)
    }

    /// A fault at the bytes `span` of `text`, the content of the file `label`. A span out of range
    /// is cut to fit.
    pub fn at(label: &str, text: &str, span: Range<usize>, message: impl Into<String>) -> Self {
        let excerpt = Excerpt::new(label, text, span, |offset| {
            Position::START.after(text, 0..offset)
        });
        Self::with_site(FaultSite::Text(excerpt), message)
    }

    fn with_site(site: FaultSite, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            message: message.into(),
            tool: None,
            help: None,
            site,
        }))
    }

    /// Adds what to do about it.
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    pub(crate) fn about_tool(mut self, name: &str) -> Self {
        let start = format!("tool {}: ", quoted(name));
        self.0.message.insert_str(0, &start);
        self.0.tool = Some((name.to_owned(), start.len()));
        self
    }

    /// The tool that it is about, if any, and the rest of its message.
    pub(crate) fn tool_and_cause(&self) -> Option<(&str, &str)> {
        let (name, start) = self.0.tool.as_ref()?;
        Some((name, &self.0.message[*start..]))
    }

    /// What is wrong, without its place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What to do about it, if that was said.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    /// Where in its file the fault is, counting from 1.
    pub fn line_and_column(&self) -> Option<(usize, usize)> {
        let position = match &self.0.site {
            FaultSite::Nowhere => return None,
            FaultSite::Text(excerpt) => excerpt.position,
            FaultSite::Value(place) => place.value_excerpt()?.position,
            FaultSite::Key(place) => place.key_excerpt()?.position,
        };
        Some((position.line, position.column))
    }

    /// The whole report, with no final newline.
    pub fn render(&self, level: Level, colour: bool) -> String {
        let level = match level {
            Level::Error => annotate_snippets::Level::ERROR,
            Level::Warning => annotate_snippets::Level::WARNING,
            Level::Note => annotate_snippets::Level::NOTE,
        };
        let renderer = if colour {
            Renderer::styled()
        } else {
            Renderer::plain()
        };
        self.report(level, renderer)
    }

    fn report(&self, level: annotate_snippets::Level<'static>, renderer: Renderer) -> String {
        let mut group = Group::with_title(level.primary_title(harmless(&self.0.message)));
        group = match &self.0.site {
            FaultSite::Nowhere => group,
            FaultSite::Text(excerpt) => show_excerpt(group, excerpt.clone(), None),
            FaultSite::Value(place) => show_place(group, place, place.value_excerpt()),
            FaultSite::Key(place) => show_place(group, place, place.key_excerpt()),
        };
        if let Some(help) = &self.0.help {
            group = group.element(annotate_snippets::Level::HELP.message(harmless(help)));
        }
        // The excerpt is trimmed already, and must not be trimmed again.
        without_second_origin(&renderer.term_width(2000).render(&[group]))
    }
}

impl Place {
    /// A fault in the value here.
    pub fn fault(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::with_site(FaultSite::Value(self.clone()), message)
    }

    /// A fault in one of the keys of the object here.
    pub fn key_fault(&self, key: &str, message: impl Into<String>) -> Diagnostic {
        Diagnostic::with_site(FaultSite::Key(self.key(key)), message)
    }
}

/// Drops the empty `:::` line that a snippet gets after an origin, as if it were from another file.
fn without_second_origin(report: &str) -> String {
    let mut lines: Vec<&str> = report.lines().collect();
    if let Some(index) = lines
        .iter()
        .position(|line| line.trim_end_matches("\x1b[0m").ends_with("::: "))
    {
        lines.remove(index);
    }
    lines.join("\n")
}

fn show_place<'a>(group: Group<'a>, place: &Place, excerpt: Option<Excerpt>) -> Group<'a> {
    let pointer = match place.pointer() {
        "" => None,
        pointer => Some(format!("at {}", shortened(pointer, 240))),
    };
    match excerpt {
        Some(excerpt) => show_excerpt(group, excerpt, pointer),
        None => group
            .element(Origin::path(shortened(place.label(), 1000)))
            .elements(pointer.map(|pointer| annotate_snippets::Level::NOTE.message(pointer))),
    }
}

fn show_excerpt(group: Group<'_>, excerpt: Excerpt, label: Option<String>) -> Group<'_> {
    let Position { line, column } = excerpt.position;
    // A snippet would count its column from the start of the trimmed line, so the origin is given
    // apart.
    let origin = Origin::path(excerpt.label).line(line).char_column(column);
    let mark = AnnotationKind::Primary.span(excerpt.span).label(label);
    group.element(origin).element(
        Snippet::source(excerpt.line)
            .line_start(line)
            .annotation(mark),
    )
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let level = annotate_snippets::Level::ERROR.no_name();
        formatter.write_str(&self.report(level, Renderer::plain()))
    }
}

impl std::error::Error for Diagnostic {}
