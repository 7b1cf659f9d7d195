//! Where each value of a file was written.

use std::{collections::HashMap, ops::Range};

/// The byte ranges of a file's values, built by a walk over its tokens. Node 0 is the list of its documents.
pub(crate) struct Spans {
    nodes: Vec<Node>,
    children: HashMap<(usize, String), usize>,
    open: Vec<Container>,
}

#[derive(Clone)]
pub(super) struct Node {
    pub value: Range<usize>,
    pub key: Option<Range<usize>>,
}

struct Container {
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
            nodes: vec![Node {
                value: 0..0,
                key: None,
            }],
            children: HashMap::new(),
            open: vec![Container {
                node: 0,
                next: Next::Item(0),
            }],
        }
    }

    /// Records a key or a plain value, whichever is due. `text` matters only for a key.
    pub fn scalar(&mut self, text: &str, span: Range<usize>) {
        match self.open.last_mut() {
            Some(Container {
                next: next @ Next::Key,
                ..
            }) => *next = Next::Value(text.to_owned(), span),
            _ => _ = self.add(span),
        }
    }

    pub fn open_array(&mut self, span: Range<usize>) {
        let node = self.add(span);
        self.open.push(Container {
            node,
            next: Next::Item(0),
        });
    }

    pub fn open_object(&mut self, span: Range<usize>) {
        let node = self.add(span);
        self.open.push(Container {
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
            let token = match std::mem::replace(&mut parent.next, Next::Key) {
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
            self.children.insert((parent.node, token), id);
        }
        self.nodes.push(Node { value, key });
        id
    }

    /// The value at `pointer`, or else the nearest value that would hold it.
    pub(super) fn find(&self, document: usize, pointer: &str) -> Node {
        let tokens = pointer
            .split('/')
            .skip(1)
            .map(|token| token.replace("~1", "/").replace("~0", "~"));
        let mut node = 0;
        for token in std::iter::once(document.to_string()).chain(tokens) {
            match self.children.get(&(node, token)) {
                Some(&child) => node = child,
                None => break,
            }
        }
        self.nodes[node].clone()
    }
}
