//! Sends requests to one origin, and follows redirects only inside it.

use std::sync::OnceLock;

use protoagent_generator::internal::only_reads;
use reqwest::header::{HeaderMap, LOCATION};
use reqwest::redirect::Policy;
use reqwest::{Client, Method, Response, StatusCode, Url};
use tokio_util::bytes::Bytes;
use tokio_util::sync::CancellationToken;

use crate::sources::web::{self, MAX_REDIRECTS};

pub(super) struct Request {
    pub(super) method: Method,
    pub(super) url: Url,
    pub(super) headers: HeaderMap,
    pub(super) body: Option<Bytes>,
}

pub(super) struct Sender {
    base: Url,
    /// Made at the first request, since that loads the system's certificates.
    client: OnceLock<Result<Client, String>>,
}

impl Sender {
    pub(super) fn new(base: &Url) -> Self {
        Self {
            base: base.clone(),
            client: OnceLock::new(),
        }
    }

    /// The reply's head. It is a redirect if that is not to be followed.
    pub(super) async fn send(
        &self,
        mut request: Request,
        may_go_to: impl Fn(&Url) -> bool,
    ) -> Result<Response, String> {
        let client = || web::client(&self.base, Policy::none());
        let client = self.client.get_or_init(client).as_ref()?;
        let abandoned = CancellationToken::new();
        let if_dropped = abandoned.clone().drop_guard();
        let mut redirects = 0;
        loop {
            let response = send_once(client, &request, &abandoned).await?;
            let target = redirect_of(&request, &response).filter(|target| {
                redirects < MAX_REDIRECTS
                    && target.origin() == self.base.origin()
                    && may_go_to(target)
            });
            let Some(target) = target else {
                // A server may begin its reply while it still reads.
                if_dropped.disarm();
                return Ok(response);
            };
            request.url = target;
            redirects += 1;
        }
    }
}

/// Where the reply says that this very request should go.
fn redirect_of(request: &Request, response: &Response) -> Option<Url> {
    let only_reads = only_reads(request.method.as_str());
    match response.status() {
        StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT => {}
        // After these, a write may or may not have been done, and a GET would hide that.
        StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND | StatusCode::SEE_OTHER if only_reads => {
        }
        _ => return None,
    }
    let location = response.headers().get(LOCATION)?.as_bytes();
    request.url.join(&String::from_utf8_lossy(location)).ok()
}

async fn send_once(
    client: &Client,
    request: &Request,
    abandoned: &CancellationToken,
) -> Result<Response, String> {
    let builder = client.request(request.method.clone(), request.url.clone());
    let builder = builder.headers(request.headers.clone());
    let builder = match request.body.clone() {
        Some(body) => web::in_pieces(builder, body, abandoned.clone()),
        None => builder,
    };
    builder.send().await.map_err(|error| {
        let outlook = if error.is_connect() {
            format!(
                "{} can't be reached",
                request.url.origin().ascii_serialization()
            )
        } else {
            "no reply came, though the request may have arrived".to_owned()
        };
        format!("{outlook}: {}", web::cause_of(error))
    })
}
