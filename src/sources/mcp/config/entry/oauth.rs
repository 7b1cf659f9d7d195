//! What an entry says of OAuth, in each client's spelling.

use std::collections::BTreeSet;

use reqwest::Url;
use serde_json::{Map, Value};

use super::EntryReader;
use crate::sources::mcp::config::client::Client;
use crate::sources::mcp::config::fields::{OAUTH_KEYS, OAUTH_TABLE_KEYS};
use crate::sources::mcp::config::server::{OAuthSettings, PrivateKey};
use crate::sources::mcp::config::variables::{Place, in_home};
use crate::sources::web::is_loopback;
use crate::text::{QUOTED_CHARS, shorten};

/// The entry's keys for OAuth that have not been read yet.
struct Unread(Map<String, Value>);

impl Unread {
    /// Takes out every spelling of these names. `clientId`, `client_id` and `CLIENT_ID` are one.
    fn take(&mut self, names: &[&str]) -> Option<(String, Value)> {
        let is_meant = |key: &&String| {
            let plain = key.replace('_', "");
            names.iter().any(|name| name.eq_ignore_ascii_case(&plain))
        };
        let keys = Vec::from_iter(self.0.keys().filter(is_meant).cloned());
        let taken = Vec::from_iter(keys.iter().filter_map(|key| self.0.shift_remove_entry(key)));
        taken.into_iter().find(|(_, value)| !value.is_null())
    }
}

