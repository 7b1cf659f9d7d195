//! The client for async code.

use serde::Serialize;

use super::Client;
use crate::Error;
use crate::frame::Reply;

/// A [`Client`] whose calls are futures, for any executor. Clones share it, and calls overlap.
#[derive(Clone, Debug)]
pub struct AsyncClient(Client);

impl AsyncClient {
    /// The same connection as [`Client::from_env`].
    pub fn from_env() -> Result<Self, Error> {
        Client::from_env().map(Self)
    }

    /// Calls a tool when the future is first polled. The future borrows nothing.
    ///
    /// Dropping it doesn't recall a request that has been sent: the tool runs, and its reply is
    /// discarded.
    pub fn call(&self, tool: &str, arguments: &impl Serialize) -> Reply<'static> {
        let prepared = self.0.prepare(tool, arguments);
        Box::pin(async { prepared?.await })
    }
}

impl From<Client> for AsyncClient {
    fn from(client: Client) -> Self {
        Self(client)
    }
}
