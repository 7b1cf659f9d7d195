//! A host for the length of one command.

use super::status::Status;
use super::terminal;
use crate::{Error, Host, Settings};

/// Does `work` on a new host, closes that, and shows the warnings that are left.
pub(super) async fn with_host(
    settings: Settings,
    work: impl AsyncFnOnce(&Host) -> Result<Status, Error>,
) -> Result<Status, Error> {
    let host = Host::new(settings)?;
    let status = work(&host).await;
    host.close().await;
    terminal::warn(&host.take_warnings());
    status
}
