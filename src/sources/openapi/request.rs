//! Builds a call's request. An error names the argument that can't be sent.

use protoagent_generator::internal::{BODY, Body, BodyKind, Location, Operation, Parameter};
use reqwest::header::{ACCEPT, CONTENT_TYPE, COOKIE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Url};
use serde_json::Value;
use tokio_util::bytes::Bytes;

use super::routes::Routes;
use super::sender::Request;
use super::styles::{self, in_one_piece, percent_encoded, query_escape, query_of};
use super::{body, path};

/// Rails, Laravel and others take this field for the request's method.
const METHOD_OVERRIDE: &str = "_method";

/// What all of an API's requests share.
pub(super) struct Endpoint {
    pub(super) base: Url,
    pub(super) headers: HeaderMap,
    /// The parameters that the host sets.
    pub(super) fixed: Vec<(Location, String)>,
    pub(super) routes: Routes,
}

/// The parts of a request that arguments add to.
#[derive(Default)]
struct Parts {
    query: Vec<(String, String)>,
    cookies: Vec<(String, String)>,
    headers: HeaderMap,
}

impl Endpoint {
    pub(super) fn request(
        &self,
        base: Url,
        operation: &Operation,
        arguments: &Value,
    ) -> Result<Request, String> {
        let mut parts = Parts::default();
        for parameter in &operation.parameters {
            if let Some(value) = arguments.get(&parameter.argument) {
                let added = self.add(&mut parts, operation, parameter, value);
                added.map_err(|problem| format!("`{}`: {problem}", parameter.argument))?;
            }
        }
        let url = self.url(base, operation, arguments, &parts.query)?;

        let mut headers = parts.headers;
        if let Ok(kinds) = operation.accept.join(", ").parse::<HeaderValue>()
            && !kinds.is_empty()
        {
            headers.insert(ACCEPT, kinds);
        }
        headers.extend(self.headers.clone());
        add_cookies(&mut headers, &parts.cookies)?;

        let method = Method::from_bytes(operation.method.as_bytes());
        let method = method.map_err(|error| error.to_string())?;
        let body = match (&operation.body, arguments.get(BODY)) {
            (Some(declared), Some(value)) => {
                let written = self.body(operation, declared, value);
                let (media_type, bytes) =
                    written.map_err(|problem| format!("`{BODY}`: {problem}"))?;
                headers.insert(CONTENT_TYPE, header_value(media_type.as_bytes())?);
                Some(bytes)
            }
            // Some servers refuse these without a length.
            _ if [Method::POST, Method::PUT, Method::PATCH].contains(&method) => Some(Bytes::new()),
            _ => None,
        };
        Ok(Request {
            method,
            url,
            headers,
            body,
        })
    }

    /// Whether a redirect to `target` would make a call of this operation a call of another.
    pub(super) fn is_anothers(&self, base: &Url, operation: &Operation, target: &Url) -> bool {
        let path = target
            .path()
            .strip_prefix(base.path().trim_end_matches('/'));
        path.is_some_and(|path| self.routes.is_anothers(operation, path))
    }

    fn add(
        &self,
        parts: &mut Parts,
        operation: &Operation,
        parameter: &Parameter,
        value: &Value,
    ) -> Result<(), String> {
        let Parameter { name, spelling, .. } = parameter;
        let (list, escape) = match parameter.location {
            Location::Path => return Ok(()),
            Location::Header if value.is_null() => return Ok(()),
            Location::Header => {
                let text = in_one_piece(name, value, *spelling, str::to_owned)?;
                let name = HeaderName::try_from(name).map_err(|_| "no header can have its name")?;
                parts.headers.insert(name, header_value(text.as_bytes())?);
                return Ok(());
            }
            Location::Query => (&mut parts.query, query_escape(*spelling)),
            Location::Cookie => (&mut parts.cookies, cookie_value as styles::Escape),
        };
        let pairs = styles::pairs(name, value, *spelling, escape)?;
        // An exploded object's keys stand beside the parameters.
        if value.is_object() {
            let keys = pairs.iter().map(|(key, _)| key).filter(|key| *key != name);
            if let Some(key) = first_among(keys, &self.names_beside(operation, parameter)) {
                return Err(format!("its key {key:?} is another parameter's name"));
            }
        }
        list.extend(pairs);
        Ok(())
    }

