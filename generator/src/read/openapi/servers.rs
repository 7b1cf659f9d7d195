//! Where a document says that its API is.

use super::document::{Document, Node};
use super::paths::Endpoint;
use super::template::placeholders;
use crate::json::{items, unquoted};
use crate::lists::distinct;

/// Bounds on the work of filling in a server's variables.
const VARIABLE_LIMIT: usize = 32;
const URL_LIMIT: usize = 2048;

/// The document's first server.
pub fn of_document(document: &Document) -> Option<String> {
    let root = &document.root;
    if !document.is_swagger() {
        return first(root);
    }
    let base_path = root.text("basePath").map(|path| path.trim_matches('/'));
    let Some(host) = root.text("host").filter(|host| !host.is_empty()) else {
        return base_path.map(|path| format!("/{path}"));
    };
    let schemes = items(&root.value["schemes"]);
    let lists = |scheme: &str| schemes.iter().any(|listed| listed == scheme);
    // Credentials go in the clear only where the document offers nothing else.
    let scheme = if lists("http") && !lists("https") {
        "http"
    } else {
        "https"
    };
    let url = format!("{scheme}://{host}/{}", base_path.unwrap_or_default());
    Some(url.trim_end_matches('/').to_owned())
}

/// The first server that an operation or its path names.
pub fn of_endpoint(endpoint: &Endpoint) -> Option<String> {
    first(&endpoint.node).or_else(|| endpoint.path_items.iter().rev().find_map(first))
}

/// A variable with no default stays in its braces.
fn first(holder: &Node) -> Option<String> {
    let server = &holder.value["servers"][0];
    let template = server["url"].as_str()?;
    let mut url = template.to_owned();
    for name in distinct(placeholders(template))
        .into_iter()
        .take(VARIABLE_LIMIT)
    {
        let default = &server["variables"][name]["default"];
        let text = unquoted(default);
        if !default.is_null() && !text.contains('{') && url.len().max(text.len()) <= URL_LIMIT {
            url = url.replace(&format!("{{{name}}}"), &text);
        }
    }
    Some(url)
}
