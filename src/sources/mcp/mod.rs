//! MCP servers: started when first needed, kept connected, and started again after a crash.

pub(crate) mod config;
mod connection;
mod results;
mod stdio;
mod variables;

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use protoagent_generator::internal::{Diagnostic, Loaded, Tool, read_mcp_tools};
use serde_json::Value;

use config::ServerConfig;
use connection::Connection;
pub(crate) use stdio::NESTING_MARK;

use crate::{Output, ToolError, lock};

pub(crate) struct Server {
    pub(crate) config: ServerConfig,
    connection: tokio::sync::Mutex<Option<Arc<Connection>>>,
    listing: tokio::sync::Mutex<Option<Listing>>,
    warnings: Mutex<Vec<String>>,
}

struct Listing {
    tools: Arc<ToolList>,
    /// One server can describe a tool differently on another connection.
    from: std::sync::Weak<Connection>,
    expires: Option<Instant>,
}

/// A server's tools, kept as text since that is a tenth the size. The same list is the same `Arc`.
#[derive(PartialEq)]
pub(crate) struct ToolList(String);

impl Server {
    pub(crate) fn new(config: ServerConfig) -> Self {
        Self { config, connection: None.into(), listing: None.into(), warnings: Mutex::default() }
    }

    /// The current list. If it can't be refreshed, the last one stands and a warning says so.
    pub(crate) async fn tools(&self) -> Result<Arc<ToolList>, Diagnostic> {
        let mut listing = self.listing.lock().await;
        match (self.refresh(&mut listing).await, listing.as_mut()) {
            (Err(fault), Some(last)) => {
                lock(&self.warnings).push(format!("{}; keeping its last tool list", fault.message()));
                last.expires = Some(Instant::now());
                Ok(Arc::clone(&last.tools))
            }
            (refreshed, _) => refreshed,
        }
    }

    async fn refresh(&self, listing: &mut Option<Listing>) -> Result<Arc<ToolList>, Diagnostic> {
        let connection = self.connect().await?;
        let changed = connection.take_change();
        if let Some(last) = listing {
            if !changed
                && last.from.as_ptr() == Arc::as_ptr(&connection)
                && last.expires.is_none_or(|at| Instant::now() < at)
            {
                return Ok(Arc::clone(&last.tools));
            }
            // Stays due if this future is dropped.
            last.expires = Some(Instant::now());
        }
        let listed = tokio::time::timeout(self.config.startup_timeout, connection.list()).await;
        let listed = listed.unwrap_or_else(|_| Err("it didn't answer in time".to_owned()));
        let listed = listed.map_err(|cause| self.fault("didn't list its tools", &cause))?;
        let (mut tools, mut seen) = (listed.tools, HashSet::new());
        tools.retain(|tool| tool["name"].as_str().is_none_or(|name| self.offers(name) && seen.insert(name.to_owned())));
        let mut tools = Value::Array(tools);
        self.config.secrets.hide_in(&mut tools);
        let tools = Arc::new(ToolList(tools.to_string()));
        let tools = listing.take().map(|last| last.tools).filter(|last| *last == tools).unwrap_or(tools);
        let expires = listed.fresh_for.and_then(|period| Instant::now().checked_add(period));
        *listing = Some(Listing { tools: Arc::clone(&tools), from: Arc::downgrade(&connection), expires });
        Ok(tools)
    }

    fn offers(&self, tool: &str) -> bool {
        let is_in = |names: &Vec<String>| names.iter().any(|name| name == tool);
        self.config.enabled_tools.as_ref().is_none_or(is_in) && !is_in(&self.config.disabled_tools)
    }

    pub(crate) fn definitions(&self, list: &ToolList) -> Loaded {
        match serde_json::from_str(&list.0) {
            Ok(tools) => read_mcp_tools(&self.config.name, tools),
            Err(error) => Loaded {
                faults: vec![self.fault("has an unreadable tool list", &error.to_string())],
                ..Loaded::default()
            },
        }
    }

    async fn connect(&self) -> Result<Arc<Connection>, Diagnostic> {
        let mut slot = self.connection.lock().await;
        if let Some(connection) = slot.as_ref().filter(|connection| connection.is_alive()) {
            return Ok(Arc::clone(connection));
        }
        *slot = None;
        let launch = self.config.launch.as_ref().map_err(Diagnostic::clone)?;
        let connection = Box::pin(Connection::open(&self.config, launch)).await.map_err(|cause| {
            self.fault("failed to start", &cause)
                .with_help(format!("check its entry in {}", self.config.file.display()))
        })?;
        Ok(Arc::clone(slot.insert(Arc::new(connection))))
    }

    pub(crate) async fn call(&self, tool: &Tool, arguments: Value) -> Result<Output, ToolError> {
        let (name, secrets) = (&tool.definition().name, &self.config.secrets);
        let connection =
            self.connect().await.map_err(|fault| ToolError::tool(format!("{name}: {}", fault.message())))?;
        let answer = connection.call(&tool.definition().source_name, arguments).await;
        let mut result =
            answer.map_err(|cause| ToolError::tool(format!("{name}: {}", self.fault("failed", &cause).message())))?;
        secrets.hide_in(&mut result);
        results::interpret(result, tool.result_kind(), tool.result_schema())
            .map_err(|cause| ToolError::tool(format!("{name}: {cause}")))
    }

    fn fault(&self, what: &str, cause: &str) -> Diagnostic {
        Diagnostic::new(format!(
            "MCP server `{}` {what}: {}",
            self.config.name,
            self.config.secrets.hide(cause.to_owned())
        ))
    }

    pub(crate) fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.warnings))
    }

    pub(crate) async fn close(&self) {
        let connection = self.connection.lock().await.take();
        if let Some(connection) = connection {
            connection.close().await;
        }
    }
}
