//! What a client asks of an authorization server by itself: new tokens, and the end of old ones.
//!
//! rmcp can't revoke, signs only with a C library, and respells a resource that it didn't discover
//! in this process. It also tells a rejection by its body alone, even under a status of 5xx.

use std::fmt;

use data_encoding::BASE64;
use oauth2::TokenResponse;
use reqwest::StatusCode;
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use rmcp::transport::auth::{AuthorizationMetadata, OAuthTokenResponse};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::form_urlencoded::{self, byte_serialize};

use super::requests::{FORM, Requests};

/// How long before its end a token is renewed, unless that is over half of its life.
const RENEWAL_MARGIN_SECONDS: i64 = 30;
const JWT_ASSERTION: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";

/// An authorization server, as it was at the login. Tokens go back to no other.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Issuer {
    /// Its identifier, or its `token_url` if it has none.
    pub(super) name: String,
    token_url: String,
    pub(super) revocation_url: Option<String>,
    takes_secret_in_body: bool,
    /// The MCP server, as its tokens name it.
    resource: String,
}

/// How a client shows who it is.
#[derive(Clone, Copy)]
pub(super) enum Proof<'a> {
    Id(&'a str),
    Secret { id: &'a str, secret: &'a str },
    Assertion(&'a str),
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Tokens {
    pub(super) access: String,
    pub(super) refresh: Option<String>,
    /// In seconds since 1970.
    issued_at: i64,
    /// In seconds.
    lifetime: Option<u32>,
}

pub(super) struct Failure {
    /// The issuer's own code, if it has turned the request down and not merely failed.
    pub(super) rejection: Option<String>,
    words: String,
}

impl Issuer {
    pub(super) fn new(metadata: &AuthorizationMetadata, resource: String) -> Self {
        let field = |name| metadata.additional_fields.get(name);
        let methods = field("token_endpoint_auth_methods_supported").and_then(Value::as_array);
        let has_method = |name: &str| methods.is_some_and(|all| all.contains(&name.into()));
        let revocation_url = field("revocation_endpoint").and_then(Value::as_str);
        let token_url = metadata.token_endpoint.clone();
        Self {
            name: metadata.issuer.clone().unwrap_or_else(|| token_url.clone()),
            token_url,
            revocation_url: revocation_url.map(str::to_owned),
            // As rmcp chooses, when it exchanges the code.
            takes_secret_in_body: has_method("client_secret_post")
                && !has_method("client_secret_basic"),
            resource,
        }
    }

    pub(super) async fn issue(
        &self,
        requests: &Requests,
        proof: Proof<'_>,
        grant: &[(&str, &str)],
    ) -> Result<Tokens, Failure> {
        let fields = [grant, &[("resource", &self.resource)]].concat();
        let body = self.post(requests, &self.token_url, proof, fields).await?;
        match serde_json::from_slice(&body) {
            Ok(response) => Ok(Tokens::new(&response)),
            // The parser's own words could quote a token.
            Err(_) => Err(Failure::of_answer(StatusCode::OK, &body)),
        }
    }

    /// `kind` is `access_token` or `refresh_token`. It does nothing if the issuer can't revoke.
    pub(super) async fn revoke(
        &self,
        requests: &Requests,
        proof: Proof<'_>,
        kind: &str,
        token: &str,
    ) -> Result<(), Failure> {
        if let Some(url) = &self.revocation_url {
            let fields = vec![("token", token), ("token_type_hint", kind)];
            self.post(requests, url, proof, fields).await?;
        }
        Ok(())
    }

    async fn post<'a>(
        &self,
        requests: &Requests,
        url: &str,
        proof: Proof<'a>,
        mut fields: Vec<(&'a str, &'a str)>,
    ) -> Result<Vec<u8>, Failure> {
        let mut request = oauth2::http::Request::post(url)
            .header(ACCEPT, "application/json")
            .header(CONTENT_TYPE, FORM);
        match proof {
            Proof::Id(id) => fields.push(("client_id", id)),
            Proof::Secret { id, secret } if self.takes_secret_in_body => {
                fields.extend([("client_id", id), ("client_secret", secret)]);
            }
            Proof::Secret { id, secret } => {
                let encoded = |text: &str| String::from_iter(byte_serialize(text.as_bytes()));
                let pair = format!("{}:{}", encoded(id), encoded(secret));
                let basic = format!("Basic {}", BASE64.encode(pair.as_bytes()));
                request = request.header(AUTHORIZATION, basic);
            }
            Proof::Assertion(jwt) => fields.extend([
                ("client_assertion_type", JWT_ASSERTION),
                ("client_assertion", jwt),
            ]),
        }
        let form = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(fields)
            .finish();
        let request = request.body(form.into_bytes());
        let request = request.map_err(|error| error.to_string())?;
        let response = requests.exchange(request).await?;
        if !response.status().is_success() {
            return Err(Failure::of_answer(response.status(), response.body()));
        }
        Ok(response.into_body())
    }
}

impl<'a> Proof<'a> {
    pub(super) fn of(id: &'a str, secret: Option<&'a str>) -> Self {
        secret.map_or(Self::Id(id), |secret| Self::Secret { id, secret })
    }
}

impl Tokens {
    pub(super) fn new(response: &OAuthTokenResponse) -> Self {
        let lifetime = response.expires_in().map(|life| life.as_secs());
        Self {
            access: response.access_token().secret().clone(),
            refresh: response.refresh_token().map(|token| token.secret().clone()),
            issued_at: now(),
            // Some issuers write 0 for a token that lasts.
            lifetime: lifetime.and_then(|life| life.try_into().ok().filter(|life| *life > 0)),
        }
    }

    pub(super) fn secrets(&self) -> impl Iterator<Item = &str> {
        std::iter::once(self.access.as_str()).chain(self.refresh.as_deref())
    }

    pub(super) fn expires(&self) -> bool {
        self.lifetime.is_some()
    }

    pub(super) fn is_due(&self) -> bool {
        self.ends_within(RENEWAL_MARGIN_SECONDS)
    }

    pub(super) fn has_expired(&self) -> bool {
        self.ends_within(0)
    }

    fn ends_within(&self, seconds: i64) -> bool {
        let age = now().saturating_sub(self.issued_at);
        let lifetime = self.lifetime.map(i64::from);
        lifetime.is_some_and(|life| age >= life - seconds.min(life / 2))
    }
}

pub(super) fn now() -> i64 {
    chrono::Utc::now().timestamp()
}

impl Failure {
    /// Only the fields of an error are quoted, since any other body may hold a token.
    fn of_answer(status: StatusCode, body: &[u8]) -> Self {
        let json: Value = serde_json::from_slice(body).unwrap_or_default();
        let code = json["error"].as_str();
        let mut words = format!("HTTP {status}");
        for said in code.into_iter().chain(json["error_description"].as_str()) {
            words += &format!(": {said}");
        }
        if status.is_success() && code.is_none() {
            words += ", with no usable token";
        }
        let is_passing = status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
        Self {
            rejection: code.filter(|_| !is_passing).map(str::to_owned),
            words,
        }
    }
}

impl From<String> for Failure {
    fn from(words: String) -> Self {
        Self {
            rejection: None,
            words,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.words)
    }
}
