//! Warns of the keys that we don't act on.

use serde_json::Value;

use super::client::Client;
use super::fields::{self, Fields};
use super::notes::Notes;
use super::timeouts;
use crate::text::{QUOTED_CHARS, list_some, shorten};

const MAX_LISTED: usize = 10;

/// The keys that are read.
const READ: &[&[&str]] = &[
    &["args", "cwd", "envFile", "env_vars", "env_http_headers"],
    fields::BASE_URL_KEYS,
    fields::COMMAND_KEYS,
    fields::ENV_KEYS,
    fields::EXCEPT_TOOLS_KEYS,
    fields::HEADER_KEYS,
    fields::OFF_KEYS,
    fields::ONLY_TOOLS_KEYS,
    fields::ON_KEYS,
    fields::TOKEN_KEYS,
    fields::TOKEN_VARIABLE_KEYS,
    fields::TRANSPORT_KEYS,
    fields::URL_KEYS,
    timeouts::KEYS,
];

/// The keys that change neither what runs, nor as whom, nor what may be called.
const HARMLESS: &[&[&str]] = &[
    // Labels.
    &["name", "title", "displayName", "description", "id", "icon"],
    &["comment", "comments", "note", "notes", "tags", "homepage"],
    &["version", "gallery", "source"],
    // Leave to call without asking.
    &["autoApprove", "alwaysAllow", "trust"],
    // How the client itself starts, watches and shows a server.
    &["dev", "watchPaths", "lifecycle", "logging", "clientName"],
    &["required", "alwaysLoad", "codemode"],
    &["supports_parallel_tool_calls"],
];

pub(super) const UNCONFINED: &str = "the server runs with no sandbox, and can do all that you can";
const NO_HELPER: &str = "its command isn't run, so put the headers in `headers`";
const ONLY_OAUTH: &str = "the only sign-in is OAuth, so put any other token in `headers`";
const NO_LOGIN: &str = "a server on stdio has no login";
const NOT_REMOTE: &str = "the server runs on this machine";
pub(super) const NOBODY_ASKED: &str =
    "nobody is asked before a call, so allow only what may run unasked";

pub(super) fn warn(fields: &Fields, client: Client, is_stdio: bool, notes: &mut Notes) {
    let mut unknown = Vec::new();
    for (key, value) in fields.iter() {
        let is_in = |keys: &&[&str]| keys.contains(&key.as_str());
        let is_oauth = is_in(&fields::OAUTH_KEYS)
            || (is_in(&fields::OAUTH_TABLE_KEYS) && (value.is_object() || value == true));
        let is_read = READ.iter().any(is_in)
            || (is_oauth && !is_stdio)
            || (client == Client::Mcporter && is_in(&fields::MCPORTER_ONLY_TOOLS_KEYS));
        let is_comment = key.starts_with(['_', '$', '/', '#']) || key.starts_with("x-");
        if is_read || is_comment || HARMLESS.iter().any(is_in) || asks_nothing(key, value) {
            continue;
        }
        match is_oauth.then_some(NO_LOGIN).or(consequence(key, value)) {
            Some(consequence) => notes.warn(format!("`{key}` is ignored: {consequence}")),
            None => unknown.push(format!("`{}`", shorten(key, QUOTED_CHARS).escape_debug())),
        }
    }
    if !unknown.is_empty() {
        let keys = list_some(&unknown, MAX_LISTED, "more");
        notes.warn(format!("unknown keys are ignored: {keys}"));
    }
}

/// Warnings of the keys of a whole file that bring in servers which we don't start.
pub(super) fn in_file(document: &Value) -> Vec<String> {
    let mut warnings = Vec::new();
    for (key, value) in [
        ("imports", &document["imports"]),
        ("mcp.serverCommand", &document["mcp"]["serverCommand"]),
        ("mcpServerCommand", &document["mcpServerCommand"]),
    ] {
        if !asks_nothing(key, value) {
            warnings.push(format!(
                "the file's `{key}` is ignored: list those servers in a config too"
            ));
        }
    }
    warnings
}

/// Whether the value asks for what we do anyway.
fn asks_nothing(key: &str, value: &Value) -> bool {
    match (key, value) {
        ("oauth" | "sandbox", Value::Object(table)) => {
            value["enabled"] == false || table.is_empty()
        }
        ("tools", Value::Array(names)) => names.iter().any(|name| name == "*"),
        ("tools", Value::Object(tools)) => tools.values().all(|tool| {
            let mut settings = tool.as_object().into_iter().flatten();
            tool != false && settings.all(|(key, value)| asks_nothing(key, value))
        }),
        ("default_tools_approval_mode" | "approval_mode", _) => {
            value == "approve" || value == "auto"
        }
        ("auth", Value::String(kind)) => kind.is_empty() || kind == "oauth",
        ("authProviderType", Value::String(kind)) => kind.is_empty() || kind == "dynamic_discovery",
        ("environment_id" | "experimental_environment", _) => value == "local",
        // An empty list admits nothing, and a switch of this name turns a tool off.
        ("allowedTools" | "allowed_tools" | "enabled", _) => value.is_null() || value == true,
        (_, Value::Array(items)) => items.is_empty(),
        (_, Value::Object(table)) => table.is_empty(),
        _ => value.is_null() || value == false || value == "",
    }
}

/// What follows from ignoring a key, if it is one that we know.
fn consequence(key: &str, value: &Value) -> Option<&'static str> {
    Some(match key {
        "sandboxEnabled" | "sandbox" => UNCONFINED,
        "headersHelper" | "http_headers_helper" => NO_HELPER,
        "auth"
        | "authProviderType"
        | "targetAudience"
        | "targetServiceAccount"
        | "oauthCommand" => ONLY_OAUTH,
        "remote" | "environment_id" | "experimental_environment" => NOT_REMOTE,
        "default_tools_approval_mode" => NOBODY_ASKED,
        "tools" if value.is_object() => {
            "no tool has settings of its own, and nobody is asked before a call"
        }
        "tools" | "allowedTools" | "allowed_tools" => {
            "to offer only some tools, name them in `enabled_tools`"
        }
        _ => return None,
    })
}
