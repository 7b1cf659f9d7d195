//! Places in a file, kept as JSON pointers until one is shown.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::excerpt::{Excerpt, Position};
use super::spans::{Spans, ValueSpan};
use crate::pointer::push_step;

/// The bytes between two remembered positions, and so the most that finding a line and column
/// reads.
const STRIDE: usize = 512;

/// A file that was read. Its indexes are built once, for the first fault shown.
pub(crate) struct SourceFile {
    label: String,
    text: String,
    find_spans: fn(&str) -> Spans,
    spans: OnceLock<Spans>,
    positions: OnceLock<Vec<Position>>,
}

impl SourceFile {
    pub fn new(label: &str, text: String, find_spans: fn(&str) -> Spans) -> Arc<Self> {
        Arc::new(Self {
            label: label.to_owned(),
            text,
            find_spans,
            spans: OnceLock::new(),
            positions: OnceLock::new(),
        })
    }

    /// The root of one of the file's documents: JSON Lines and YAML can hold several.
    pub fn document(self: &Arc<Self>, index: usize) -> Place {
        Place {
            root: PlaceRoot::Document(Arc::clone(self), index),
            pointer: String::new(),
        }
    }

    fn position(&self, offset: usize) -> Position {
        let positions = self.positions.get_or_init(|| {
            let mut positions = vec![Position::START];
            for block in 0..self.text.len() / STRIDE {
                let bytes = block * STRIDE..(block + 1) * STRIDE;
                positions.push(positions[block].after(&self.text, bytes));
            }
            positions
        });
        positions[offset / STRIDE].after(&self.text, offset - offset % STRIDE..offset)
    }
}

impl fmt::Debug for SourceFile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.label.fmt(formatter)
    }
}

/// A value in a file, or in something else that has a name, such as a server's reply.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    root: PlaceRoot,
    pointer: String,
}

#[derive(Clone, Debug)]
enum PlaceRoot {
    Document(Arc<SourceFile>, usize),
    Named(Arc<str>),
}

impl Place {
    /// The root of something that has a name and no text.
    pub fn without_file(label: &str) -> Self {
        Self {
            root: PlaceRoot::Named(label.into()),
            pointer: String::new(),
        }
    }

    /// The place that `pointer` leads to from here.
    pub fn join(&self, pointer: &str) -> Self {
        Self {
            root: self.root.clone(),
            pointer: [&self.pointer, pointer].concat(),
        }
    }

    pub fn key(&self, key: &str) -> Self {
        let mut place = self.clone();
        push_step(&mut place.pointer, key);
        place
    }

    pub fn item(&self, index: usize) -> Self {
        self.join(&format!("/{index}"))
    }

    /// The name of its file, or of whatever else it is in.
    pub fn label(&self) -> &str {
        match &self.root {
            PlaceRoot::Document(file, _) => &file.label,
            PlaceRoot::Named(label) => label,
        }
    }

    pub(super) fn pointer(&self) -> &str {
        &self.pointer
    }

    pub(super) fn value_excerpt(&self) -> Option<Excerpt> {
        self.excerpt(|span| span.value)
    }

    pub(super) fn key_excerpt(&self) -> Option<Excerpt> {
        self.excerpt(|span| span.key.unwrap_or(span.value))
    }

    fn excerpt(&self, choose: fn(ValueSpan) -> Range<usize>) -> Option<Excerpt> {
        let PlaceRoot::Document(file, document) = &self.root else {
            return None;
        };
        let spans = file.spans.get_or_init(|| (file.find_spans)(&file.text));
        let span = choose(spans.find(*document, &self.pointer));
        let position_of = |offset| file.position(offset);
        Some(Excerpt::new(&file.label, &file.text, span, position_of))
    }
}
