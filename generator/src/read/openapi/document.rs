//! A document's version, its parts with their places, and references between them.

use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::diagnostic::{Diagnostic, Place, quoted};
use crate::json::{items, sorted, unquoted};
use crate::pointer::with_step;
use crate::read::fields::must_be;

/// How many references in a row are followed.
const CHAIN_LIMIT: usize = 64;

/// The versions that are read differently.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Version {
    Swagger2,
    OpenApi30,
    /// And later ones, whose schemas are plain JSON Schema too.
    OpenApi31,
}

pub struct Document<'a> {
    pub root: Node<'a>,
    pub version: Version,
    place: Place,
}

/// A part of a document. One that isn't there is null.
#[derive(Clone)]
pub struct Node<'a> {
    pub value: &'a Value,
    pub pointer: String,
    /// Whether a reference led to it or to something around it, so that others may use it too.
    pub is_shared: bool,
}

/// Whether a value says that it is an OpenAPI or a Swagger document.
pub fn is_document(value: &Value) -> bool {
    let is_version = |key| value[key].is_string() || value[key].is_number();
    // A list of tools may say which document it was made from.
    let holds_tools = value.get("tools").is_some() || value.get("functions").is_some();
    (is_version("openapi") || is_version("swagger"))
        && (value.get("paths").is_some() || (value.get("info").is_some() && !holds_tools))
}

impl<'a> Document<'a> {
    pub fn new(root: &'a Value, place: Place) -> Result<Self, Diagnostic> {
        let key = if root["openapi"].is_null() {
            "swagger"
        } else {
            "openapi"
        };
        let written = unquoted(&root[key]);
        let mut numbers = written.trim().split('.');
        let version = match (numbers.next(), numbers.next()) {
            (Some("2"), _) => Version::Swagger2,
            (Some("3"), None | Some("0")) => Version::OpenApi30,
            (Some("3"), _) => Version::OpenApi31,
            _ => {
                let message = format!("version {} of OpenAPI can't be read", quoted(&written));
                let fault = place.key(key).fault(message);
                return Err(fault.with_help("the versions are 2.0, 3.0 and 3.1"));
            }
        };
        let root = Node {
            value: root,
            pointer: String::new(),
            is_shared: false,
        };
        Ok(Self {
            root,
            version,
            place,
        })
    }

    pub fn is_swagger(&self) -> bool {
        self.version == Version::Swagger2
    }

    pub fn place(&self, pointer: &str) -> Place {
        self.place.join(pointer)
    }

    pub fn fault(&self, node: &Node, message: impl Into<String>) -> Diagnostic {
        self.place(&node.pointer).fault(message)
    }

    /// What a reference points to, if that is in this document.
    pub fn target(&self, reference: &str) -> Option<Node<'a>> {
        let fragment = reference.strip_prefix('#')?;
        let decoded = percent_decode_str(fragment).decode_utf8_lossy();
        // Some generators don't escape a `%` in a key.
        self.at(&decoded).or_else(|| self.at(fragment))
    }

    /// The part at a pointer, as something that is referred to.
    pub fn at(&self, pointer: &str) -> Option<Node<'a>> {
        Some(Node {
            value: self.root.value.pointer(pointer)?,
            pointer: pointer.to_owned(),
            is_shared: true,
        })
    }

    /// The object that a node is or refers to. `what` is its name in a fault.
    pub fn object(&self, start: &Node<'a>, what: &str) -> Result<Node<'a>, Diagnostic> {
        let mut node = start.clone();
        for _ in 0..CHAIN_LIMIT {
            let Some(reference) = node.text("$ref") else {
                return match node.value {
                    Value::Object(_) => Ok(node),
                    other => Err(self.fault(&node, must_be(what, "an object", other))),
                };
            };
            let broken = || self.broken_reference(&node.get("$ref"), reference);
            node = self.target(reference).ok_or_else(broken)?;
        }
        let message = format!("this reference leads to others, and never to {what}");
        Err(self.fault(&start.get("$ref"), message))
    }

    /// The items of a list that may be absent. `what` is its name in a fault.
    pub fn list(&self, node: &Node<'a>, what: &str) -> Result<Vec<Node<'a>>, Diagnostic> {
        match node.value {
            Value::Array(_) | Value::Null => Ok(node.items().collect()),
            other => Err(self.fault(node, must_be(what, "a list", other))),
        }
    }

    fn broken_reference(&self, node: &Node, reference: &str) -> Diagnostic {
        if reference.starts_with('#') {
            return self.fault(
                node,
                format!("the reference {reference:?} points to nothing"),
            );
        }
        let message = format!("the reference {reference:?} points outside the document");
        let help = "no file or URL is ever loaded: bundle the document into one file";
        self.fault(node, message).with_help(help)
    }
}

impl<'a> Node<'a> {
    pub fn get(&self, key: &str) -> Self {
        self.inner(key, &self.value[key])
    }

    pub fn text(&self, key: &str) -> Option<&'a str> {
        self.value[key].as_str()
    }

    /// A boolean, which may be in quotes.
    pub fn flag(&self, key: &str) -> Option<bool> {
        crate::schema::flag(&self.value[key])
    }

    pub fn is_absent(&self) -> bool {
        self.value.is_null()
    }

    /// A list's items. Any other value has none.
    pub fn items(&self) -> impl Iterator<Item = Self> {
        let items = items(self.value).iter().enumerate();
        items.map(|(index, item)| self.inner(&index.to_string(), item))
    }

    /// An object's entries, in the order of their keys. Any other value has none.
    pub fn entries(&self) -> impl Iterator<Item = (&'a str, Self)> {
        let entries = self.value.as_object().map(sorted).into_iter().flatten();
        entries.map(|(key, value)| (key, self.inner(key, value)))
    }

    fn inner(&self, step: &str, value: &'a Value) -> Self {
        Self {
            value,
            pointer: with_step(&self.pointer, step),
            is_shared: self.is_shared,
        }
    }
}
