//! A client that acts for no person, and gets tokens on its own credentials.

use tokio::sync::Mutex;

use super::issuer::{Issuer, Proof, Tokens};
use super::{Account, NEEDS_AUTHORIZATION, Scopes, assertion, joined};

#[derive(Default)]
pub(super) struct UnattendedClient(Mutex<State>);

#[derive(Default)]
struct State {
    issuer: Option<Issuer>,
    scopes: Scopes,
    tokens: Option<Tokens>,
}

impl UnattendedClient {
    pub(super) async fn token(&self, account: &Account) -> Result<String, String> {
        let mut state = self.0.lock().await;
        match state.tokens.clone() {
            Some(tokens) if !tokens.is_due() => Ok(tokens.access),
            Some(tokens) if !tokens.has_expired() => {
                Ok(state.obtain(account).await.unwrap_or(tokens.access))
            }
            _ => state.obtain(account).await,
        }
    }

    /// A token in place of one that was refused, perhaps for want of the `missing` scopes.
    pub(super) async fn replace(
        &self,
        account: &Account,
        refused: &str,
        missing: Scopes,
    ) -> Result<String, String> {
        let mut state = self.0.lock().await;
        let has_asked = missing.is_subset(&state.scopes);
        if let Some(tokens) = &state.tokens
            && has_asked
            && (tokens.access != refused || !missing.is_empty())
        {
            return Ok(tokens.access.clone());
        }
        let before = state.scopes.clone();
        state.scopes.extend(missing);
        let obtained = state.obtain(account).await;
        if obtained.is_err() {
            // A scope that this client can't have must not spoil its later tokens.
            state.scopes = before;
        }
        obtained
    }
}

impl State {
    async fn obtain(&mut self, account: &Account) -> Result<String, String> {
        let tokens = self.request(account).await;
        let tokens = tokens.map_err(|cause| {
            format!("{NEEDS_AUTHORIZATION}, and the client in `oauth` got no token: {cause}")
        })?;
        account.issued.add(tokens.secrets());
        Ok(self.tokens.insert(tokens).access.clone())
    }

    async fn request(&mut self, account: &Account) -> Result<Tokens, String> {
        let issuer = match &mut self.issuer {
            Some(issuer) => issuer,
            unknown => {
                let discovered = Box::pin(account.discover()).await?;
                self.scopes.extend(discovered.scopes);
                unknown.insert(discovered.issuer)
            }
        };
        let settings = &account.settings;
        let id = settings.client_id.as_deref().unwrap_or_default();
        let key = settings.private_key.as_ref();
        let jwt = key.map(|key| assertion::sign(key, id, &issuer.name));
        let jwt = jwt.transpose()?;
        let proof = match &jwt {
            Some(jwt) => Proof::Assertion(jwt),
            None => Proof::of(id, settings.client_secret.as_deref()),
        };
        let scope = joined(&self.scopes);
        let mut grant = vec![("grant_type", "client_credentials")];
        if !scope.is_empty() {
            grant.push(("scope", &scope));
        }
        let issued = issuer.issue(&account.requests, proof, &grant).await;
        issued.map_err(|failure| failure.to_string())
    }
}
