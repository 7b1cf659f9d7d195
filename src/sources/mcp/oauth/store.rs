//! Logins on disk, a file for each.
//!
//! A file is replaced whole, so it is read without a lock. It is written only under one.

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::Url;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::Instant;

use super::Scopes;
use super::issuer::{Issuer, Tokens};
use crate::digest::digest;
use crate::paths::{create_private, logins_folder};

pub(super) const VERSION: u64 = 1;
/// Longer than a holder's request may take.
const LOCK_LIMIT: Duration = Duration::from_secs(40);
const LOCK_INTERVAL: Duration = Duration::from_millis(10);

#[derive(Serialize, Deserialize)]
pub(super) struct SavedLogin {
    pub(super) version: u64,
    pub(super) issuer: Issuer,
    pub(super) client_id: String,
    /// Only that of a client which we registered. A configured one's stays in its config.
    pub(super) client_secret: Option<String>,
    /// Where a client which we registered may be sent back to, if a later login can use it again.
    pub(super) registered_redirect: Option<String>,
    /// Those that the login asked for.
    pub(super) scopes: Scopes,
    /// Those that later logins ask for too, since a call has needed them.
    pub(super) wanted_scopes: Scopes,
    /// `None` once the issuer has ended the login.
    pub(super) tokens: Option<Tokens>,
}

impl SavedLogin {
    pub(super) fn secrets(&self) -> impl Iterator<Item = &str> {
        let tokens = self.tokens.iter().flat_map(Tokens::secrets);
        tokens.chain(self.client_secret.as_deref())
    }
}

/// The place of one login.
pub(super) struct Store {
    /// `None` for a user with no home folder.
    path: Option<PathBuf>,
}

/// The right to change a login, which one holder has at a time among all processes.
pub(super) struct LockedStore<'a> {
    path: &'a Path,
    _lock: File,
}

impl Store {
    /// A login belongs to an address and a client, so no entry gets it by taking another's name.
    pub(super) fn of(server: &Url, client_id: Option<&str>) -> Self {
        let parts = [server.as_str(), client_id.unwrap_or_default()];
        let name = format!("{}.json", digest(parts.map(str::as_bytes)));
        Self {
            path: logins_folder().map(|folder| folder.join(name)),
        }
    }

    pub(super) fn read(&self) -> Result<Option<SavedLogin>, String> {
        let Some(path) = &self.path else {
            return Ok(None);
        };
        let bytes = match std::fs::read(path) {
            Ok(bytes) => bytes,
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(cause) => return Err(failed("read", path, &cause)),
        };
        // The parser's own words could quote a token.
        let json: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let fault = match json["version"].as_u64() {
            Some(VERSION) if let Ok(saved) = SavedLogin::deserialize(&json) => {
                return Ok(Some(saved));
            }
            Some(later) if later > VERSION => format!(
                "has version {later}, and this release reads only {VERSION}: upgrade, or remove it"
            ),
            _ => "is damaged: remove it, and log in again".to_owned(),
        };
        Err(format!("the login in {} {fault}", path.display()))
    }

    pub(super) async fn lock(&self) -> Result<LockedStore<'_>, String> {
        let no_home = "there is no home folder to keep a login in: set XDG_STATE_HOME";
        let path = self.path.as_deref().ok_or(no_home)?;
        let lock = acquire(&path.with_extension("lock")).await;
        Ok(LockedStore {
            path,
            _lock: lock.map_err(|cause| failed("locked", path, &cause))?,
        })
    }
}

impl LockedStore<'_> {
    pub(super) fn write(&self, login: &SavedLogin) -> Result<(), String> {
        let replace = || {
            // It is made for its owner alone.
            let mut draft = tempfile::NamedTempFile::new_in(folder_of(self.path))?;
            draft.write_all(&serde_json::to_vec_pretty(login)?)?;
            draft.as_file().sync_all()?;
            std::fs::rename(draft.into_temp_path(), self.path)
        };
        replace().map_err(|cause| failed("written", self.path, &cause))
    }

    /// The lock's file stays, since another process may be waiting on it.
    pub(super) fn remove(&self) -> Result<(), String> {
        std::fs::remove_file(self.path).map_err(|cause| failed("removed", self.path, &cause))
    }
}

async fn acquire(path: &Path) -> io::Result<File> {
    create_private(folder_of(path))?;
    let file = File::options()
        .create(true)
        .write(true)
        .truncate(false)
        .open(path)?;
    let deadline = Instant::now() + LOCK_LIMIT;
    while let Err(failure) = file.try_lock() {
        if let TryLockError::Error(cause) = failure {
            return Err(cause);
        }
        if Instant::now() > deadline {
            return Err(io::Error::other("another process keeps it locked"));
        }
        tokio::time::sleep(LOCK_INTERVAL).await;
    }
    Ok(file)
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

fn failed(action: &str, path: &Path, cause: &io::Error) -> String {
    format!("the login in {} can't be {action}: {cause}", path.display())
}
