//! Token-gated RPC between a program and the host of its tools.
//!
//! A program started by `protoagent-tools exec` connects with [`Client::from_env`], usually through
//! generated bindings. The `async` feature adds `AsyncClient`, and `server` adds the host's end.

mod bindings;
mod client;
mod frame;
#[cfg(feature = "server")]
pub mod server;

pub use bindings::*;
#[cfg(feature = "async")]
pub use client::AsyncClient;
pub use client::Client;
pub use frame::{Error, ErrorKind, HttpResponse, Output};

/// The variable that holds the run's token.
pub const TOKEN_VARIABLE: &str = "PROTOAGENT_TOKEN";

/// The variable that says where to connect: `fd:N` or `tcp:127.0.0.1:PORT`.
pub const BRIDGE_VARIABLE: &str = "PROTOAGENT_BRIDGE";
