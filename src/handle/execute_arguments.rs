//! Reads the arguments of `execute_code` as models write them.

use std::time::Duration;

use serde_json::Value;

use crate::text::{QUOTED_CHARS, list_some, shorten};

const MAX_NAMES_SHOWN: usize = 5;

pub(super) struct ExecuteArguments {
    pub(super) code: String,
    pub(super) session: Option<String>,
    pub(super) timeout: Option<Duration>,
    /// What to say of the arguments that were ignored.
    pub(super) remark: Option<String>,
}

impl ExecuteArguments {
    /// Some models fill in every field, with null, 0 or an empty string for one that they don't need.
    pub(super) fn read(arguments: Value) -> Result<Self, String> {
        let Value::Object(mut fields) = arguments else {
            return Err(invalid("the arguments", "an object", &arguments));
        };
        let code = match fields.remove("code") {
            Some(Value::String(code)) => code,
            Some(other) => return Err(invalid("`code`", "a string", &other)),
            None => return Err("invalid arguments: missing field `code`".to_owned()),
        };
        let session = match fields.remove("session").unwrap_or_default() {
            Value::Null => None,
            Value::String(id) => Some(id.trim().to_owned()).filter(|id| !id.is_empty()),
            other => return Err(invalid("`session`", "\"new\" or an id", &other)),
        };
        let timeout = read_timeout(&fields.remove("timeout").unwrap_or_default())?;

        let quote = |name: &String| format!("{:?}", shorten(name, QUOTED_CHARS));
        let ignored: Vec<_> = fields.keys().map(quote).collect();
        let remark = (!ignored.is_empty()).then(|| {
            let ignored = list_some(&ignored, MAX_NAMES_SHOWN, "more");
            format!("Ignored, since the arguments are `code`, `session` and `timeout`: {ignored}.")
        });
        Ok(Self {
            code,
            session,
            timeout,
            remark,
        })
    }
}

fn read_timeout(given: &Value) -> Result<Option<Duration>, String> {
    let seconds = match given {
        Value::Null => return Ok(None),
        Value::String(text) => text.trim().parse().ok(),
        _ => given.as_f64(),
    };
    match seconds {
        Some(0.0) => Ok(None),
        Some(seconds) if seconds > 0.0 => {
            let duration = Duration::try_from_secs_f64(seconds);
            Ok(Some(duration.unwrap_or(Duration::MAX)))
        }
        _ => Err(invalid("`timeout`", "a number of seconds", given)),
    }
}

fn invalid(what: &str, expected: &str, given: &Value) -> String {
    let given = shorten(&given.to_string(), QUOTED_CHARS);
    format!("invalid arguments: {what} must be {expected}, not {given}")
}
