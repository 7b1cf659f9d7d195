//! Results go to stdout and everything else to stderr, in colour only for a person.

use std::io::{ErrorKind, IsTerminal, Write};

use anstream::stream::RawStream;
use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use protoagent_generator::internal::{Diagnostic, Level};
use synoptic::TokOpt;

use super::spools::Spools;
use crate::Error;
use crate::text::{acts_on_a_terminal, printable};

pub(super) fn has_colour(stream: &impl RawStream) -> bool {
    AutoStream::choice(stream) != ColorChoice::Never
}

/// Prints a command's result.
pub(super) fn print(text: &str) -> Result<(), Error> {
    if let Some(spools) = Spools::started() {
        spools.stdout.write(text.into());
        return Ok(());
    }
    let mut stdout = std::io::stdout().lock();
    let written = stdout.write_all(text.as_bytes());
    check_printing(written.and_then(|()| stdout.flush()))
}

/// Prints a result that holds someone else's text: exactly, or for a terminal with nothing that it
/// would act on.
pub(super) fn print_untrusted(text: &str) -> Result<(), Error> {
    if !std::io::stdout().is_terminal() {
        return print(text);
    }
    let lines = text.lines().map(|line| printable(line) + "\n");
    print(&lines.collect::<String>())
}

/// A reader that has seen enough, as `head` has, is no error.
pub(super) fn check_printing(result: std::io::Result<()>) -> Result<(), Error> {
    match result {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => Err(Error::new(format!(
            "can't write to standard output: {cause}"
        ))),
        _ => Ok(()),
    }
}

pub(super) fn note(line: &str) {
    match Spools::started() {
        Some(spools) => spools.stderr.write(format!("{line}\n").into()),
        None => _ = writeln!(std::io::stderr(), "{line}"),
    }
}

/// A dimmed line on stderr.
pub(super) fn aside(line: &str) {
    note(&dimmed(line));
}

/// The line as it should look on stderr.
pub(super) fn dimmed(line: &str) -> String {
    let style = if has_colour(&std::io::stderr()) {
        Style::new().dimmed()
    } else {
        Style::new()
    };
    format!("{style}{line}{style:#}")
}

pub(super) fn show<'a>(faults: impl IntoIterator<Item = &'a Diagnostic>, level: Level) {
    let colour = has_colour(&std::io::stderr());
    for fault in faults {
        note(&fault.render(level, colour));
    }
}

pub(super) fn show_error(error: Error) {
    show(&error.into_faults(), Level::Error);
}

pub(super) fn warn(warnings: &[String]) {
    for warning in warnings {
        note(&format!("warning: {warning}"));
    }
}

pub(super) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Someone else's text as part of one line, with nothing that a terminal would act on.
pub(super) fn one_line(text: &str) -> String {
    text.split(|c: char| c.is_whitespace() || acts_on_a_terminal(c))
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

/// Source code in colour, by its file extension.
pub(super) fn highlight(source: &str, extension: &str) -> String {
    let Some(mut highlighter) = synoptic::from_extension(extension, 4) else {
        return source.to_owned();
    };
    let lines: Vec<String> = source.lines().map(str::to_owned).collect();
    highlighter.run(&lines);
    let mut painted = String::new();
    for (number, line) in lines.iter().enumerate() {
        for token in highlighter.line(number, line) {
            match token {
                TokOpt::None(text) => painted += &text,
                TokOpt::Some(text, kind) => {
                    let style = style_of(&kind);
                    painted += &format!("{style}{text}{style:#}");
                }
            }
        }
        painted.push('\n');
    }
    painted
}

fn style_of(token_kind: &str) -> Style {
    match token_kind {
        "comment" => Style::new().dimmed(),
        "string" | "character" => AnsiColor::Green.on_default(),
        "keyword" | "boolean" => AnsiColor::Magenta.on_default(),
        "function" | "macro" => AnsiColor::Blue.on_default(),
        "struct" | "type" | "namespace" => AnsiColor::Cyan.on_default(),
        "digit" | "attribute" => AnsiColor::Yellow.on_default(),
        _ => Style::new(),
    }
}
