//! All the tools that a model is offered: `execute_code`, two to look functions up, and user tools.

use std::sync::{Arc, Weak};

use serde_json::{Value, json};

use super::definition::ToolDefinition;
use super::model_text::execute_code_tool;
use crate::registry::Toolbox;
use crate::selection::Fence;
use crate::warnings::Warnings;
use crate::{Settings, Via};

pub(crate) const DEFAULT_SEARCH_LIMIT: usize = 5;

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

    /// Whether a call of it has no effect.
    pub(crate) fn is_read_only(self) -> bool {
        self != Self::ExecuteCode
    }
}

/// What a model is offered at one moment.
#[derive(Default)]
pub(crate) struct ModelTools {
    pub(crate) definitions: Vec<ToolDefinition>,
    made_from: Weak<Toolbox>,
}

impl ModelTools {
    /// Makes the definitions anew, and says so, unless they were made from this toolbox.
    pub(crate) fn update(
        &mut self,
        toolbox: &Arc<Toolbox>,
        settings: &Settings,
        warnings: &Warnings,
    ) -> bool {
        if self.made_from.ptr_eq(&Arc::downgrade(toolbox)) {
            return false;
        }
        self.made_from = Arc::downgrade(toolbox);
        let no_fence = Fence::default();
        let execute_code = execute_code_tool(toolbox, &no_fence, settings);
        self.definitions = vec![execute_code, search_tool(), describe_tool()];
        for entry in toolbox.entries() {
            if !entry.is_user_tool() || entry.refusal(Via::Direct, &no_fence).is_some() {
                continue;
            }
            let name = entry.name();
            if ModelTool::named(name).is_some() {
                warnings.add_once(format!(
                    "the user tool `{name}` is for scripts alone, since `serve` has a tool of that name"
                ));
            } else {
                self.definitions.push(ToolDefinition::new(entry));
            }
        }
        true
    }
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
