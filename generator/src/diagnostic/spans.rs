//! Where each value of a file was written.

use std::collections::HashMap;
use std::ops::Range;

use crate::pointer::steps;

/// The byte ranges of a file's values, built by a walk over its tokens. Node 0 is
/// the list of its documents.
pub(crate) struct Spans {
    nodes: Vec<ValueSpan>,
    /// By the parent's node, and the key or index under it.
    children: HashMap<(usize, String), usize>,
    open: Vec<OpenValue>,
}

/// The bytes of a value, and of its key if it has one.
#[derive(Clone)]
pub(super) struct ValueSpan {
    pub value: Range<usize>,
    pub key: Option<Range<usize>>,
}

/// An array or an object whose end is still to come.
struct OpenValue {
    node: usize,
    next: Next,
}

/// What a container's next token is.
enum Next {
    Item(usize),
    Key,
    Value(String, Range<usize>),
}

impl Spans {
    pub fn new() -> Self {
        Self {
            nodes: vec![ValueSpan {
                value: 0..0,
                key: None,
            }],
            children: HashMap::new(),
            open: vec![OpenValue {
                node: 0,
                next: Next::Item(0),
            }],
        }
    }

    /// Records a key or a plain value, whichever is due. `text` matters only for a key.
    pub fn scalar(&mut self, text: &str, span: Range<usize>) {
        if let Some(parent) = self.open.last_mut()
            && let Next::Key = parent.next
        {
            parent.next = Next::Value(text.to_owned(), span);
        } else {
            self.add(span);
        }
    }

    pub fn open_array(&mut self, span: Range<usize>) {
        let node = self.add(span);
        self.open.push(OpenValue {
            node,
            next: Next::Item(0),
        });
    }

    pub fn open_object(&mut self, span: Range<usize>) {
        let node = self.add(span);
        self.open.push(OpenValue {
            node,
            next: Next::Key,
        });
    }

    pub fn close(&mut self, end: usize) {
        if let Some(container) = self.open.pop() {
            self.nodes[container.node].value.end = end;
        }
    }

    fn add(&mut self, value: Range<usize>) -> usize {
        let id = self.nodes.len();
        let mut key = None;
        if let Some(parent) = self.open.last_mut() {
            let step = match std::mem::replace(&mut parent.next, Next::Key) {
                Next::Item(index) => {
                    parent.next = Next::Item(index + 1);
                    index.to_string()
                }
                Next::Value(name, span) => {
                    key = Some(span);
                    name
                }
                Next::Key => String::new(),
            };
            self.children.insert((parent.node, step), id);
        }
        self.nodes.push(ValueSpan { value, key });
        id
    }

    /// The value at `pointer`, or else the nearest value that would hold it.
    pub(super) fn find(&self, document: usize, pointer: &str) -> ValueSpan {
        let mut node = 0;
        for step in std::iter::once(document.to_string()).chain(steps(pointer)) {
            match self.children.get(&(node, step)) {
                Some(&child) => node = child,
                None => break,
            }
        }
        self.nodes[node].clone()
    }
}
