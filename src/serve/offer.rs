//! The host's tools for a model, and their answers, in MCP's terms.

use rmcp::ErrorData;
use rmcp::model::{CallToolResult, Tool};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::log::log;
use crate::blocking::{QUICK_BYTES, off_thread_if};
use crate::describe::ModelTools;
use crate::{Error, Host, RunOptions, ToolDefinition};

const SHUTTING_DOWN: &str = "The server is shutting down. It has stopped all that was running, and every session ends with it.";

pub(super) fn mcp_tools(offered: &ModelTools) -> Result<Vec<Tool>, Error> {
    let definitions = offered.definitions.iter();
    definitions
        .map(|definition| mcp_tool(definition, offered.is_read_only(&definition.name)))
        .collect()
}

fn mcp_tool(definition: &ToolDefinition, is_read_only: Option<bool>) -> Result<Tool, Error> {
    let mut tool = definition.to_mcp();
    if let Some(is_read_only) = is_read_only {
        tool["annotations"] = json!({"readOnlyHint": is_read_only});
    }
    serde_json::from_value(tool)
        .map_err(|error| Error::new(format!("can't list the tools: {error}")))
}

/// Answers a call. A failure is a result, so that the model reads it.
///
/// Only a tool that isn't offered is a protocol error.
pub(super) async fn call(
    host: &Host,
    name: &str,
    arguments: Value,
    options: &RunOptions,
    stopping: &CancellationToken,
) -> Result<CallToolResult, ErrorData> {
    let handled = host.handle_offered(name, arguments, options).await;
    let mut reply = handled.map_err(|message| ErrorData::invalid_params(message, None))?;
    if stopping.is_cancelled() && reply.is_error {
        reply = reply.with_only_remark(SHUTTING_DOWN);
    }
    if let Some(outcome) = &reply.outcome {
        log(&outcome.warnings);
    }
    let is_large = reply.text.len() > QUICK_BYTES || !reply.blocks.is_empty();
    let result = off_thread_if(is_large, move || serde_json::from_value(reply.to_mcp())).await;
    result.map_err(|error| ErrorData::internal_error(error.to_string(), None))
}
