//! Clients that call a host's tools from its own process, for generated bindings.

use std::sync::Arc;

use protoagent_runtime::{AsyncClient, Client};
use tokio::runtime::Handle;

use super::Host;
use crate::RunOptions;

impl Host {
    /// A client to give to a generated `Client::new`. Each of its calls is a [`Host::call`] with
    /// these options, and dropping its future cancels it.
    ///
    /// It holds a clone of the host.
    pub fn client(&self, options: &RunOptions) -> AsyncClient {
        let (host, options) = (self.clone(), Arc::new(options.clone()));
        AsyncClient::from(Client::in_process(move |tool, arguments| {
            let (host, options) = (host.clone(), Arc::clone(&options));
            Box::pin(async move { host.call(&tool, arguments, &options).await })
        }))
    }

    /// [`Host::client`], for code that blocks. Make its calls in `spawn_blocking` or on a thread of
    /// your own, while the current Tokio runtime runs.
    ///
    /// # Panics
    ///
    /// If there is no current runtime. A call panics in async code, where it could stop the runtime
    /// that it waits for.
    pub fn blocking_client(&self, options: &RunOptions) -> Client {
        let (client, runtime) = (self.client(options), Handle::current());
        Client::in_process(move |tool, arguments| {
            let (reply, runtime) = (client.call(&tool, &arguments), runtime.clone());
            Box::pin(async move { runtime.block_on(reply) })
        })
    }
}
