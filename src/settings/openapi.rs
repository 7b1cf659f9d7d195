//! An entry of the setting `openapi`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::values::resolve_paths;

/// An HTTP API that an OpenAPI or Swagger document describes. Its values may hold `${NAME}`.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `document`")]
#[non_exhaustive]
pub struct OpenApi {
    /// The document: a file, or an address that starts with `http://` or `https://`.
    pub document: String,
    /// Where requests go. By default, the document's first server.
    pub base_url: Option<String>,
    /// Headers for every request, such as `Authorization`.
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// Where a relative `document` starts from.
    #[serde(skip)]
    folder: PathBuf,
}

impl OpenApi {
    /// The API of this document, with no headers.
    pub fn new(document: impl Into<String>) -> Self {
        Self {
            document: document.into(),
            base_url: None,
            headers: BTreeMap::new(),
            folder: PathBuf::new(),
        }
    }

    /// The file that a value of `document` names, unless it is an address.
    pub(crate) fn file_named(&self, document: &str) -> Option<PathBuf> {
        let mut path = (!document.contains("://")).then(|| PathBuf::from(document));
        resolve_paths(&mut path, &self.folder);
        path
    }

    pub(super) fn resolve_each(by_name: &mut BTreeMap<String, Self>, folder: &Path) {
        for api in by_name.values_mut() {
            api.folder = folder.to_owned();
        }
    }
}

/// Each of its values may hold a secret.
impl std::fmt::Debug for OpenApi {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("OpenApi").finish_non_exhaustive()
    }
}
