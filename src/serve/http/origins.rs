//! Which web pages may call, and what a browser needs to hear before it lets one.
//!
//! `Host` isn't checked, since a proxy passes on any name. A page that rebinds its name to this
//! machine still sends its own `Origin`, and has no token.

use hyper::header::{self, HeaderValue};
use hyper::{HeaderMap, StatusCode};
use url::{Host, Origin, Url};

use super::rejection::{Rejection, Response, plain};
use crate::Error;

pub(super) struct Origins(Vec<Origin>);

impl Origins {
    pub(super) fn new(allowed: &[String]) -> Result<Self, Error> {
        let read = |text: &String| {
            parse(text).ok_or_else(|| {
                Error::new(format!("`allow_origin` has {text:?}, which is no origin")).with_help(
                    "give a scheme, a host and perhaps a port, such as https://app.example.com",
                )
            })
        };
        allowed.iter().map(read).collect::<Result<_, _>>().map(Self)
    }

    /// The request's `Origin`, if it has one. Only browsers send it.
    pub(super) fn check(&self, headers: &HeaderMap) -> Result<Option<HeaderValue>, Rejection> {
        let is_allowed = |value: &HeaderValue| {
            let origin = value.to_str().ok().and_then(parse);
            origin.is_some_and(|origin| self.0.contains(&origin) || is_our_own(&origin, headers))
        };
        if !headers.get_all(header::ORIGIN).iter().all(is_allowed) {
            let cause = "this `Origin` is not among the server's `allow_origin`";
            return Err(Rejection::new(StatusCode::FORBIDDEN, cause));
        }
        Ok(headers.get(header::ORIGIN).cloned())
    }
}

fn parse(text: &str) -> Option<Origin> {
    let url = Url::parse(text).ok()?;
    let origin = url.origin();
    let is_bare = url.as_str() == format!("{}/", origin.ascii_serialization());
    (is_bare && !text.contains('*')).then_some(origin)
}

/// Whether it is the very address that was asked, under a name that nobody can rebind.
fn is_our_own(origin: &Origin, headers: &HeaderMap) -> bool {
    let is_loopback = match origin {
        Origin::Tuple(_, Host::Domain(name), _) => name == "localhost",
        Origin::Tuple(_, Host::Ipv4(address), _) => address.is_loopback(),
        Origin::Tuple(_, Host::Ipv6(address), _) => address.is_loopback(),
        Origin::Opaque(_) => false,
    };
    let asked = headers
        .get(header::HOST)
        .and_then(|host| host.to_str().ok());
    let asked = asked.and_then(|host| parse(&format!("http://{host}")));
    is_loopback && asked.as_ref() == Some(origin)
}

/// The answer to the request that a browser sends first, which never has the token.
pub(super) fn preflight(asked: &HeaderMap) -> Response {
    let mut response = plain(StatusCode::NO_CONTENT, "");
    let headers = response.headers_mut();
    let methods = HeaderValue::from_static("GET, POST, DELETE");
    headers.insert(header::ACCESS_CONTROL_ALLOW_METHODS, methods);
    if let Some(names) = asked.get(header::ACCESS_CONTROL_REQUEST_HEADERS) {
        headers.insert(header::ACCESS_CONTROL_ALLOW_HEADERS, names.clone());
    }
    response
}

/// Lets a page of this origin read the response.
pub(super) fn share_with(origin: HeaderValue, response: &mut Response) {
    let headers = response.headers_mut();
    let exposed = HeaderValue::from_static("Mcp-Session-Id, Retry-After");
    headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    headers.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, exposed);
    headers.append(header::VARY, HeaderValue::from_static("Origin"));
}
