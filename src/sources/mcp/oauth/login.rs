//! Begins and ends a person's login. The command supplies the browser, and takes its answer.

use std::collections::HashMap;

use reqwest::Url;
use rmcp::transport::auth::OAuthClientConfig;

use super::Account;
use super::discovery::{Discovered, OFFLINE_ACCESS, words};
use super::issuer::Tokens;
use super::store::{SavedLogin, VERSION};

const CLIENT_NAME: &str = env!("CARGO_PKG_NAME");

/// A login that waits for its person.
pub(crate) struct PendingLogin<'a> {
    account: &'a Account,
    discovered: Discovered,
    /// All but its tokens.
    login: SavedLogin,
    /// What the person is to open.
    pub(crate) address: Url,
}

pub(crate) enum LoggedOut {
    HadNoLogin,
    Revoked,
    /// Its tokens are forgotten here, and may still be good. This is why.
    NotRevoked(String),
}

impl Account {
    /// Where the config wants the browser sent back to.
    pub(crate) fn configured_redirect(&self) -> Option<&str> {
        self.settings.redirect_uri.as_deref()
    }

    /// Where the client that an earlier login registered can have it sent.
    pub(crate) fn registered_redirect(&self) -> Option<String> {
        self.saved().ok()??.registered_redirect
    }

    pub(crate) fn hide(&self, text: String) -> String {
        self.secrets.hide(text)
    }

    pub(crate) async fn begin_login(&self, redirect: &str) -> Result<PendingLogin<'_>, String> {
        if self.settings.is_unattended {
            return Err("it needs no login, since its `grantType` is `client_credentials`".into());
        }
        let mut discovered = self.discover().await?;
        self.requests
            .check(&discovered.metadata.authorization_endpoint)?;
        let earlier = self.earlier_login(&discovered).await?;
        let mut login = SavedLogin {
            version: VERSION,
            issuer: discovered.issuer.clone(),
            client_id: String::new(),
            client_secret: None,
            registered_redirect: None,
            scopes: discovered.scopes.clone(),
            wanted_scopes: Default::default(),
            tokens: None,
        };
        if let Some(earlier) = &earlier {
            login.scopes.extend(earlier.wanted_scopes.clone());
            login.wanted_scopes.clone_from(&earlier.wanted_scopes);
        }
        self.choose_client(&mut login, earlier, &mut discovered, redirect)
            .await?;

