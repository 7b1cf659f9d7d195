//! What generated Rust bindings build on.

use std::pin::Pin;

use serde_json::Value;

use crate::{Error, Output};

/// A list of tools implemented in Rust. Generated bindings implement it for their dispatcher.
pub trait ToolSet: Send + Sync + 'static {
    /// The tools' definitions, in the format that `protoagent-tools pull` writes.
    fn definitions(&self) -> &str;

    /// Runs one tool. The result is the value that a caller gets, so it is never boxed.
    fn call<'a>(
        &'a self,
        tool: &'a str,
        arguments: Value,
    ) -> Pin<Box<dyn Future<Output = Result<Output, Error>> + Send + 'a>>;
}
