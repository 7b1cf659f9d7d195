//! The tools that `serve` offers, and their answers.

use rmcp::ErrorData;
use rmcp::model::{CallToolResult, ContentBlock, Tool};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::host::Need;
use crate::selection::Fence;
use crate::sources::Backend;
use crate::{Error, Host, RunOptions, ToolDefinition, Via};

const OWN: [&str; 3] = ["execute_code", "search_tools", "describe_tools"];

#[derive(Deserialize)]
struct Execute {
    code: String,
}

#[derive(Deserialize)]
struct Search {
    query: String,
    limit: Option<usize>,
}

#[derive(Deserialize)]
struct Describe {
    names: Vec<String>,
}

pub(super) async fn tools(host: &Host) -> Result<Vec<Tool>, Error> {
    let look_up = |name: &str, description: &str, properties: Value, required: &str| {
        let schema = json!({"type": "object", "properties": properties, "required": [required]});
        json!({"name": name, "description": description, "inputSchema": schema, "annotations": {"readOnlyHint": true}})
    };
    let mut tools = vec![
        host.execute_code_definition(&RunOptions::default())
            .await?
            .to_mcp(),
        look_up(
            "search_tools",
            "Finds functions for execute_code by what they do, and gives their signatures.",
            json!({"query": {"type": "string"}, "limit": {"type": "integer", "minimum": 1, "default": 5}}),
            "query",
        ),
        look_up(
            "describe_tools",
            "Gives the full description of functions for execute_code, with every parameter's.",
            json!({"names": {"type": "array", "items": {"type": "string"}}}),
            "names",
        ),
    ];
    for (tool, entry) in host.0.toolbox(Need::Run).await?.all() {
        let definition = tool.definition();
        if matches!(entry.backend, Backend::User(_))
            && entry
                .refusal(definition, Via::Direct, &Fence::default())
                .is_none()
        {
            if OWN.contains(&definition.name.as_str()) {
                host.0.warn_once(Some(format!(
                    "the user tool `{}` is for scripts alone, since `serve` has a tool of that name",
                    definition.name
                )));
            } else {
                tools.push(with_object_properties(ToolDefinition::new(tool).to_mcp()));
            }
        }
    }
    serde_json::from_value(tools.into())
        .map_err(|error| Error::new(format!("can't list the tools: {error}")))
}

/// The TypeScript client refuses a whole list in which one property's schema is `true` or `false`.
fn with_object_properties(mut tool: Value) -> Value {
    for pointer in ["/inputSchema/properties", "/outputSchema/properties"] {
        for schema in tool
            .pointer_mut(pointer)
            .and_then(Value::as_object_mut)
            .into_iter()
            .flat_map(Map::values_mut)
        {
            if let Value::Bool(takes_anything) = *schema {
                *schema = if takes_anything {
                    json!({})
                } else {
                    json!({"not": {}})
                };
            }
        }
    }
    tool
}

/// A failure is a result, so that the model reads it. Only a tool that isn't offered is a protocol error.
pub(super) async fn call(
    host: &Host,
    name: &str,
    arguments: Value,
    options: &RunOptions,
) -> Result<CallToolResult, ErrorData> {
    let answer = match name {
        "execute_code" => execute(host, arguments, options).await,
        "search_tools" => search(host, arguments, options).await,
        "describe_tools" => describe(host, arguments, options).await,
        _ => match host.0.toolbox(Need::Run).await {
            Ok(toolbox)
                if toolbox
                    .get(name)
                    .is_some_and(|(_, entry)| matches!(entry.backend, Backend::User(_))) =>
            {
                user_tool(host, name, arguments, options).await
            }
            Ok(_) => {
                return Err(ErrorData::invalid_params(
                    format!("there is no tool `{name}`; call functions through execute_code"),
                    None,
                ));
            }
            Err(error) => Err(error.to_string()),
        },
    };
    Ok(answer.unwrap_or_else(|message| CallToolResult::error(vec![ContentBlock::text(message)])))
}

fn text(text: String) -> CallToolResult {
    CallToolResult::success(vec![ContentBlock::text(text)])
}

fn parse<T: serde::de::DeserializeOwned>(arguments: Value) -> Result<T, String> {
    serde_json::from_value(arguments).map_err(|error| format!("invalid arguments: {error}"))
}

async fn execute(
    host: &Host,
    arguments: Value,
    options: &RunOptions,
) -> Result<CallToolResult, String> {
    let mut outcome = host
        .run_with(&parse::<Execute>(arguments)?.code, options)
        .await
        .map_err(|error| error.to_string())?;
    super::log(std::mem::take(&mut outcome.warnings));
    if outcome.ok {
        Ok(text(outcome.for_model()))
    } else {
        Err(outcome.for_model())
    }
}

async fn search(
    host: &Host,
    arguments: Value,
    options: &RunOptions,
) -> Result<CallToolResult, String> {
    let Search { query, limit } = parse(arguments)?;
    host.search(&query, limit.unwrap_or(5), options)
        .await
        .map(text)
        .map_err(|error| error.to_string())
}

async fn describe(
    host: &Host,
    arguments: Value,
    options: &RunOptions,
) -> Result<CallToolResult, String> {
    host.describe(&parse::<Describe>(arguments)?.names, options)
        .await
        .map(text)
        .map_err(|error| error.to_string())
}

async fn user_tool(
    host: &Host,
    name: &str,
    arguments: Value,
    options: &RunOptions,
) -> Result<CallToolResult, String> {
    Ok(
        match host
            .call(name, arguments, options)
            .await
            .map_err(|error| error.to_string())?
            .result
        {
            Value::String(result) => text(result),
            result @ Value::Object(_) => CallToolResult::structured(result),
            result => text(result.to_string()),
        },
    )
}
