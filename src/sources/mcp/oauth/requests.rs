//! Makes the requests of OAuth, to addresses that a server has named and that may be unfit.

use std::time::Duration;

use oauth2::{HttpRequest, HttpResponse};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Request, Response, Url};
use rmcp::transport::auth::{
    OAuthAddressPolicy, OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRequest,
};
use url::form_urlencoded;

use super::super::config::HttpEndpoint;
use super::super::http::{entry_headers, redirects_within_origin};
use crate::sources::web;

pub(super) const FORM: &str = "application/x-www-form-urlencoded";
const TIME_LIMIT: Duration = Duration::from_secs(20);
const MAX_BODY_BYTES: usize = 1 << 20;

pub(super) struct Requests {
    pub(super) server: HttpEndpoint,
}

impl Requests {
    pub(super) fn new(server: HttpEndpoint) -> Self {
        Self { server }
    }

    /// Refuses an address that is less safe than the server's own, or that is a number of this machine or its link.
    pub(super) fn check(&self, address: &str) -> Result<Url, String> {
        let server = &self.server.url;
        let url = Url::parse(address).map_err(|_| format!("{address:?} is not an address"))?;
        if url.scheme() != "https" && url.scheme() != server.scheme() {
            return Err(format!("{address:?} is refused, since it isn't on HTTPS"));
        }
        let policy = OAuthAddressPolicy::new(server).allowing_private_addresses();
        if !policy.allows_url(&url) {
            return Err(format!(
                "{address:?} is refused, since it is a local address"
            ));
        }
        Ok(url)
    }

    /// A form or a query that rmcp has made, which can't be told of the config's `resource`.
    pub(super) fn with_configured_resource(&self, form: &[u8]) -> String {
        let settings = self.server.oauth.as_ref().ok();
        let configured = settings.and_then(|settings| settings.resource.as_deref());
        let fields = form_urlencoded::parse(form).map(|(name, value)| match configured {
            Some(resource) if name == "resource" => (name, resource.into()),
            _ => (name, value),
        });
        form_urlencoded::Serializer::new(String::new())
            .extend_pairs(fields)
            .finish()
    }

    /// Sends a request, and leaves its answer's body unread.
    pub(super) async fn send(&self, mut request: Request) -> Result<Response, String> {
        let url = self.check(request.url().as_str())?;
        // A gateway in front of the server may want them.
        if url.origin() == self.server.url.origin() {
            let own = std::mem::replace(request.headers_mut(), entry_headers(&self.server)?);
            request.headers_mut().extend(own);
        }
        *request.timeout_mut() = Some(TIME_LIMIT);
        let client = web::client(&url, redirects_within_origin(&url))?;
        client.execute(request).await.map_err(web::cause_of)
    }

    pub(super) async fn exchange(&self, request: HttpRequest) -> Result<HttpResponse, String> {
        let mut response = self
            .send(request.try_into().map_err(web::cause_of)?)
            .await?;
        let mut whole = HttpResponse::default();
        *whole.status_mut() = response.status();
        *whole.headers_mut() = response.headers().clone();
        while let Some(chunk) = response.chunk().await.map_err(web::cause_of)? {
            whole.body_mut().extend(chunk);
            if whole.body().len() > MAX_BODY_BYTES {
                return Err("its answer is over the limit of 1 MiB".to_owned());
            }
        }
        Ok(whole)
    }
}

impl OAuthHttpClient for Requests {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        let mut request = request.request;
        if request
            .headers()
            .get(CONTENT_TYPE)
            .is_some_and(|kind| kind == FORM)
        {
            *request.body_mut() = self.with_configured_resource(request.body()).into();
        }
        Box::pin(async { Ok(self.exchange(request).await?) })
    }
}
