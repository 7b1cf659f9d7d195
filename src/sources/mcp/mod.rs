//! MCP servers: started when first needed, kept connected, and started again after a crash.
//!
//! A [`Server`] has a `tool_cache` and a `connector`. The connector opens one `connection` at a
//! time, over `stdio` or `http`.

pub(crate) mod config;
mod connection;
mod connector;
mod handshake;
mod http;
mod lines;
mod listener;
mod message;
mod pages;
mod pending;
mod results;
mod signals;
mod stdio;
mod tool_cache;

use std::sync::{Arc, Mutex};

use protoagent_generator::internal::{Diagnostic, Loaded, Tool, read_mcp_tools};
use serde_json::Value;

use config::ServerConfig;
use connector::Connector;
pub(crate) use stdio::NESTING_MARK;
use tool_cache::ToolCache;
pub(crate) use tool_cache::ToolList;

use crate::{Output, ToolError, lock};

/// One configured MCP server. Dropping it kills its process.
pub(crate) struct Server {
    pub(crate) config: Arc<ServerConfig>,
    connector: Arc<Connector>,
    cache: ToolCache,
    warning: Mutex<Option<String>>,
}

impl Server {
    pub(crate) fn new(config: ServerConfig) -> Self {
        let config = Arc::new(config);
        let connector = Arc::new(Connector::new(Arc::clone(&config)));
        Self {
            config,
            cache: ToolCache::new(Arc::clone(&connector)),
            connector,
            warning: Mutex::default(),
        }
    }

    /// The server's tools. Only the first list can fail, or take long: if a later one does, the
    /// last list stands and a warning says so.
    pub(crate) async fn tools(&self) -> Result<Arc<ToolList>, Diagnostic> {
        let cached = self.cache.get().await?;
        if let Some(problem) = cached.problem {
            *lock(&self.warning) = Some(format!("{problem}; keeping its last tool list"));
        }
        Ok(cached.tools)
    }

    /// Completes when [`Server::tools`] may have a new answer: the server has announced a change,
    /// or a refresh in the background has found one.
    pub(crate) async fn announced_change(&self) {
        self.connector.list_changed.notified().await;
    }

    /// The definitions in one of this server's lists.
    pub(crate) fn definitions(&self, list: &ToolList) -> Loaded {
        match list.parse() {
            Ok(tools) => read_mcp_tools(&self.config.name, tools),
            Err(error) => {
                let cause = error.to_string();
                Loaded {
                    faults: vec![self.connector.fault("has an unreadable tool list", &cause)],
                    ..Loaded::default()
                }
            }
        }
    }

    /// Calls a tool, starting the server if need be. Dropping the future cancels the call.
    pub(crate) async fn call(&self, tool: &Tool, arguments: Value) -> Result<Output, ToolError> {
        let definition = tool.definition();
        let secrets = &self.config.secrets;
        let failure = |cause: &str| ToolError::tool(format!("{}: {cause}", definition.name));

        let connection = match self.connector.connect().await {
            Ok(connection) => connection,
            Err(fault) => return Err(failure(fault.message())),
        };
        let mut result = match connection.call(&definition.source_name, arguments).await {
            Ok(result) => result,
            Err(cause) => return Err(failure(self.connector.fault("failed", &cause).message())),
        };
        secrets.hide_in(&mut result);
        results::interpret(result, tool.result_kind(), tool.result_schema())
            .map_err(|cause| failure(&secrets.hide(cause)))
    }

    pub(crate) fn take_warnings(&self) -> Vec<String> {
        Vec::from_iter(lock(&self.warning).take())
    }

    /// Abandons any refresh, and lets the server shut down in order.
    pub(crate) async fn close(&self) {
        self.cache.stop_refreshing();
        self.connector.close().await;
    }
}
