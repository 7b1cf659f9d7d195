//! The setting `openapi`, with its placeholders filled in and its values checked.

use std::path::PathBuf;

use protoagent_generator::internal::{Diagnostic, Location};
use reqwest::Url;
use reqwest::header::{COOKIE, HeaderMap};

use super::styles::percent_encoded;
use crate::secrets::{IssuedSecrets, Secrets};
use crate::sources::mcp::config::Filler;
use crate::sources::web::{configured_headers, is_http};
use crate::{OpenApi, Settings};

pub(crate) struct ApiConfig {
    pub(crate) name: String,
    /// The config file, if there is one.
    pub(super) file: PathBuf,
    /// Or the fault in its entry, which matters only if the API is needed.
    pub(super) target: Result<Target, Diagnostic>,
    pub(crate) secrets: Secrets,
    /// The values that only its document shows to be credentials. `secrets` follows these.
    pub(super) credentials: IssuedSecrets,
    pub(super) warnings: Vec<String>,
}

pub(super) struct Target {
    pub(super) document: Document,
    pub(super) base_url: Option<Url>,
    pub(super) headers: HeaderMap,
}

pub(super) enum Document {
    File(PathBuf),
    Url(Url),
}

pub(crate) fn read_configs(settings: &Settings) -> Result<Vec<ApiConfig>, Diagnostic> {
    let entries = settings.openapi.iter();
    entries
        .map(|(name, entry)| ApiConfig::read(name, entry, settings))
        .collect()
}

impl ApiConfig {
    fn read(name: &str, entry: &OpenApi, settings: &Settings) -> Result<Self, Diagnostic> {
        let is_in_name = |character: char| character.is_alphanumeric() || "_-".contains(character);
        if name.is_empty() || !name.chars().all(is_in_name) {
            let fault = Diagnostic::new(format!("`openapi`: {name:?} can't be an API's name"));
            return Err(fault.with_help("use only letters, digits, `_` and `-`"));
        }
        let file = settings.file.clone().unwrap_or_default();
        let place = match &settings.file {
            Some(file) => format!("{}: [openapi.{name}]", file.display()),
            None => format!("[openapi.{name}]"),
        };
        let about = |message: &String| format!("{place}: {message}");
        let mut filler = Filler::new(settings)?;
        let target = Target::read(entry, &mut filler);
        let credentials = IssuedSecrets::default();
        filler.secrets.follow(&credentials);
        Ok(Self {
            credentials,
            name: name.to_owned(),
            file,
            target: target.map_err(|cause| Diagnostic::new(about(&cause))),
            secrets: filler.secrets,
            warnings: filler.warnings.iter().map(about).collect(),
        })
    }

    pub(super) fn is_fetched(&self) -> bool {
        let document = self.target.as_ref().map(|target| &target.document);
        matches!(document, Ok(Document::Url(_)))
    }

    pub(super) fn fault(&self, cause: &str) -> Diagnostic {
        let cause = self.secrets.hide(cause.to_owned());
        Diagnostic::new(format!("API `{}`: {cause}", self.name))
    }
}

impl Target {
    fn read(entry: &OpenApi, filler: &mut Filler) -> Result<Self, String> {
        // Each is read before any fault is returned, so that all their secrets are noted.
        let headers = entry.headers.iter();
        let values = Vec::from_iter(headers.map(|(name, value)| header_value(name, value, filler)));
        let base_url = entry.base_url.as_ref().map(|written| {
            let address = filler.key("base_url", written)?;
            url("base_url", &address, filler)
        });
        let document = filler.key("document", &entry.document)?;
        let document = match entry.file_named(&document) {
            _ if document.is_empty() => return Err("its `document` is empty".to_owned()),
            Some(path) => Document::File(path),
            None => Document::Url(url("document", &document, filler)?),
        };
        let values: Vec<_> = values.into_iter().collect::<Result<_, _>>()?;
        Ok(Self {
            document,
            base_url: base_url.transpose()?,
            headers: configured_headers(entry.headers.keys().zip(&values))?,
        })
    }

    /// The parameters that the host sends by itself, which no argument may set.
    pub(super) fn fixed_parameters(&self) -> Vec<(Location, String)> {
        let all = self.fixed_values().into_iter();
        all.map(|(location, name, _)| (location, name)).collect()
    }

    /// The values that it gives to any of these parameters, as they are and as a URL has them.
    pub(super) fn values_of(&self, parameters: &[(Location, String)]) -> Vec<String> {
        let mut values = Vec::new();
        for (location, name, value) in self.fixed_values() {
            let mut named = parameters.iter();
            if named.any(|(at, one)| *at == location && one.eq_ignore_ascii_case(&name)) {
                values.extend([percent_encoded(&value), value]);
            }
        }
        values
    }

    fn fixed_values(&self) -> Vec<(Location, String, String)> {
        let mut fixed = Vec::new();
        for (name, value) in &self.headers {
            let value = String::from_utf8_lossy(value.as_bytes());
            fixed.push((Location::Header, name.to_string(), value.to_string()));
            let pairs = value
                .split(';')
                .filter_map(|pair| pair.trim().split_once('='));
            for (cookie, value) in pairs.filter(|_| name == COOKIE) {
                fixed.push((Location::Cookie, cookie.to_owned(), value.to_owned()));
            }
        }
        for (name, value) in self.base_url.iter().flat_map(Url::query_pairs) {
            fixed.push((Location::Query, name.into_owned(), value.into_owned()));
        }
        fixed
    }
}

fn header_value(name: &str, written: &str, filler: &mut Filler) -> Result<String, String> {
    let value = filler.header(name, written)?;
    filler.secrets.consider(name, &value);
    Ok(value)
}

fn url(key: &str, address: &str, filler: &mut Filler) -> Result<Url, String> {
    let url = Url::parse(address).ok().filter(is_http);
    let url = url.ok_or_else(|| {
        format!("its `{key}` must be an address that starts with http:// or https://")
    })?;
    filler.secrets.consider_url(&url);
    if !url.username().is_empty() || url.password().is_some() {
        return Err(format!(
            "its `{key}` can't hold a user or a password: give `Authorization` in `headers`"
        ));
    }
    Ok(url)
}
