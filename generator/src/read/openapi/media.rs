//! Media types, and the choice among those that a body or a reply has.

use serde_json::{Value, json};

use super::document::{Document, Node};
use super::paths::Endpoint;
use crate::json::items;

pub const JSON: &str = "application/json";
pub const FORM: &str = "application/x-www-form-urlencoded";
pub const MULTIPART: &str = "multipart/form-data";
pub const BYTES: &str = "application/octet-stream";

/// Parts of the names of the types that are text, outside `text/`.
const TEXT_MARKS: [&str; 9] = [
    "/xml",
    "+xml",
    "yaml",
    "ndjson",
    "jsonl",
    "json-seq",
    "javascript",
    "graphql",
    "/jwt",
];

/// What a media type holds, from the most wanted to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum MediaKind {
    Json,
    /// `*/*` or `application/*`, which leave it to the schema.
    Unstated,
    Form,
    Multipart,
    Text,
    Bytes,
}

/// One way in which a body or a reply is sent.
pub struct Media<'a> {
    pub name: &'a str,
    pub kind: MediaKind,
    pub schema: Node<'a>,
    pub encoding: Node<'a>,
}

impl MediaKind {
    pub fn of(name: &str) -> Self {
        let essence = essence(name);
        match essence.as_str() {
            "*/*" | "application/*" => Self::Unstated,
            FORM => Self::Form,
            MULTIPART => Self::Multipart,
            name if name.ends_with("/json") || name.ends_with("+json") => Self::Json,
            name if name.starts_with("text/") => Self::Text,
            name if TEXT_MARKS.iter().any(|mark| name.contains(mark)) => Self::Text,
            _ => Self::Bytes,
        }
    }
}

/// A media type without its parameters.
fn essence(name: &str) -> String {
    let essence = name.split(';').next().unwrap_or_default();
    essence.trim().to_ascii_lowercase()
}

/// The most wanted entry of an object's `content`.
pub fn in_content<'a>(holder: &Node<'a>) -> Option<Media<'a>> {
    let content = holder.get("content");
    let (name, entry) = content.entries().min_by_key(|(name, _)| rank(name))?;
    Some(Media::new(name, &entry))
}

/// The entry of an object's `content` that is multipart.
pub fn multipart_in<'a>(holder: &Node<'a>) -> Option<Media<'a>> {
    let content = holder.get("content");
    let mut all = content.entries().map(|(name, it)| Media::new(name, &it));
    all.find(|media| media.kind == MediaKind::Multipart)
}

/// The most wanted of Swagger's types, for an object with a `schema`.
pub fn among<'a>(names: &[&'a str], holder: &Node<'a>) -> Media<'a> {
    let name = names.iter().copied().min_by_key(|name| rank(name));
    Media::new(name.unwrap_or("*/*"), holder)
}

/// What Swagger's `consumes` or `produces` lists for an operation.
pub fn listed<'a>(document: &Document<'a>, endpoint: &Endpoint<'a>, key: &str) -> Vec<&'a str> {
    let own = endpoint.node.value.get(key);
    let names = items(own.unwrap_or(&document.root.value[key]));
    names.iter().filter_map(Value::as_str).collect()
}

fn rank(name: &str) -> (MediaKind, bool, bool) {
    let is_usual = [JSON, "text/plain", BYTES].contains(&essence(name).as_str());
    (MediaKind::of(name), !is_usual, name.contains('*'))
}

impl<'a> Media<'a> {
    fn new(name: &'a str, holder: &Node<'a>) -> Self {
        Self {
            name,
            kind: MediaKind::of(name),
            schema: holder.get("schema"),
            encoding: holder.get("encoding"),
        }
    }

    /// Its name, or `otherwise` if that is a range.
    pub fn name_or(&self, otherwise: &str) -> String {
        let is_range = self.name.contains('*');
        if is_range { otherwise } else { self.name }.to_owned()
    }
}

/// The schema of bytes, as the stub sends them and a reply gives them.
pub fn bytes_schema() -> Value {
    json!({
        "title": "Binary",
        "type": "object",
        "properties": {"base64": {"type": "string", "contentEncoding": "base64"}},
        "required": ["base64"],
        "additionalProperties": false,
    })
}

/// The schema of a file in a multipart body.
pub fn file_schema() -> Value {
    let mut file = bytes_schema();
    file["title"] = "FileUpload".into();
    file["properties"]["filename"] = json!({"type": "string"});
    file["properties"]["content_type"] = json!({"type": "string"});
    json!({"anyOf": [{"type": "string"}, file]})
}
