//! Turns tool definitions into a typed Python stub, Rust bindings and text for a model.
//!
//! As a build dependency, it gives a crate typed calls to its tools. In `main` of build.rs:
//!
//! ```no_run
//! protoagent_generator::generate("tools.json")?;
//! # Ok::<(), protoagent_generator::Error>(())
//! ```
//!
//! The crate then depends on `protoagent-runtime`, `serde` (with `derive`) and `serde_json`, and includes the bindings
//! with `protoagent_runtime::include_tools!();`. [`Builder`] has the other choices.

mod build_script;
mod catalog;
mod definition;
mod diagnostic;
mod lookup;
mod model;
mod names;
mod prompt;
mod python;
mod read;
mod rust;
mod schema;

pub use build_script::{Builder, Error, generate};

/// What the host crate builds on. It changes without notice.
#[doc(hidden)]
pub mod internal {
    pub use crate::{catalog::*, definition::*, diagnostic::*, read::*};
}
