//! All the tools that a model is offered: `execute_code`, two to look functions up, and user tools.

use protoagent_generator::internal::SourceId;
use serde_json::{Value, json};

use super::definition::ToolDefinition;
use super::execute_code::{self, CUT_AT, ScriptContext, Surface, execute_code_tool, length};
use super::servers;
use crate::Via;
use crate::registry::ServerState;
use crate::registry::Toolbox;
use crate::selection::Fence;
use crate::text::list_some;
use crate::warnings::Warnings;

pub(crate) const DEFAULT_SEARCH_LIMIT: usize = 5;
const MAX_FUNCTIONS_NAMED: usize = 12;

/// The tools that are ours, and not a user's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ModelTool {
    ExecuteCode,
    Search,
    Describe,
}

impl ModelTool {
    pub(crate) fn named(name: &str) -> Option<Self> {
        let all = [Self::ExecuteCode, Self::Search, Self::Describe];
        all.into_iter().find(|tool| tool.name() == name)
    }

    fn name(self) -> &'static str {
        match self {
            Self::ExecuteCode => "execute_code",
            Self::Search => "search_tools",
            Self::Describe => "describe_tools",
        }
    }
}

/// What a model is offered at one moment.
pub(crate) struct ModelTools {
    pub(crate) definitions: Vec<ToolDefinition>,
    /// What they are for, for a client that shows this before it shows any tool.
    pub(crate) instructions: String,
    are_scripts_read_only: bool,
}

impl ModelTools {
    pub(crate) fn new(context: &ScriptContext, surface: Surface, warnings: &Warnings) -> Self {
        let toolbox = &context.toolbox;
        let fence = &context.options.fence;
        let execute_code = execute_code_tool(context, surface);
        let mut definitions = vec![execute_code.definition];
        if surface == Surface::Whole || execute_code.needs_lookup {
            definitions.extend([search_tool(), describe_tool()]);
        }
        for entry in toolbox.entries() {
            if !entry.is_user_tool() || entry.refusal(Via::Direct, fence).is_some() {
                continue;
            }
            let name = entry.name();
            if ModelTool::named(name).is_some() {
                warnings.add_once(format!(
                    "the user tool `{name}` is for scripts alone, since `serve` has a tool of that name"
                ));
            } else {
                definitions.push(ToolDefinition::new(entry));
            }
        }
        Self {
            definitions,
            instructions: instructions(toolbox, fence),
            are_scripts_read_only: execute_code::is_read_only(context),
        }
    }

    /// Whether a call of the tool of this name has no effect. `None` for a user's tool.
    pub(crate) fn is_read_only(&self, name: &str) -> Option<bool> {
        Some(match ModelTool::named(name)? {
            ModelTool::ExecuteCode => self.are_scripts_read_only,
            ModelTool::Search | ModelTool::Describe => true,
        })
    }
}

/// Our purpose, what is behind us, and as much of the servers' own instructions as outlasts a cut.
fn instructions(toolbox: &Toolbox, fence: &Fence) -> String {
    let tools = toolbox.bridged(fence);
    let mut named = Vec::new();
    let servers = servers::bare_names(toolbox, &tools);
    if !servers.is_empty() {
        let servers = list_some(&servers, servers::MAX_SERVERS_NAMED, "more");
        let is_mcp = |server: &ServerState| matches!(server.source, SourceId::Mcp(_));
        let kind = if toolbox.servers().iter().all(is_mcp) {
            "MCP servers"
        } else {
            "services"
        };
        named.push(format!("those of the {kind} {servers}"));
    }
    let mut others = Vec::new();
    for tool in &tools {
        if tool.definition().source.server().is_none() {
            others.push(tool.function_name().to_owned());
        }
    }
    if !others.is_empty() {
        named.push(list_some(&others, MAX_FUNCTIONS_NAMED, "more"));
    }
    if named.is_empty() {
        named.push("none for now".to_owned());
    }
    let mut text = protoagent_templates::host::INSTRUCTIONS.replace("{tools}", &named.join("; "));
    text += &servers::absences(toolbox);
    let room = CUT_AT.saturating_sub(length(&text));
    text += &servers::instructions_within(toolbox, &tools, room, servers::REST_OF_INSTRUCTIONS);
    text.trim_end().to_owned()
}

fn search_tool() -> ToolDefinition {
    let limit = json!({"type": "integer", "minimum": 1, "default": DEFAULT_SEARCH_LIMIT});
    own_tool(
        ModelTool::Search,
        "Finds functions for execute_code by what they do, and gives their signatures.",
        json!({"query": {"type": "string"}, "limit": limit}),
        "query",
    )
}

fn describe_tool() -> ToolDefinition {
    own_tool(
        ModelTool::Describe,
        "Gives the full description of functions for execute_code, with every parameter's.",
        json!({"names": {"type": "array", "items": {"type": "string"}}}),
        "names",
    )
}

fn own_tool(
    tool: ModelTool,
    description: &str,
    properties: Value,
    required: &str,
) -> ToolDefinition {
    ToolDefinition {
        name: tool.name().to_owned(),
        description: description.to_owned(),
        parameters: json!({"type": "object", "properties": properties, "required": [required]}),
        returns: None,
    }
}
