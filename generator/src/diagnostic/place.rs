//! Places in a file, kept as JSON pointers until one is shown.

use std::{
    fmt,
    ops::Range,
    sync::{Arc, OnceLock},
};

use super::{
    Diagnostic, Site,
    excerpt::{Excerpt, Position},
    spans::{Node, Spans},
};

/// The bytes between two remembered positions, and so the most that finding a line and column reads.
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
            root: Root::Document(Arc::clone(self), index),
            pointer: String::new(),
        }
    }

    fn position(&self, offset: usize) -> Position {
        let positions = self.positions.get_or_init(|| {
            let mut positions = vec![Position::START];
            for block in 0..self.text.len() / STRIDE {
                positions
                    .push(positions[block].after(&self.text, block * STRIDE..(block + 1) * STRIDE));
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
    root: Root,
    pointer: String,
}

#[derive(Clone, Debug)]
enum Root {
    Document(Arc<SourceFile>, usize),
    Named(Arc<str>),
}

impl Place {
    pub fn without_file(label: &str) -> Self {
        Self {
            root: Root::Named(label.into()),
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
        self.join(&format!("/{}", key.replace('~', "~0").replace('/', "~1")))
    }

    pub fn item(&self, index: usize) -> Self {
        self.join(&format!("/{index}"))
    }

    /// A fault in the value here.
    pub fn fault(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::with_site(Site::Value(self.clone()), message)
    }

    /// A fault in one of the keys of the object here.
    pub fn key_fault(&self, key: &str, message: impl Into<String>) -> Diagnostic {
        Diagnostic::with_site(Site::Key(self.key(key)), message)
    }

    pub fn label(&self) -> &str {
        match &self.root {
            Root::Document(file, _) => &file.label,
            Root::Named(label) => label,
        }
    }

    pub(super) fn pointer(&self) -> &str {
        &self.pointer
    }

    pub(super) fn value_excerpt(&self) -> Option<Excerpt> {
        self.excerpt(|node| node.value)
    }

    pub(super) fn key_excerpt(&self) -> Option<Excerpt> {
        self.excerpt(|node| node.key.unwrap_or(node.value))
    }

    fn excerpt(&self, choose: fn(Node) -> Range<usize>) -> Option<Excerpt> {
        let Root::Document(file, document) = &self.root else {
            return None;
        };
        let node = file
            .spans
            .get_or_init(|| (file.find_spans)(&file.text))
            .find(*document, &self.pointer);
        Some(Excerpt::new(
            &file.label,
            &file.text,
            choose(node),
            |offset| file.position(offset),
        ))
    }
}