        let mut client = OAuthClientConfig::new(&login.client_id, redirect);
        let secret = self.settings.client_secret.clone();
        client.client_secret = login.client_secret.clone().or(secret);
        discovered.manager.configure_client(client).map_err(words)?;
        let scopes = Vec::from_iter(login.scopes.iter().map(String::as_str));
        let address = discovered.manager.get_authorization_url(&scopes).await;
        let mut address = self.requests.check(&address.map_err(words)?)?;
        let query = address.query().unwrap_or_default().as_bytes();
        address.set_query(Some(&self.requests.with_configured_resource(query)));
        // Without this, an issuer that follows OpenID Connect drops that scope.
        if login.scopes.contains(OFFLINE_ACCESS) {
            address.query_pairs_mut().append_pair("prompt", "consent");
        }
        Ok(PendingLogin {
            account: self,
            address,
            discovered,
            login,
        })
    }

    /// The login that this one replaces, if it has the same issuer.
    async fn earlier_login(&self, discovered: &Discovered) -> Result<Option<SavedLogin>, String> {
        let store = self.store.lock().await?;
        let Some(mut earlier) = self.saved()? else {
            return Ok(None);
        };
        let (old, new) = (&earlier.issuer.name, &discovered.issuer.name);
        if old != new && self.settings.client_id.is_some() {
            return Err(format!(
                "its authorization server was {old}, and is now {new}. \
                 If the client in `oauth` is meant for that one, run `logout` first"
            ));
        }
        if old != new {
            return Ok(None);
        }
        // An issuer that has forgotten a client tells only the browser. So if this login doesn't
        // end well, the next registers anew.
        let redirect = earlier.registered_redirect.take();
        store.write(&earlier)?;
        earlier.registered_redirect = redirect;
        Ok(Some(earlier))
    }

    async fn choose_client(
        &self,
        login: &mut SavedLogin,
        earlier: Option<SavedLogin>,
        discovered: &mut Discovered,
        redirect: &str,
    ) -> Result<(), String> {
        let fields = &discovered.metadata.additional_fields;
        let takes_documents =
            fields.get("client_id_metadata_document_supported") == Some(&true.into());
        let document = self.settings.client_metadata_url.as_ref();
        let document = document.filter(|_| takes_documents);
        if let Some(id) = self.settings.client_id.as_ref().or(document) {
            login.client_id.clone_from(id);
            return Ok(());
        }

        login.registered_redirect = Some(redirect.to_owned());
        // Many issuers hold a client to the very port and scopes that it registered.
        if let Some(earlier) = earlier
            && earlier.registered_redirect == login.registered_redirect
            && earlier.scopes.is_superset(&login.scopes)
        {
            (login.client_id, login.client_secret) = (earlier.client_id, earlier.client_secret);
            return Ok(());
        }
        let help = format!(
            "Register a client with it yourself, and give the entry an `oauth` with its \
             `clientId` and its `redirectUri`, such as {redirect}"
        );
        if discovered.metadata.registration_endpoint.is_none() {
            return Err(format!(
                "its authorization server registers no clients. {help}"
            ));
        }
        let scopes = Vec::from_iter(login.scopes.iter().map(String::as_str));
        let client = discovered
            .manager
            .register_client(CLIENT_NAME, redirect, &scopes);
        let client = client
            .await
            .map_err(|error| format!("{}. {help}", words(error)))?;
        (login.client_id, login.client_secret) = (client.client_id, client.client_secret);
        self.issued.add(login.secrets());
        Ok(())
    }

    /// Forgets the login, and has its issuer revoke it.
    pub(crate) async fn log_out(&self) -> Result<LoggedOut, String> {
        if self.saved()?.is_none() {
            return Ok(LoggedOut::HadNoLogin);
        }
        let store = self.store.lock().await?;
        let Some(saved) = self.saved()? else {
            return Ok(LoggedOut::HadNoLogin);
        };
        store.remove()?;
        drop(store);

        let Some(Tokens {
            access, refresh, ..
        }) = &saved.tokens
        else {
            return Ok(LoggedOut::Revoked);
        };
        if saved.issuer.revocation_url.is_none() {
            let cause = "its authorization server offers no revocation";
            return Ok(LoggedOut::NotRevoked(cause.to_owned()));
        }
        let revoke = |kind, token| {
            saved
                .issuer
                .revoke(&self.requests, self.proof(&saved), kind, token)
        };
        let revoked = match refresh {
            Some(refresh) => {
                let revoked = revoke("refresh_token", refresh).await;
                // Not every issuer can revoke one of these, which soon expires anyway.
                _ = revoke("access_token", access).await;
                revoked
            }
            None => revoke("access_token", access).await,
        };
        Ok(match revoked {
            Ok(()) => LoggedOut::Revoked,
            Err(failure) => LoggedOut::NotRevoked(failure.to_string()),
        })
    }
}

impl PendingLogin<'_> {
    /// The value that the answer to this login, and to no other, carries as its `state`.
    pub(crate) fn state(&self) -> String {
        query(&self.address).remove("state").unwrap_or_default()
    }

    /// Gets the tokens and saves them. `answer` is the address that the browser was sent back to.
    ///
    /// Says whether the login will outlast its first token.
    pub(crate) async fn finish(mut self, answer: &Url) -> Result<bool, String> {
        let mut answer = query(answer);
        let Some(code) = answer.remove("code") else {
            let said = ["error", "error_description"].map(|name| answer.remove(name));
            let said = Vec::from_iter(said.into_iter().flatten()).join(": ");
            return Err(format!("its authorization server gave no code: {said}"));
        };
        // With addresses from the config there may be no name to compare it with.
        let has_name = self.discovered.metadata.issuer.is_some();
        let issuer = answer.remove("iss").filter(|_| has_name);
        let (manager, state) = (&self.discovered.manager, self.state());
        let response =
            manager.exchange_code_for_token_with_issuer(&code, &state, issuer.as_deref());
        let tokens = Tokens::new(&response.await.map_err(words)?);
        let will_last = tokens.refresh.is_some() || !tokens.expires();
        self.login.tokens = Some(tokens);
        self.account.store.lock().await?.write(&self.login)?;
        Ok(will_last)
    }
}

fn query(url: &Url) -> HashMap<String, String> {
    url.query_pairs().into_owned().collect()
}
