//! The name of each operation's tool, and the key of each component.

use super::paths::Endpoint;
use crate::lists::counts;
use crate::names::Scope;
use crate::pointer::steps;
use crate::read::qualified;
use crate::source_id::SourceId;

/// Steps of a pointer that add nothing to a name.
const PLAIN_STEPS: [&str; 7] = [
    "components",
    "schemas",
    "definitions",
    "$defs",
    "properties",
    "paths",
    "schema",
];

/// An operation's names. No other operation of its document has either.
pub struct OperationNames {
    /// Its id, or one that was made for it.
    pub own: String,
    pub tool: String,
}

/// The names of each endpoint. The endpoints are sorted, so the document's order doesn't matter.
pub fn allocate(endpoints: &[Endpoint], source: &SourceId) -> Vec<OperationNames> {
    let written = counts(endpoints.iter().filter_map(written_id));
    let mut ids = Scope::reserving(written.keys().copied());
    let mut own_names = Vec::with_capacity(endpoints.len());
    for endpoint in endpoints {
        own_names.push(match written_id(endpoint) {
            Some(id) if written[id] == 1 => id.to_owned(),
            Some(id) => ids.numbered(&format!("{id}_{}", made_id(endpoint)), "_"),
            None => ids.numbered(&made_id(endpoint), "_"),
        });
    }

    let tool_name = |own: &str| match source.api() {
        Some(api) => qualified(api, &plain(own)),
        None => plain(own),
    };
    let wanted = own_names.iter().map(|own| (own.as_str(), tool_name(own)));
    let tools = Scope::default().identifiers(&wanted.collect::<Vec<_>>(), "_");
    let both = own_names.into_iter().zip(tools);
    both.map(|(own, tool)| OperationNames { own, tool })
        .collect()
}

fn written_id<'a>(endpoint: &Endpoint<'a>) -> Option<&'a str> {
    let id = endpoint.node.text("operationId")?;
    id.contains(char::is_alphanumeric).then_some(id)
}

/// `get_orders_by_code` for `GET /orders/{code}`.
fn made_id(endpoint: &Endpoint) -> String {
    let path = endpoint.path.replace('{', "/by/");
    plain(&format!("{}/{path}", endpoint.method))
}

/// An id with `_` for each run of characters that a tool's name shouldn't have.
fn plain(id: &str) -> String {
    let words = id.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-');
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    words.join("_")
}

/// A key that needs no escaping in a reference.
pub fn plain_key(name: &str) -> String {
    name.replace(['/', '~', '%', '#'], "_")
}

/// The key of a schema that has no name of its own: `sort-parameter`, or `Order-lines`.
pub fn key_for(pointer: &str) -> String {
    let (mut words, mut kind) = (Vec::new(), None);
    let mut steps = steps(pointer);
    while let Some(step) = steps.next() {
        match step.as_str() {
            "parameters" => kind = Some("parameter"),
            "responses" => kind = Some("response"),
            "requestBodies" | "requestBody" => kind = Some("body"),
            // What follows is a media type.
            "content" if kind.is_some() => _ = steps.next(),
            plain if PLAIN_STEPS.contains(&plain) => {}
            _ => words.push(step),
        }
    }
    let name = words.join("-");
    match kind.filter(|kind| !name.to_lowercase().ends_with(kind)) {
        Some(kind) => plain_key(&format!("{name}-{kind}")),
        None => plain_key(&name),
    }
}
