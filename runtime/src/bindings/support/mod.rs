//! What generated code calls. People don't, but they check generated files in, so it is as stable
//! as the rest.
//!
//! Generated types implement serde's traits through these helpers. Derives take three times as long
//! to compile, and change values: they read null as an absent field, a list as a struct, and
//! `{"variant": null}` as a string.

mod choices;
mod elements;
mod fields;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use self::choices::{Union, parse_enum, read_constant, read_string};
pub use self::elements::{ElementReader, ElementWriter};
pub use self::fields::{FieldReader, FieldWriter};
pub use self::{call as call_text, serve as serve_text};
use super::calls::{read_arguments, read_result, write_result};
pub use crate::frame::Reply;
use crate::{Client, Error};

/// Only the bindings of the first release use this, `call_text` and `serve_text`.
pub fn call<R: DeserializeOwned + 'static>(
    client: &Client,
    tool: &str,
    arguments: &impl Serialize,
) -> Result<R, Error> {
    read_result(tool, client.call(tool, arguments)?)
}

pub fn serve<'a, H, A: DeserializeOwned, R: Serialize + 'static, F>(
    handler: &'a H,
    method: fn(&'a H, A) -> F,
    arguments: Value,
) -> Reply<'a>
where
    F: Future<Output = Result<R, Error>> + Send + 'a,
{
    let started = read_arguments(arguments).map(|arguments| method(handler, arguments));
    Box::pin(async { write_result(started?.await?) })
}

pub fn unknown_tool(tool: &str) -> Reply<'_> {
    Box::pin(async move { Err(Error::tool(format!("this set has no tool named {tool:?}"))) })
}
