//! MCP servers: started when first needed, kept connected, and started again after a crash.

pub(crate) mod config;
mod connection;
mod http;
mod lines;
mod listener;
mod pages;
mod results;
mod stdio;

use std::sync::{Arc, Mutex};
use std::time::Instant;

use protoagent_generator::internal::{Diagnostic, Loaded, Tool, read_mcp_tools};
use serde_json::Value;
use tokio::sync::Notify;

use config::{Launch, ServerConfig};
use connection::Connection;
pub(crate) use stdio::NESTING_MARK;

use crate::process::Capture;
use crate::{Output, ToolError, lock};

const MESSAGE_LIMIT: usize = 64 << 20;
const CAUSE_CHARS: usize = 3000;

pub(crate) struct Server {
    pub(crate) config: ServerConfig,
    connection: tokio::sync::Mutex<Option<Arc<Connection>>>,
    listing: tokio::sync::Mutex<Option<Listing>>,
    warnings: Mutex<Vec<String>>,
    news: Arc<Notify>,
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
        Self {
            config,
            connection: None.into(),
            listing: None.into(),
            warnings: Mutex::default(),
            news: Arc::default(),
        }
    }

    /// The current list. If it can't be refreshed, the last one stands and a warning says so.
    pub(crate) async fn tools(&self) -> Result<Arc<ToolList>, Diagnostic> {
        let mut listing = self.listing.lock().await;
        match (self.refresh(&mut listing).await, listing.as_mut()) {
            (Err(fault), Some(last)) => {
                lock(&self.warnings)
                    .push(format!("{}; keeping its last tool list", fault.message()));
                last.expires = Some(Instant::now());
                Ok(Arc::clone(&last.tools))
            }
            (refreshed, _) => refreshed,
        }
    }

    /// Completes when the server has said that its list changed.
    pub(crate) async fn announced_change(&self) {
        self.news.notified().await;
    }

    async fn refresh(&self, listing: &mut Option<Listing>) -> Result<Arc<ToolList>, Diagnostic> {
        if let Some(last) = listing {
            let is_current = last
                .from
                .upgrade()
                .is_some_and(|from| from.is_alive() && !from.may_have_changed());
            if is_current && last.expires.is_none_or(|at| Instant::now() < at) {
                return Ok(Arc::clone(&last.tools));
            }
            // Stays due if this future is dropped.
            last.expires = Some(Instant::now());
        }
        let connection = self.connect().await?;
        let listed =
            tokio::time::timeout(self.config.startup_timeout, Box::pin(connection.list())).await;
        let listed = listed.unwrap_or_else(|_| Err("it didn't answer in time".to_owned()));
        let listed = listed.map_err(|cause| self.fault("didn't list its tools", &cause))?;
        let mut tools = listed.tools;
        tools.retain(|tool| {
            tool["name"]
                .as_str()
                .is_none_or(|name| self.config.filter.admits(name))
        });
        let mut tools = Value::Array(tools);
        self.config.secrets.hide_in(&mut tools);
        let tools = Arc::new(ToolList(tools.to_string()));
        let tools = listing
            .take()
            .map(|last| last.tools)
            .filter(|last| *last == tools)
            .unwrap_or(tools);
        let expires = listed
            .fresh_for
            .and_then(|period| Instant::now().checked_add(period));
        *listing = Some(Listing {
            tools: Arc::clone(&tools),
            from: Arc::downgrade(&connection),
            expires,
        });
        Ok(tools)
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
        if let Some(connection) = slot.as_ref()
            && connection.is_ready().await
        {
            return Ok(Arc::clone(connection));
        }
        *slot = None;
        let launch = self.config.launch.as_ref().map_err(Diagnostic::clone)?;
        let what = if matches!(launch, Launch::Http { .. }) {
            "can't be reached"
        } else {
            "failed to start"
        };
        let connection = Box::pin(Connection::open(
            launch,
            self.config.startup_timeout,
            &self.news,
        ))
        .await
        .map_err(|cause| {
            self.fault(what, &cause)
                .with_help(format!("check its entry in {}", self.config.file.display()))
        })?;
        Ok(Arc::clone(slot.insert(Arc::new(connection))))
    }

    pub(crate) async fn call(&self, tool: &Tool, arguments: Value) -> Result<Output, ToolError> {
        let (name, secrets) = (&tool.definition().name, &self.config.secrets);
        let connection = self
            .connect()
            .await
            .map_err(|fault| ToolError::tool(format!("{name}: {}", fault.message())))?;
        let answer = connection
            .call(&tool.definition().source_name, arguments)
            .await;
        let mut result = answer.map_err(|cause| {
            ToolError::tool(format!(
                "{name}: {}",
                self.fault("failed", &cause).message()
            ))
        })?;
        secrets.hide_in(&mut result);
        results::interpret(result, tool.result_kind(), tool.result_schema())
            .map_err(|cause| ToolError::tool(format!("{name}: {}", secrets.hide(cause))))
    }

    fn fault(&self, what: &str, cause: &str) -> Diagnostic {
        // Masked first, since half a secret wouldn't be recognised.
        let mut shown = Capture::new(CAUSE_CHARS);
        shown.push(self.config.secrets.hide(cause.to_owned()).as_bytes());
        Diagnostic::new(format!(
            "MCP server `{}` {what}: {}",
            self.config.name,
            shown.text().text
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
