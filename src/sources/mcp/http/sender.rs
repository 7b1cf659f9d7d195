//! Sends requests to one server, each with the entry's headers and its token.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap};
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode, Url};
use tokio_util::bytes::Bytes;

use super::super::config::HttpEndpoint;
use super::super::oauth::{Authorizer, NEEDS_AUTHORIZATION};
use super::super::outgoing::Parcel;
use super::refusal::Refusal;
use super::{ACCEPTED, entry_headers, redirects_within_origin};
use crate::lock;
use crate::sources::web;

pub(in super::super) struct Sender {
    client: Client,
    headers: HeaderMap,
    /// Or else what to do if the server refuses us.
    authorizer: Result<Arc<Authorizer>, String>,
    /// Where the latest POST that succeeded went, after any redirects.
    last_url: Mutex<Option<Url>>,
}

/// Why a request has no answer.
pub(super) enum Unanswered {
    /// The connection failed.
    Broken(String),
    /// No token could be had, so the server has not taken it in.
    NoToken(String),
    Abandoned,
}

impl Sender {
    pub(in super::super) fn new(
        endpoint: &HttpEndpoint,
        authorizer: Option<&Arc<Authorizer>>,
    ) -> Result<Self, String> {
        Ok(Self {
            headers: entry_headers(endpoint)?,
            client: web::client(&endpoint.url, redirects_within_origin(&endpoint.url))?,
            authorizer: authorizer
                .cloned()
                .ok_or_else(|| endpoint.oauth.clone().err().unwrap_or_default()),
            last_url: Mutex::default(),
        })
    }

    /// Sends a request that has no body.
    pub(super) async fn fetch(
        &self,
        method: Method,
        url: &str,
        headers: HeaderMap,
    ) -> Result<Response, Unanswered> {
        self.send(|| self.request(method.clone(), url, &headers))
            .await
    }

    /// Sends a message. If it is a call, it stops when that is abandoned.
    pub(super) async fn post(
        &self,
        url: &str,
        headers: HeaderMap,
        body: Vec<u8>,
        parcel: Option<&Parcel>,
    ) -> Result<Response, Unanswered> {
        let body = Bytes::from(body);
        let post_to = |url: &str| {
            let post = self.request(Method::POST, url, &headers);
            post.header(CONTENT_TYPE, "application/json")
        };
        let sending = self.send(|| match parcel {
            Some(parcel) if body.len() > web::PIECE_BYTES => {
                let redirected = lock(&self.last_url).clone();
                let post = post_to(redirected.as_ref().map_or(url, Url::as_str));
                web::in_pieces(post, body.clone(), parcel.abandoned.clone())
            }
            _ => post_to(url).body(body.clone()),
        });
        let response = match parcel {
            // Dropping a request that is still connecting keeps it from its server.
            Some(parcel) => tokio::select! {
                biased;
                () = parcel.abandoned.cancelled() => return Err(Unanswered::Abandoned),
                response = sending => response?,
            },
            None => sending.await?,
        };
        if response.status().is_success() {
            *lock(&self.last_url) = Some(response.url().clone());
        }
        Ok(response)
    }

    fn request(&self, method: Method, url: &str, headers: &HeaderMap) -> RequestBuilder {
        let request = self.client.request(method, url).header(ACCEPT, ACCEPTED);
        request
            .headers(self.headers.clone())
            .headers(headers.clone())
    }

    /// A request that is refused for its token was not acted on, so it may go again with a new one.
    async fn send(&self, request: impl Fn() -> RequestBuilder) -> Result<Response, Unanswered> {
        let Ok(authorizer) = &self.authorizer else {
            return Ok(request().send().await?);
        };
        let token = Box::pin(authorizer.token()).await;
        let Some(token) = token.map_err(Unanswered::NoToken)? else {
            return Ok(request().send().await?);
        };
        let response = request().bearer_auth(&token).send().await?;
        let better = Box::pin(authorizer.better_token(&token, &response)).await;
        let Some(better) = better.map_err(Unanswered::NoToken)? else {
            return Ok(response);
        };
        let response = request().bearer_auth(better).send().await?;
        if response.status() == StatusCode::UNAUTHORIZED {
            authorizer.note_new_token_refused();
        }
        Ok(response)
    }

    /// The status is the answer, so a body that is slow or endless is read only in part.
    pub(super) async fn read_refusal(&self, mut response: Response) -> Refusal {
        const MAX_BYTES: usize = 1 << 20;
        const MAX_WAIT: Duration = Duration::from_secs(1);
        let mut body = Vec::new();
        let reading = async {
            while body.len() < MAX_BYTES
                && let Ok(Some(chunk)) = response.chunk().await
            {
                body.extend(chunk);
            }
        };
        _ = tokio::time::timeout(MAX_WAIT, reading).await;
        let mut refusal = Refusal::new(response.status(), response.headers(), &body);
        refusal.advice = match &self.authorizer {
            Ok(authorizer) => authorizer.advice(&response).await,
            Err(advice) => (response.status() == StatusCode::UNAUTHORIZED)
                .then(|| format!("{NEEDS_AUTHORIZATION}: {advice}")),
        };
        refusal
    }
}

impl Unanswered {
    pub(super) fn into_words(self) -> String {
        match self {
            Self::Broken(words) | Self::NoToken(words) => words,
            Self::Abandoned => "it was abandoned".to_owned(),
        }
    }
}

impl From<reqwest::Error> for Unanswered {
    fn from(error: reqwest::Error) -> Self {
        Self::Broken(web::cause_of(error))
    }
}
