//! OAuth for a server on HTTP.
//!
//! `login` gets a person's tokens and puts them in the `store`, and `renewal` keeps them fresh. An
//! `unattended` client gets its own, and keeps them in memory. rmcp does the `discovery`, the
//! registration and the exchange of a code. The other requests go through `issuer`.

mod assertion;
mod discovery;
mod issuer;
mod login;
mod renewal;
mod requests;
mod store;
mod unattended;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use reqwest::header::WWW_AUTHENTICATE;
use reqwest::{Response, StatusCode};
use rmcp::transport::auth::WWWAuthenticateParams;

pub(crate) use self::login::LoggedOut;
use self::renewal::Renewals;
use self::requests::Requests;
use self::store::{SavedLogin, Store};
use self::unattended::UnattendedClient;
use super::config::{HttpEndpoint, Launch, OAuthSettings, ServerConfig};
use crate::lock;
use crate::secrets::{IssuedSecrets, Secrets};

/// How each failure starts that only a person can mend.
pub(super) const NEEDS_AUTHORIZATION: &str = "it needs authorization";
/// After a server has refused a token that was just issued, no other is got for it for this long.
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_secs(10);

type Scopes = BTreeSet<String>;

/// What the config and the store know of the user's access to one server.
pub(crate) struct Account {
    settings: OAuthSettings,
    requests: Arc<Requests>,
    store: Store,
    issued: IssuedSecrets,
    /// Those of the config, which follow `issued`.
    secrets: Secrets,
    /// What to tell a person to do.
    how_to_log_in: String,
}

impl Account {
    /// `None` if the entry has no use for OAuth.
    pub(crate) fn of(config: &ServerConfig) -> Option<Self> {
        let Ok(Launch::Http(endpoint)) = &config.launch else {
            return None;
        };
        let HttpEndpoint { url, oauth, .. } = endpoint;
        let settings = oauth.as_deref().ok()?.clone();
        Some(Self {
            store: Store::of(url, settings.client_id.as_deref()),
            requests: Arc::new(Requests::new(endpoint.clone())),
            settings,
            issued: config.issued.clone(),
            secrets: config.secrets.clone(),
            how_to_log_in: config.how_to_log_in.clone(),
        })
    }

    /// The login as it is now, whichever process last changed it. Its secrets are masked from here on.
    fn saved(&self) -> Result<Option<SavedLogin>, String> {
        let saved = self.store.read()?;
        if let Some(saved) = &saved {
            self.issued.add(saved.secrets());
        }
        Ok(saved)
    }

    fn needs_login(&self, reason: &str) -> String {
        format!("{NEEDS_AUTHORIZATION}{reason}: {}", self.how_to_log_in)
    }
}

/// Gives each request to one server its token.
pub(super) struct Authorizer {
    account: Arc<Account>,
    unattended: Option<UnattendedClient>,
    renewals: Renewals,
    /// When the server last refused a token that was just issued.
    last_refusal: Mutex<Option<Instant>>,
}

impl Authorizer {
    pub(super) fn new(account: Account) -> Self {
        // Another tool may come upon its tokens before the server is ever used.
        _ = account.saved();
        let is_unattended = account.settings.is_unattended;
        Self {
            account: Arc::new(account),
            unattended: is_unattended.then(UnattendedClient::default),
            renewals: Renewals::default(),
            last_refusal: Mutex::default(),
        }
    }

    /// The token for the next request. Without a login there is none, and the server may want none.
    pub(super) async fn token(&self) -> Result<Option<String>, String> {
        if let Some(client) = &self.unattended {
            return client.token(&self.account).await.map(Some);
        }
        // A fault in the store is told if the server turns out to want a token.
        let saved = self.account.saved().ok().flatten();
        let Some(tokens) = saved.and_then(|saved| saved.tokens) else {
            return Ok(None);
        };
        if !tokens.is_due() || tokens.refresh.is_none() {
            return Ok(Some(tokens.access));
        }
        match self.renewals.renew(&self.account, &tokens.access).await {
            Ok(renewed) => Ok(Some(renewed)),
            Err(_) if !tokens.has_expired() => Ok(Some(tokens.access)),
            Err(cause) => Err(cause),
        }
    }

    /// A token with which to send a request again, if it was refused for the one that it had.
    pub(super) async fn better_token(
        &self,
        sent: &str,
        response: &Response,
    ) -> Result<Option<String>, String> {
        let is_refused = response.status() == StatusCode::UNAUTHORIZED;
        if is_refused
            && lock(&self.last_refusal).is_some_and(|at| at.elapsed() < PAUSE_AFTER_REFUSAL)
        {
            return Ok(None);
        }
        let better = match (&self.unattended, missing_scopes(response)) {
            (Some(client), scopes) if is_refused || scopes.is_some() => {
                let scopes = scopes.unwrap_or_default();
                client.replace(&self.account, sent, scopes).await?
            }
            (None, _) if is_refused => self.renewals.renew(&self.account, sent).await?,
            _ => return Ok(None),
        };
        Ok((better != sent).then_some(better))
    }

    pub(super) fn note_new_token_refused(&self) {
        *lock(&self.last_refusal) = Some(Instant::now());
    }

    /// What to do about a refusal, if it is for want of a token or of a scope.
    pub(super) async fn advice(&self, response: &Response) -> Option<String> {
        let scopes = missing_scopes(response);
        if scopes.is_none() && response.status() != StatusCode::UNAUTHORIZED {
            return None;
        }
        if self.unattended.is_some() {
            return Some(format!(
                "{NEEDS_AUTHORIZATION}: it refuses the token of the client in `oauth`"
            ));
        }
        let advice = match scopes {
            Some(scopes) => self.want(scopes).await,
            None => self.account.saved().map(|_| {
                let advice = self.account.needs_login("");
                match challenge(response) {
                    Some(_) => advice,
                    None => advice + ", or give a valid token in `headers`",
                }
            }),
        };
        Some(advice.unwrap_or_else(|fault| format!("{NEEDS_AUTHORIZATION}, and {fault}")))
    }

    /// Has the next login ask for these scopes, beside those of this one.
    async fn want(&self, scopes: Scopes) -> Result<String, String> {
        if self.account.saved()?.is_some() {
            let store = self.account.store.lock().await?;
            if let Some(mut saved) = self.account.saved()? {
                saved.wanted_scopes.extend(saved.scopes.clone());
                saved.wanted_scopes.extend(scopes);
                store.write(&saved)?;
            }
        }
        Ok(self.account.needs_login(" for more scopes"))
    }

    /// Lets a renewal that is under way save its tokens.
    pub(super) async fn close(&self) {
        self.renewals.finish().await;
    }
}

/// The challenges of a refusal, as one line.
fn challenge(response: &Response) -> Option<String> {
    let values = response.headers().get_all(WWW_AUTHENTICATE).iter();
    let values = Vec::from_iter(values.filter_map(|value| value.to_str().ok()));
    (!values.is_empty()).then(|| values.join(", "))
}

/// The scopes that a request needs, if it was refused for having too few.
fn missing_scopes(response: &Response) -> Option<Scopes> {
    if response.status() != StatusCode::FORBIDDEN {
        return None;
    }
    let challenge = WWWAuthenticateParams::parse(&challenge(response)?, response.url());
    if !challenge.is_insufficient_scope() {
        return None;
    }
    let scopes = challenge.scope.unwrap_or_default();
    Some(scopes.split_whitespace().map(str::to_owned).collect())
}

/// Scopes as a request carries them.
fn joined(scopes: &Scopes) -> String {
    Vec::from_iter(scopes.iter().map(String::as_str)).join(" ")
}
