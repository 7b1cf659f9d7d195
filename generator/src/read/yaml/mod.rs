//! YAML, as far as it spells JSON values.
//!
//! Not `serde-saphyr`: it reads `0b01` and `08.10` as numbers, and 128 levels overflow a thread's
//! stack in a debug build.

mod builder;
mod scalar;

use std::ops::Range;

use saphyr_parser::{Event, Parser};
use serde_json::Value;

use self::builder::{NO_BREAK_SPACE, Refusal, ValueBuilder};
use super::limits::too_deep;
use crate::diagnostic::{Diagnostic, Spans};

/// Parses every document of a YAML stream.
pub fn parse_documents(label: &str, text: &str) -> Result<Vec<Value>, Diagnostic> {
    let mut builder = ValueBuilder::default();
    for event in events(text) {
        let accepted = event.and_then(|(event, span)| builder.accept(event, span));
        accepted.map_err(|(message, span)| explain(label, text, span, message))?;
    }
    Ok(builder.documents)
}

/// A refusal as a fault, with help on causes that can't be seen. The parser may place them a line
/// off.
fn explain(label: &str, text: &str, span: Range<usize>, message: String) -> Diagnostic {
    let line_end = text[span.start..]
        .find('\n')
        .map_or(text.len(), |length| span.start + length);
    let near = || text[..line_end].rsplit('\n').take(2);
    let fault = Diagnostic::at(label, text, span, message);
    if fault.message().ends_with("found a tab")
        || near().any(|line| line.trim_start_matches(' ').starts_with('\t'))
    {
        fault
            .with_help("YAML is indented with spaces: look for a tab on this line or one beside it")
    } else if near().any(|line| line.contains(NO_BREAK_SPACE)) {
        fault.with_help(
            "there is a no-break space (U+00A0) here or on the line above: make it a plain space",
        )
    } else {
        fault
    }
}

/// Where each value of a text that has parsed was written.
///
/// A value that an alias or a merge brought in is found at the alias, or at the mapping that merges
/// it.
pub fn find_spans(text: &str) -> Spans {
    let mut spans = Spans::new();
    for (event, span) in events(text).map_while(Result::ok) {
        match event {
            Event::Scalar(text, ..) => spans.scalar(&text, span),
            Event::Alias(_) => spans.scalar("", span),
            Event::SequenceStart(..) => spans.open_array(span),
            Event::MappingStart(..) => spans.open_object(span),
            Event::SequenceEnd | Event::MappingEnd => spans.close(span.end),
            _ => {}
        }
    }
    spans
}

fn events(text: &str) -> impl Iterator<Item = Result<(Event<'_>, Range<usize>), Refusal>> {
    let mut cursor = Cursor {
        text,
        characters: 0,
        bytes: 0,
    };
    Parser::new_from_str(text).map(move |event| match event {
        Ok((event, span)) => Ok((
            event,
            cursor.seek(span.start.index())..cursor.seek(span.end.index()),
        )),
        Err(error) => {
            let start = cursor.seek(error.marker().index());
            let message = match error.info() {
                // The scanner reads ahead, and so can meet its own limit before the builder meets
                // ours.
                "recursion limit exceeded" => too_deep(),
                cause => format!("invalid YAML: {cause}"),
            };
            Err((message, start..start + 1))
        }
    })
}

/// Turns the parser's character counts into byte offsets, by stepping from the last one.
struct Cursor<'a> {
    text: &'a str,
    characters: usize,
    bytes: usize,
}

impl Cursor<'_> {
    fn seek(&mut self, characters: usize) -> usize {
        while self.characters < characters && self.bytes < self.text.len() {
            self.bytes = self.text.ceil_char_boundary(self.bytes + 1);
            self.characters += 1;
        }
        while self.characters > characters {
            self.bytes = self.text.floor_char_boundary(self.bytes - 1);
            self.characters -= 1;
        }
        self.bytes
    }
}
