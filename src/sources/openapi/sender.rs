//! Sends requests to one origin, and follows redirects only inside it.

use std::sync::OnceLock;

use reqwest::header::{CONTENT_TYPE, HeaderMap, LOCATION};
use reqwest::redirect::Policy;
use reqwest::{Client, Method, Response, StatusCode, Url};
use tokio_util::bytes::Bytes;
use tokio_util::sync::CancellationToken;

use crate::sources::web::{self, with_causes};

const MAX_REDIRECTS: usize = 5;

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
    pub(super) async fn send(&self, mut request: Request) -> Result<Response, String> {
        let client = || web::client(&self.base, Policy::none());
        let client = self.client.get_or_init(client).as_ref()?;
        let abandoned = CancellationToken::new();
        let if_dropped = abandoned.clone().drop_guard();
        let mut redirects = 0;
        loop {
            let response = send_once(client, &request, &abandoned).await?;
            if redirects == MAX_REDIRECTS || !self.redirect(&mut request, &response) {
                // A server may begin its reply while it still reads.
                if_dropped.disarm();
                return Ok(response);
            }
            redirects += 1;
        }
    }

    /// Turns the request to where the reply points, and says whether it did.
    fn redirect(&self, request: &mut Request, response: &Response) -> bool {
        let location = response.headers().get(LOCATION);
        let location = location.map(|value| String::from_utf8_lossy(value.as_bytes()));
        let target = location.and_then(|location| request.url.join(&location).ok());
        let Some(target) = target.filter(|target| target.origin() == self.base.origin()) else {
            return false;
        };
        let only_reads = [Method::GET, Method::HEAD].contains(&request.method);
        match response.status() {
            StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT => {}
            // After these, a write may or may not have been done, and a GET would hide that.
            StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND if only_reads => {}
            StatusCode::SEE_OTHER if only_reads => {}
            StatusCode::SEE_OTHER => {
                request.method = Method::GET;
                request.body = None;
                request.headers.remove(CONTENT_TYPE);
            }
            _ => return false,
        }
        request.url = target;
        true
    }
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
            "the server can't be reached"
        } else {
            "no reply came, though the request may have arrived"
        };
        // The address may hold a key.
        format!("{outlook}: {}", with_causes(&error.without_url()))
    })
}
