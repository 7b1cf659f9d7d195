//! What a host says about its tools, to a model or to an operator.

use std::collections::{BTreeMap, HashSet};

use protoagent_generator::internal as generator;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::Need;
use crate::search::nearest_function;
use crate::selection::Fence;
use crate::text::shorten;
use crate::toolbox::Entry;
use crate::{Detail, Error, Host, RunOptions, Settings, Via};

/// The default room for tools in `execute_code`'s description, and the room when there are too many to list.
const ROOMY_BUDGET: usize = 12_000;
const TIGHT_BUDGET: usize = 1_000;
const TOO_MANY_TO_LIST: usize = 300;
const MAX_SERVERS_NAMED: usize = 30;

/// A tool, and whether a script could call it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ToolInfo {
    /// Its name in settings, on the wire and in audit rows.
    pub name: String,
    /// `builtin`, `host`, `python_tools`, `mcp:SERVER` or `file:PATH`.
    pub source: String,
    /// Its name as its source spells it.
    pub source_name: String,
    /// What it does.
    pub description: String,
    /// Its function in the stub.
    pub python_name: String,
    /// Whether a script could call it.
    pub bridged: bool,
    /// Why not.
    pub reason: Option<&'static str>,
    /// The hash of a user tool's folder.
    pub hash: Option<String>,
}

impl ToolInfo {
    pub(crate) fn new(tool: &generator::Tool, entry: &Entry) -> Self {
        let definition = tool.definition();
        let refusal = entry.refusal(definition, Via::Ptc, &Fence::default());
        Self {
            name: definition.name.clone(),
            source: definition.source.clone(),
            source_name: definition.source_name.clone(),
            description: definition.description.clone(),
            python_name: tool.python_name().to_owned(),
            bridged: refusal.is_none(),
            reason: refusal.map(|refusal| refusal.reason()),
            hash: entry.hash().map(str::to_owned),
        }
    }
}

/// A tool as a model is offered it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ToolDefinition {
    /// The name to give [`Host::call`].
    pub name: String,
    /// What it does.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub parameters: Value,
    /// The JSON Schema of its result.
    pub returns: Option<Value>,
}

impl ToolDefinition {
    pub(crate) fn new(tool: &generator::Tool) -> Self {
        let mut parameters = tool
            .arguments_schema()
            .as_object()
            .cloned()
            .unwrap_or_else(Map::new);
        // Providers insist on it, and arguments are always an object.
        parameters.insert("type".to_owned(), "object".into());
        let generator::Definition {
            name, description, ..
        } = tool.definition();
        let returns = tool
            .result_schema()
            .filter(|_| tool.result_kind() != generator::ResultKind::Boxed)
            .cloned();
        Self {
            name: name.clone(),
            description: description.clone(),
            parameters: parameters.into(),
            returns,
        }
    }

    /// An entry of `tools` for OpenAI's Chat Completions API.
    pub fn to_openai(&self) -> Value {
        json!({"type": "function", "function": {"name": self.name, "description": self.description, "parameters": self.parameters}})
    }

    /// An entry of `tools` for Anthropic's Messages API.
    pub fn to_anthropic(&self) -> Value {
        json!({"name": self.name, "description": self.description, "input_schema": self.parameters})
    }

    /// An entry of MCP's `tools/list`. It has an output schema if the result is an object, as older clients require.
    pub fn to_mcp(&self) -> Value {
        let mut tool = json!({"name": self.name, "description": self.description, "inputSchema": self.parameters});
        if let Some(returns) = self
            .returns
            .as_ref()
            .filter(|returns| returns["type"] == "object")
        {
            tool["outputSchema"] = returns.clone();
        }
        tool
    }
}

impl Host {
    /// The tools of every source that the selection needs, sorted by name.
    pub async fn tools(&self) -> Result<Vec<ToolInfo>, Error> {
        Ok(self
            .0
            .toolbox(Need::Run)
            .await?
            .all()
            .map(|(tool, entry)| ToolInfo::new(tool, entry))
            .collect())
    }

    /// A selected tool's definition, for a model to call it directly.
    pub async fn definition(&self, name: &str) -> Result<ToolDefinition, Error> {
        let toolbox = self.0.toolbox(Need::Run).await?;
        let names = toolbox
            .all()
            .map(|(tool, _)| tool.definition().name.as_str());
        let unknown = || {
            Error::new(format!("there is no tool `{name}`")).suggesting(
                name,
                names,
                "register it, or add its source",
            )
        };
        let (tool, entry) = toolbox.get(name).ok_or_else(unknown)?;
        match entry.refusal(tool.definition(), Via::Direct, &Fence::default()) {
            Some(refusal) => Err(Error::new(format!("`{name}` is {}", refusal.reason()))),
            None => Ok(ToolDefinition::new(tool)),
        }
    }

    /// The `protoagent_tools.py` that a run with these options would get.
    pub async fn stub(&self, options: &RunOptions) -> Result<String, Error> {
        Ok(self
            .0
            .toolbox(Need::Run)
            .await?
            .stub(&options.fence)
            .to_string())
    }

    /// Text that tells a model the functions of that stub, at the settings' `detail` and within their `budget`.
    pub async fn prompt(&self, options: &RunOptions) -> Result<String, Error> {
        let (toolbox, settings) = (self.0.toolbox(Need::Run).await?, &self.0.settings);
        Ok(toolbox
            .catalog
            .prompt(
                &|tool| toolbox.bridges(tool, &options.fence),
                prompt_detail(settings),
                settings.budget,
            )
            .text)
    }

