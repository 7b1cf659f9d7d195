//! A tool in the forms that models' providers take.

use protoagent_generator::internal::ResultKind;
use serde::Serialize;
use serde_json::{Value, json};

use crate::registry::{ToolEntry, Toolbox};
use crate::selection::Fence;
use crate::{Error, Via};

/// A tool as a model is offered it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ToolDefinition {
    /// The name to give [`Host::call`](crate::Host::call).
    pub name: String,
    /// What it does.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub parameters: Value,
    /// The JSON Schema of its result.
    pub returns: Option<Value>,
}

impl ToolDefinition {
    /// That of a tool which a model could call directly.
    pub(crate) fn find(toolbox: &Toolbox, name: &str) -> Result<Self, Error> {
        let Some(entry) = toolbox.get(name) else {
            let names = toolbox.entries().iter().map(ToolEntry::name);
            let error = Error::new(format!("there is no tool `{name}`"));
            return Err(error.suggesting(name, names, "register it, or add its source"));
        };
        match entry.refusal(Via::Direct, &Fence::default()) {
            Some(refusal) => Err(Error::new(format!("`{name}` is {}", refusal.reason()))),
            None => Ok(Self::new(entry)),
        }
    }

    pub(super) fn new(entry: &ToolEntry) -> Self {
        let tool = entry.tool();
        let mut parameters = tool
            .arguments_schema()
            .as_object()
            .cloned()
            .unwrap_or_default();
        // Providers insist on it, and arguments are always an object.
        parameters.insert("type".to_owned(), "object".into());
        let returns = match tool.result_kind() {
            // The schema is of the box, which a caller never gets.
            ResultKind::Boxed => None,
            _ => tool.result_schema().cloned(),
        };
        Self {
            name: entry.name().to_owned(),
            description: entry.definition().description.clone(),
            parameters: parameters.into(),
            returns,
        }
    }

    /// An entry of `tools` for OpenAI's Chat Completions API.
    pub fn to_openai(&self) -> Value {
        let function = json!({
            "name": self.name,
            "description": self.description,
            "parameters": self.parameters,
        });
        json!({"type": "function", "function": function})
    }

    /// An entry of `tools` for Anthropic's Messages API.
    pub fn to_anthropic(&self) -> Value {
        json!({"name": self.name, "description": self.description, "input_schema": self.parameters})
    }

    /// An entry of MCP's `tools/list`.
    ///
    /// It has an output schema only if the result is an object, as older clients require.
    pub fn to_mcp(&self) -> Value {
        let mut tool = json!({
            "name": self.name,
            "description": self.description,
            "inputSchema": self.parameters,
        });
        if let Some(returns) = &self.returns
            && returns["type"] == "object"
        {
            tool["outputSchema"] = returns.clone();
        }
        tool
    }
}
