//! Finds a document's operations, and reads the templates of their paths.

use serde_json::Value;

use super::document::{Document, Node};
use crate::diagnostic::Diagnostic;
use crate::read::fields::must_be;

const METHODS: [&str; 9] = [
    "get", "put", "post", "delete", "options", "head", "patch", "trace", "query",
];

/// An operation as it is written.
pub struct Endpoint<'a> {
    /// In lower case.
    pub method: &'static str,
    /// Its key in `paths`.
    pub path: &'a str,
    pub node: Node<'a>,
    /// Its path item, after the one that it refers to.
    pub path_items: Vec<Node<'a>>,
}

/// Every operation, by path and method. A path that can't be read is added to `faults`.
pub fn endpoints<'a>(
    document: &Document<'a>,
    faults: &mut Vec<Diagnostic>,
) -> Result<Vec<Endpoint<'a>>, Diagnostic> {
    let paths = document.root.get("paths");
    if !matches!(paths.value, Value::Object(_) | Value::Null) {
        return Err(document.fault(&paths, must_be("`paths`", "an object", paths.value)));
    }
    let mut found = Vec::new();
    for (path, written) in paths.entries() {
        if path.starts_with("x-") || written.is_absent() {
            continue;
        }
        let mut path_items = Vec::new();
        match document.object(&written, "a path item") {
            Ok(target) if target.pointer == written.pointer => {}
            Ok(target) => path_items.push(target),
            Err(fault) => faults.push(fault),
        }
        path_items.push(written);
        for method in METHODS {
            if let Some(node) = path_items.iter().rev().find_map(|it| operation(it, method)) {
                found.push(Endpoint {
                    method,
                    path,
                    node,
                    path_items: path_items.clone(),
                });
            }
        }
    }
    Ok(found)
}

impl Endpoint<'_> {
    /// Its path with no fragment, which some documents add to give one path several operations.
    /// A step such as `:id` is put in braces, if it names one of the path's `parameters`.
    pub fn template(&self, parameters: &[&str]) -> String {
        let path = self.path.split('#').next().unwrap_or_default();
        let step = |step: &str| match step.strip_prefix(':') {
            Some(name) if parameters.contains(&name) => format!("{{{name}}}"),
            _ => step.to_owned(),
        };
        path.split('/').map(step).collect::<Vec<_>>().join("/")
    }
}

/// A path item's operation, whose method may be in capitals.
fn operation<'a>(item: &Node<'a>, method: &str) -> Option<Node<'a>> {
    let spellings = [item.get(method), item.get(&method.to_ascii_uppercase())];
    spellings.into_iter().find(|node| !node.is_absent())
}