    /// The `execute_code(code)` tool to offer a model. Answer it with [`Host::run_with`] and [`Outcome::for_model`](crate::Outcome::for_model).
    pub async fn execute_code_definition(
        &self,
        options: &RunOptions,
    ) -> Result<ToolDefinition, Error> {
        let (toolbox, settings) = (self.0.toolbox(Need::Run).await?, &self.0.settings);
        let bridges = |tool: &generator::Tool| toolbox.bridges(tool, &options.fence);
        let tools: Vec<_> = toolbox
            .catalog
            .tools()
            .iter()
            .filter(|tool| bridges(tool))
            .collect();
        let is_crowded = tools.len() > TOO_MANY_TO_LIST;
        let budget = settings.budget.unwrap_or(if is_crowded {
            TIGHT_BUDGET
        } else {
            ROOMY_BUDGET
        });
        let servers = if is_crowded {
            servers(&tools)
        } else {
            String::new()
        };
        let prompt = toolbox
            .catalog
            .prompt(&bridges, prompt_detail(settings), Some(budget));
        let code = json!({"type": "string", "description": "The Python script."});
        Ok(ToolDefinition {
            name: "execute_code".to_owned(),
            description: format!(
                "{}{servers}\n{}",
                guidance(settings, prompt.complete),
                prompt.text.trim_end()
            ),
            parameters: json!({"type": "object", "properties": {"code": code}, "required": ["code"]}),
            returns: None,
        })
    }

    /// The signature and summary of the functions that best match `query`, among those that the run could call.
    pub async fn search(
        &self,
        query: &str,
        limit: usize,
        options: &RunOptions,
    ) -> Result<String, Error> {
        let toolbox = self.0.toolbox(Need::Run).await?;
        let ranked = toolbox
            .index()
            .rank(query)
            .into_iter()
            .filter_map(|place| toolbox.catalog.tools().get(place));
        let entry = |tool: &generator::Tool| {
            let definition = tool.definition();
            let summary = shorten(
                &definition
                    .description
                    .split_whitespace()
                    .collect::<Vec<_>>()
                    .join(" "),
                160,
            );
            format!(
                "{}\n    {summary}",
                toolbox
                    .catalog
                    .signature(&definition.name)
                    .unwrap_or_default()
            )
            .trim_end()
            .to_owned()
                + "\n"
        };
        let text: String = ranked
            .filter(|tool| toolbox.bridges(tool, &options.fence))
            .take(limit.max(1))
            .map(entry)
            .collect();
        Ok(if text.is_empty() {
            "No function matches. Try other words.\n".to_owned()
        } else {
            text
        })
    }

    /// The full description of each function named, if the run could call it.
    pub async fn describe(
        &self,
        names: &[impl AsRef<str> + Sync],
        options: &RunOptions,
    ) -> Result<String, Error> {
        let toolbox = self.0.toolbox(Need::Run).await?;
        let callable = || {
            toolbox
                .catalog
                .tools()
                .iter()
                .filter(|tool| toolbox.bridges(tool, &options.fence))
        };
        let (mut found, mut text) = (HashSet::new(), String::new());
        for name in names.iter().map(AsRef::as_ref) {
            let by_python_name = callable().find(|tool| tool.python_name() == name);
            if let Some(tool) =
                by_python_name.or_else(|| callable().find(|tool| tool.definition().name == name))
            {
                found.insert(tool.python_name());
            } else {
                let name = shorten(name, 100);
                let near = nearest_function(&name, callable());
                text += &format!(
                    "There is no function `{name}`.{}\n",
                    near.map(|near| format!(" Did you mean `{near}`?"))
                        .unwrap_or_default()
                );
            }
        }
        if !found.is_empty() {
            text += &toolbox
                .catalog
                .prompt(
                    &|tool| found.contains(tool.python_name()),
                    generator::Detail::Full,
                    None,
                )
                .text;
        }
        Ok(text)
    }
}

pub(crate) fn prompt_detail(settings: &Settings) -> generator::Detail {
    match settings.detail {
        Some(Detail::Names) => generator::Detail::Names,
        Some(Detail::Signatures) | None => generator::Detail::Signatures,
        Some(Detail::Full) => generator::Detail::Full,
    }
}

/// Where only the first few names fit, this says what there is to search for.
fn servers(tools: &[&generator::Tool]) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    for server in tools
        .iter()
        .filter_map(|tool| tool.definition().source.strip_prefix("mcp:"))
    {
        *counts.entry(server).or_default() += 1;
    }
    let mut named: Vec<_> = counts
        .iter()
        .take(MAX_SERVERS_NAMED)
        .map(|(server, count)| format!("{} ({count})", shorten(server, 24)))
        .collect();
    named.extend(
        (counts.len() > MAX_SERVERS_NAMED)
            .then(|| format!("and {} more", counts.len() - MAX_SERVERS_NAMED)),
    );
    if named.is_empty() {
        String::new()
    } else {
        format!(
            "Servers, with their number of functions: {}.\n",
            named.join(", ")
        )
    }
}

fn guidance(settings: &Settings, lists_everything: bool) -> String {
    let mut text = protoagent_templates::host::EXECUTE_CODE
        .replace("{seconds}", &settings.timeout().as_secs_f64().to_string())
        .replace("{characters}", &settings.output_truncate().to_string());
    let grants = &settings.script_grants;
    for (access, paths) in [("read", &grants.read), ("read and write", &grants.write)] {
        let paths: Vec<_> = paths
            .iter()
            .filter_map(|path| Some(std::path::absolute(path).ok()?.display().to_string()))
            .collect();
        if !paths.is_empty() {
            text += &format!("As an exception, it may {access}: {}.\n", paths.join(", "));
        }
    }
    if grants.network {
        text += "As an exception, it may use the network.\n";
    }
    if !lists_everything {
        text += "Not every signature is shown. Before you call a function that isn't, look it up with a tool search or print its `help()`.\n";
    }
    text
}
