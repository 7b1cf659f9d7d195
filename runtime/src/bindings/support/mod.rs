//! What generated code calls. People don't, but they check generated files in, so it is as stable
//! as the rest.
//!
//! Generated types implement serde's traits through these helpers. Derives take three times as long
//! to compile, and change values: they read null as an absent field, a list as a struct, and
//! `{"variant": null}` as a string.

mod choices;
mod elements;
mod fields;

use std::pin::Pin;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use self::choices::{Union, parse_enum, read_constant, read_string};
pub use self::elements::{ElementReader, ElementWriter};
pub use self::fields::{FieldReader, FieldWriter};
use super::Text;
use crate::{Client, Error, ErrorKind, Output};

pub type Reply<'a> = Pin<Box<dyn Future<Output = Result<Output, Error>> + Send + 'a>>;

pub fn call<R: DeserializeOwned>(
    client: &Client,
    tool: &str,
    arguments: &impl Serialize,
) -> Result<R, Error> {
    typed_result(tool, client.call(tool, arguments)?.result)
}

pub fn call_text(client: &Client, tool: &str, arguments: &impl Serialize) -> Result<Text, Error> {
    let output = client.call(tool, arguments)?;
    let mut text: Text = typed_result(tool, output.result)?;
    text.blocks = output.blocks;
    text.structured = output.structured;
    Ok(text)
}

fn typed_result<R: DeserializeOwned>(tool: &str, result: Value) -> Result<R, Error> {
    let misfit = |cause| {
        Error::tool(format!(
            "{tool} ran, but its result doesn't fit these bindings: {cause}"
        ))
    };
    R::deserialize(result).map_err(misfit)
}

pub fn serve<'a, H, A: DeserializeOwned, R: Serialize, F>(
    handler: &'a H,
    method: fn(&'a H, A) -> F,
    arguments: Value,
) -> Reply<'a>
where
    F: Future<Output = Result<R, Error>> + Send + 'a,
{
    let started = start(handler, method, arguments);
    Box::pin(async {
        serde_json::to_value(started?.await?)
            .map(Output::from)
            .map_err(Error::tool)
    })
}

pub fn serve_text<'a, H, A: DeserializeOwned, F>(
    handler: &'a H,
    method: fn(&'a H, A) -> F,
    arguments: Value,
) -> Reply<'a>
where
    F: Future<Output = Result<Text, Error>> + Send + 'a,
{
    let started = start(handler, method, arguments);
    Box::pin(async { started?.await.map(Output::from) })
}

fn start<H, A: DeserializeOwned, F>(
    handler: H,
    method: fn(H, A) -> F,
    arguments: Value,
) -> Result<F, Error> {
    let arguments =
        A::deserialize(arguments).map_err(|cause| Error::new(ErrorKind::Arguments, cause))?;
    Ok(method(handler, arguments))
}

pub fn unknown_tool(tool: &str) -> Reply<'_> {
    Box::pin(async move { Err(Error::tool(format!("this set has no tool named {tool:?}"))) })
}