impl EntryReader<'_> {
    /// `None` if the entry turns OAuth off, or has other credentials.
    pub(super) fn oauth(&mut self, has_credentials: bool) -> Result<Option<OAuthSettings>, String> {
        let mut unread = Unread(Map::new());
        for key in OAUTH_TABLE_KEYS {
            match self.fields.raw(key) {
                Value::Bool(false) => return Ok(None),
                Value::Object(table) => unread.0.extend(table.clone()),
                _ => {}
            }
        }
        let own_keys = self.fields.iter();
        let own_keys = own_keys.filter(|(key, _)| OAUTH_KEYS.contains(&key.as_str()));
        unread
            .0
            .extend(own_keys.map(|(key, value)| (key.clone(), value.clone())));
        if unread
            .take(&["enabled"])
            .is_some_and(|(_, is_on)| is_on == false)
        {
            return Ok(None);
        }
        if has_credentials {
            if !unread.0.is_empty() {
                self.warn("OAuth is not used, since the entry has credentials of its own".into());
            }
            return Ok(None);
        }

        let settings = self.oauth_settings(&mut unread)?;
        check(&settings)?;
        for key in unread.0.keys() {
            let key = shorten(key, QUOTED_CHARS);
            self.warn(format!("`{}` in `oauth` is ignored", key.escape_debug()));
        }
        Ok(Some(settings))
    }

    fn oauth_settings(&mut self, unread: &mut Unread) -> Result<OAuthSettings, String> {
        let client_id = self.oauth_text(unread, &["clientId"])?;
        let client_secret = self.oauth_text(unread, &["clientSecret"])?;
        if let Some(secret) = &client_secret {
            self.variables
                .notes
                .secrets
                .add_declared("clientSecret", secret);
        }
        let is_unattended = match self.oauth_text(unread, &["grantType"])?.as_deref() {
            None | Some("authorization_code") => false,
            Some("client_credentials") => true,
            Some(_) => {
                return Err("`grantType` must be authorization_code or client_credentials".into());
            }
        };
        Ok(OAuthSettings {
            redirect_uri: self.redirect_uri(unread, client_id.is_some())?,
            client_id,
            client_secret,
            is_unattended,
            private_key: self.private_key(unread)?,
            scopes: self.scopes(unread)?,
            client_metadata_url: self.oauth_address(unread, &["clientMetadataUrl"])?,
            issuer: self.oauth_address(unread, &["issuer"])?,
            metadata_url: self.oauth_address(unread, &["authServerMetadataUrl"])?,
            authorization_url: self.oauth_address(unread, &["authorizationUrl"])?,
            token_url: self.oauth_address(unread, &["tokenUrl"])?,
            resource: self.oauth_address(unread, &["resource", "oauthResource"])?,
        })
    }

    /// A client that was registered for another program has that program's address.
    fn redirect_uri(
        &mut self,
        unread: &mut Unread,
        has_client: bool,
    ) -> Result<Option<String>, String> {
        let port = self.oauth_text(unread, &["callbackPort"])?;
        let given =
            self.oauth_address(unread, &["redirectUri", "callbackUrl", "oauthRedirectUrl"])?;
        let (host, usual_port, path) = match self.file.client {
            Client::OpenCode => ("127.0.0.1", Some(19876), "mcp/oauth/callback"),
            Client::Gemini => ("localhost", Some(7777), "oauth/callback"),
            Client::Codex => ("127.0.0.1", None, "callback"),
            _ => ("localhost", None, "callback"),
        };
        let port = port.map(|port| port.parse::<u16>()).transpose();
        let port = port.map_err(|_| "`callbackPort` must be a port's number")?;
        if let Some(given) = given {
            return Ok(Some(with_port(given, port.unwrap_or(0))));
        }
        let port = port.or(usual_port.filter(|_| has_client));
        Ok(port.map(|port| format!("http://{host}:{port}/{path}")))
    }

    fn private_key(&mut self, unread: &mut Unread) -> Result<Option<PrivateKey>, String> {
        let Some(file) = self.oauth_text(unread, &["privateKeyFile"])? else {
            return Ok(None);
        };
        let file = self.file.workspace.join(in_home(&file));
        self.variables.notes.private_files.push(file.clone());
        let id = self.oauth_text(unread, &["keyId"])?;
        Ok(Some(PrivateKey { file, id }))
    }

    fn scopes(&mut self, unread: &mut Unread) -> Result<BTreeSet<String>, String> {
        let mut scopes = BTreeSet::new();
        let Some((key, value)) = unread.take(&["scopes", "scope", "oauthScope"]) else {
            return Ok(scopes);
        };
        for item in value
            .as_array()
            .map_or(std::slice::from_ref(&value), Vec::as_slice)
        {
            let fault = || format!("`{key}` must be a string, or a list of strings");
            let written = item.as_str().ok_or_else(fault)?;
            let filled = self.variables.expand(written, Place::Key(&key))?;
            scopes.extend(filled.split_whitespace().map(str::to_owned));
        }
        Ok(scopes)
    }

    /// A value with its placeholders filled in. An empty one is as good as none.
    fn oauth_text(
        &mut self,
        unread: &mut Unread,
        names: &[&str],
    ) -> Result<Option<String>, String> {
        let text = match unread.take(names) {
            None => return Ok(None),
            Some((key, Value::String(text))) => self.variables.expand(&text, Place::Key(&key))?,
            Some((_, Value::Number(number))) => number.to_string(),
            Some((key, _)) => return Err(format!("`{key}` must be a string")),
        };
        Ok(Some(text.trim().to_owned()).filter(|text| !text.is_empty()))
    }

    /// It stays as it is written, since an issuer compares it as text.
    fn oauth_address(
        &mut self,
        unread: &mut Unread,
        names: &[&str],
    ) -> Result<Option<String>, String> {
        match self.oauth_text(unread, names)? {
            Some(text) if Url::parse(&text).is_err() => {
                Err(format!("`{}` must be a whole address", names[0]))
            }
            address => Ok(address),
        }
    }
}

/// An address on loopback that has no port may take any, which 0 stands for.
fn with_port(redirect: String, port: u16) -> String {
    match Url::parse(&redirect) {
        Ok(mut url) if url.scheme() == "http" && url.port().is_none() && is_loopback(&url) => {
            _ = url.set_port(Some(port));
            url.into()
        }
        _ => redirect,
    }
}

fn check(settings: &OAuthSettings) -> Result<(), &'static str> {
    let has_proof = settings.client_secret.is_some() || settings.private_key.is_some();
    let has_urls = [&settings.authorization_url, &settings.token_url].map(Option::is_some);
    if has_proof && settings.client_id.is_none() {
        Err("a `clientSecret` or a `privateKeyFile` needs a `clientId`")
    } else if settings.is_unattended && !has_proof {
        Err("client_credentials needs a `clientId`, with a `clientSecret` or a `privateKeyFile`")
    } else if !settings.is_unattended && settings.private_key.is_some() {
        Err("a `privateKeyFile` needs \"grantType\": \"client_credentials\"")
    } else if !settings.is_unattended && has_urls[0] != has_urls[1] {
        Err("`authorizationUrl` and `tokenUrl` go together")
    } else {
        Ok(())
    }
}
