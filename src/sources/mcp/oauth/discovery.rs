//! Finds out who issues a server's tokens, and what to ask for.

use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderValue};
use reqwest::{Method, Request, StatusCode, Url};
use rmcp::transport::auth::{AuthError, AuthorizationManager, AuthorizationMetadata};

use super::issuer::Issuer;
use super::{Account, Scopes, challenge};
use crate::sources::web;

/// Many servers let anyone in as far as `initialize`.
const PROBE: &str = r#"{"jsonrpc":"2.0","id":0,"method":"tools/list"}"#;
pub(super) const OFFLINE_ACCESS: &str = "offline_access";

pub(super) struct Discovered {
    /// It has the metadata, and is ready for a client.
    pub(super) manager: AuthorizationManager,
    pub(super) metadata: AuthorizationMetadata,
    pub(super) issuer: Issuer,
    /// Those of the config, or else those that the server suggests.
    pub(super) scopes: Scopes,
}

impl Account {
    pub(super) async fn discover(&self) -> Result<Discovered, String> {
        let mut manager = self.manager().await?;
        let metadata = match self.configured_metadata().await? {
            Some(metadata) => metadata,
            None => self.published_metadata(&manager).await?,
        };
        let mut scopes = self.settings.scopes.clone();
        if scopes.is_empty() {
            scopes.extend(manager.select_initial_scopes(&[]).await);
        }
        let mut offered = metadata.scopes_supported.iter().flatten();
        let offers_offline_access = offered.any(|scope| scope == OFFLINE_ACCESS);
        if offers_offline_access && !scopes.is_empty() && !self.settings.is_unattended {
            scopes.insert(OFFLINE_ACCESS.to_owned());
        }

        let resource = match &self.settings.resource {
            Some(configured) => configured.clone(),
            None => resource_of(&mut manager, &metadata).await.map_err(words)?,
        };
        manager.set_metadata(metadata.clone());
        Ok(Discovered {
            manager,
            issuer: Issuer::new(&metadata, resource),
            metadata,
            scopes,
        })
    }

    async fn manager(&self) -> Result<AuthorizationManager, String> {
        // The rest of the address may hold a key, which is none of the issuer's business.
        let server = &self.requests.server.url;
        let server = server.origin().ascii_serialization() + server.path();
        let requests = self.requests.clone();
        let manager = AuthorizationManager::new_with_oauth_http_client(server, requests);
        let mut manager = manager.await.map_err(words)?;
        if let Some(issuer) = &self.settings.issuer {
            manager.set_expected_issuer(issuer).map_err(words)?;
        }
        Ok(manager)
    }

    async fn configured_metadata(&self) -> Result<Option<AuthorizationMetadata>, String> {
        let settings = &self.settings;
        if let Some(address) = &settings.metadata_url {
            let request = oauth2::http::Request::get(address).body(Vec::new());
            let request = request.map_err(|error| error.to_string())?;
            let response = self.requests.exchange(request).await?;
            let status = response.status();
            return serde_json::from_slice(response.body())
                .map(Some)
                .map_err(|cause| {
                    format!("`authServerMetadataUrl` gave no metadata (HTTP {status}): {cause}")
                });
        }
        let Some(token_url) = &settings.token_url else {
            return Ok(None);
        };
        let mut metadata = AuthorizationMetadata::default();
        metadata.token_endpoint.clone_from(token_url);
        // An unattended client has none, and rmcp wants one all the same.
        let authorization_url = settings.authorization_url.as_ref().unwrap_or(token_url);
        metadata
            .authorization_endpoint
            .clone_from(authorization_url);
        metadata.issuer.clone_from(&settings.issuer);
        Ok(Some(metadata))
    }

    async fn published_metadata(
        &self,
        manager: &AuthorizationManager,
    ) -> Result<AuthorizationMetadata, String> {
        let refusal = self.refusal_without_token().await?;
        let found = manager.resolve_metadata_from_challenge(refusal.as_deref());
        let found = found.await.map_err(words)?;
        // What is left is a guess, at the addresses of MCP 2025-03-26.
        if !found.source.is_discovered() && refusal.is_none() {
            return Err("it doesn't ask for a login, and names no authorization server".into());
        }
        Ok(found.metadata)
    }

    /// The server's challenge, perhaps empty, if it refuses a request that has no token.
    async fn refusal_without_token(&self) -> Result<Option<String>, String> {
        let url = &self.requests.server.url;
        let mut post = Request::new(Method::POST, url.clone());
        *post.body_mut() = Some(PROBE.into());
        let json = HeaderValue::from_static("application/json");
        post.headers_mut().insert(CONTENT_TYPE, json);
        // The older transport has only GET at this address.
        for mut request in [post, Request::new(Method::GET, url.clone())] {
            let accepted = HeaderValue::from_static(super::super::http::ACCEPTED);
            request.headers_mut().insert(ACCEPT, accepted);
            let response = self.requests.send(request).await?;
            if response.status() == StatusCode::UNAUTHORIZED {
                return Ok(Some(challenge(&response).unwrap_or_default()));
            }
        }
        Ok(None)
    }
}

/// The server's name for itself. rmcp gives that away only inside an address to log in at.
async fn resource_of(
    manager: &mut AuthorizationManager,
    metadata: &AuthorizationMetadata,
) -> Result<String, AuthError> {
    let mut any_flow = metadata.clone();
    any_flow.response_types_supported = None;
    any_flow.code_challenge_methods_supported = Some(vec!["S256".to_owned()]);
    manager.set_metadata(any_flow);
    manager.configure_client_id("unused")?;
    let address = Url::parse(&manager.get_authorization_url(&[]).await?)?;
    let resources = address.query_pairs().filter(|(name, _)| name == "resource");
    Ok(resources.last().unwrap_or_default().1.into_owned())
}

pub(super) fn words(error: AuthError) -> String {
    web::with_causes(&error)
}
