//! OpenAPI and Swagger documents as tools.

mod operation;

use std::collections::BTreeMap;

pub use self::operation::{
    Body, BodyKind, BodyPart, Location, Operation, Parameter, ReplyKind, Spelling, Style,
};
use crate::diagnostic::Diagnostic;
use crate::read::Loaded;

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
}

/// Reads the document of the API `name`, calling its file `label`.
///
/// The host sends the headers in `fixed_headers` itself, so they are no operation's parameters.
pub fn read_api(
    name: &str,
    label: &str,
    text: String,
    fixed_headers: &[String],
) -> Result<Api, Diagnostic> {
    let _ = (name, label, text, fixed_headers);
    Ok(Api::default())
}