    fn body(
        &self,
        operation: &Operation,
        declared: &Body,
        value: &Value,
    ) -> Result<(String, Bytes), String> {
        // Many servers read a form and the query as one.
        if let (BodyKind::Form(_) | BodyKind::Multipart(_), Value::Object(fields)) =
            (&declared.kind, value)
            && let Some(key) = first_among(fields.keys(), &self.selecting_names(operation))
        {
            return Err(format!("its key {key:?} could change the operation"));
        }
        body::write(declared, value)
    }

    /// The keys with which a query or a form could ask for another operation.
    fn selecting_names(&self, operation: &Operation) -> Vec<String> {
        let mut names = self.routes.selecting_names(operation).to_vec();
        names.push(METHOD_OVERRIDE.to_owned());
        names
    }

    /// The names that something other than `parameter` sets, in its part of the request.
    fn names_beside(&self, operation: &Operation, parameter: &Parameter) -> Vec<String> {
        let others = operation.parameters.iter().filter(|one| *one != parameter);
        let others = others.map(|one| (one.location, one.name.clone()));
        let all = others.chain(self.fixed.iter().cloned());
        let beside = all.filter(|(location, _)| *location == parameter.location);
        let names = beside.map(|(_, name)| name);
        names.chain(self.selecting_names(operation)).collect()
    }

    /// Only its path and its query are set, so it keeps its origin.
    fn url(
        &self,
        mut url: Url,
        operation: &Operation,
        arguments: &Value,
        pairs: &[(String, String)],
    ) -> Result<Url, String> {
        let (path, of_path) = path::fill(operation, arguments, &self.routes)?;
        let (start, path) = (
            url.path().trim_end_matches('/'),
            path.trim_start_matches('/'),
        );
        url.set_path(&format!("{start}/{path}"));
        let of_base = url.query().unwrap_or_default().to_owned();
        let mut queries = vec![of_base, of_path, query_of(pairs)];
        queries.retain(|query| !query.is_empty());
        url.set_query(Some(queries.join("&").as_str()).filter(|query| !query.is_empty()));
        Ok(url)
    }
}

/// The first key that a server could take for one of `names`. To many, `a[]` is `a`.
fn first_among<'a>(
    mut keys: impl Iterator<Item = &'a String>,
    names: &[String],
) -> Option<&'a String> {
    keys.find(|key| {
        let spellings = [key.as_str(), key.split('[').next().unwrap_or_default()];
        let is_key = |name: &String| spellings.iter().any(|one| name.eq_ignore_ascii_case(one));
        names.iter().any(is_key)
    })
}

/// Servers seldom decode a cookie, so only what one can't hold is encoded.
fn cookie_value(text: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_graphic() && !b"\",;\\".contains(&byte);
    if text.bytes().all(is_plain) {
        text.to_owned()
    } else {
        percent_encoded(text)
    }
}

/// A request has one `Cookie` header, and the configured cookies come first in it.
fn add_cookies(headers: &mut HeaderMap, cookies: &[(String, String)]) -> Result<(), String> {
    if cookies.is_empty() {
        return Ok(());
    }
    let configured = headers.get_all(COOKIE).iter();
    let mut all = Vec::from_iter(configured.map(|value| value.as_bytes().to_vec()));
    for (name, value) in cookies {
        all.push(format!("{}={value}", percent_encoded(name)).into_bytes());
    }
    headers.insert(COOKIE, header_value(&all.join(&b"; "[..]))?);
    Ok(())
}

fn header_value(text: &[u8]) -> Result<HeaderValue, String> {
    let problem = "a header can't hold a line break or another control character";
    HeaderValue::from_bytes(text).map_err(|_| problem.to_owned())
}
