//! What the Python package needs beyond the public API.

use std::path::Path;

use serde_json::{Map, Value, json};

use crate::settings::keyword_fault;
use crate::{Error, Host, Output, RunOptions, Settings, ToolError};

/// What Python's `Host` takes besides settings.
const OTHER_KEYWORDS: [&str; 3] = ["config", "policy", "on_audit"];

/// A config file's settings under keywords, which merge as flags do.
pub fn settings(config: Option<&Path>, keywords: &Map<String, Value>) -> Result<Settings, Error> {
    let mut settings = Settings::load_or_default(config)?;
    // One at a time, since serde's errors don't name the key.
    for (key, value) in keywords {
        let given = serde_json::from_value(json!({key: value}))
            .map_err(|error| keyword_fault(key, &error, &OTHER_KEYWORDS))?;
        settings.merge(given, |name| name == key);
    }
    Ok(settings)
}

/// Parses JSON, refusing what would reach a tool or a script changed.
pub fn read_json(text: &str) -> Result<Value, String> {
    protoagent_runtime::server::Request::read_arguments(text)
}

/// [`Host::call`], telling a call that failed from one that couldn't be attempted.
pub async fn call(
    host: &Host,
    tool: &str,
    arguments: Value,
    options: &RunOptions,
) -> Result<Result<Output, ToolError>, Error> {
    host.try_call(tool, arguments, options).await
}
