//! Lets an AI agent call its tools from code.
//!
//! A [`Host`] gathers tools from MCP servers, folders and your own functions. Each [run](Host::run) gets a typed
//! `protoagent_tools.py` of the tools that it may use, a confined Python, and a token-gated bridge back to the
//! host. Only what the script prints comes back.
//!
//! ```
//! use protoagent_tools::{Host, Settings, Tool};
//!
//! /// Adds two numbers.
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Add {
//!     a: i64,
//!     b: i64,
//! }
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), protoagent_tools::Error> {
//! let mut settings = Settings::default();
//! settings.allow.push("add".into());
//! let host = Host::new(settings)?;
//! host.register(Tool::from_fn("add", async |Add { a, b }| a.checked_add(b).ok_or("too large")))?;
//!
//! let outcome = host.run("from protoagent_tools import add\nprint(add(2, 3))").await?;
//! assert_eq!(outcome.stdout, "5\n");
//! # Ok(())
//! # }
//! ```

#[doc(hidden)]
pub mod binding;
#[doc(hidden)]
pub mod cli;
mod dispatch;
mod error;
mod host;
mod observe;
mod process;
mod python;
mod run;
mod sandbox;
mod search;
mod secrets;
mod selection;
mod serve;
mod settings;
mod shapes;
mod sources;
mod text;
mod tool;
mod toolbox;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use error::Error;
pub use host::{Host, RunOptions, ToolDefinition, ToolInfo};
pub use observe::{AuditRow, Sink, ToolStats};
pub use protoagent_runtime::{Error as ToolError, ErrorKind, Output};
pub use run::{CallRecord, Outcome};
pub use sandbox::Confinement;
pub use settings::{Detail, Grants, RateLimit, Sandbox, Settings, Transport};
pub use tool::{Call, Tool, Via};

#[cfg(doctest)]
#[doc = include_str!("../docs/host.md")]
struct Manual;

/// Nothing that we lock is left half-changed by a panic, so one needn't spread.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
