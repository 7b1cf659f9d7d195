//! Reads an API's document, from a file or from its address.

use std::sync::Arc;
use std::time::Duration;

use protoagent_generator::internal::{
    Api, Diagnostic, MAX_FILE_BYTES, decode_text, read_api, read_text,
};
use reqwest::header::{ACCEPT, HeaderMap, HeaderValue};
use reqwest::{Method, Url};

use super::config::{ApiConfig, Document, Target};
use super::reply::status_line;
use super::reply_body::read_body;
use super::sender::{Request, Sender};
use crate::blocking::off_thread;
use crate::resources::Reservation;

const FETCH_LIMIT: Duration = Duration::from_secs(30);

pub(super) async fn read(config: &Arc<ApiConfig>, target: &Target) -> Result<Api, Diagnostic> {
    let (label, path, fetched) = match &target.document {
        Document::File(path) => (path.display().to_string(), Some(path.clone()), Vec::new()),
        Document::Url(url) => {
            // Its query may hold a key.
            let label = format!("{}{}", url.origin().ascii_serialization(), url.path());
            let label = config.secrets.hide(label);
            let fetched = tokio::time::timeout(FETCH_LIMIT, fetch(url, target)).await;
            let fetched = fetched.unwrap_or_else(|_| Err(format!("it took over {FETCH_LIMIT:?}")));
            let fault = |cause| config.fault(&format!("can't fetch {label}: {cause}"));
            let bytes = fetched.map_err(fault)?;
            (label, None, bytes)
        }
    };
    let (own, fixed) = (Arc::clone(config), target.fixed_parameters());
    let reading = off_thread(move || {
        let text = match path {
            Some(path) => read_text(&path)?,
            None => decode_text(&label, &fetched)?,
        };
        // Some services put their reader's own key in their examples.
        let text = own.secrets.hide_in_prose(text);
        read_api(&own.name, &label, text, &fixed)
    });
    let read = reading.await;
    read.map_err(|error| config.fault(&error.to_string()))?
}

async fn fetch(url: &Url, target: &Target) -> Result<Vec<u8>, String> {
    let is_apis_own = (target.base_url.as_ref()).is_none_or(|base| base.origin() == url.origin());
    let mut headers = if is_apis_own {
        target.headers.clone()
    } else {
        HeaderMap::new()
    };
    let kinds = "application/json, application/yaml;q=0.9, */*;q=0.8";
    headers.insert(ACCEPT, HeaderValue::from_static(kinds));
    let request = Request {
        method: Method::GET,
        url: url.clone(),
        headers,
        body: None,
    };
    let response = Sender::new(url).send(request, |_| true).await?;
    if !response.status().is_success() {
        return Err(status_line(&response));
    }
    let limit = MAX_FILE_BYTES as usize;
    read_body(response, limit, &mut Reservation::uncounted(0)).await
}
