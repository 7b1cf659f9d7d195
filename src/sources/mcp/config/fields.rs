//! The keys of one server's entry, and their spellings.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

// Where several spellings are given, the first one counts.
pub(super) const URL_KEYS: &[&str] = &["httpUrl", "url", "serverUrl"];
/// mcporter's spellings. Beside a `command`, one is only a note of the service behind the server.
pub(super) const BASE_URL_KEYS: &[&str] = &["baseUrl", "base_url", "server_url"];
pub(super) const COMMAND_KEYS: &[&str] = &["command", "executable"];
pub(super) const TRANSPORT_KEYS: &[&str] = &["type", "transport", "transportType"];
pub(super) const TOKEN_KEYS: &[&str] = &["bearerToken", "bearer_token"];
pub(super) const TOKEN_VARIABLE_KEYS: &[&str] =
    &["bearer_token_env_var", "bearerTokenEnv", "bearer_token_env"];
pub(super) const ONLY_TOOLS_KEYS: &[&str] = &["enabled_tools", "includeTools"];
/// To other clients than mcporter, these name the tools that run unasked.
pub(super) const MCPORTER_ONLY_TOOLS_KEYS: &[&str] = &["allowedTools", "allowed_tools"];

// Every one of these counts.
pub(super) const ENV_KEYS: &[&str] = &["env", "environment"];
pub(super) const HEADER_KEYS: &[&str] = &["headers", "http_headers"];
/// Cursor's table is `auth`.
pub(super) const OAUTH_TABLE_KEYS: &[&str] = &["auth", "oauth"];
/// What Codex and mcporter put beside that table.
pub(super) const OAUTH_KEYS: &[&str] =
    &["scopes", "oauth_resource", "oauthScope", "oauthRedirectUrl"];
pub(super) const OFF_KEYS: &[&str] = &["disabled", "disable"];
pub(super) const ON_KEYS: &[&str] = &["enabled", "enable", "isActive", "active"];
pub(super) const EXCEPT_TOOLS_KEYS: &[&str] = &[
    "disabled_tools",
    "disabledTools",
    "excludeTools",
    "blockedTools",
    "blocked_tools",
];

/// An entry with all its keys on one level.
pub(super) struct Fields(Value);

/// A value that is used as text. People write ports and switches unquoted.
#[derive(Deserialize)]
#[serde(untagged)]
enum Scalar {
    Text(String),
    Number(serde_json::Number),
    Switch(bool),
}

impl Fields {
    pub(super) fn new(entry: &Value) -> Self {
        let mut fields = entry.as_object().cloned().unwrap_or_default();
        // Older versions of Zed nest the command's keys, and call the program `path`.
        if let Some(Value::Object(mut nested)) = fields.get("command").cloned() {
            let program = nested.remove("path").unwrap_or_default();
            fields.insert("command".to_owned(), program);
            fields.extend(nested.into_iter().filter(|(_, value)| !value.is_null()));
        }
        // Some lists label a server with a word under this name, which is no table of variables.
        if fields.get("environment").is_some_and(Value::is_string) {
            fields.remove("environment");
        }
        Self(fields.into())
    }

    /// The value of `key` as it is written, or null.
    pub(super) fn raw(&self, key: &str) -> &Value {
        &self.0[key]
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.0.as_object().into_iter().flatten()
    }

    /// The first of these spellings that has a value.
    pub(super) fn first_of(&self, keys: &[&'static str]) -> Option<&'static str> {
        let is_given = |key: &&str| !self.0[key].is_null() && self.0[key] != "";
        keys.iter().copied().find(is_given)
    }

    /// The value of `key`, unless it is absent or null. `expected` names its type in an error.
    pub(super) fn get<T: DeserializeOwned>(
        &self,
        key: &str,
        expected: &str,
    ) -> Result<Option<T>, String> {
        Option::deserialize(&self.0[key]).map_err(|_| format!("`{key}` must be {expected}"))
    }

    pub(super) fn list(&self, key: &str) -> Result<Vec<String>, String> {
        let items: Option<Vec<Scalar>> = self.get(key, "a list of strings")?;
        Ok(items.into_iter().flatten().map(String::from).collect())
    }

    /// The tables under all of `keys`, as one. A null is `None`.
    pub(super) fn table(&self, keys: &[&str]) -> Result<BTreeMap<String, Option<String>>, String> {
        let mut table = BTreeMap::new();
        for key in keys {
            let written: Option<BTreeMap<String, Option<Scalar>>> =
                self.get(key, "a table of strings")?;
            for (name, value) in written.unwrap_or_default() {
                table.insert(name, value.map(String::from));
            }
        }
        Ok(table)
    }
}

impl From<Scalar> for String {
    fn from(value: Scalar) -> Self {
        match value {
            Scalar::Text(text) => text,
            Scalar::Number(number) => number.to_string(),
            Scalar::Switch(switch) => switch.to_string(),
        }
    }
}

/// The strings in a list. Anything else has none.
pub(super) fn strings(list: &Value) -> impl Iterator<Item = &str> {
    let items = list.as_array().into_iter().flatten();
    items.filter_map(Value::as_str)
}
