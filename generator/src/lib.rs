//! Turns tool definitions into a typed Python stub, Rust bindings and text for a model.
//!
//! As a build dependency, it gives a crate typed calls to its tools. In `main` of build.rs:
//!
//! ```no_run
//! protoagent_generator::generate("tools.json")?;
//! # Ok::<(), protoagent_generator::Error>(())
//! ```
//!
//! The crate then depends on `protoagent-runtime`, `serde` (with `derive`) and `serde_json`, and
//! includes the bindings with `protoagent_runtime::include_tools!();`. [`Builder`] has the other
//! choices.

mod build_script;
mod catalog;
mod components;
mod definition;
mod diagnostic;
mod drift;
mod json;
mod lists;
mod lock;
mod model;
mod names;
mod names_file;
mod pointer;
mod python;
mod read;
mod reserved_names;
mod rust;
mod schema;
mod source_id;
mod text;
mod type_names;

pub use build_script::{Builder, Error, Rendered, generate};

/// What the host crate builds on. It changes without notice.
#[doc(hidden)]
pub mod internal {
    pub use crate::catalog::{Catalog, ResultKind, Tool};
    pub use crate::components::BODY;
    pub use crate::definition::{Definition, Part};
    pub use crate::diagnostic::{Diagnostic, Level, closest};
    pub use crate::drift::{Change, ChangeKind, ToolList, changes};
    pub use crate::lock::{Language, Lock};
    pub use crate::names_file::{NameFindings, NamesFile, Views, pinned_definitions};
    pub use crate::python::{Detail, Prompt, PythonModule};
    pub use crate::read::openapi::{
        Api, Body, BodyKind, BodyPart, Location, Operation, Parameter, Piece, ReplyKind, Spelling,
        Style, only_reads, pieces, read_api,
    };
    pub use crate::read::{
        FrozenFile, Loaded, MAX_FILE_BYTES, ToolFolder, UserTool, UserTools, decode_text,
        find_user_tools, parse_json, qualified, read_file, read_mcp_tools, read_stream, read_text,
        write_definitions,
    };
    pub use crate::reserved_names::{DEFAULT_SET, NEVER_BRIDGED};
    pub use crate::rust::RustBindings;
    pub use crate::schema::{
        edit_subschemas, forget, forget_pattern_property, visit_subschemas, widen,
    };
    pub use crate::source_id::SourceId;
}
