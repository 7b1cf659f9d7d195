//! Reads a request, keeping as much of a broken one as its reply and its audit row need.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{DeserializeOwned, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value, from_str};

use crate::frame::FRAME_LIMIT;

/// A longer id is dropped. That keeps a reply within the frame limit, whatever its request held.
const MAX_ID_BYTES: usize = 256;

/// One call, as the client sent it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Request {
    /// The tool's name.
    pub tool: String,
    /// Its arguments, or why they couldn't be read.
    pub arguments: Result<Value, String>,
}

#[derive(Default)]
struct Fields<'a> {
    id: Value,
    tool: Option<String>,
    args: Option<&'a RawValue>,
}

impl<'a> Visitor<'a> for &mut Fields<'a> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object with id, tool and args")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<(), M::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "id" => {
                    let id = map.next_value::<&RawValue>()?.get();
                    self.id = Value::Null;
                    if id.len() <= MAX_ID_BYTES {
                        self.id = id.parse().unwrap_or_default();
                    }
                }
                "tool" => self.tool = Some(map.next_value()?),
                "args" => self.args = map.next_value()?,
                _ => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        Ok(())
    }
}

/// The request's id (null if it has none), and the request or why it names no tool.
/// `V` builds the arguments.
#[doc(hidden)]
pub fn parse<V: DeserializeOwned + Into<Value>>(line: &[u8]) -> (Value, Result<Request, String>) {
    let mut fields = Fields::default();
    let mut parser = serde_json::Deserializer::from_slice(line);
    let parsed = parser.deserialize_map(&mut fields);
    let arguments = if line.len() > FRAME_LIMIT {
        Err("the request is over the 32 MiB limit of a frame".to_owned())
    } else if let Err(error) = parsed.and_then(|()| parser.end()) {
        let cause = error.to_string();
        Err(format!("the request is not valid JSON: {cause:.200}"))
    } else if let Some(args) = fields.args {
        Request::read_as::<V>(args.get())
    } else {
        Ok(Value::Object(Map::new()))
    };
    let request = match (fields.tool, arguments) {
        (Some(tool), arguments) => Ok(Request { tool, arguments }),
        (None, Err(cause)) => Err(cause),
        (None, Ok(_)) => Err("the request names no tool".to_owned()),
    };
    (fields.id, request)
}

impl Request {
    /// Parses JSON, refusing what would reach a tool changed. An error names the argument at fault.
    #[doc(hidden)]
    pub fn read_arguments(text: &str) -> Result<Value, String> {
        Self::read_as::<Value>(text)
    }

    /// The same, with `V` to build them.
    #[doc(hidden)]
    pub fn read_as<V: DeserializeOwned + Into<Value>>(text: &str) -> Result<Value, String> {
        read_exactly::<V>(text).map_err(|cause| {
            let arguments: BTreeMap<String, &RawValue> = from_str(text).unwrap_or_default();
            // Each is copied to a list, in which it is as deep as it was among the arguments.
            let small = arguments
                .iter()
                .filter(|(_, raw)| raw.get().len() < 1 << 20);
            for (name, value) in small {
                if read_exactly::<V>(&format!("[{value}]")).is_err_and(|own| own == cause) {
                    return format!("`{name:.200}`: {cause}");
                }
            }
            cause
        })
    }
}

fn read_exactly<V: DeserializeOwned + Into<Value>>(text: &str) -> Result<Value, String> {
    let value = match from_str(text) {
        Ok(value) => V::into(value),
        Err(error) if error.to_string().starts_with("recursion limit") => {
            return Err("JSON is nested past the limit of 128 levels".to_owned());
        }
        Err(error) => return Err(format!("not valid JSON: {error}")),
    };
    match wide_integer(text) {
        Some(number) => Err(format!(
            "the integer {number:.40} doesn't fit 64 bits: send it as a string"
        )),
        None => Ok(value),
    }
}

/// The first integer in valid JSON that only a float could hold.
fn wide_integer(text: &str) -> Option<&str> {
    let mut bytes = text.bytes().enumerate().peekable();
    while let Some((start, byte)) = bytes.next() {
        if byte == b'"' {
            while let Some((_, byte)) = bytes.next().filter(|(_, byte)| *byte != b'"') {
                if byte == b'\\' {
                    bytes.next();
                }
            }
        } else if byte == b'-' || byte.is_ascii_digit() {
            let rest =
                std::iter::from_fn(|| bytes.next_if(|(_, byte)| b"0123456789.eE+-".contains(byte)));
            let number = &text[start..=start + rest.count()];
            if !number.contains(['.', 'e', 'E'])
                && number.parse::<i64>().is_err()
                && number.parse::<u64>().is_err()
            {
                return Some(number);
            }
        }
    }
    None
}
