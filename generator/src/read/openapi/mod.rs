//! OpenAPI and Swagger documents as tools.
//!
//! No crate's model of a document is used: each knows one version, refuses a whole document for
//! one fault, and keeps no places.

mod bodies;
mod directions;
mod document;
mod families;
mod media;
mod names;
mod operation;
mod parameters;
mod paths;
mod placed;
mod replies;
mod schemas;
mod servers;
mod template;
mod tools;
mod withheld;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use self::document::Document;
pub(super) use self::document::is_document;
pub use self::operation::{
    Body, BodyKind, BodyPart, Location, Operation, Parameter, ReplyKind, Spelling, Style,
    only_reads,
};
pub use self::template::{Piece, pieces};
use self::tools::ToolReader;
use super::{Loaded, format};
use crate::diagnostic::{Diagnostic, Place};
use crate::source_id::SourceId;

/// What a document says of an API.
#[derive(Clone, Debug, Default)]
pub struct Api {
    /// A definition for each usable operation, and the faults of the others.
    pub loaded: Loaded,
    /// By their definitions' `source_name`.
    pub operations: BTreeMap<String, Operation>,
    /// Its first server, with the defaults of its variables. It may be relative, such as `/v1`.
    pub server: Option<String>,
    /// Its title and description, for a model.
    pub about: String,
    /// The parameters that its security schemes name.
    pub credentials: Vec<(Location, String)>,
}

/// Reads the document of the API `name`, calling its file `label`.
///
/// The host sends the headers, query names and cookies in `fixed`, so they are no arguments.
pub fn read_api(
    name: &str,
    label: &str,
    text: String,
    fixed: &[(Location, String)],
) -> Result<Api, Diagnostic> {
    let (documents, file) = format::parse_documents(label, text)?;
    let Some(index) = documents.iter().position(is_document) else {
        let fault = Diagnostic::new(format!("{label} is not an OpenAPI document"));
        return Err(fault.with_help("expected an object with the key `openapi` or `swagger`"));
    };
    let source = SourceId::OpenApi(name.to_owned());
    read(&documents[index], file.document(index), &source, fixed)
}

/// Reads a document that stands at `place`, as tools of `source`.
pub(super) fn read(
    root: &Value,
    place: Place,
    source: &SourceId,
    fixed: &[(Location, String)],
) -> Result<Api, Diagnostic> {
    let document = Document::new(root, place)?;
    let mut api = Api {
        server: servers::of_document(&document),
        about: paragraphs(["title", "description"].map(|key| root["info"][key].as_str())),
        credentials: withheld::credentials(&document),
        ..Api::default()
    };
    let endpoints = paths::endpoints(&document, &mut api.loaded.faults)?;
    let mut reader = ToolReader::new(&document, source, fixed);
    for (endpoint, names) in endpoints.iter().zip(names::allocate(&endpoints, source)) {
        match reader.read(endpoint, &names) {
            Ok((definition, operation)) => {
                api.loaded.definitions.push(definition);
                api.operations.insert(names.own, operation);
            }
            Err(fault) => api.loaded.faults.push(fault.about_tool(&names.tool)),
        }
    }

    let mut components = reader.into_components();
    directions::separate(&mut api.loaded.definitions, &mut components);
    let components = Arc::new(components);
    for definition in &mut api.loaded.definitions {
        definition.components = Some(Arc::clone(&components));
    }
    Ok(api)
}

/// The texts that say something, each once, with a blank line between them.
fn paragraphs<'a>(texts: impl IntoIterator<Item = Option<&'a str>>) -> String {
    let mut said: Vec<&str> = texts.into_iter().flatten().map(str::trim).collect();
    said.retain(|text| !text.is_empty());
    said.dedup();
    said.join("\n\n")
}
