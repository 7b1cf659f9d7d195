//! What generated code calls. People don't, but they check generated files in, so it is as stable
//! as the rest.

pub use protoagent_values::support::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use self::{call as call_text, serve as serve_text};
use super::calls::{read_arguments, read_result, write_result};
pub use crate::frame::Reply;
use crate::{Client, Error, ErrorKind};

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

/// An enum's `FromStr`: the variant whose value is this string, or else this number or boolean.
pub fn parse_enum<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    T::deserialize(Value::from(text)).or_else(|cause| {
        let constant = text.parse::<Value>().ok();
        constant
            .filter(|value| value.is_number() || value.is_boolean())
            .and_then(|value| T::deserialize(value).ok())
            .ok_or_else(|| Error::new(ErrorKind::Arguments, format!("{cause}, not {text:?}")))
    })
}
