//! The tool through which a model runs scripts.

use std::sync::Arc;

use serde_json::{Value, json};

use super::definition::ToolDefinition;
use super::environment::{self, seconds};
use super::model_text::prompt_within;
use super::servers;
use crate::guest::Helper;
use crate::interpreter::PythonSummary;
use crate::registry::{ToolEntry, Toolbox};
use crate::{RunOptions, Settings};

/// Some clients cut a description, or a server's instructions, at this many characters.
pub(super) const CUT_AT: usize = 2_048;
/// The default room for tools in the description.
const ROOMY_BUDGET: usize = 12_000;
/// The room when there are too many to list.
const TIGHT_BUDGET: usize = 1_000;
const TOO_MANY_TO_LIST: usize = 300;
/// The room for servers' own instructions, after the tools.
const INSTRUCTIONS_BUDGET: usize = 2_000;

/// How much of the product a model gets, by who answers its calls.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Surface {
    /// The embedding program, which may pass on only text.
    Text,
    /// The plain LangChain tool, which passes on images too.
    Images,
    /// `Host::handle` behind one tool, which also has sessions and more time.
    OneTool,
    /// `Host::handle`, which also has two tools to look functions up.
    Whole,
    /// The same behind an agent framework, which cuts no description short.
    Framework,
}

impl Surface {
    /// Whether `Host::handle` answers its calls.
    fn is_handled(self) -> bool {
        !matches!(self, Self::Text | Self::Images)
    }
}

/// All that decides what a model is told of its scripts.
pub(crate) struct ScriptContext<'a> {
    pub(crate) toolbox: Arc<Toolbox>,
    pub(crate) settings: &'a Settings,
    pub(crate) options: &'a RunOptions,
    /// `None` if there is no usable one, which the first run will report.
    pub(crate) python: Option<PythonSummary>,
    /// Whether we keep scripts from all that they weren't given.
    pub(crate) is_isolated: bool,
}

impl ScriptContext<'_> {
    pub(super) fn has_sessions(&self, surface: Surface) -> bool {
        surface.is_handled() && self.settings.max_sessions != Some(0)
    }

    pub(super) fn helper_name(&self, helper: Helper) -> String {
        self.toolbox.helper_name(helper, &self.options.fence)
    }
}

pub(crate) struct ExecuteCodeTool {
    pub(crate) definition: ToolDefinition,
    /// Whether its description sends the model to look things up.
    pub(crate) needs_lookup: bool,
}

/// All that a model needs in order to find the rest comes before [`CUT_AT`].
pub(crate) fn execute_code_tool(context: &ScriptContext, surface: Surface) -> ExecuteCodeTool {
    let ScriptContext {
        toolbox, settings, ..
    } = context;
    let tools = toolbox.bridged(&context.options.fence);
    let is_crowded = tools.len() > TOO_MANY_TO_LIST;
    let default_budget = if is_crowded {
        TIGHT_BUDGET
    } else {
        ROOMY_BUDGET
    };
    let budget = settings.budget.unwrap_or(default_budget);
    let functions = prompt_within(toolbox, &tools, settings, Some(budget));
    let mut body = format!("\n{}\n", functions.text.trim_end());
    let room = INSTRUCTIONS_BUDGET.min(budget.saturating_sub(length(&functions.text)));
    let if_cut = match surface {
        Surface::Whole => servers::REST_OF_INSTRUCTIONS,
        Surface::Text | Surface::Images | Surface::OneTool | Surface::Framework => "",
    };
    body += &servers::instructions_within(toolbox, &tools, room, if_cut);

    let mut description = protoagent_templates::host::EXECUTE_CODE.to_owned();
    let remarks = environment::describe(context, surface) + &servers::absences(toolbox);
    let is_long = length(&description) + length(&remarks) + length(&body) > CUT_AT;
    let may_be_cut = is_long && surface != Surface::Framework;
    let needs_lookup = may_be_cut || !functions.complete;
    if needs_lookup {
        description += &how_to_look_up(context, surface, may_be_cut);
        description += &servers::names(toolbox, &tools);
    }
    description += &remarks;
    if may_be_cut && functions.complete {
        description += &index(&tools, CUT_AT.saturating_sub(length(&description)));
    }
    description += body.trim_end();

    let definition = ToolDefinition {
        name: "execute_code".to_owned(),
        description,
        parameters: parameters(context, surface),
        returns: None,
    };
    ExecuteCodeTool {
        definition,
        needs_lookup,
    }
}

fn parameters(context: &ScriptContext, surface: Surface) -> Value {
    let ScriptContext {
        settings, options, ..
    } = context;
    let mut properties = json!({"code": {"type": "string", "description": "The Python script."}});
    if context.has_sessions(surface) {
        let description = format!(
            "\"new\" starts a session, which keeps variables and files for later scripts, as when you explore data. \
             Then give the id in its reply. It ends after {} s without a script.",
            seconds(settings.session_idle())
        );
        properties["session"] = json!({"type": "string", "description": description});
    }
    let most = options.max_timeout(settings);
    if surface.is_handled() && most > options.limits(settings).timeout {
        let description = format!("More seconds for a slow script, up to {}.", seconds(most));
        properties["timeout"] = json!({"type": "number", "description": description});
    }
    json!({"type": "object", "properties": properties, "required": ["code"]})
}

/// Whether no script can change anything: neither through a tool, nor by itself.
pub(super) fn is_read_only(context: &ScriptContext) -> bool {
    let ScriptContext {
        toolbox, settings, ..
    } = context;
    let tools = toolbox.bridged(&context.options.fence);
    // A client may not ask again when a missing server's tools arrive.
    let mut servers = toolbox.servers().iter();
    let awaits_writers = servers.any(|server| server.is_missing() && server.may_write);
    let grants = &settings.script_grants;
    tools.iter().all(|tool| tool.is_read_only())
        && !awaits_writers
        && grants.write.is_empty()
        && !grants.network
        && settings.output_dir.is_none()
        && context.is_isolated
}

/// As the clients that cut count it, in JavaScript.
pub(super) fn length(text: &str) -> usize {
    text.encode_utf16().count()
}

fn how_to_look_up(context: &ScriptContext, surface: Surface, may_be_cut: bool) -> String {
    let warning = if may_be_cut {
        "This text may reach you cut short. "
    } else {
        ""
    };
    let when = format!("{warning}Before you call a function whose signature you can't see,");
    let search = context.helper_name(Helper::SearchTools);
    let describe = context.helper_name(Helper::DescribeTools);
    let in_a_script = format!("print `{search}(\"words\")` or `{describe}(\"name\")` in a script");
    match surface {
        Surface::Whole | Surface::Framework => {
            format!("{when} look it up with search_tools or describe_tools, or {in_a_script}.\n")
        }
        Surface::Text | Surface::Images | Surface::OneTool => format!("{when} {in_a_script}.\n"),
    }
}

/// A line with every function's name, if it takes no more than half of the `room` before a cut.
fn index(tools: &[&ToolEntry], room: usize) -> String {
    let names: Vec<_> = tools.iter().map(|tool| tool.function_name()).collect();
    let line = format!("All functions: {}.\n", names.join(", "));
    if length(&line) <= room / 2 {
        line
    } else {
        String::new()
    }
}
