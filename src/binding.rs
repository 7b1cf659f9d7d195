//! What the Python package needs beyond the public API.

use std::path::Path;

use serde_json::{Map, Value, json};

use crate::{Error, Host, Output, RunOptions, Settings, ToolError};

/// What Python's `Host` takes besides settings.
const OTHER_KEYWORDS: [&str; 3] = ["config", "policy", "on_audit"];

/// A config file's settings under keywords, which win as flags do: `allow`, `deny` and tables add to the file's.
pub fn settings(config: Option<&Path>, keywords: &Map<String, Value>) -> Result<Settings, Error> {
    // One at a time, since serde's errors don't name the key.
    for (key, value) in keywords {
        serde_json::from_value::<Settings>(json!({key: value}))
            .map_err(|error| keyword_fault(key, &error))?;
    }
    let given: Settings =
        serde_json::from_value(json!(keywords)).map_err(|error| Error::new(error.to_string()))?;
    let file = config.map(Settings::load).transpose()?.unwrap_or_default();
    macro_rules! merged {
        ($($key:ident),*) => {
            Settings {
                allow: [file.allow, given.allow].concat(),
                deny: [file.deny, given.deny].concat(),
                rate_limits: file.rate_limits.into_iter().chain(given.rate_limits).collect(),
                grants: file.grants.into_iter().chain(given.grants).collect(),
                file: file.file,
                $($key: if keywords.contains_key(stringify!($key)) { given.$key } else { file.$key }),*
            }
        };
    }
    Ok(merged! {
        mcp_config, schemas, tools_dir, workspace, tools, fence, python, timeout, call_timeout, output_truncate,
        max_calls, audit, sandbox, transport, typecheck, shapes, prestart, detail, budget, script_grants
    })
}

fn keyword_fault(key: &str, error: &serde_json::Error) -> Error {
    let message = error.to_string();
    let Some((unknown, known)) = message
        .strip_prefix("unknown ")
        .and_then(|rest| rest.split_once(", expected "))
    else {
        return Error::new(format!("`{key}`: {message}"));
    };
    let word = unknown.split('`').nth(1).unwrap_or_default();
    let fault = match unknown.starts_with("field") {
        true if word == key => format!("unknown setting `{word}`"),
        true => format!("`{key}`: unknown key `{word}`"),
        false => format!("`{key}`: unknown value `{word}`"),
    };
    let others = if word == key {
        &OTHER_KEYWORDS[..]
    } else {
        &[]
    };
    let candidates = known
        .split('`')
        .skip(1)
        .step_by(2)
        .chain(others.iter().copied());
    Error::new(fault).suggesting(word, candidates, &format!("expected {known}"))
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
