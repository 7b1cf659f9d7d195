//! What generated Rust bindings build on.

mod calls;
mod fake;
#[doc(hidden)]
pub mod support;
mod text;

pub use protoagent_values::{Integer, Maybe, Never, Number, NumberError};
use serde_json::Value;

pub use self::calls::{Caller, ToolArguments};
pub use self::fake::Fake;
pub use self::text::Text;
use crate::Error;
use crate::frame::Reply;

impl From<NumberError> for Error {
    fn from(cause: NumberError) -> Self {
        Self::tool(cause)
    }
}

/// A list of tools implemented in Rust. Generated bindings implement it for their dispatcher.
pub trait ToolSet: Send + Sync + 'static {
    /// The tools' definitions, in the format that `protoagent-tools pull` writes.
    fn definitions(&self) -> &str;

    /// Runs one tool. The result is the value that a caller gets, so it is never boxed.
    fn call<'a>(&'a self, tool: &'a str, arguments: Value) -> Reply<'a>;
}

/// Includes the bindings that `protoagent-generator` wrote in build.rs. Pass their name if they
/// were given one.
#[macro_export]
macro_rules! include_tools {
    () => {
        $crate::include_tools!("protoagent_tools");
    };
    ($name:literal) => {
        include!(concat!(env!("OUT_DIR"), "/", $name, ".rs"));
    };
}
