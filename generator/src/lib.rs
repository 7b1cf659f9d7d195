//! Turns tool definitions into a typed Python stub, Rust bindings and text for a model.

mod catalog;
mod definition;
mod diagnostic;
mod model;
mod names;
mod prompt;
mod python;
mod read;
mod rust;
mod schema;

/// What the host crate builds on. It changes without notice.
#[doc(hidden)]
pub mod internal {
    pub use crate::{catalog::*, definition::*, diagnostic::*, read::*};
}
