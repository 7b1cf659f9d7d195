//! The address and the headers of a server on HTTP.

use std::collections::BTreeMap;

use super::EntryReader;
use crate::settings::is_serve_token;
use crate::sources::mcp::config::fields::{HEADER_KEYS, TOKEN_KEYS, TOKEN_VARIABLE_KEYS};
use crate::sources::mcp::config::server::HttpEndpoint;
use crate::sources::mcp::config::variables::Place;
use crate::sources::web::is_http;

const USE_HTTP: &str = "use the server's streamable HTTP address, with \"type\": \"http\"";

impl EntryReader<'_> {
    /// Under another key than `type`, "sse" is often said of a server that has moved on. So it is
    /// tried only after streamable HTTP, as for any address.
    pub(super) fn is_sse(&mut self, key: &str, transport: &str) -> bool {
        let transport = transport.to_lowercase();
        if !["", "remote", "sse"].contains(&transport.as_str()) && !transport.contains("http") {
            self.warn(format!(
                "`{key}` is ignored: the address is tried as streamable HTTP"
            ));
        }
        key == "type" && transport == "sse"
    }

    pub(super) fn endpoint(
        &mut self,
        key: &str,
        url: &str,
        is_sse: bool,
    ) -> Result<HttpEndpoint, String> {
        let url = match reqwest::Url::parse(url) {
            Ok(url) if is_http(&url) => url,
            Ok(url) if ["ws", "wss"].contains(&url.scheme()) => {
                return Err(format!("WebSocket isn't supported: {USE_HTTP}"));
            }
            _ => {
                return Err(format!(
                    "its `{key}` must be an address that starts with http:// or https://"
                ));
            }
        };
        self.variables.notes.secrets.consider_url(&url);

        let written = self.fields.table(HEADER_KEYS)?;
        let mut headers = self.expand_table(&written, |name| Place::Header(name))?;
        let from_variables: Option<BTreeMap<String, String>> =
            self.fields.get("env_http_headers", "a table of names")?;
        for (header, variable) in from_variables.unwrap_or_default() {
            if let Some(value) = self.variables.look_up(&variable) {
                headers.insert(header, value);
            }
        }
        if let Some(token) = self.bearer_token()? {
            headers.insert("Authorization".to_owned(), format!("Bearer {token}"));
        }
        for (name, value) in &headers {
            self.variables.notes.secrets.consider(name, value);
        }
        let has_header = headers
            .keys()
            .any(|name| name.eq_ignore_ascii_case("authorization"));
        let has_user = !url.username().is_empty() || url.password().is_some();
        let oauth = match self.oauth(has_header || has_user) {
            Ok(Some(settings)) => Ok(Box::new(settings)),
            Ok(None) => Err("give a valid token in `headers`".to_owned()),
            // The server may do without.
            Err(fault) => {
                self.warn(format!("OAuth is not used: {fault}"));
                Err(format!("mend its settings for OAuth, where {fault}"))
            }
        };
        Ok(HttpEndpoint {
            url,
            headers,
            is_sse,
            oauth,
        })
    }

    fn bearer_token(&mut self) -> Result<Option<String>, String> {
        if let Some(key) = self.fields.first_of(TOKEN_VARIABLE_KEYS) {
            let variable = self.text(key)?;
            if is_serve_token(&variable) {
                return Err(format!("`{variable}` is given to no server"));
            }
            // The error doesn't name the variable, since people paste the token itself here.
            let token = std::env::var(variable)
                .map_err(|_| format!("the variable in `{key}` is not set"))?;
            return Ok(Some(token));
        }
        let key = self.fields.first_of(TOKEN_KEYS);
        key.map(|key| self.text(key)).transpose()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::sources::mcp::config::client::GEMINI_EXTENSION;
    use crate::sources::mcp::config::entry::read;
    use crate::sources::mcp::config::file::ConfigFile;
    use crate::sources::mcp::config::server::Launch;
    use crate::sources::mcp::config::variables::ClientEnv;

    /// The address and the `Authorization` of the server in a config of this name.
    fn endpoint(name: &str, config: &Value) -> [String; 2] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(name);
        std::fs::write(&path, config.to_string()).unwrap();
        let file = ConfigFile::read(&path).unwrap();
        let (name, entry) = file.entries().unwrap().pop_first().unwrap();
        let server = read(&file, &ClientEnv::default(), name, entry);
        assert_eq!(server.warnings, [""; 0]);
        let Ok(Launch::Http(HttpEndpoint { url, headers, .. })) = server.launch else {
            panic!("no endpoint in {config}");
        };
        [url.into(), headers["Authorization"].clone()]
    }

    #[test]
    fn each_clients_spelling_of_an_address_and_a_token() {
        let (url, path) = (
            "https://example.invalid/mcp",
            std::env::var("PATH").unwrap(),
        );
        let bearer = |token: &str| json!({"Authorization": format!("Bearer {token}")});
        let gemini = json!({"url": "https://other.invalid", "type": "sse", "httpUrl": url, "headers": bearer("$PATH")});
        let opencode =
            json!({"type": "remote", "url": url, "oauth": false, "headers": bearer("{env:PATH}")});
        for (name, config) in [
            (GEMINI_EXTENSION, json!({"mcpServers": {"s": gemini}})),
            ("opencode.json", json!({"mcp": {"s": opencode}})),
            (
                "settings.json",
                json!({"context_servers": {"s": {"url": url, "headers": bearer(&path)}}}),
            ),
            (
                "mcporter.json",
                json!({"mcpServers": {"s": {"baseUrl": url, "bearerTokenEnv": "PATH"}}}),
            ),
            (
                "mcporter.json",
                json!({"mcpServers": {"s": {"base_url": url, "bearerToken": "${PATH}"}}}),
            ),
        ] {
            assert_eq!(endpoint(name, &config), [url, &format!("Bearer {path}")]);
        }
    }
}
